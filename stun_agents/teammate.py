"""`STUNTeammate`: the batched teammate as a batch of one, on PettingZoo's dicts."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pettingzoo import ParallelEnv

from stun_agents.batched_teammate import BatchedTeammate
from stun_agents.bundle import Bundle
from stun_agents.inference.belief import Belief
from stun_agents.inference.config import InferenceConfig
from stun_agents.inference.estimators import make_estimator
from stun_agents.seating import seat_spaces
from stun_agents.wrapping import TeamedEnv
from stun_envs.checks import check_choice, check_names, check_seed, configure
from stun_envs.parallel import one_action
from stun_envs.seats import SeatShape, flat, mask_of, require_parallel

Infos = Mapping[str, Mapping[str, Any]]


class STUNTeammate:
    """Watches its partners, infers what they want, and plays its seats to serve that.

    It is never given a reward or the latent: of `infos`, it reads only the action masks.

    Args:
        bundle: What `pretrained` or `load` read.
        agents: The seats that it plays.
        seed: Seeds its own generator.
        goal: A latent to pursue, in place of inferring one.
        inference: The fields of :class:`~stun_agents.inference.config.InferenceConfig`.
    """

    def __init__(
        self,
        bundle: Bundle,
        agents: Sequence[str],
        seed: int | None = None,
        goal: ArrayLike | None = None,
        **inference: Any,
    ) -> None:
        check_seed(seed)
        self.bundle = bundle
        self.agents = list(check_names("seat", agents, bundle.trained_for.seats))
        if not self.agents:
            raise ValueError(f"give the teammate at least one seat of: {', '.join(bundle.trained_for.seats)}")
        self.inference = configure(InferenceConfig, inference)
        self._estimator = make_estimator(bundle.inference, bundle.mixing, self.inference)
        self._rng = np.random.default_rng(seed)
        self._team = BatchedTeammate(bundle, self._estimator, self.agents, 1, self._rng, single=True)
        self._team.goal = goal
        self._shapes = [bundle.trained_for.lens.shape(seat) for seat in self._team.seats]
        self._met: set[str] = set()

    @classmethod
    def pretrained(
        cls,
        name: str,
        agents: Sequence[str],
        seed: int | None = None,
        goal: ArrayLike | None = None,
        **inference: Any,
    ) -> Self:
        """The teammate that ships for the env called `name`, such as "predator_prey"."""
        return cls(Bundle.shipped(name), agents, seed, goal, **inference)

    @classmethod
    def load(
        cls,
        path: str | PathLike[str],
        agents: Sequence[str],
        seed: int | None = None,
        goal: ArrayLike | None = None,
        **inference: Any,
    ) -> Self:
        """The teammate that `stun train` saved in the folder `path`."""
        return cls(Bundle.load(Path(path)), agents, seed, goal, **inference)

    @property
    def belief(self) -> Belief:
        """The belief about the partners as a team. It outlives episodes, until `forget`."""
        return self._team.belief

    @property
    def beliefs(self) -> dict[str, Belief]:
        """The belief about each partner that it has met. For any other partner's seat, the prior."""
        seats = {name: seat for seat, name in enumerate(self._team.seat_names) if name not in self.agents}

        def about(name: str) -> Belief:
            if name not in seats:
                raise KeyError(f"{name!r} is not a partner's seat; choose from: {', '.join(seats)}")
            return self._team.belief_about(seats[name])

        return _Beliefs({name: about(name) for name in seats if name in self._met}, about)

    @property
    def goal(self) -> NDArray:
        """The latent that the policy is conditioned on. Set it to tell the teammate, or to None to infer."""
        return self._team.goal[0]

    @goal.setter
    def goal(self, goal: ArrayLike | None) -> None:
        self._team.goal = goal

    def act(self, observations: Mapping[str, ArrayLike], infos: Infos | None = None) -> dict[str, Any]:
        """An action for each of its seats that has an observation."""
        self._check_known("observations", observations)
        self._check_seating(observations)
        seated = [agent for agent in self.agents if agent in observations]
        actions = self._team.act(*self._stack(seated, observations, infos, max(self._team.seats) + 1))[0]
        self._met.update(observations)
        own = actions.tolist() if actions.ndim == 1 else map(SeatShape.own_action, self._shapes, actions, strict=True)
        return {agent: action for agent, action in zip(self.agents, own, strict=True) if agent in seated}

    def observe(
        self, observations: Mapping[str, ArrayLike], actions: Mapping[str, Any], infos: Infos | None = None
    ) -> None:
        """Learn from the `actions` that partners took on `observations`. Bad input changes nothing.

        A partner that is missing from either gives no evidence.
        """
        names, lens = self._team.seat_names, self.bundle.trained_for.lens
        self._check_known("observations", observations)
        self._check_known("actions", actions)
        acted = [name for name in observations if actions.get(name) is not None]
        width = 1 + max(map(names.index, [*self.agents, *observations, *self.bundle.trained_for.agents]))
        rows, masks = self._stack(acted, observations, infos, width)
        taken = np.zeros((1, width, lens.heads), np.float32 if lens.action_shape else np.int64)
        for name in acted:
            shape = lens.shape(seat := names.index(name))
            if shape.action_count:
                taken[0, seat, 0] = one_action(actions, name, shape.action_count)
            else:
                taken[0, seat, : len(shape.low)] = self._vector(f"action of {name}", actions[name], len(shape.low))
        active = None if lens.is_ours else [[name in acted for name in names[:width]]]
        self._team.observe(rows, taken.reshape(1, width, *lens.action_shape), masks, active)
        self._met.update(observations)

    def forget(self) -> None:
        """Drop all evidence, and go back to the prior."""
        self._team.forget()

    def wrap(self, env: ParallelEnv) -> ParallelEnv:
        """Take its seats in `env`; return a `ParallelEnv` with only the other seats."""
        require_parallel(env, "wrap")
        self.bundle.trained_for.check(env, self.bundle.mixing)
        check_names("seat", self.agents, env.possible_agents)
        seats = seat_spaces(env)
        if len(self.agents) == len(seats):
            raise ValueError("the teammate holds every seat, so none is left; give it a goal and call act()")
        self._team.seat_names += [name for name in seats if name not in self._team.seat_names]
        return TeamedEnv(env, self)

    def batched(self, num_envs: int) -> BatchedTeammate:
        """The same teammate on a batch's arrays, with a belief for each env, starting from the prior."""
        return self._batched(self.agents, num_envs, self._rng.spawn(1)[0])

    def team(self, agents: Sequence[str], num_envs: int, seed: int) -> BatchedTeammate:
        """As `batched`, in other seats and with its own seed. `evaluate` calls this."""
        seats = check_names("seat", agents, self.bundle.trained_for.seats)
        return self._batched(seats, num_envs, np.random.default_rng(seed).spawn(1)[0])

    def _batched(self, agents: Sequence[str], num_envs: int, rng: np.random.Generator) -> BatchedTeammate:
        team = BatchedTeammate(self.bundle, self._estimator, agents, num_envs, rng)
        team.seat_names = list(self._team.seat_names)
        team.goal = self.goal if self._team.is_told else None
        return team

    def _check_known(self, what: str, values: Any) -> None:
        if not isinstance(values, Mapping):
            raise ValueError(f"{what} must be a dict by seat, not {type(values).__name__}; for arrays, use batched()")
        for name in values:
            if name not in self._met:
                check_choice("seat", name, self._team.seat_names)

    def _check_seating(self, observations: Mapping[str, ArrayLike]) -> None:
        for agent in self.agents:
            if agent not in self._met:  # One that was there before has left the episode.
                check_choice("seat", agent, observations)
        holds_all = self._met.union(observations) == set(self.agents) >= set(self.bundle.trained_for.agents)
        if holds_all and not self._team.is_told:
            raise ValueError(
                "the teammate seems to hold every seat, so it has no partner to read; "
                "give it a goal, or pass the partners' observations too"
            )

    def _stack(
        self, chosen: list[str], observations: Mapping[str, ArrayLike], infos: Infos | None, width: int
    ) -> tuple[NDArray, NDArray]:
        """Observations [1, width, D] and masks [1, width, A], filled for the seats in `chosen`."""
        env = self.bundle.trained_for
        rows, masks = np.zeros((1, width, env.observation_size)), np.zeros((1, width, env.action_count), bool)
        for name in chosen:
            seat, seen = self._team.seat_names.index(name), observations[name]
            size, count, *_ = env.lens.shape(seat)
            mask = mask_of(seen, infos.get(name, {}) if infos else {}) if count else None
            masks[0, seat, :count] = True if mask is None else self._vector(f"action mask of {name}", mask, count)
            seen = seen if env.lens.is_ours else flat(seen)
            rows[0, seat, :size] = self._vector(f"observation of {name}", seen, size)
        return rows, masks

    def _vector(self, what: str, values: ArrayLike, size: int) -> NDArray:
        vector = np.asarray(values)
        if vector.shape != (size,) or vector.dtype.kind not in "fiub":
            raise ValueError(
                f"the {what} is {vector.dtype} of shape {vector.shape}, but this bundle was trained for "
                f"{self.bundle.trained_for.env} with numbers of shape ({size},); match its options, or train another"
            )
        return vector


class _Beliefs(dict[str, Belief]):
    def __init__(self, met: dict[str, Belief], about: Callable[[str], Belief]) -> None:
        super().__init__(met)
        self._about = about

    def __missing__(self, name: str) -> Belief:
        return self._about(name)
