"""A batch on a GPU against the same batch on the CPU."""

import numpy as np
import pytest
import torch
from numba import config, cuda

from stun_agents import BatchVecEnv
from stun_agents.task import Task
from stun_agents.training.company import Alone
from stun_agents.training.learners import Learner
from stun_agents.training.practice import Lesson, PracticeTable
from stun_agents.training.regimens import LearnerConfig
from stun_envs import make_batch

pytestmark = [
    pytest.mark.skipif(not cuda.is_available(), reason="needs a GPU, or NUMBA_ENABLE_CUDASIM=1"),
    pytest.mark.filterwarnings(
        "ignore::RuntimeWarning"
    ),  # In plain Python, the generators' integers warn as they wrap.
]
SIMULATED = config.ENABLE_CUDASIM
ENVS = 2 if SIMULATED else 5000
SKIRMISH = {
    "allies": {"marine": 2, "medivac": 1},
    "enemies": {"zealot": 2, "stalker": 1},
    "terrain": "corridor",
    "ally_spawn": [13, 14],
    "enemy_spawn": [16, 17],
}
GAMES = [
    ("predator_prey", {"max_cycles": 5}),
    ("predator_prey", {"max_cycles": 5, "mixing": "single_layer", "components": ("safety", "wolf_safety")}),
    ("smac", {"max_cycles": 9, "map_name": SKIRMISH, "mixing": "softmax"}),
    ("smac", {"max_cycles": 9, "map_name": "5m_vs_6m"}),
]
FIELDS = ("observations", "action_masks", "active", "rewards", "terminated", "truncated", "components", "credits")


def assert_alike(on_gpu, on_cpu):
    """A GPU rounds otherwise, which now and then tips a near tie."""
    found = on_gpu.get()
    assert (found.shape, found.dtype) == (on_cpu.shape, on_cpu.dtype)
    agree = np.isclose(found, on_cpu, atol=2e-4).reshape(len(found), -1).all(1)
    assert agree.mean() > 0.97


@pytest.mark.parametrize(("game", "options"), GAMES)
def test_a_gpu_plays_as_the_cpu_does(game, options):
    cpu, gpu = (make_batch(game, ENVS, device, **options) for device in ("cpu", "cuda"))
    expected, found, rng = cpu.reset(0), gpu.reset(0), np.random.default_rng(0)
    first, kept, paid = found.observations, found.observations.get(), 0
    for _ in range(options["max_cycles"] + 2):
        actions = (rng.random(expected.action_masks.shape) * expected.action_masks).argmax(2)
        expected, found = cpu.step(actions), gpu.step(gpu.device.put(actions))
        for name in (*FIELDS, "final_observations"):
            assert_alike(getattr(found, name), getattr(expected, name))
        for name, values in expected.extras.items():
            assert_alike(found.extras[name], values)
        paid += np.abs(expected.components).sum()
    assert paid > 0
    for read in (lambda batch: batch.states(), lambda batch: batch.overviews(), lambda batch: batch.latents):
        assert_alike(read(gpu), read(cpu))
    np.testing.assert_array_equal(first.get(), kept)


@pytest.mark.parametrize(
    ("game", "scene"),
    [
        ("predator_prey", {"prey": [[9, 9]] * 4, "predators": [[50, 9]] * 2}),
        ("smac/3m", {side: [{"x": x, "y": y} for y in (12, 14, 16)] for side, x in (("allies", 9), ("enemies", 13))}),
    ],
)
def test_scenes_latents_and_pictures(game, scene):
    cpu, gpu = (make_batch(game, 2, device) for device in ("cpu", "cuda"))
    assert_alike(*(batch.reset(0, {"scene": scene}).observations for batch in (gpu, cpu)))
    gpu.set_latent(gpu.latents[0], gpu.device.put([1]))
    np.testing.assert_allclose(gpu.latents.get(), cpu.latents[[0, 0]], atol=1e-6)
    np.testing.assert_array_equal(gpu.draw(1), cpu.draw(1))


def test_torch_shares_the_arrays_and_gives_actions():
    batch = make_batch("predator_prey", 2, "cuda", latent=[0, 0, 1])
    step = batch.reset(0)
    seen = torch.from_dlpack(step.observations)
    seen[0] = 7
    assert (step.observations.get()[0] == 7).all()
    assert (batch.step(torch.ones((2, 4), dtype=torch.int64, device=seen.device)).rewards.get() == -1).all()


def test_bad_input_is_named():
    batch = make_batch("smac/3m", 2, "cuda", strict=True)
    batch.reset(0)
    for action, problem in ((99, "out of range"), (0, "masked")):
        with pytest.raises(ValueError, match=f"action {action} of marine_2 in env 1 is {problem}"):
            batch.step([[1, 1, 1], [1, 1, action]])
    batch.step(np.ones((2, 3), int))
    with pytest.raises(ValueError, match="without a device"):
        BatchVecEnv(batch)


class Resting(Alone):
    def act(self, step):
        return np.ones((self.batch.num_envs, 1), int)


@pytest.mark.parametrize(("algorithm", "partners"), [("ppo", ()), ("coma", (1,))])
def test_a_rollout_stays_on_the_gpu_and_holds_what_the_cpu_sees(algorithm, partners):
    task = Task("smac", {"map_name": SKIRMISH, "max_cycles": 3})
    lesson = Lesson(True, True, 0.3, favoured="aggressive", shows_actions=algorithm == "coma")
    batches = [task.batch(min(ENVS, 256), device=device) for device in ("cpu", "cuda")]
    cpu, gpu = (PracticeTable(task, b, lesson, Resting(b, np.random.default_rng(0), seats=partners)) for b in batches)
    learner = Learner(task, [gpu], LearnerConfig(algorithm, rollout_steps=4), 0, "cpu" if SIMULATED else "cuda")
    before = learner.actor(True).weights[0]
    learner.learn(1)
    samples = learner.model.rollout_buffer.samples
    assert SIMULATED or all(each.is_cuda for each in samples)
    step = cpu.reset(0, {})
    for inputs, actions in zip(samples.observations, samples.actions, strict=True):
        assert_alike(gpu.batch.device.put(inputs), step.observations)
        step = cpu.step(actions.cpu().numpy())
    assert not np.array_equal(learner.actor(True).weights[0], before)
