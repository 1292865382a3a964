import csv
import json
from html.parser import HTMLParser
from types import SimpleNamespace

import numpy as np
import pytest

from stun_agents import STUNTeammate, evaluate, partners, with_partners
from stun_agents.baseline import Baseline
from stun_agents.bundle import Bundle
from stun_agents.cli import main
from stun_agents.networks import Network
from stun_agents.sweeps import JobsFailed
from stun_envs import predator_prey_v0

SHORT = {"max_cycles": 10}
WICKED = ["=1+1", "<script>alert(1)</script>", "[red]$a_$ 你好"]
RESTING, PACING = (partners.from_function(lambda _, move=move: move, latent=[0, 0, 1]) for move in (0, 1))


@pytest.fixture(scope="module")
def run(serial):
    def brief(out=None, env="predator_prey", **settings):
        defaults = {"options": SHORT, "partners": {"resting": RESTING}, "games": 2, "episodes": 2, "seats": [2]}
        return evaluate(env, out, executor=serial, progress=False, **defaults | settings)

    return brief


@pytest.fixture(scope="module")
def done(run, tmp_path_factory):
    """Only moving costs, and the partner rests: a teammate that always moves loses 10 / 4 for each of its seats."""
    folder = tmp_path_factory.mktemp("evaluation")
    teammates = dict(zip(WICKED, [RESTING, PACING, "predator_prey"], strict=True))
    return run(folder, teammates=teammates, partners={"+cmd|' /C calc'!A0": RESTING}, seats=None), folder


def test_the_figures_are_those_worked_by_hand(done):
    evaluation, _ = done
    assert [evaluation.get(WICKED[1], seats=seats).value for seats in (1, 2, 3, None)] == [-2.5, -5, -7.5, -5]
    assert (evaluation.get(WICKED[1], "margin").value, evaluation.get(WICKED[0], "normalised score").value) == (5, 100)
    random = evaluation.get("random").value
    assert random == pytest.approx(-4, abs=0.6)
    assert evaluation.get(WICKED[1], "normalised score").value == pytest.approx(100 * (-5 - random) / -random)
    assert evaluation.cross_play[0, :2].tolist() == [0, -5]


def test_a_gap_too_small_to_divide_by_is_undefined(done):
    evaluation, folder = done
    assert evaluation.get(WICKED[2], "gap closed").value is None
    assert "<td>undefined</td>" in (folder / "report.html").read_text("utf-8")


def test_names_stay_text_and_the_report_loads_nothing(done):
    _, folder = done
    tags, words = [], []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = (
        lambda tag, attributes: tags.append((tag, dict(attributes))),
        words.append,
    )
    parser.feed((folder / "report.html").read_text("utf-8"))
    assert set(WICKED) <= set(words)
    assert not {tag for tag, _ in tags} & {"script", "link"}
    assert [found["src"][:14] for tag, found in tags if tag == "img"] == ["data:image/png"] * 3
    for name in ("summary", "episodes", "cross_play"):
        with (folder / f"{name}.csv").open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        assert {f"'{each}" for each in WICKED} <= {row["teammate"] for row in rows}
        assert all(row.get("partner", "'")[0] == "'" for row in rows)


def test_the_files_agree(done):
    evaluation, folder = done
    with (folder / "episodes.csv").open(encoding="utf-8") as file:
        returns = [
            float(row["return"]) for row in csv.DictReader(file) if (row["teammate"], row["seats"]) == ("told", "3")
        ]
    assert (len(returns), np.mean(returns)) == (4, pytest.approx(evaluation.get("told", seats=3).value))
    summary = json.loads((folder / "results.json").read_text())["summary"]
    assert summary == [vars(row) for row in evaluation.rows]


def test_everyone_plays_the_start_states_of_the_plain_env(run, global_random_state):
    stranger = partners.from_function(lambda seen: int(seen[0] > 0), latent=[0.3, 0.5, 0.2])
    before = global_random_state()
    evaluation = run(teammates={"one": PACING, "twin": PACING}, partners=[stranger])
    assert global_random_state() == before
    assert vars(evaluation.get("twin", "margin")).items() >= {"low": 0, "high": 0}.items()
    env = with_partners(predator_prey_v0.parallel_env(**SHORT), {"prey_0": stranger, "prey_1": stranger})
    env.reset(seed=2)
    total = sum(env.step({"prey_2": 1, "prey_3": 1})[1]["prey_2"] for _ in range(10))
    assert evaluation.returns["one"][0, 0, 0, 0, 0] == pytest.approx(total, rel=1e-5)


def test_stun_closes_much_of_the_gap_and_a_baseline_can_be_the_best_fixed(run, leaning):
    bundle = Bundle.shipped("predator_prey")
    evaluation = run(partners=leaning, options={}, games=4)
    assert evaluation.get("told", "margin").value < 1
    assert evaluation.get("best fixed", "margin").value > 3
    assert evaluation.get("STUN", "latent error").value < 0.2
    assert evaluation.readings["STUN"].after_swaps.shape == (3, 4, 1, 200)

    weights = np.zeros((bundle.policy.inputs, 5))
    idle = Baseline(
        bundle.trained_for,
        bundle.mixing,
        Network((weights,), ([99, 0, 0, 0, 0],), "ReLU"),
        (0, 0, 1),
        None,
        {"method": "idle"},
    )
    noisy = Bundle(bundle.trained_for, bundle.mixing, Network((weights,), (weights[0],), "ReLU"), bundle.inference, {})
    evaluation = run(teammates={"noisy": STUNTeammate(noisy, ["prey_0"], goal=[1, 0, 0]), "idle": idle})
    assert (evaluation.settings["best fixed"], evaluation.get("best fixed").value) == ({2: "idle"}, 0)


class Copycat:
    """A user's adaptive teammate. It repeats seat 0, and believes in cost alone."""

    def team(self, agents, num_envs, seed):
        last = np.ones((num_envs, len(agents)), int)
        return SimpleNamespace(
            act=lambda observations, masks: last.copy(),
            observe=lambda observations, actions, masks, active: np.copyto(last, actions[:, :1]),
            belief=SimpleNamespace(mean=np.tile([0, 0.3, 0.7], (num_envs, 1))),
        )


def test_a_users_adaptive_teammate_is_shown_the_partners_and_its_belief_is_measured(run):
    evaluation = run(teammates={"copycat": Copycat(), "seeds": [RESTING, PACING]})
    assert evaluation.returns["copycat"][0, 0, 0, 0].tolist() == [-0.5, 0]
    assert evaluation.get("copycat", "latent error").value == pytest.approx(0.2)
    assert vars(evaluation.get("seeds")).items() >= {"value": -2.5, "low": -5, "high": 0}.items()


def test_any_env_can_be_evaluated_without_a_bundle(run):
    still = partners.from_function(lambda _: 0)
    evaluation = run(
        env="test_baselines:either_game", teammates=[still], partners=[still], options={"latent": [1, 0]}, seats=None
    )
    assert (list(evaluation.returns), evaluation.get("teammate 1").value) == (["teammate 1", "random"], 10)


def test_a_folder_is_resumed_with_the_same_agents_and_refused_with_others(run, tmp_path):
    first = run(tmp_path, teammates={"mine": RESTING})
    (tmp_path / "summary.csv").write_text("edited")
    (tmp_path / "report.html").unlink()
    assert run(tmp_path, teammates={"mine": RESTING}).rows == first.rows
    assert ((tmp_path / "summary.csv").read_text(), (tmp_path / "report.html").exists()) == ("edited", True)
    for changed, cause in (
        ({"teammates": {"mine": PACING}}, "mine="),
        ({"teammates": {"mine": RESTING}, "seed": 1}, "seed=0"),
    ):
        with pytest.raises(FileExistsError, match=f"other settings.*{cause}"):
            run(tmp_path, **changed)


def test_a_failed_teammate_is_named_and_the_others_are_kept(run, tmp_path):
    class Fragile(Copycat):
        def team(self, agents, num_envs, seed):
            assert len(agents) > 1, "lonely"
            return super().team(agents, num_envs, seed)

    with pytest.raises(JobsFailed, match=r"failed: 0-fragile/run_0/seats_1 \(AssertionError: lonely[^;]*$"):
        run(tmp_path, teammates={"fragile": Fragile(), "fine": RESTING}, seats=[1, 2])
    assert len(list(tmp_path.glob("checkpoints/1-fine/*/*"))) == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"partners": {"mine": lambda _: 0}}, "'mine': it has no latent"),
        ({"latents": {"nobody": [0, 0, 1]}}, "'nobody', which is not a partner"),
        ({"latents": {"resting": [1, 1, 1]}}, "'resting'.*off the simplex"),
        ({"partners": ["predator_prey"]}, "a teammate but no partner"),
        ({"partners": []}, "number of partners"),
        ({"partners": ["stranger:ppo_00"] * 2}, "two partners are called"),
        ({"teammates": "smac/5m_vs_6m"}, "trained for smac_v0"),
        ({"teammates": "missing"}, "missing is not a folder"),
        ({"teammates": {"told": RESTING}}, "another name"),
        ({"teammates": {"bad": lambda _: 9}}, "'bad'.*returned 9"),
        ({"teammates": {"a": [RESTING] * 2, "b": [RESTING] * 3}}, "same number"),
        ({"seats": [4]}, "seats must be an integer from 1 to 3"),
        ({"games": 30_000, "episodes": 10_000}, "episodes of all teammates"),
        ({"gams": 3}, "unknown option 'gams'"),
        ({"env": "smac/3m", "options": {}}, "no teammate ships"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(run, tmp_path, settings, message):
    with pytest.raises(ValueError, match=message):
        run(tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


def test_the_command_prints_what_the_call_returns(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_agents.py").write_text("def rest(observation):\n    return 0\n")
    command = "evaluate predator_prey --out out --teammate [b]x=my_agents:rest --partner p=my_agents:rest"
    command += " --latent p=0,0,1 --set max_cycles=5 --games 2 --seats 1 --workers 1"
    assert main(command.split()) == 0
    assert " [b]x " in capsys.readouterr().out
    assert main([*command.split(), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["summary"][0].items() >= {"teammate": "[b]x", "value": 0}.items()
