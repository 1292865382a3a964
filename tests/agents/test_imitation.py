import json
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from gymnasium import spaces
from toy_envs import Toy

from stun_agents import evaluate, imitate, partners, read_log, record_episodes, train
from stun_agents.cli import main
from stun_agents.imitation import discriminators, legs
from stun_agents.imitation.config import METHODS, ImitateConfig, LearnerConfig
from stun_agents.imitation.critics import Attention, Critics, type_means
from stun_agents.imitation.demonstrations import Demonstrations
from stun_agents.imitation.layers import sample
from stun_agents.imitation.scoring import score
from stun_agents.logs.log import Widths
from stun_envs import make_batch

SMALL = {"n_agents": 3, "n_types": 2, "max_cycles": 12}


def cue_game():
    """Seats that differ, of which one leaves early. At each step the mask forbids action 0 or 1."""
    actions = {"red_0": spaces.Discrete(4), "red_1": spaces.Discrete(4), "blue_0": spaces.Discrete(5)}
    return Toy(actions, {"blue_0": 3}, {"red_1": 6}, masked=True)


@pytest.fixture(scope="module")
def traffic():
    return record_episodes("transport", episodes=8, options=SMALL)


def test_the_stein_update_passes_its_checks():
    particles, gradients = torch.randn(2, 3, 4, 6, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(discriminators.stein_direction(particles[:, :1], gradients[:, :1]), gradients[:, :1])
    assert discriminators.stein_kernel(particles[:, :2])[0][:, 0, 1].tolist() == pytest.approx([1 / 9] * 3, rel=1e-5)
    moved = particles - 0.1 * discriminators.stein_direction(particles, 0 * gradients)
    assert (moved.var(1).sum(1) > particles.var(1).sum(1)).all()


def test_the_stein_update_equals_a_plain_loop_for_each_agent_and_tensor():
    model = discriminators.Discriminators(2, 4, (3, 5, 2), np.random.default_rng(0))
    model(torch.ones(2, 7, 3), torch.ones(2, 7, dtype=torch.long)).square().sum().backward()
    before = [values.grad.clone() for values in model.parameters()]
    model.apply_stein()
    for values, gradients in zip(model.parameters(), before, strict=True):
        for x, g, found in zip(
            *(each.detach().reshape(2, 4, -1).numpy() for each in (values, gradients, values.grad)), strict=True
        ):
            squares = np.square(x[:, None] - x).sum(2)
            c = 1 / (1e-8 + np.median(squares) / math.log(5))
            expected = [
                np.mean([math.exp(-c * squares[p, q]) * (g[q] - 2 * c * (x[p] - x[q])) for q in range(4)], 0)
                for p in range(4)
            ]
            np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_reward_is_the_mean_of_logarithms():
    chances = torch.tensor([0.5, 0.125]).reshape(1, 2, 1)
    assert discriminators.rewards(chances.logit()).item() == pytest.approx(math.log(4))


@pytest.mark.parametrize("seed", range(20))
def test_the_mean_field_error_is_within_theorem_3_1s_bound(seed):
    rng = np.random.default_rng(seed)
    types, blend = np.array([0, 0, 0, 1, 2, 2, 2, 2]), rng.dirichlet(np.ones(3))
    actions = rng.choice(4, (8, 50), p=rng.dirichlet(np.ones(4)))
    weights, each = blend[types] / np.bincount(types)[types], np.eye(4)[actions]
    mean_field = np.tensordot(blend, type_means(torch.tensor(actions), torch.tensor(types), 4).numpy(), 1)
    spread = weights @ np.linalg.norm(each - mean_field, axis=2)
    slope = rng.standard_normal(4)
    lipschitz = np.linalg.norm(slope)
    # A linear Q has no error at all. A cone at the mean field reaches the bound, so the bound is tight.
    for q, share in (
        (lambda a: np.sin(a @ slope), None),
        (lambda a: a @ slope, 0),
        (lambda a: lipschitz * np.linalg.norm(a - mean_field, axis=-1), 1),
    ):
        errors = np.abs(weights @ q(each) - q(mean_field))
        assert (errors <= lipschitz * spread + 1e-6).all()
        if share is not None:
            np.testing.assert_allclose(errors, share * lipschitz * spread, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "minded"), [("own", []), ("agents", [1, 2, 3]), ("type means", [1, 2, 3]), ("types", [2, 3])]
)
def test_a_critic_minds_the_right_agents_and_never_its_own_action(kind, minded):
    critics = Critics(kind, np.array([0, 0, 1, 2]), (3, 5), LearnerConfig(), np.random.default_rng(0))
    seen, actions = torch.ones(4, 1, 3), torch.zeros(4, 1, dtype=torch.long)
    changes = [critics(seen, actions + torch.eye(4).long()[:, [i]])[0] - critics(seen, actions)[0] for i in range(4)]
    assert [agent for agent, change in enumerate(changes) if change.abs().max() > 1e-6] == minded


def test_attention_equals_a_plain_loop():
    sees, rng = torch.tensor([[True, False, True]]), np.random.default_rng(0)
    attention = Attention(sees, 2, LearnerConfig(hidden=6, heads=2), rng).requires_grad_(False)
    own, sources = (torch.tensor(9 * rng.standard_normal(shape, np.float32)) for shape in ((1, 1, 6), (3, 1, 2)))
    leaky = torch.nn.functional.leaky_relu
    encoded, expected = attention.keys_and_values(leaky(attention.encoders(sources)).transpose(0, 1))[0, [0, 2]], []
    for query, both in zip(attention.queries(own)[0, 0].chunk(2), encoded.chunk(2, 1), strict=True):
        keys, values = both.chunk(2, 1)
        expected += ((keys @ query / 3**0.5).softmax(0) @ leaky(values)).tolist()
    assert attention(own, sources)[0, 0].tolist() == pytest.approx(expected, abs=1e-5)


def test_a_masked_action_is_never_drawn():
    draws = sample(torch.tensor([0, 0.25, 0, 0.75, 0]).log().expand(8000, 5), np.random.default_rng(0))
    shares = (draws.bincount(minlength=5) / 8000).tolist()
    assert (shares[::2], shares[1]) == ([0, 0, 0], pytest.approx(0.25, abs=0.02))


@pytest.mark.parametrize("method", METHODS)
def test_each_method_learns_to_name_the_cue(method):
    rule = partners.from_function(lambda seen: 2 + int(seen[0] > 0))
    log = record_episodes(cue_game, episodes=20, partners=dict.fromkeys(cue_game().possible_agents, rule))
    config = ImitateConfig(method) if method == "bc" else ImitateConfig(method, steps=1600)
    shown, small = Demonstrations.of(log, make_batch(cue_game, 1)), LearnerConfig(hidden=32, envs=2, batch=64)
    run = legs.Imitation(shown, lambda count: make_batch(cue_game, min(count, 2)), config, small)
    for _ in range(run.legs):
        run.train_leg()
    copied = record_episodes(cue_game, episodes=10, partners=run.policies.clones(), seed=1)
    assert np.mean(copied.actions == 2 + (copied.observations[:, 0] > 0)) > 0.9  # Random play gets under a third.


def test_the_commands_record_an_expert_and_clone_it(tmp_path, capsys, global_random_state, serial):
    log, out, before = tmp_path / "log.csv", tmp_path / "team", global_random_state()
    assert main(["record", "rover_tower", "--episodes", "70", "--out", str(log)]) == 0
    assert (len(read_log(log)), read_log(log).agents["tower_1"]) == (70 * 25 * 4, Widths(6, 0, 0))
    assert main(["record", "rover_tower", "--out", str(log)]) == 1
    capsys.readouterr()
    assert main(["imitate", str(log), "--env", "rover_tower", "--out", str(out), "--json"]) == 0
    returns = json.loads(capsys.readouterr().out)["returns"]
    assert returns["clones"][0] > 0.95 * returns["expert"][0] > 100
    assert global_random_state() == before
    assert sorted(path.name for path in out.iterdir()) == ["policies.safetensors", "team.json"]
    assert score(make_batch("rover_tower", 512), partners.load(out)) == returns
    both = {"teammates": {"clones": out}, "partners": [out], "games": 64, "episodes": 1, "seats": [2]}
    assert evaluate("rover_tower", executor=serial, progress=False, **both).get("clones").value > 90
    with pytest.raises(FileExistsError, match=r"other settings.*method='bc'"):
        imitate(log, "rover_tower", out, method="bm3il")
    with pytest.raises(FileExistsError, match=r"other settings.*log="):
        imitate(record_episodes("rover_tower", episodes=1), "rover_tower", out)


def test_a_stopped_run_resumes_to_the_same_team_and_a_warm_start_begins_skilled(tmp_path, traffic, monkeypatch):
    def run(name):
        settings = {"method": "bm3il", "steps": 128 * 30, "warm_start": True, "options": SMALL, "progress": False}
        imitate(traffic, "transport", tmp_path / name, **settings)
        return json.loads((tmp_path / name / "team.json").read_text())

    monkeypatch.setattr(legs, "_UPDATES_PER_LEG", 10)
    whole, train_leg, trained = run("whole"), legs.Imitation.train_leg, []

    def interrupted(self):
        trained.append(len(self.curve))
        if trained == [0, 1, 2]:
            raise KeyboardInterrupt
        train_leg(self)

    monkeypatch.setattr(legs.Imitation, "train_leg", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run("stopped")
    with pytest.raises(FileNotFoundError, match="finished"):
        partners.load(tmp_path / "stopped")
    assert (run("stopped"), trained) == (whole, [0, 1, 2, 2, 3])
    assert whole["curve"][0][1] > 0.8 * whole["returns"]["expert"][0] > 0


def test_mpe2s_cooperative_communication_has_an_expert():
    batch = make_batch("mpe2.simple_speaker_listener_v4:parallel_env", 16)
    returns = score(batch, partners.experts(batch))
    assert returns["expert"][0] > 0.35 * returns["random"][0]
    with pytest.raises(ValueError, match="no latent"):
        train("rover_tower", "unused")


def changed(log, row, **values):
    arrays = {name: getattr(log, name).copy() for name in values}
    for name, value in values.items():
        arrays[name][row] = value
    return replace(log, **arrays)


@pytest.mark.parametrize(
    ("spoil", "env", "options", "message"),
    [
        (lambda log: log, "rover_tower", {}, "has the agent 'type0_0', but the seats of rover_tower are rover_0"),
        (lambda log: log, "transport", {"n_agents": 4, "n_types": 2}, "has no agent 'type1_1'"),
        (
            lambda log: log,
            "transport",
            SMALL | {"goals": "h1"},
            "type0_0 has observations of 66 numbers in the log, but 57",
        ),
        (
            lambda log: changed(log, 4, actions=55),
            "transport",
            SMALL,
            "step 1 of type0_1: the action 55 is one that its mask",
        ),
        (lambda log: changed(log, 4, actions=55, masks=True), "transport", SMALL, "the mask of transport forbids"),
        (lambda log: changed(log, 4, actions=56), "transport", SMALL, "the action 56 is not one that transport has"),
    ],
)
def test_a_log_that_does_not_fit_is_refused_before_training(tmp_path, traffic, spoil, env, options, message):
    with pytest.raises(ValueError, match=message):
        imitate(spoil(traffic), env, tmp_path / "out", options=options)
    assert not (tmp_path / "out").exists()


def test_what_cannot_be_recorded_or_cloned_says_why(tmp_path, traffic):
    with pytest.raises(ValueError, match="no scripted expert for prey_0"):
        record_episodes("predator_prey", episodes=1)
    with pytest.raises(ValueError, match="such episodes"):
        record_episodes("transport", episodes=10**6)
    with pytest.raises(ValueError, match="for the adversarial methods"):
        imitate(traffic, "transport", tmp_path, warm_start=True)
    crowd = {"n_agents": 200, "max_cycles": 1}
    with pytest.raises(ValueError, match="the limit is 60,000,000"):
        imitate(
            record_episodes("transport", episodes=1, options=crowd),
            "transport",
            tmp_path,
            options=crowd,
            method="bm3il",
            particles=64,
        )
