"""Each adapter against its library's own way of acting, on recorded play."""

import copy
import pickle

import gymnasium
import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from torch import nn
from toy_envs import Toy

from stun_agents import BatchVecEnv, partners
from stun_agents.partners.sb3 import actor_network
from stun_envs import predator_prey_v0, smac_v0

ENV = predator_prey_v0.parallel_env()
PUSH = spaces.Box(np.float32([-1, 0]), np.float32([1, 4]))
PUSHER = Toy({"pusher": PUSH}, {"pusher": 20})


def trajectory(batch, steps=24):
    """(observations, masks, first) of the first seat, over several episodes of random play."""
    rng, step, first, turns = np.random.default_rng(0), batch.reset(seed=0), np.ones(batch.num_envs, bool), []
    for time in range(steps):
        first[0] |= time == 3  # So that the rows do not all restart together.
        turns.append((step.observations[:, 0], step.action_masks[:, 0].astype(bool), first))
        step = batch.step((rng.random(step.action_masks.shape) * step.action_masks).argmax(2))
        first = step.terminated | step.truncated
    return turns


TURNS = trajectory(predator_prey_v0.batch_env(6, max_cycles=9))


@pytest.fixture
def same(global_random_state):
    """Asserts that a partner plays as `native(observations, masks, first)`, and leaves the global generators alone."""

    def check(partner, native, env=ENV, agent="prey_0", turns=TURNS):
        expected = np.array([np.asarray(native(*turn)) for turn in turns])
        assert len(np.unique(expected)) > 1
        before, player = global_random_state(), partner.seat(env, agent, seed=0)
        np.testing.assert_allclose([player.act(*turn) for turn in turns], expected, atol=1e-5)
        assert global_random_state() == before

    torch.manual_seed(0)
    return check


def games():
    return BatchVecEnv(predator_prey_v0.batch_env(2))


def spaces_only(observation_space, action_space):
    env = gymnasium.Env()
    env.observation_space, env.action_space = observation_space, action_space
    return DummyVecEnv([lambda: env])


def sharpened(module):
    """Fresh networks barely heed their input or their memory."""
    with torch.no_grad():
        for weights in module.parameters():
            weights.normal_(0, 0.5 * (weights.ndim > 1) + 0.01)
    return module


def greedy(model):
    return lambda observations, *_: model.predict(observations, deterministic=True)[0]


@pytest.mark.parametrize("algorithm", [PPO, A2C, DQN, QRDQN])
def test_sb3_discrete(algorithm, same, tmp_path):
    model = algorithm("MlpPolicy", games(), seed=0, **({"buffer_size": 8} if algorithm in (DQN, QRDQN) else {}))
    sharpened(model.policy)
    same(partners.from_sb3(model, deterministic=True), greedy(model))
    model.save(tmp_path / "model.zip")
    same(partners.from_sb3(tmp_path / "model.zip", True, trust=True), greedy(model))
    if algorithm is not QRDQN:
        np.testing.assert_array_equal(actor_network(model)(TURNS[0][0]).argmax(1), greedy(model)(*TURNS[0]))


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [(PPO, {}), (PPO, {"use_sde": True}), (SAC, {"buffer_size": 8}), (TD3, {"buffer_size": 8})],
)
def test_sb3_continuous(algorithm, options, same, tmp_path, global_random_state):
    model = algorithm("MlpPolicy", spaces_only(PUSHER.observation_space("pusher"), PUSH), seed=0, **options)
    same(partners.from_sb3(model, True), greedy(model), PUSHER, "pusher")
    model.save(tmp_path / "model.zip")
    rows = TURNS[0][0][:1].repeat(4000, 0)
    torch.rand(1)
    before = global_random_state()
    ours = partners.from_sb3(tmp_path / "model.zip", trust=True).seat(PUSHER, "pusher", 0).act(rows)
    assert global_random_state() == before
    if options.get("use_sde"):
        model.policy.reset_noise(len(rows))
    theirs = model.predict(rows)[0]
    np.testing.assert_allclose([ours.mean(0), ours.std(0)], [theirs.mean(0), theirs.std(0)], atol=0.08)


def test_sb3_recurrent(same):
    model, state = RecurrentPPO("MlpLstmPolicy", games(), seed=0, policy_kwargs={"lstm_hidden_size": 16}), None
    sharpened(model.policy)

    def native(observations, masks, first):
        nonlocal state
        actions, state = model.predict(observations, state, first, deterministic=True)
        assert first.all() or not np.allclose(state[0], model.predict(observations, deterministic=True)[1][0])
        return actions

    same(partners.from_sb3(model, True), native)


def test_sb3_maskable(same):
    model = MaskablePPO("MlpPolicy", BatchVecEnv(smac_v0.batch_env(2, map_name="3m")), seed=0)
    turns, env = trajectory(smac_v0.batch_env(6, map_name="3m"), 40), smac_v0.parallel_env(map_name="3m")
    sharpened(model.policy)
    assert any((greedy(model)(seen) != model.predict(seen, None, None, True, mask)[0]).any() for seen, mask, _ in turns)
    native = lambda seen, mask, _: model.predict(seen, deterministic=True, action_masks=mask)[0]  # noqa: E731
    same(partners.from_sb3(model, True), native, env, "marine_0", turns)


def test_sb3_normalisation_is_applied_and_cannot_be_forgotten(same, tmp_path):
    model = A2C("MlpPolicy", VecNormalize(games()), seed=0).learn(200)
    native = lambda seen, *_: greedy(model)(model.env.normalize_obs(seen))  # noqa: E731
    assert any((native(*turn) != greedy(model)(*turn)).any() for turn in TURNS)
    same(partners.from_sb3(model, True), native)
    model.save(tmp_path / "model.zip")
    model.env.save(tmp_path / "stats.pkl")
    same(partners.from_sb3(tmp_path / "model.zip", True, vec_normalize=tmp_path / "stats.pkl", trust=True), native)
    with pytest.raises(ValueError, match="vec_normalize="):
        partners.from_sb3(A2C.load(tmp_path / "model.zip"))


def test_sb3_with_dict_observations():
    env = Toy({"a": spaces.Discrete(4)}, masked=True)
    model = PPO("MultiInputPolicy", spaces_only(env.observation_space("a"), env.action_space("a")), seed=0)
    seen = [env.observation_space("a").sample() | {"action_mask": np.ones(4, np.int8)} for _ in range(20)]
    actions = partners.from_sb3(model, True).seat(env, "a").act(seen)
    assert actions.tolist() == [model.predict(each, deterministic=True)[0] for each in seen]


class Marks:
    """Leaves a file behind if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_nothing_is_unpickled_without_trust(tmp_path):
    model, mark = PPO("MlpPolicy", games()), tmp_path / "mark"
    model.extra = Marks(mark)
    model.save(tmp_path / "model.zip")
    (tmp_path / "stats.pkl").write_bytes(pickle.dumps(Marks(mark)))
    torch.save({"fc1.weight": Marks(mark)}, tmp_path / "agent.th")
    for load in (
        lambda: partners.from_sb3(tmp_path / "model.zip"),
        lambda: partners.from_spec(str(tmp_path / "model.zip")),
        lambda: partners.from_sb3(model, vec_normalize=tmp_path / "stats.pkl"),
    ):
        with pytest.raises(ValueError, match="trust=True"):
            load()
    with pytest.raises(ValueError, match="more than tensors"):
        partners.from_epymarl(tmp_path)
    assert not mark.exists()
    partners.from_spec(str(tmp_path / "model.zip"), trust=True)
    assert mark.exists()


def test_a_torch_module_plays_in_evaluation_mode_and_is_left_as_it_was(same):
    module = sharpened(nn.Sequential(nn.Linear(20, 32), nn.Dropout(0.5), nn.ReLU(), nn.Linear(32, 5)).double())
    frozen = copy.deepcopy(module).eval()
    same(partners.from_torch(module), lambda seen, *_: frozen(torch.tensor(seen).double()).argmax(1))
    assert all(layer.training for layer in module.modules())


class CleanRLAgent(nn.Module):
    """The layout of CleanRL's ppo.py and ppo_continuous_action.py, which are scripts and not a package."""

    def __init__(self, continuous):
        super().__init__()
        if continuous:
            self.actor_mean, self.actor_logstd = nn.Linear(20, 2), nn.Parameter(torch.full((1, 2), -3.0))
        else:
            self.actor = sharpened(nn.Linear(20, 5))

    def get_action_and_value(self, x):
        raise AssertionError("it samples from the global generator")


def test_cleanrl_agents(same):
    agent = CleanRLAgent(False)
    same(partners.from_torch(agent), lambda seen, *_: agent.actor(torch.tensor(seen)).argmax(1))
    agent = CleanRLAgent(True).requires_grad_(False)
    native = lambda seen, *_: agent.actor_mean(torch.tensor(seen)).numpy().clip(PUSH.low, PUSH.high)  # noqa: E731
    same(partners.from_torch(agent), native, PUSHER, "pusher")
    draws = partners.from_torch(agent, False).seat(PUSHER, "pusher", 0).act(np.zeros((4000, 20)))
    assert draws[:, 0].std() == pytest.approx(np.exp(-3), rel=0.1)


class RNNAgent(nn.Module):
    """EPyMARL's documented layout: fc1, a GRU cell or a linear layer under the name rnn, and fc2."""

    def __init__(self, inputs, recurrent=True, actions=5):
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(inputs, 16), nn.Linear(16, actions)
        self.rnn = nn.GRUCell(16, 16) if recurrent else nn.Linear(16, 16)
        sharpened(self).requires_grad_(False)

    def forward(self, inputs, hidden):
        x = self.fc1(inputs).relu()
        hidden = self.rnn(x, hidden) if isinstance(self.rnn, nn.GRUCell) else self.rnn(x).relu()
        return self.fc2(hidden), hidden


def controller(agent, last_action=False, identity=()):
    """Plays an RNNAgent greedily, as EPyMARL's controller does."""
    hidden, last = torch.zeros(6, 16), torch.zeros(6, 5)

    def native(observations, masks, first):
        nonlocal hidden, last
        hidden[first], last[first] = 0, 0
        inputs = [torch.tensor(observations), last[:, : 5 * last_action], torch.tensor(identity).expand(6, -1)]
        values, hidden = agent(torch.cat(inputs, 1), hidden)
        last = torch.eye(5)[values.argmax(1)]
        return values.argmax(1)

    return native


def test_a_recurrent_torch_module(same):
    agent = RNNAgent(20)
    same(partners.from_torch(agent, memory=16), controller(agent))


@pytest.mark.parametrize("recurrent", [True, False])
@pytest.mark.parametrize(("last_action", "identity"), [(0, ()), (1, ()), (0, (0, 0, 1.0, 0)), (1, (0, 0, 1.0, 0))])
def test_epymarl(recurrent, last_action, identity, same, tmp_path):
    agent = RNNAgent(20 + 5 * last_action + len(identity), recurrent)
    torch.save(agent.state_dict(), tmp_path / "agent.th")
    same(partners.from_epymarl(tmp_path / "agent.th"), controller(agent, last_action, identity), agent="prey_2")


def test_epymarl_with_a_network_for_each_agent_and_with_an_ambiguous_input(same, tmp_path):
    team = nn.ModuleDict({"agents": nn.ModuleList(RNNAgent(25) for _ in range(5))})
    torch.save(team.state_dict(), tmp_path / "agent.th")
    five = predator_prey_v0.parallel_env(n_prey=5)
    with pytest.raises(ValueError, match="pass last_action="):
        partners.from_epymarl(tmp_path).seat(five, "prey_3")
    same(partners.from_epymarl(tmp_path, last_action=True), controller(team["agents"][3], True), five, "prey_3")
    with pytest.raises(ValueError, match=r"\(25,\).*marine_0 has observations of shape \(30,\)"):
        partners.from_epymarl(tmp_path).seat(smac_v0.parallel_env(map_name="3m"), "marine_0")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("batch", ["any", 1, 4])
def test_onnx(batch, same, tmp_path):
    module, path = sharpened(nn.Sequential(nn.Linear(20, 5))), tmp_path / "model.onnx"
    axes = {"x": {0: "batch"}} if batch == "any" else None
    example = torch.zeros(2 if batch == "any" else batch, 20)
    torch.onnx.export(module, (example,), path, input_names=["x"], dynamic_axes=axes, dynamo=False)
    native = lambda seen, *_: module(torch.tensor(seen)).argmax(1)  # noqa: E731
    same(pickle.loads(pickle.dumps(partners.from_spec(str(path)))), native)
    same(partners.from_onnx(onnxruntime.InferenceSession(path)), native)
    with pytest.raises(ValueError, match=r"\(20,\).*marine_0 has \(55,\)"):
        partners.from_onnx(path).seat(smac_v0.parallel_env(), "marine_0")


@pytest.mark.filterwarnings("ignore")
def test_onnx_with_memory(same, tmp_path):
    agent = RNNAgent(20)
    torch.onnx.export(agent, (torch.zeros(1, 20), torch.zeros(1, 16)), tmp_path / "model.onnx", dynamo=False)
    same(partners.from_onnx(tmp_path / "model.onnx"), controller(agent))
    (tmp_path / "model.onnx").write_text("not a model")
    with pytest.raises(ValueError, match="not an ONNX model"):
        partners.from_onnx(tmp_path / "model.onnx")


def test_a_function(same):
    def choose(observation, mask=(True,) * 5):
        return np.where(mask, observation[:5], -9).argmax()

    same(partners.from_function(choose), lambda seen, *_: seen[:, :5].argmax(1))
    masked = [(seen, masks & (np.arange(5) > 0), first) for seen, masks, first in TURNS]
    same(partners.from_function(choose, masked=True), lambda seen, *_: 1 + seen[:, 1:5].argmax(1), turns=masked)


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (nn.Linear(18, 5), r"prey_0 failed on observations of shape \(20,\).*18"),
        (nn.Linear(20, 7), r"prey_0.*outputs of shape \(7,\), but Discrete\(5\)"),
        (nn.GRU(20, 5), "prey_0.*returned a tuple"),
    ],
)
def test_a_module_that_does_not_fit_is_refused_when_it_is_seated(module, message):
    with pytest.raises(ValueError, match=message):
        partners.from_torch(module).seat(ENV, "prey_0")
