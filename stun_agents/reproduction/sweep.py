"""What an experiment works with: its sizes, its training plans, and somewhere to run jobs."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from stun_agents import partners
from stun_agents.evaluation.tables import Table
from stun_agents.partners.network import NetworkPartner
from stun_agents.sweeps.folder import work
from stun_agents.sweeps.jobs import Job, computed, needed_for, result_of
from stun_agents.task import Task
from stun_agents.training.config import Budget
from stun_agents.training.methods import Method
from stun_agents.training.plan import Plan
from stun_agents.training.regimens import regimen_for

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAPS = ("3s_vs_5z", "5m_vs_6m", "6h_vs_8z", "27m_vs_30m", "corridor", "MMM2")
"""In the order of the paper's tables."""

TEAM_SIZES = ((3, 1), (3, 2), (3, 4), (5, 2), (5, 4), (5, 7))
"""(prey, predators) in the paper's appendix."""

TESTING = 2
"""The seed of the episodes that are measured."""

_RUNS = {
    "predator_prey": (3, 20e6),
    "smac/3s_vs_5z": (2, 18e6),
    "smac/5m_vs_6m": (2, 18e6),
    "smac/6h_vs_8z": (1, 27e6),
}
"""The seeds, and each method's agent-steps at effort 1. These are fewer than `train`'s, as there are so many runs."""

_LARGE_MAPS_RUNS = (1, 9e6)
_QUICK_EFFORT, _QUICK_STEPS = 0.002, 25


class Shown(NamedTuple):
    """A result for the eye."""

    figure: Figure | None
    tables: list[Table]


@dataclass(frozen=True)
class Sweep:
    """Experiments that share a folder share the training in it."""

    checkpoints: Path
    hired: tuple[Executor, int]
    progress: bool
    quick: bool
    effort: float
    seed: int
    used: dict[str, Any] = field(default_factory=dict)
    """The seeds, effort and steps of each plan that was asked for"""

    def size[T](self, full: T, quick: T) -> T:
        """One or the other."""
        return quick if self.quick else full

    def task(self, env: str, **options: Any) -> Task:
        """The env; in a quick run, SMAC's episodes are cut short."""
        return Task(env, options | ({"max_cycles": _QUICK_STEPS} if self.quick and env != "predator_prey" else {}))

    def prey(self, size: tuple[int, int], **options: Any) -> Task:
        """Predator-prey with so many prey and predators."""
        return self.task("predator_prey", n_prey=size[0], n_predators=size[1], **options)

    def strangers(self, every: int = 1) -> list[NetworkPartner]:
        """Predator-prey's test strangers, or some of each family: the five take turns, so avoid multiples of 5."""
        return partners.strangers()[:: self.size(every, 8)]

    def plans(self, env: str, label: str = "", **options: Any) -> list[Plan]:
        """The training of an env for each seed. Other `options` need a `label` of their own."""
        task, effort = self.task(env, **options), self.size(self.effort, _QUICK_EFFORT)
        task.scales  # noqa: B018  Measured once here, it travels to the workers with the task.
        (count, steps), name = _RUNS.get(env, _LARGE_MAPS_RUNS), label or env
        seeds = range(self.seed, self.seed + self.size(count, 1))
        regimen = replace(regimen_for(task.layout.name), policy_steps=steps)
        budgets = [Budget(regimen, seed, effort) for seed in seeds]
        self.used[name] = {"seeds": list(seeds), "effort": effort, "agent-steps": budgets[0].policy_steps}
        return [Plan(task, budget, prefix=f"{name}/seed_{budget.seed}/") for budget in budgets]

    def train(self, plans: Sequence[Plan], methods: Sequence[Method]) -> list[dict[str, Any]]:
        """For each plan, the finished agents by their labels."""
        parts = [part for plan in plans for method in methods for part in plan.parts(method)]
        self.run(needed_for(parts, [job for plan in plans for job in plan.jobs(*methods)]))
        return [{method.label: plan.result(self.checkpoints, method) for method in methods} for plan in plans]

    def run(self, jobs: Sequence[Job]) -> None:
        """Run those that are not done."""
        work(jobs, self.checkpoints, self.hired, self.progress, independent=True)

    def measure(
        self, kind: str, trials: Mapping[str, Callable[[], dict[str, Any]]], trains: bool = False
    ) -> dict[str, dict[str, Any]]:
        """Run each trial as a job, and return what it found."""
        jobs = [computed(f"{kind}/{name}", partial(_call, trial), (), kind, trains) for name, trial in trials.items()]
        self.run(jobs)
        return {name: result_of(self.checkpoints, job.name) for name, job in zip(trials, jobs, strict=True)}


def size_name(size: tuple[int, int]) -> str:
    """A team size as a job's name and a panel's title."""
    return f"{size[0]} prey, {size[1]} predator{'s' * (size[1] > 1)}"


def _call(trial: Callable[[], dict[str, Any]], folder: Path) -> dict[str, Any]:
    return trial()
