"""STUN and every baseline beside predator-prey's strangers. The paper has no such experiment."""

from typing import Any

from stun_agents.evaluation import tables
from stun_agents.evaluation.comparison import Comparison
from stun_agents.evaluation.tables import Table
from stun_agents.reproduction.sweep import Shown, Sweep
from stun_agents.training.methods import methods_for


def measure(sweep: Sweep) -> dict[str, Any]:
    """As `evaluate` does, with half the seats."""
    plans = sweep.plans("predator_prey")
    task = plans[0].task
    runs = sweep.train(plans, [each for each in methods_for(task.layout.mixing).values() if each.partners == "matched"])
    teammates = {label: [run[label] for run in runs] for label in runs[0]}
    strangers, (games, episodes) = {each.name: each for each in sweep.strangers()}, sweep.size((8, 10), (2, 1))
    comparison = Comparison(task, teammates, strangers, teammates["STUN"], [2], games, episodes, prefix="baselines/")
    sweep.run(comparison.jobs())
    evaluation = comparison.evaluation(sweep.checkpoints, {"games": games, "episodes": episodes})
    return evaluation.to_json() | {"tables": [tables.of_returns(evaluation, 2), tables.of_beliefs(evaluation)]}


def show(result: dict[str, Any]) -> Shown:
    """The tables of an evaluation."""
    return Shown(None, [Table(*table) for table in result["tables"]])
