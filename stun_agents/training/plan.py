"""The jobs that make a bundle or a baseline, and what each needs from the others.

A job imports its trainer only when it runs, which spares the parent process the memory of torch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from stun_agents import storage
from stun_agents.baseline import Baseline
from stun_agents.bundle import Bundle, TrainedFor
from stun_agents.inference.model import InferenceModel
from stun_agents.networks import Network
from stun_agents.recurrent import Memory
from stun_agents.sweeps.jobs import Job, file_of, result_of
from stun_agents.task import Task
from stun_agents.training import admission, demonstrations
from stun_agents.training.company import Guesses
from stun_agents.training.config import FOLDS, Budget
from stun_agents.training.methods import Method, centre
from stun_agents.training.surrogates import Demonstrator, KnownAgent, load_surrogates

STUN = Method()


@dataclass(frozen=True)
class Plan:
    """The training of one env with one seed. All methods share its surrogates and demonstrations."""

    task: Task
    budget: Budget
    known_agents: Sequence[KnownAgent] = ()
    prefix: str = ""
    """Begins each job's name, where plans share a folder"""

    def jobs(self, *methods: Method) -> list[Job]:
        """Every job that STUN and `methods` could need, with the longest chain first, so that no core waits."""
        runs, shards, folds = self._runs, self._shards, self._folds
        self_play, admitted = self.legs(STUN)[self.budget.self_play_legs - 1], self.prefix + "admitted"

        def job(name: str, run: Callable[[Path, Path], None], needs: Sequence[str], stage: str) -> Job:
            return Job(name, run, tuple(needs), stage, trains=stage != "demonstrations")

        return [
            *self._leg_jobs(STUN),
            *(job(name, partial(self._surrogates, run), (), "surrogates") for run, name in enumerate(runs)),
            job(admitted, partial(self._admit, self_play), (*runs, self_play), "demonstrations"),
            *(
                job(name, partial(self._record, self_play, shard), (admitted, self_play), "demonstrations")
                for shard, name in enumerate(shards)
            ),
            *(job(name, partial(self._fold, fold), shards, "estimator") for fold, name in enumerate(folds)),
            job(self.prefix + "calibration", self._calibrate, (*shards, *folds), "estimator"),
            job(self.prefix + "encoder", self._encoder, shards, "estimator"),
            job(self.prefix + "recheck", self._recheck, (self.legs(STUN)[-1], *self._estimator, *shards), "estimator"),
            job(self.prefix + "memory", self._memory, shards, "estimator"),
            *(each for method in methods if method != STUN for each in self._leg_jobs(method)),
        ]

    def legs(self, method: Method) -> tuple[str, ...]:
        """The jobs that leave a method's policy, one after another."""
        return self._numbered("policy" if method == STUN else method.name, self.budget.legs)

    def parts(self, method: Method) -> tuple[str, ...]:
        """The jobs that `result` reads."""
        estimator = (self.prefix + "recheck",) if self._rechecks(method) else self._estimator
        others = {"goal": estimator, "memory": (self.prefix + "memory",), "nothing": ()}[method.shown]
        return (self.legs(method)[-1], *others)

    def settings(self, method: Method) -> dict[str, Any]:
        """What a result says of its training."""
        known = [agent.latent for agent in self.known_agents]
        named = {} if method == STUN else {"method": method.name}
        named |= {"device": "cuda"} if self.budget.device == "cuda" else {}
        return storage.as_json({"seed": self.budget.seed, "effort": self.budget.effort, "known_latents": known} | named)

    def result(self, folder: Path, method: Method) -> Bundle | Baseline:
        """The finished agent."""
        if method.shown == "goal":
            return self._bundle(folder, method, self._rechecks(method))
        mixing, (last, *others) = self.task.layout.mixing, self.parts(method)
        memory = Memory.from_tree(result_of(folder, others[0])["memory"]) if others else None
        policy, latent = actor_in(folder, last), method.latent or centre(mixing)
        return Baseline(TrainedFor.of(self.task), mixing, policy, latent, memory, self.settings(method))

    def _bundle(self, folder: Path, method: Method, rechecked: bool) -> Bundle:
        if rechecked:
            model = InferenceModel.from_tree(result_of(folder, self.prefix + "recheck"))
        else:
            model = load_model(*_files(folder, self._estimator))
        policy = actor_in(folder, self.legs(method)[-1])
        return Bundle(TrainedFor.of(self.task), self.task.layout.mixing, policy, model, self.settings(method))

    def _rechecks(self, method: Method) -> bool:
        return method == STUN and self.budget.regimen.rechecks and not self.known_agents

    @property
    def _estimator(self) -> tuple[str, str]:
        return self.prefix + "calibration", self.prefix + "encoder"

    @property
    def _runs(self) -> tuple[str, ...]:
        return self._numbered("surrogates", 0 if self.known_agents else self.budget.surrogate_runs)

    @property
    def _shards(self) -> tuple[str, ...]:
        return self._numbered("demonstrations", demonstrations.SHARDS)

    @property
    def _folds(self) -> tuple[str, ...]:
        return self._numbered("fold", FOLDS)

    def _numbered(self, name: str, count: int) -> tuple[str, ...]:
        return tuple(f"{self.prefix}{name}_{index}" for index in range(count))

    def _leg_jobs(self, method: Method) -> list[Job]:
        legs, jobs = self.legs(method), []
        for leg, name in enumerate(legs):
            alone = leg < self.budget.self_play_legs and method.partners == "matched" and method.shown != "memory"
            guessed = None if alone else self.prefix + ("memory" if method.shown == "memory" else "calibration")
            needs = (*legs[leg - 1 : leg], *((self.prefix + "admitted", guessed) if guessed else ()))
            jobs.append(Job(name, partial(self._leg, method, leg, guessed), needs, "policy"))
        return jobs

    def _demonstrators(self, folder: Path) -> list[Demonstrator]:
        return [*self.known_agents, *load_surrogates(file_of(folder, self.prefix + "admitted"))]

    def _admit(self, self_play: str, folder: Path, output: Path) -> None:
        admission.admit(self.task, self.budget, _files(folder, self._runs), actor_in(folder, self_play), output)

    def _record(self, self_play: str, shard: int, folder: Path, output: Path) -> None:
        demonstrators, policy = self._demonstrators(folder), actor_in(folder, self_play)
        demonstrations.record_shard(self.task, self.budget, demonstrators, policy, shard, output)

    def _surrogates(self, run: int, folder: Path, output: Path) -> None:
        from stun_agents.training.population import train_surrogates

        train_surrogates(self.task, self.budget, run, output)

    def _fold(self, fold: int, folder: Path, output: Path) -> None:
        from stun_agents.training.cross_fitting import fit_fold

        fit_fold(self.task, self.budget, _files(folder, self._shards), fold, output)

    def _encoder(self, folder: Path, output: Path) -> None:
        from stun_agents.training.cross_fitting import fit_encoder

        fit_encoder(self.task, self.budget, _files(folder, self._shards), output)

    def _memory(self, folder: Path, output: Path) -> None:
        from stun_agents.training.memory import train_memory

        train_memory(self.task, self.budget, _files(folder, self._shards), output)

    def _calibrate(self, folder: Path, output: Path) -> None:
        from stun_agents.training.calibration import calibrate

        calibrate(self.task, self.budget, _files(folder, self._shards), _files(folder, self._folds), output)

    def _recheck(self, folder: Path, output: Path) -> None:
        from stun_agents.training.recheck import recheck

        recheck(self.task, self.budget, self._bundle(folder, STUN, False), _files(folder, self._shards), output)

    def _leg(self, method: Method, leg: int, guessed: str | None, folder: Path, output: Path) -> None:
        from stun_agents.training.policy import train_leg

        company = (self._demonstrators(folder), Guesses(**result_of(folder, guessed)["guesses"])) if guessed else None
        previous = file_of(folder, self.legs(method)[leg - 1]) if leg else None
        train_leg(self.task, self.budget, method, leg, previous, company, output)


def actor_in(folder: Path, leg: str) -> Network:
    """The policy that a leg left."""
    return Network(**result_of(folder, leg)["actor"])


def load_model(calibration: Path, encoder: Path) -> InferenceModel:
    """The estimator that those two jobs left."""
    calibrated, encoded = (storage.read_tree(path, "checkpoint") for path in (calibration, encoder))
    return InferenceModel.from_tree(calibrated["model"] | {"encoder": encoded})


def _files(folder: Path, jobs: Sequence[str]) -> list[Path]:
    return [file_of(folder, job) for job in jobs]
