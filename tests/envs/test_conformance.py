import copy
import os
import pickle
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pettingzoo
import pytest
from pettingzoo import test as conformance

from stun_envs import drawing, predator_prey_v0
from stun_envs.mixing import MIXINGS
from stun_envs.predator_prey.config import COMPONENTS


@pytest.mark.parametrize("components", [COMPONENTS[:3], COMPONENTS])
@pytest.mark.parametrize("mixing", MIXINGS)
def test_pettingzoo_conformance(mixing, components):
    options = {"mixing": mixing, "components": components}
    aec, parallel = (
        partial(predator_prey_v0.env, **options),
        partial(predator_prey_v0.parallel_env, **options),
    )
    conformance.api_test(aec(), num_cycles=300)
    conformance.api_test(predator_prey_v0.raw_env(**options), num_cycles=20)
    conformance.parallel_api_test(parallel(), num_cycles=300)
    conformance.seed_test(aec)
    conformance.parallel_seed_test(parallel)
    conformance.state_test(aec(), parallel())
    conformance.render_test(aec)
    conformance.max_cycles_test(SimpleNamespace(env=aec, parallel_env=parallel))


def test_both_forms_are_registered():
    parallel = pettingzoo.make("parallel", "stun/predator_prey-v0", n_prey=3, max_cycles=7)
    assert (parallel.possible_agents, parallel.max_cycles) == (["prey_0", "prey_1", "prey_2"], 7)
    assert isinstance(pettingzoo.make("aec", "stun/predator_prey-v0"), pettingzoo.AECEnv)


def test_aec_parallel_and_batch_play_the_same_game():
    aec, parallel, batch = (
        predator_prey_v0.env(),
        predator_prey_v0.parallel_env(),
        predator_prey_v0.batch_env(3),
    )
    for env in (aec, parallel, batch):
        env.reset(seed=5)
    for actions in np.random.default_rng(0).integers(5, size=(100, 3, 4)):
        for action in actions[0]:
            aec.step(action)
        observations, rewards, *_ = parallel.step(dict(zip(parallel.agents, actions[0], strict=True)))
        step = batch.step(actions)
        np.testing.assert_array_equal(list(observations.values()), step.final_observations[0])
        np.testing.assert_array_equal(aec.observe("prey_1"), observations["prey_1"])
        assert rewards["prey_2"] == aec.rewards["prey_2"] == pytest.approx(step.rewards[0, 2])
    np.testing.assert_array_equal(list(parallel.reset()[0].values()), step.observations[0])


def test_copies_made_before_a_reset_differ_and_later_ones_are_exact():
    env = predator_prey_v0.parallel_env()
    early = pickle.loads(pickle.dumps(env))
    assert not np.array_equal(env.reset()[0]["prey_0"], early.reset()[0]["prey_0"])
    late = copy.deepcopy(env)
    np.testing.assert_array_equal(env.reset()[0]["prey_0"], late.reset()[0]["prey_0"])


def test_rendering_tells_the_three_roles_apart():
    env = predator_prey_v0.parallel_env(n_prey=2, n_predators=1, render_mode="rgb_array")
    env.mark_teammates(["prey_1"])
    env.reset(options={"scene": {"prey": [[50, 250], [250, 250]], "predators": [[150, 50]]}})
    frame = env.render()
    assert frame.dtype == np.uint8
    found = [tuple(frame[row, column]) for row, column in ((72, 72), (72, 312), (312, 192))]
    assert found == [drawing.PARTNER, drawing.TEAMMATE, drawing.FOE]
    assert len(set(found)) == 3


def test_playing_stays_in_bounds_and_imports_neither_torch_nor_the_agents(tmp_path):
    program = """
import sys, numpy as np, stun_envs
from stun_envs.predator_prey.config import COMPONENTS
for prey, predators in (1, 0), (1, 5), (2, 1), (9, 30):
    options = {"n_prey": prey, "n_predators": predators, "components": COMPONENTS, "max_cycles": 5}
    batch = stun_envs.predator_prey_v0.batch_env(3, **options)
    batch.reset(seed=0)
    for actions in np.random.default_rng(0).integers(5, size=(12, 3, prey)):
        batch.step(actions)
assert not {"torch", "stun_agents", "pygame"} & set(sys.modules)
"""
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], check=True, env=checked)
