"""Our speed beside that of the peers, which run in an environment of their own."""

import resource
from itertools import cycle, islice
from time import perf_counter
from typing import Any

from stable_baselines3 import PPO

from benchmarks.features.agents import beside_a_stranger
from benchmarks.features.envs import as_batch, as_parallel, legal_play
from benchmarks.timing import PPO_SETTINGS, PPO_SLOTS, parallel_rate, peer, rate
from stun_agents import BatchVecEnv, STUNTeammate, partners
from stun_agents.training.ppo import BatchedPPO, CentralCriticPolicy
from stun_agents.training.vec_env import Table, TablesVecEnv
from stun_envs import make_batch, make_env

_ENVS = {"predator_prey": 1024, "smac/3s_vs_5z": 1024, "smac/5m_vs_6m": 1024, "smac/27m_vs_30m": 64}


def beside_peers(python: str, long_run: int) -> dict[str, Any]:
    """Each entry of "rates" is ours and then the peer's, a second."""
    teammate, predict = _teammate(long_run)  # First, while the peak of memory is its own.
    jaxmarl, mpe2 = peer(python, "jaxmarl"), peer(python, "mpe2")
    rates = {f"batch_env, {env}": (rate(*as_batch(env, {}, n)), max(jaxmarl[env].values())) for env, n in _ENVS.items()}
    rates["parallel_env, predator_prey"] = (parallel_rate(make_env("predator_prey"), 100), mpe2["parallel"])
    rates |= {name: (ours, mpe2["ppo"]) for name, ours in _ppo_rates().items()}
    rates["act and observe"] = (1e7 / sum(teammate["microseconds"]), predict)
    return {
        "jaxmarl": jaxmarl,
        "rates": rates,
        "teammate": teammate,
        "parallel_env, smac/5m_vs_6m": rate(*as_parallel(make_env("smac"), legal_play("smac", {}, 1, 2000))),
        "batched teammate": rate(*beside_a_stranger("predator_prey", 1024, 100), 3),
    }


def _ppo_rates() -> dict[str, float]:
    """Agent-steps a second of stock PPO, and of the subclass that `stun train` uses, with equal networks."""
    batches = [make_batch("predator_prey", PPO_SLOTS // 4) for _ in range(2)]
    unflagged = TablesVecEnv([Table(batches[1])], flag_timeouts=False)
    whole = {"actor_inputs": unflagged.observation_space.shape[0], "net_arch": [64, 64]}
    models = {
        "stock PPO": PPO("MlpPolicy", BatchVecEnv(batches[0]), **PPO_SETTINGS),
        "stun train's PPO": BatchedPPO(CentralCriticPolicy, unflagged, policy_kwargs=whole, **PPO_SETTINGS),
    }
    steps = 200 * PPO_SLOTS
    return {
        name: rate(lambda m=model: m.learn(steps, reset_num_timesteps=False), steps) for name, model in models.items()
    }


def _recorded_play(steps: int) -> list[tuple[Any, Any, Any]]:
    """(observations, actions, infos) of a stranger in every seat."""
    env, stranger = make_env("predator_prey"), partners.strangers(split="tuning")[0]
    player, play = stranger.seat(env, "prey_0", seed=0), []
    while len(play) < steps:
        observations, infos = env.reset(seed=len(play))
        while env.agents:
            actions = dict(zip(env.agents, player.act(list(observations.values())).tolist(), strict=True))
            play.append((observations, actions, infos))
            observations, *_, infos = env.step(actions)
    return play


def _teammate(long_run: int) -> tuple[dict[str, Any], float]:
    """Microseconds of `act` plus `observe`, and memory, in each tenth of a long run; and SB3's `predict` a second."""
    mate, play = STUNTeammate.pretrained("predator_prey", ["prey_2", "prey_3"], seed=0), cycle(_recorded_play(2000))
    microseconds, mebibytes = [], []
    for _ in range(10):
        start = perf_counter()
        for observations, actions, infos in islice(play, long_run // 10):
            mate.act(observations, infos)
            mate.observe(observations, actions, infos)
        microseconds.append((perf_counter() - start) * 1e7 / long_run)
        mebibytes.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    model, row = PPO("MlpPolicy", BatchVecEnv(make_batch("predator_prey", 1))), observations["prey_0"]
    predict = rate(lambda: [model.predict(row) for _ in range(1000)], 1000)
    return {"steps": long_run, "microseconds": microseconds, "peak MiB": mebibytes}, predict
