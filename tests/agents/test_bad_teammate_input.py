import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import stun_agents
from stun_agents import STUNTeammate
from stun_envs.predator_prey.config import COMPONENTS
from stun_envs.predator_prey_v0 import env as aec_env
from stun_envs.predator_prey_v0 import parallel_env

OURS = ["prey_2", "prey_3"]
ACTIONS = {"prey_0": 1, "prey_1": 0, "prey_2": 0, "prey_3": 0}
SHIPPED = Path(stun_agents.__file__).parent / "pretrained" / "teammates" / "predator_prey"


def teammate(**options):
    return STUNTeammate.pretrained("predator_prey", **{"agents": OURS, **options})


@pytest.fixture
def observations():
    return parallel_env().reset(seed=0)[0]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED, tmp_path / "bundle")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agents": ["wolf_0"]}, "unknown seat 'wolf_0'.*prey_0"),
        ({"agents": "prey_2"}, "list of seats"),
        ({"agents": []}, "at least one seat"),
        ({"agents": ["prey_1", "prey_1"]}, "listed twice"),
        ({"goal": [0.5, 0.5]}, "3 numbers"),
        ({"goal": [np.nan, 0, 1]}, "NaN"),
        ({"goal": [2, 0, 0]}, "sum to 1"),
        ({"seed": -3}, "seed must be"),
        ({"estimater": "paper"}, "unknown option 'estimater'.*estimator"),
        ({"estimator": "magic"}, "unknown estimator.*learned, paper"),
        ({"estimator": "paper", "window": "adaptive"}, 'window="queue"'),
        ({"kernel": "box"}, "unknown kernel.*matern"),
        ({"kernel": lambda x: x}, "fall with d"),
        ({"prior": [1, 1, 1]}, "prior must be a function"),
        ({"prior": lambda latents: -latents[:, 0]}, "not to their logarithms"),
        ({"prior": lambda latents: 0 * latents[:, 0]}, "0 at every candidate"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        teammate(**options)


@pytest.mark.parametrize(
    ("seen", "taken", "message"),
    [
        ({"prey_1": np.zeros(19)}, {}, r"observation of prey_1 .*\(19,\).*\(20,\)"),
        ({"prey_1": np.full(20, np.nan)}, {}, "observation of prey_1 holds a NaN"),
        ({"prey_1": np.full(20, np.inf)}, {}, "observation of prey_1 holds a NaN or an infinity"),
        ({"prey_1": "left"}, {}, "observation of prey_1"),
        ({}, {"prey_1": 5}, "action of prey_1 must be an integer from 0 to 4"),
        ({"prey_3": np.full(20, np.nan)}, {}, "observation of prey_3 holds a NaN"),
        ({}, {"prey_2": 7}, "action of prey_2"),
        ({}, {"prey_1": -1}, "action of prey_1"),
        ({}, {"prey_1": 0.5}, "action of prey_1"),
        ({}, {"pray_1": 0}, "unknown seat 'pray_1'"),
    ],
)
def test_bad_evidence_names_the_seat_and_leaves_the_belief_as_it_was(observations, seen, taken, message):
    mate, untouched = teammate(), teammate()
    with pytest.raises(ValueError, match=message):
        mate.observe(observations | seen, ACTIONS | taken)
    for each in (mate, untouched):
        each.observe(observations, ACTIONS)
    np.testing.assert_array_equal(mate.belief.weights, untouched.belief.weights)


def test_an_absent_or_dead_partner_gives_no_evidence(observations):
    def without(values):
        return {agent: value for agent, value in values.items() if agent != "prey_1"}

    only_stay = {"prey_1": {"action_mask": np.int8([1, 0, 0, 0, 0])}}
    beliefs = []
    for step in (
        (without(observations), without(ACTIONS)),
        (observations, without(ACTIONS)),
        (observations | {"prey_1": np.zeros(20)}, ACTIONS),
        (observations, ACTIONS, only_stay),
    ):
        mate = teammate()
        mate.observe(*step)
        assert (mate.belief.pairs, mate.beliefs["prey_0"].pairs, mate.beliefs["prey_1"].pairs) == (1, 1, 0)
        beliefs.append(mate.belief.mean)
    np.testing.assert_allclose(beliefs, [beliefs[0]] * 4, atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("estimator", ["learned", "paper"])
@pytest.mark.parametrize("size", [50, -1e6, 1e300])
def test_an_observation_far_from_all_demonstrations_leaves_everything_finite(estimator, size):
    mate, far = teammate(estimator=estimator), {agent: np.full(20, size) for agent in ACTIONS}
    for _ in range(20):
        mate.observe(far, ACTIONS | mate.act(far))
    belief = mate.belief
    assert np.isfinite([*belief.mean, *belief.map, *np.ravel(belief.interval()), belief.surprise]).all()
    assert belief.weights.sum() == pytest.approx(1)


def test_acting_needs_its_own_seats_and_a_partner_or_a_goal(observations):
    with pytest.raises(ValueError, match="unknown seat 'prey_5'"):
        teammate(agents=["prey_5"]).act(observations)
    with pytest.raises(ValueError, match="observation of prey_3 holds a NaN"):
        teammate().act(observations | {"prey_3": np.full(20, np.nan)})
    with pytest.raises(ValueError, match="give it a goal"):
        teammate(agents=list(ACTIONS)).act(observations)


def test_bad_arrays_name_the_seat_and_the_env():
    team, seen, taken = teammate().batched(3), np.ones((3, 4, 20)), np.zeros((3, 4), int)
    with pytest.raises(ValueError, match=r"shape \(3, seats, 20\)"):
        team.act(seen[:2])
    with pytest.raises(ValueError, match="too few for prey_3"):
        team.act(seen[:, :2])
    taken[2, 1] = 9
    with pytest.raises(ValueError, match="9 of prey_1 in env 2"):
        team.observe(seen, taken)
    assert team.belief.pairs.tolist() == [0, 0, 0]
    team.observe(seen, taken, active=taken == 0)
    assert team.belief.pairs.tolist() == [2, 2, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"view_radius": 90}, "trained for view_radius=200.0, but the env has view_radius=90.*stun train"),
        ({"components": COMPONENTS[:2]}, "trained for components"),
        ({"components": COMPONENTS}, "trained for components"),
        ({"mixing": "softmax"}, "trained for mixing='linear'"),
        ({"n_prey": 3}, "unknown seat 'prey_3'"),
    ],
)
def test_an_env_that_the_bundle_was_not_trained_for(options, message):
    with pytest.raises(ValueError, match=message):
        teammate().wrap(parallel_env(**options))


def test_other_rules_with_the_same_observations_only_warn():
    with pytest.warns(UserWarning, match="predator_speed=7"):
        teammate().wrap(parallel_env(predator_speed=7))


def test_mistakes_with_a_wrapped_env():
    mate = teammate()
    with pytest.raises(TypeError, match="ParallelEnv"):
        mate.wrap(aec_env())
    env = mate.wrap(parallel_env())
    with pytest.raises(RuntimeError, match=r"call reset\(\)"):
        env.step({"prey_0": 0, "prey_1": 0})
    env.reset()
    for actions, message in ((ACTIONS, "unknown seat 'prey_2'"), ({"prey_0": 0}, "no action for prey_1")):
        with pytest.raises(ValueError, match=message):
            env.step(actions)
    assert mate.belief.pairs == 0


def test_a_name_or_folder_with_no_bundle(tmp_path):
    with pytest.raises(ValueError, match=r"unknown pretrained teammate 'tag'.*predator_prey"):
        STUNTeammate.pretrained("tag", OURS)
    with pytest.raises(FileNotFoundError, match=r"holds no bundle.json.*stun train"):
        STUNTeammate.load(tmp_path, OURS)


@pytest.mark.parametrize("name", ["bundle.json", "policy.safetensors", "inference.safetensors"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.9])
def test_a_truncated_bundle(folder, name, kept):
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content[: int(kept * len(content))])
    with pytest.raises(ValueError, match=f"{name} is truncated or damaged"):
        STUNTeammate.load(folder, OURS)


def test_one_flipped_bit_is_noticed(folder):
    content = bytearray((folder / "policy.safetensors").read_bytes())
    content[-100] ^= 1
    (folder / "policy.safetensors").write_bytes(content)
    with pytest.raises(ValueError, match="checksum"):
        STUNTeammate.load(folder, OURS)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda manifest: manifest.update(format_version=99), "format version 99.*upgrade"),
        (lambda manifest: manifest.pop("mixing"), "do not fit"),
        (lambda manifest: manifest["trained_for"].update(observation_size=7), "do not fit"),
        (
            lambda manifest: manifest["trained_for"].update(env="smac"),
            "trained for smac_v0, not predator_prey_v0",
        ),
    ],
)
def test_a_manifest_for_something_else(folder, edit, message):
    manifest = json.loads((folder / "bundle.json").read_text())
    edit(manifest)
    (folder / "bundle.json").write_text(json.dumps(manifest))
    with pytest.raises(ValueError, match=message):
        STUNTeammate.load(folder, OURS).wrap(parallel_env())


def test_the_shipped_bundle_is_small_and_holds_only_json_and_safetensors():
    files = list(SHIPPED.iterdir())
    assert {path.suffix for path in files} == {".json", ".safetensors"}
    assert sum(path.stat().st_size for path in files) < 3e6
