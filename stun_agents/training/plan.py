"""The jobs that make a bundle, and what each needs from the others.

A job imports its trainer only when it runs, which spares the parent process the memory of torch.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from stun_agents import storage
from stun_agents.inference.model import InferenceModel
from stun_agents.networks import Network
from stun_agents.task import Task
from stun_agents.training import admission, demonstrations
from stun_agents.training.config import FOLDS, Budget
from stun_agents.training.jobs import Job
from stun_agents.training.surrogates import Demonstrator, KnownAgent, load_surrogates


@dataclass(frozen=True)
class Plan:
    """One training run, with its checkpoints in `folder`."""

    task: Task
    budget: Budget
    folder: Path
    known_agents: Sequence[KnownAgent] = ()
    sees_goal: bool = True
    """False, in the folder of a finished run, adds a baseline policy that is never shown a goal"""

    def jobs(self) -> list[Job]:
        """Every job, with the longest chain first, so that no core waits at the end."""
        alone = self.budget.self_play_legs
        admitted, calibrated, encoder = map(self._file, ("admitted", "calibration", "encoder"))
        runs, shards = self._runs, self._files("demonstrations", demonstrations.SHARDS)
        folds, legs = self._files("fold", FOLDS), self._legs
        jobs = []
        for leg, path in enumerate(legs):
            needs = legs[:leg] if leg < alone else (*legs[:leg], calibrated)
            jobs.append(Job(path, partial(self._leg, leg), needs, "policy"))
        for run, path in enumerate(runs):
            jobs.append(Job(path, partial(self._surrogates, run), (), "surrogates"))
        jobs.append(Job(admitted, self._admit, (*runs, legs[alone - 1]), "demonstrations"))
        for shard, path in enumerate(shards):
            jobs.append(Job(path, partial(self._record, shard), (admitted,), "demonstrations"))
        for fold, path in enumerate(folds):
            jobs.append(Job(path, partial(self._fold, shards, fold), shards, "estimator"))
        jobs.append(Job(calibrated, partial(self._calibrate, shards, folds), folds, "estimator"))
        jobs.append(Job(encoder, partial(self._encoder, shards), shards, "estimator"))
        return jobs

    def results(self) -> tuple[Network, InferenceModel]:
        """The policy and the inference model, once every job is done."""
        model = _read(self._file("calibration"))["model"] | {"encoder": _read(self._file("encoder"))}
        return Network(**_read(self._legs[-1])["actor"]), InferenceModel.from_tree(model)

    @property
    def _runs(self) -> tuple[Path, ...]:
        return self._files("surrogates", 0 if self.known_agents else self.budget.surrogate_runs)

    @property
    def _legs(self) -> tuple[Path, ...]:
        return self._files("policy" if self.sees_goal else "blind", self.budget.legs)

    def _file(self, name: str) -> Path:
        return self.folder / f"{name}.safetensors"

    def _files(self, name: str, count: int) -> tuple[Path, ...]:
        return tuple(self._file(f"{name}_{index}") for index in range(count))

    def _self_play_policy(self) -> Network:
        return Network(**_read(self._legs[self.budget.self_play_legs - 1])["actor"])

    def _demonstrators(self) -> list[Demonstrator]:
        return [*self.known_agents, *load_surrogates(self._file("admitted"))]

    def _admit(self, output: Path) -> None:
        admission.admit(self.task, self.budget, self._runs, self._self_play_policy(), output)

    def _record(self, shard: int, output: Path) -> None:
        demonstrations.record_shard(
            self.task, self.budget, self._demonstrators(), self._self_play_policy(), shard, output
        )

    def _surrogates(self, run: int, output: Path) -> None:
        from stun_agents.training.population import train_surrogates

        train_surrogates(self.task, self.budget, run, output)

    def _fold(self, shards: Sequence[Path], fold: int, output: Path) -> None:
        from stun_agents.training.cross_fitting import fit_fold

        fit_fold(self.task, self.budget, shards, fold, output)

    def _encoder(self, shards: Sequence[Path], output: Path) -> None:
        from stun_agents.training.cross_fitting import fit_encoder

        fit_encoder(self.task, self.budget, shards, output)

    def _calibrate(self, shards: Sequence[Path], folds: Sequence[Path], output: Path) -> None:
        from stun_agents.training.calibration import calibrate

        calibrate(self.task, self.budget, shards, folds, output)

    def _leg(self, leg: int, output: Path) -> None:
        from stun_agents.training import policy

        company = None
        if leg >= self.budget.self_play_legs:
            guesses = _read(self._file("calibration"))["guesses"]
            company = (self._demonstrators(), policy.Guesses(**guesses))
        policy.train_leg(
            self.task, self.budget, self.sees_goal, leg, self._legs[leg - 1] if leg else None, company, output
        )


def _read(checkpoint: Path) -> dict[str, Any]:
    return storage.read_tree(checkpoint, "checkpoint")
