"""The jobs that make a bundle, and what each needs from the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from stun_agents import storage
from stun_agents.inference.model import InferenceModel
from stun_agents.networks import Network
from stun_agents.training import admission, calibration, cross_fitting, demonstrations, policy, population
from stun_agents.training.config import TrainConfig
from stun_agents.training.jobs import Job
from stun_agents.training.surrogates import Demonstrator, KnownAgent, load_surrogates
from stun_agents.training.task import Task


@dataclass(frozen=True)
class Plan:
    """One training run, with its checkpoints in `folder`."""

    task: Task
    config: TrainConfig
    folder: Path
    known_agents: Sequence[KnownAgent] = ()
    sees_goal: bool = True
    """False, in the folder of a finished run, adds a baseline policy that is never shown a goal"""

    def jobs(self) -> list[Job]:
        """Every job, with the longest chain first, so that no core waits at the end."""
        task, config, half = self.task, self.config, self.config.policy_legs
        admitted, calibrated, encoder = map(self._file, ("admitted", "calibration", "encoder"))
        runs, shards = self._runs, self._files("demonstrations", demonstrations.SHARDS)
        folds, legs = self._files("fold", cross_fitting.FOLDS), self._legs
        jobs = []
        for leg, path in enumerate(legs):
            needs = legs[:leg] if leg < half else (*legs[:leg], calibrated)
            jobs.append(Job(path, partial(self._leg, leg), needs, "policy"))
        for run, path in enumerate(runs):
            jobs.append(Job(path, partial(population.train_surrogates, task, config, run), (), "surrogates"))
        jobs.append(Job(admitted, self._admit, (*runs, legs[half - 1]), "demonstrations"))
        for shard, path in enumerate(shards):
            jobs.append(Job(path, partial(self._record, shard), (admitted,), "demonstrations"))
        for fold, path in enumerate(folds):
            jobs.append(Job(path, partial(cross_fitting.fit_fold, task, config, shards, fold), shards, "estimator"))
        jobs.append(Job(calibrated, partial(calibration.calibrate, task, config, shards, folds), folds, "estimator"))
        jobs.append(Job(encoder, partial(cross_fitting.fit_encoder, task, config, shards), shards, "estimator"))
        return jobs

    def results(self) -> tuple[Network, InferenceModel]:
        """The policy and the inference model, once every job is done."""
        model = calibration.read_model(self._file("calibration"), self._file("encoder"))
        return policy.read_policy(self._legs[-1]), model

    @property
    def _runs(self) -> tuple[Path, ...]:
        return self._files("surrogates", 0 if self.known_agents else self.config.surrogate_runs)

    @property
    def _legs(self) -> tuple[Path, ...]:
        return self._files("policy" if self.sees_goal else "blind", 2 * self.config.policy_legs)

    def _file(self, name: str) -> Path:
        return self.folder / f"{name}.safetensors"

    def _files(self, name: str, count: int) -> tuple[Path, ...]:
        return tuple(self._file(f"{name}_{index}") for index in range(count))

    def _self_play_policy(self) -> Network:
        return policy.read_policy(self._legs[self.config.policy_legs - 1])

    def _demonstrators(self) -> list[Demonstrator]:
        return [*self.known_agents, *load_surrogates(self._file("admitted"))]

    def _admit(self, output: Path) -> None:
        admission.admit(self.task, self.config, self._runs, self._self_play_policy(), output)

    def _record(self, shard: int, output: Path) -> None:
        demonstrations.record_shard(
            self.task, self.config, self._demonstrators(), self._self_play_policy(), shard, output
        )

    def _leg(self, leg: int, output: Path) -> None:
        company = None
        if leg >= self.config.policy_legs:
            guesses = storage.read_tree(self._file("calibration"), "checkpoint")["guesses"]
            company = (self._demonstrators(), policy.Guesses(**guesses))
        policy.train_leg(
            self.task, self.config, self.sees_goal, leg, self._legs[leg - 1] if leg else None, company, output
        )
