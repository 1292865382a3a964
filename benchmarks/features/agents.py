"""The wrappers, the teammate, and each partner adapter."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pettingzoo import ParallelEnv
from stable_baselines3 import PPO

from benchmarks.features.envs import as_parallel, legal_play
from benchmarks.features.measuring import Feature, Work
from stun_agents import BatchVecEnv, STUNTeammate, partners, record, to_gymnasium, with_partners
from stun_agents.evaluation.rollouts import Match, later_half
from stun_envs import make_batch, make_env, with_latent

RESTING = partners.from_function(lambda _: 0)


def beside_a_stranger(env: str, num_envs: int, steps: int = 20) -> Work:
    """Env steps of the batched teammate's `act` and `observe`, with the env and a stranger."""
    batch = make_batch(env, num_envs)
    team = STUNTeammate.pretrained(env, later_half(batch.agents), seed=0).batched(num_envs)
    return partial(Match(batch, team, partners.strangers(env)[:1], 0).total_reward, steps), steps * num_envs


def _wrapped(wrap: Callable[[ParallelEnv], ParallelEnv], seats: int) -> Work:
    options = {"n_prey": seats}
    run, steps = as_parallel(wrap(make_env("predator_prey", **options)), legal_play("predator_prey", options, 1, 100))
    return run, steps * seats


def _gymnasium(seats: int) -> Work:
    env = make_env("predator_prey", n_prey=seats)
    single = to_gymnasium(with_partners(env, dict.fromkeys(env.possible_agents[1:], RESTING)))
    return lambda: [single.reset(), *(single.step(1) for _ in range(100))], 100 * seats


def _smac_teammate(name: str) -> Work:
    env = make_env(f"smac/{name}")
    mate = STUNTeammate.pretrained(f"smac/{name}", later_half(env.possible_agents), seed=0)
    run, steps = as_parallel(mate.wrap(env), [np.ones((1, len(env.possible_agents)), int)] * 100)
    return run, steps * len(env.possible_agents)


@cache
def _adapters(folder: Path) -> dict[str, Any]:
    """The same 64 x 64 network in each form; and a recurrent agent of EPyMARL's, a function and a stranger."""
    model = PPO("MlpPolicy", BatchVecEnv(make_batch("predator_prey", 1024)), n_steps=2, device="cpu")
    module = torch.nn.Sequential(*model.policy.mlp_extractor.policy_net, model.policy.action_net)
    torch.onnx.export(
        module,
        (torch.zeros(2, 20),),
        folder / "a.onnx",
        input_names=["x"],
        dynamic_axes={"x": {0: "rows"}},
        dynamo=False,
    )
    layers = {"fc1": torch.nn.Linear(20, 64), "rnn": torch.nn.GRUCell(64, 64), "fc2": torch.nn.Linear(64, 5)}
    torch.save(torch.nn.ModuleDict(layers).state_dict(), folder / "agent.th")
    made = {
        "from_sb3": partners.from_sb3(model),
        "from_torch": partners.from_torch(module),
        "from_onnx": partners.from_onnx(folder / "a.onnx"),
        "from_epymarl": partners.from_epymarl(folder / "agent.th"),
        "from_function": RESTING,
        "a stranger": partners.strangers(split="tuning")[0],
    }
    batch = make_batch("predator_prey", 1)
    return {name: each.seat(batch, "prey_0").act for name, each in made.items()} | {"SB3's predict": model.predict}


def _adapter(folder: Path, name: str, rows: int) -> Work:
    return partial(_adapters(folder)[name], make_batch("predator_prey", rows).reset(0).observations[:, 0]), rows


def features(folder: Path) -> list[Feature]:
    """Wrappers are timed with predator-prey inside."""
    wrappers: dict[str, Callable[[ParallelEnv], ParallelEnv]] = {
        "with_latent": partial(with_latent, components=lambda *_: (0, 1), names=("a", "b")),
        "with_partners": lambda env: with_partners(env, dict.fromkeys(later_half(env.possible_agents), RESTING)),
        "record, .npz": partial(record, path=folder / "game.npz", overwrite=True),
        "record, CSV": partial(record, path=folder / "game.csv", overwrite=True),
        "teammate: wrap": lambda env: STUNTeammate.pretrained("predator_prey", ["prey_2", "prey_3"]).wrap(env),
    }
    adapters = ("from_sb3", "from_torch", "from_onnx", "from_epymarl", "from_function", "a stranger", "SB3's predict")
    return [
        *(Feature(name, "seat step", "seats", (4, 40), partial(_wrapped, wrap)) for name, wrap in wrappers.items()),
        Feature("to_gymnasium", "seat step", "seats", (4, 40), _gymnasium),
        Feature("teammate: wrap, SMAC", "seat step", "seats", (3, 27), lambda n: _smac_teammate(_MAPS[n])),
        Feature(
            "teammate: batched", "env step", "envs", (1000, 10_000, 1), partial(beside_a_stranger, "predator_prey")
        ),
        Feature(
            "teammate: batched, SMAC", "env step", "envs", (256, 2560), partial(beside_a_stranger, "smac/5m_vs_6m")
        ),
        *(Feature(name, "row", "rows", (100, 1000, 1), partial(_adapter, folder, name)) for name in adapters),
    ]


_MAPS = {3: "3s_vs_5z", 27: "27m_vs_30m"}
