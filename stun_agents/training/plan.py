"""The jobs that make a bundle or a baseline, and what each needs from the others.

A job imports its trainer only when it runs, which spares the parent process the memory of torch.
"""

from collections.abc import Sequence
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
        runs, legs, first = self._runs, self.legs(STUN), self.prefix
        return [
            *self._leg_jobs(STUN),
            *(Job(name, partial(self._surrogates, run), (), "surrogates") for run, name in enumerate(runs)),
            *self._estimator_jobs(first, legs[self.budget.self_play_legs - 1]),
            *(self._estimator_jobs(self._kept, legs[-1]) if self._kept != first else ()),
            Job(first + "memory", self._memory, _shards(first), "estimator"),
            *(each for method in methods if method != STUN for each in self._leg_jobs(method)),
        ]

    def legs(self, method: Method) -> tuple[str, ...]:
        """The jobs that leave a method's policy, one after another."""
        return _numbered(self.prefix + ("policy" if method == STUN else method.name), self.budget.legs)

    def parts(self, method: Method) -> tuple[str, ...]:
        """The jobs that `result` reads."""
        estimator, memory = (self._kept + "calibration", self._kept + "encoder"), (self.prefix + "memory",)
        return (self.legs(method)[-1], *{"goal": estimator, "memory": memory, "nothing": ()}[method.shown])

    def settings(self, method: Method) -> dict[str, Any]:
        """What a result says of its training."""
        known = [agent.latent for agent in self.known_agents]
        named = {} if method == STUN else {"method": method.name}
        named |= {"device": "cuda"} if self.budget.device == "cuda" else {}
        return storage.as_json({"seed": self.budget.seed, "effort": self.budget.effort, "known_latents": known} | named)

    def result(self, folder: Path, method: Method) -> Bundle | Baseline:
        """The finished agent."""
        about, (last, *others) = (TrainedFor.of(self.task), self.task.layout.mixing), self.parts(method)
        policy, trees = actor_in(folder, last), [result_of(folder, name) for name in others]
        if method.shown == "goal":
            model = InferenceModel.from_tree(trees[0]["model"] | {"encoder": trees[1]})
            return Bundle(*about, policy, model, self.settings(method))
        memory = Memory.from_tree(trees[0]["memory"]) if trees else None
        return Baseline(*about, policy, method.latent or centre(about[1]), memory, self.settings(method))

    @property
    def _runs(self) -> tuple[str, ...]:
        return _numbered(self.prefix + "surrogates", 0 if self.known_agents else self.budget.surrogate_runs)

    @property
    def _kept(self) -> str:
        """Begins the names of the jobs whose estimator goes into the bundle."""
        return self.prefix + "final_" * self.budget.regimen.refits

    def _estimator_jobs(self, at: str, leg: str) -> list[Job]:
        """From the surrogates and the policy of `leg` to an estimator. Their names begin with `at`."""
        shards, folds, admitted = _shards(at), _folds(at), at + "admitted"
        return [
            Job(admitted, partial(self._admit, leg), (*self._runs, leg), "demonstrations", trains=False),
            *(
                Job(name, partial(self._record, at, leg, shard), (admitted, leg), "demonstrations", trains=False)
                for shard, name in enumerate(shards)
            ),
            *(Job(name, partial(self._fold, at, fold), shards, "estimator") for fold, name in enumerate(folds)),
            Job(at + "calibration", partial(self._calibrate, at), (*shards, *folds), "estimator"),
            Job(at + "encoder", partial(self._encoder, at), shards, "estimator"),
        ]

    def _leg_jobs(self, method: Method) -> list[Job]:
        legs, jobs = self.legs(method), []
        for leg, name in enumerate(legs):
            alone = leg < self.budget.self_play_legs and method.partners == "matched" and method.shown != "memory"
            guessed = None if alone else self.prefix + ("memory" if method.shown == "memory" else "calibration")
            needs = (*legs[leg - 1 : leg], *((self.prefix + "admitted", guessed) if guessed else ()))
            jobs.append(Job(name, partial(self._leg, method, leg, guessed), needs, "policy"))
        return jobs

    def _demonstrators(self, at: str, folder: Path) -> list[Demonstrator]:
        return [*self.known_agents, *load_surrogates(file_of(folder, at + "admitted"))]

    def _admit(self, leg: str, folder: Path, output: Path) -> None:
        admission.admit(self.task, self.budget, _files(folder, self._runs), actor_in(folder, leg), output)

    def _record(self, at: str, leg: str, shard: int, folder: Path, output: Path) -> None:
        demonstrators, policy = self._demonstrators(at, folder), actor_in(folder, leg)
        demonstrations.record_shard(self.task, self.budget, demonstrators, policy, shard, output)

    def _surrogates(self, run: int, folder: Path, output: Path) -> None:
        from stun_agents.training.population import train_surrogates

        train_surrogates(self.task, self.budget, run, output)

    def _fold(self, at: str, fold: int, folder: Path, output: Path) -> None:
        from stun_agents.training.cross_fitting import fit_fold

        fit_fold(self.task, self.budget, _files(folder, _shards(at)), fold, output)

    def _encoder(self, at: str, folder: Path, output: Path) -> None:
        from stun_agents.training.cross_fitting import fit_encoder

        fit_encoder(self.task, self.budget, _files(folder, _shards(at)), output)

    def _memory(self, folder: Path, output: Path) -> None:
        from stun_agents.training.memory import train_memory

        train_memory(self.task, self.budget, _files(folder, _shards(self.prefix)), output)

    def _calibrate(self, at: str, folder: Path, output: Path) -> None:
        from stun_agents.training.calibration import calibrate

        calibrate(self.task, self.budget, _files(folder, _shards(at)), _files(folder, _folds(at)), output)

    def _leg(self, method: Method, leg: int, guessed: str | None, folder: Path, output: Path) -> None:
        from stun_agents.training.policy import train_leg

        company = None
        if guessed:
            company = (self._demonstrators(self.prefix, folder), Guesses(**result_of(folder, guessed)["guesses"]))
        previous = file_of(folder, self.legs(method)[leg - 1]) if leg else None
        train_leg(self.task, self.budget, method, leg, previous, company, output)


def actor_in(folder: Path, leg: str) -> Network:
    """The policy that a leg left."""
    return Network(**result_of(folder, leg)["actor"])


def _files(folder: Path, jobs: Sequence[str]) -> list[Path]:
    return [file_of(folder, job) for job in jobs]


def _numbered(name: str, count: int) -> tuple[str, ...]:
    return tuple(f"{name}_{index}" for index in range(count))


def _shards(at: str) -> tuple[str, ...]:
    return _numbered(at + "demonstrations", demonstrations.SHARDS)


def _folds(at: str) -> tuple[str, ...]:
    return _numbered(at + "fold", FOLDS)
