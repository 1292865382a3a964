"""Our envs in TorchRL and RLlib, and their agents as partners: `make test-ecosystem`."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.algorithms.ppo.torch.default_ppo_torch_rl_module import DefaultPPOTorchRLModule
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.rllib.utils.spaces.space_utils import unsquash_action
from ray.tune.registry import register_env
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.envs import ExplorationType, InitTracker, PettingZooWrapper, TransformedEnv, check_env_specs
from torchrl.envs.utils import set_exploration_type
from torchrl.modules import LSTMModule, MultiAgentMLP, ProbabilisticActor, QValueActor

from stun_agents import STUNTeammate, partners, with_partners
from stun_agents.partners.protocol import Player, Seat
from stun_envs import predator_prey_v0, smac_v0

ENV = predator_prey_v0.parallel_env(max_cycles=12)


def teamed():
    mate = STUNTeammate.pretrained("predator_prey", ["prey_3"], seed=0)
    return with_partners(mate.wrap(predator_prey_v0.parallel_env()), {"prey_0": partners.strangers(split="tuning")[:3]})


MAKERS = [predator_prey_v0.parallel_env, smac_v0.parallel_env, teamed]


def sharpened(module):
    torch.manual_seed(0)
    for weights in module.parameters():
        weights.data.normal_(0, 0.5 * (weights.ndim > 1) + 0.01)
    return module


@pytest.mark.parametrize("make", MAKERS)
def test_torchrl_wraps_our_envs(make):
    env = PettingZooWrapper(make(), categorical_actions=True, use_mask=make is smac_v0.parallel_env)
    check_env_specs(env)
    rollout = env.rollout(120, break_when_any_done=False)
    assert rollout["next", "done"].any()
    assert rollout["next", next(iter(env.group_map)), "reward"].abs().sum() > 0


def test_a_torchrl_team_plays_as_in_its_own_rollout(global_random_state):
    network = MultiAgentMLP(20, 5, n_agents=4, centralized=False, share_params=False, depth=1)
    actor = ProbabilisticActor(
        TensorDictModule(sharpened(network), [("prey", "observation")], [("prey", "logits")]),
        in_keys=[("prey", "logits")],
        out_keys=[("prey", "action")],
        distribution_class=torch.distributions.Categorical,
    )
    with set_exploration_type(ExplorationType.DETERMINISTIC):
        played = PettingZooWrapper(ENV, categorical_actions=True, seed=0).rollout(40, actor, break_when_any_done=False)
    before = global_random_state()
    for seat, agent in enumerate(ENV.possible_agents):
        actions = partners.from_torch(actor).seat(ENV, agent).act(played["prey", "observation"][:, seat])
        assert actions.tolist() == played["prey", "action"][:, seat].tolist()
    assert global_random_state() == before
    assert len(played["prey", "action"].unique()) > 2


def test_a_recurrent_torchrl_actor_plays_as_in_its_own_rollout():
    from torchrl.envs import GymWrapper

    from stun_agents import to_gymnasium

    others = dict.fromkeys(["prey_1", "prey_2", "prey_3"], partners.from_function(lambda _: 0))
    env = GymWrapper(to_gymnasium(with_partners(ENV, others)), categorical_action_encoding=True)
    memory = LSTMModule(20, 16, in_key="observation", out_key="features")
    actor = TensorDictSequential(
        memory, QValueActor(torch.nn.Linear(16, 5), in_keys=["features"], spec=env.action_spec)
    )
    env = TransformedEnv(env, InitTracker()).append_transform(memory.make_tensordict_primer())
    env.set_seed(0)
    played = env.rollout(40, sharpened(actor), break_when_any_done=False)
    player = partners.from_torch(actor).seat(ENV, "prey_0")
    actions = [player.act(step["observation"][None], first=step["is_init"])[0] for step in played]
    assert actions == played["action"].tolist()
    assert len(set(actions)) > 1


def sampled_by_rllib(make, **model):
    """An RLlib module, and episodes that its own runner played with it."""
    register_env("ours", lambda _: ParallelPettingZooEnv(make()))
    config = PPOConfig().environment("ours").env_runners(num_env_runners=0)
    config.multi_agent(policies={"all"}, policy_mapping_fn=lambda *_, **__: "all")
    runner = MultiAgentEnvRunner(config=config.rl_module(model_config=DefaultModelConfig(**model)))
    module = sharpened(runner.module["all"])
    return module, runner.sample(num_episodes=2, explore=False)


@pytest.mark.parametrize("make", MAKERS)
def test_rllib_samples_from_our_envs(make):
    _, episodes = sampled_by_rllib(make)
    assert [set(episode.agent_ids) for episode in episodes] == [set(make().possible_agents)] * 2
    assert all(episode.is_done and len(episode) > 5 for episode in episodes)


@pytest.mark.parametrize("recurrent", [False, True])
def test_an_rllib_module_plays_as_in_its_own_runner(recurrent, global_random_state):
    module, episodes = sampled_by_rllib(lambda: ENV, use_lstm=recurrent, lstm_cell_size=16, fcnet_hiddens=[16])
    before, player = global_random_state(), partners.from_torch(module).seat(ENV, "prey_1")
    for episode in episodes:
        own = episode.agent_episodes["prey_1"]
        actions = [player.act([own.get_observations(step)], first=[step == 0])[0] for step in range(len(own))]
        assert actions == [int(action) for action in own.get_actions()]
    assert global_random_state() == before


def test_a_continuous_rllib_module_is_stretched_as_by_rllib():
    seen, push = ENV.observation_space("prey_0"), spaces.Box(np.float32([-1, 0]), np.float32([1, 4]))
    module = sharpened(DefaultPPOTorchRLModule(observation_space=seen, action_space=push, model_config={}))
    rows = predator_prey_v0.batch_env(8).reset(seed=0).observations[:, 0] / 100
    scores = module.forward_inference({"obs": torch.tensor(rows)})["action_dist_inputs"]
    native = module.get_inference_action_dist_cls().from_logits(scores).to_deterministic().sample().detach().numpy()
    player = Player(Seat("pusher", seen, push, ("pusher",)), partners.from_torch(module), 0)
    np.testing.assert_allclose(player.act(rows), [unsquash_action(each, push) for each in native], atol=1e-5)
