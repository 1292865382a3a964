"""The last commit, installed outside the checkout as users would."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CLEAN = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "NUMBA", "XDG", "MPL"))}


def run(*command, **options):
    return subprocess.run(command, check=True, **{"env": CLEAN} | options)


def installed(folder, *requirements):
    run(sys.executable, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "install", "--quiet", "--no-compile", *requirements)
    return folder / "venv/bin"


def watch_demos(folder, *stun, **options):
    for name, env in {"prey": "predator_prey", "fight": "smac/5m_vs_6m"}.items():
        run(*stun, "demo", env, "--out", folder / name, cwd="/", **options)
        assert (folder / name / "teaming.gif").stat().st_size > 10_000


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    run("git", "clone", "--quiet", ROOT, folder := tmp_path_factory.mktemp("clone"))
    return folder


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    run(
        sys.executable,
        "-m",
        "build",
        "--outdir",
        folder := tmp_path_factory.mktemp("wheel"),
        clone,
        capture_output=True,
    )
    return next(folder.glob("*.whl"))


def test_from_a_git_url(tmp_path):
    watch_demos(tmp_path, installed(tmp_path, f"git+file://{ROOT}") / "stun")


def test_from_a_wheel_with_no_writable_package_or_home(wheel, tmp_path):
    print(f"The wheel has {wheel.stat().st_size:,} bytes")
    assert wheel.stat().st_size < 25e6
    stun, home = installed(tmp_path, wheel) / "stun", tmp_path / "venv/home"
    home.mkdir()
    # Permissions do not stop root, so the folder is mounted read-only, for this command alone.
    locked = (
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount --bind -o ro "$0" "$0" && exec "$@"',
        home.parent,
    )
    watch_demos(tmp_path, *locked, stun, env=CLEAN | {"HOME": str(home)})
    assert not list(home.parent.rglob("*.nbi"))


def test_at_the_lowest_versions(clone, wheel, tmp_path):
    project = tomllib.loads((clone / "pyproject.toml").read_text())["project"]
    declared = " ".join(sum(project["optional-dependencies"].values(), project["dependencies"]))
    floors = [f"{name}=={version}" for name, version in re.findall(r"([\w-]+)(?:\[\w+\])?>=([\d.]+)", declared)]
    run(installed(tmp_path, f"{wheel}[dev]", *floors) / "pytest", "-q", "-n", "2", "--dist", "loadfile", cwd=clone)
