"""The env settings that the figures cover, and where their files go."""

import json
from pathlib import Path
from typing import Any

from stun_agents import storage
from stun_agents.task import Task
from stun_envs.predator_prey.config import COMPONENTS

RUNS = Path("runs")
RESULTS = Path(__file__).parent / "results"

MIXINGS = {
    "linear_2": {"components": COMPONENTS[:2]},
    "linear_2_cost": {"components": ("safety", "cost")},
    "linear_4": {"components": ("greedy", "safety", "cost", "young_safety")},
    "linear_6": {"components": COMPONENTS},
    "softmax_4": {"components": ("greedy", "safety", "cost", "young_safety"), "mixing": "softmax"},
    "single_layer_4": {"components": ("greedy", "safety", "cost", "young_safety"), "mixing": "single_layer"},
}
"""Settings that need a bundle of their own."""

TEAM_SIZES = {"3_vs_1": {"n_prey": 3, "n_predators": 1}, "5_vs_7": {"n_prey": 5, "n_predators": 7}}
"""Settings that the shipped bundle serves."""

SMAC_STRANGERS = {"3s_vs_5z": 8, "5m_vs_6m": 8, "6h_vs_8z": 4, "27m_vs_30m": 4, "corridor": 4, "MMM2": 4}
"""The paper's maps, and how many strangers each has."""

EVENLY_SPREAD = SMAC_STRANGERS | {"5m_vs_6m_tuning": 8, "spread": 8, "spread_tuning": 8}
"""The settings with two components and so few strangers that their latents are spread evenly, not drawn."""


def task_of(setting: str) -> Task:
    """The task of a named setting; "test" and "tuning" use the env's defaults."""
    if (name := setting.removesuffix("_tuning")) in SMAC_STRANGERS:
        return Task(f"smac/{name}", {})
    if name == "spread":
        return Task("benchmarks.spread:make", {})
    settings: dict[str, dict[str, Any]] = {"test": {}, "tuning": {}, **MIXINGS, **TEAM_SIZES}
    return Task("predator_prey", settings[setting])


def stranger_file(setting: str) -> Path:
    """Where `make_strangers` leaves a setting's strangers."""
    return RUNS / "strangers" / f"{setting}.safetensors"


def report(name: str, figures: dict[str, Any], save: bool) -> None:
    """Print figures and, if asked, keep them as the current ones."""
    print(json.dumps(storage.as_json(figures), indent=1))
    if save:
        storage.write_json(RESULTS / f"{name}.json", "result", figures)
