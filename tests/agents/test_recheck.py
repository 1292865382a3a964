from dataclasses import replace

import numpy as np
from test_baselines import either_game, small_plan

from stun_agents import partners, storage
from stun_agents.inference.model import InferenceModel
from stun_agents.sweeps.jobs import needed_for, run_jobs
from stun_agents.task import Task
from stun_agents.training.config import TrainConfig
from stun_agents.training.plan import STUN, Plan
from stun_agents.training.recheck import own_coverage, recheck
from stun_agents.training.surrogates import KnownAgent


def test_the_estimator_is_fitted_again_only_if_it_misreads_the_policy(tmp_path, serial, monkeypatch):
    monkeypatch.setattr("stun_agents.training.recheck._PAIRS", 20)
    task, weights = Task(either_game, {}), np.linspace(0.02, 0.98, 8)
    cast = [partners.from_function(lambda _, w=w: int(w > 0.5), latent=[1 - w, w]) for w in weights]
    known = [KnownAgent.of(each, task.batch(1), index) for index, each in enumerate(cast)]
    plan = small_plan(either_game, 2000, known, streams=40, encoder_steps=200, slots=24, sharpness=8)
    run_jobs(needed_for(plan.parts(STUN), plan.jobs()), tmp_path, serial, 1)
    shards, faithful = sorted(tmp_path.glob("demonstrations_*")), plan.result(tmp_path, STUN)
    budget = replace(plan.budget, regimen=replace(plan.budget.regimen, streams=420))

    def rechecked(bundle):
        recheck(task, budget, bundle, shards, tmp_path / "recheck")
        model = InferenceModel.from_tree(storage.read_tree(tmp_path / "recheck", "checkpoint"))
        return replace(bundle, inference=model)

    assert np.array_equal(rechecked(faithful).inference.windows.points, faithful.inference.windows.points)
    contrary = replace(faithful, policy=faithful.policy.mixed_by(np.eye(2)[::-1]))
    assert own_coverage(task, contrary, 0) < 0.4
    assert own_coverage(task, rechecked(contrary), 0) > 0.7


def test_a_smac_bundle_waits_for_the_recheck_of_its_last_leg():
    plan = Plan(Task("smac/3m", {}), TrainConfig().budget("smac"))
    assert "recheck" in plan.parts(STUN)
    assert plan.legs(STUN)[-1] in {job.name for job in needed_for(["recheck"], plan.jobs())}
