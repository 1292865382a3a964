import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from stun_agents.cli import main
from stun_agents.cli.options import parse_options


def test_the_demo_infers_adapts_and_keeps_earlier_results(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    meetings = result["meetings"]
    assert (
        [np.argmax(each["inferred"]) for each in meetings]
        == [np.argmax(each["latent"]) for each in meetings]
        == [0, 1, 2]
    )
    assert sum(each["adaptive_return"] - each["fixed_return"] for each in meetings) > 0
    with Image.open(result["animation"]) as animation, Image.open(result["plot"]) as plot:
        assert (animation.n_frames, plot.format) == (300, "PNG")

    assert main(["demo", "--out", "stun-demo"]) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert main(["demo"]) == 0
    printed = capsys.readouterr().out
    assert "stun-demo-2" in printed
    assert f"{meetings[1]['adaptive_return']:#.3g}" in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("demo tag", "unknown pretrained teammate 'tag'"),
        ("demo --seed -1", "--seed"),
        ("demo --fast", "--fast"),
        ("dance", "dance"),
        ("train predator_prey", "--out"),
        ("train tag --out run", "unknown env 'tag'"),
        ("train predator_prey --out run --set n_prey", "NAME=VALUE"),
        ("train predator_prey --out run --set speed=3", "unknown option 'speed'"),
        ("train predator_prey --out run --set num_envs=3", "unknown option 'num_envs'"),
        ("train predator_prey --out run --set n_prey=many", "n_prey must be an integer"),
        ("train predator_prey --out run --set mixing=cubic", "unknown mixing"),
        ("train predator_prey --out run --set components=greedy,fun", "unknown component 'fun'"),
    ],
)
def test_bad_input_gets_one_line_and_a_failing_status(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert main(arguments.split()) != 0
    printed = capsys.readouterr()
    assert message in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert not list(tmp_path.iterdir())


def test_options_are_read_as_python_values_or_words():
    parsed = parse_options(["n_prey=5", "move_cost = 0.5", "mixing=softmax", "a=greedy, cost", "b=[x,y]", "c=1,2"])
    assert parsed == {
        "n_prey": 5,
        "move_cost": 0.5,
        "mixing": "softmax",
        "a": ["greedy", "cost"],
        "b": ["x", "y"],
        "c": (1, 2),
    }


def test_help_loads_no_numerical_library():
    program = "import sys, stun_agents.cli as cli; cli.main([]); assert not {'numpy', 'torch'} & set(sys.modules)"
    assert "demo" in subprocess.run([sys.executable, "-c", program], check=True, capture_output=True, text=True).stdout
