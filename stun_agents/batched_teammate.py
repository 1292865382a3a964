"""The teammate on a batch's arrays: an estimator that chooses the goal, and a goal-conditioned policy."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stun_agents.bundle import Bundle
from stun_agents.inference.belief import Belief
from stun_agents.inference.embedding import encode_pairs
from stun_agents.inference.estimators import Estimator
from stun_agents.inference.tracking import Tracker
from stun_agents.networks import LARGEST, as_rows, choose_actions
from stun_envs.batch import MAX_SEATS, select_envs
from stun_envs.checks import check_count


class BatchedTeammate:
    """A teammate in E envs at once, with a belief for each. `STUNTeammate.batched` makes one.

    Its methods take the arrays of all N seats, as a batch returns them::

        actions[:, team.seats] = team.act(step.observations, step.action_masks)
        team.observe(step.observations, actions, step.action_masks, step.active)
        step = batch.step(actions)
    """

    def __init__(
        self,
        bundle: Bundle,
        estimator: Estimator,
        agents: Sequence[str],
        num_envs: int,
        rng: np.random.Generator,
        single: bool = False,
    ) -> None:
        check_count("num_envs", num_envs, 1, MAX_SEATS // len(bundle.trained_for.agents))
        self.agents, self.num_envs = list(agents), num_envs
        self.seat_names = list(bundle.trained_for.seats)
        self.seats = [self.seat_names.index(agent) for agent in agents]
        """The index of each of `agents` on the seat axis"""
        self._bundle, self._estimate, self._rng = bundle, estimator.config.estimate, rng
        self._tracker = Tracker(estimator, num_envs, single)
        self._lens = lens = bundle.trained_for.lens
        self._viewer = lens.viewer(self.seats)
        self._pair_lens = lens.raw if estimator.reads_raw_pairs else lens
        self._action_shape, self._rows = lens.action_shape, len(self.seats) * lens.heads
        self._told: NDArray | None = None
        self._partner_seats: list[int] = []

    @property
    def belief(self) -> Belief:
        """The belief about the partners as a team."""
        return self._tracker.belief()

    @property
    def beliefs(self) -> dict[str, Belief]:
        """The belief about each partner that has been observed."""
        return {self._name(seat): self.belief_about(seat) for seat in self._partner_seats}

    def belief_about(self, seat: int) -> Belief:
        """The belief about the partner at this index."""
        return self._tracker.belief(seat - sum(ours < seat for ours in self.seats))

    @property
    def is_told(self) -> bool:
        """Whether the goal was given, so that nothing is inferred."""
        return self._told is not None

    @property
    def goal(self) -> NDArray:
        """[E, size]: what the policy is conditioned on. Set a latent, or one for each env, to tell it."""
        if self._told is not None:
            return self._told.copy()
        return getattr(self.belief, self._estimate).reshape(self.num_envs, -1)

    @goal.setter
    def goal(self, goal: ArrayLike | None) -> None:
        mixing, shape = self._bundle.mixing, (self.num_envs, self._bundle.mixing.size)
        told = None if goal is None else mixing.canonical(mixing.check(goal, self.num_envs))
        self._told = None if told is None else np.broadcast_to(told, shape)

    def act(self, observations: ArrayLike, masks: ArrayLike | None = None) -> NDArray:
        """Actions [E, len(agents)], or [E, len(agents), A] if continuous, from observations [E, N, D] and masks."""
        everyone, allowed = self._arrays(observations, masks)
        own = as_rows(self._finite(everyone.take(self.seats, 1), self.seats))
        features, allowed = self._viewer.look(own, None if allowed is None else as_rows(allowed.take(self.seats, 1)))
        inputs = np.empty((self.num_envs, self._rows, self._bundle.policy.inputs), np.float32)
        as_rows(inputs)[:, : features.shape[1]], inputs[..., features.shape[1] :] = features, self.goal[:, None]
        choices = choose_actions(self._bundle.policy(as_rows(inputs)), allowed, 1.0, self._rng)
        return self._viewer.choose(choices).reshape(self.num_envs, -1, *self._action_shape)

    def observe(
        self,
        observations: ArrayLike,
        actions: ArrayLike,
        masks: ArrayLike | None = None,
        active: ArrayLike | None = None,
    ) -> None:
        """Learn from the actions [E, N] taken on observations [E, N, D]. Bad input changes nothing.

        A seat gives no evidence if it is not `active`, has no choice of action or, in our envs, sees only zeros.
        """
        everyone, allowed = self._arrays(observations, masks)
        seats = [seat for seat in range(everyone.shape[1]) if seat not in self.seats]
        if not seats and self._told is None:
            raise ValueError("the teammate holds every seat, so it has no partner to read; give it a goal")
        if self._told is None:
            self._tracker.require_room(len(seats))
        kinds, every_seat = "fiu" if self._action_shape else "iu", np.arange(everyone.shape[1])
        taken = _shaped("actions", actions, everyone.shape[:2] + self._action_shape, kinds)
        if active is not None:
            active = _shaped("active", active, everyone.shape[:2], "b")
            everyone = np.where(active[..., None], everyone, 0)
        everyone = self._finite(everyone, range(everyone.shape[1]))
        present = self._lens.gives_evidence(everyone, allowed, every_seat)
        if active is not None:
            present &= active
        if (illegal := present & self._lens.out_of_range(taken, every_seat)).any():
            where, shape = self._first(illegal, every_seat.tolist()), self._lens.shape(illegal.nonzero()[1][0])
            wanted = f"0 to {shape.action_count - 1}" if shape.action_count else "finite numbers"
            raise ValueError(f"the action {taken[illegal][0]} of {where} is out of range; use {wanted}")
        if self._told is not None:
            return
        present[:, self.seats] = False
        seen = self._pair_lens.pairs(everyone[present], taken[present], present.nonzero()[1])
        self._tracker.add(encode_pairs(*seen, self._pair_lens.pair_shape[1]), present.take(seats, 1))
        self._partner_seats = max(seats, self._partner_seats, key=len)

    def forget(self, envs: ArrayLike | None = None) -> None:
        """Go back to the prior in `envs` (default: all)."""
        chosen = select_envs(envs, self.num_envs)
        self._tracker.clear(chosen)
        self._viewer.forget((chosen[:, None] * len(self.seats) + np.arange(len(self.seats))).ravel())

    def _arrays(self, observations: ArrayLike, masks: ArrayLike | None) -> tuple[NDArray, NDArray | None]:
        everyone, env = np.asarray(observations), self._bundle.trained_for
        fits = everyone.ndim == 3 and everyone.shape[::2] == (self.num_envs, env.observation_size)
        if not fits or everyone.dtype.kind not in "fiu":
            raise ValueError(
                f"observations must be numbers of shape ({self.num_envs}, seats, {env.observation_size}), as "
                f"in the {env.env} that this bundle was trained for; got {everyone.dtype} {everyone.shape}"
            )
        if everyone.shape[1] <= max(self.seats):
            raise ValueError(
                f"the observations hold {everyone.shape[1]} seats, too few for {self._name(max(self.seats))}; "
                "pass those of every seat"
            )
        if not self._lens.is_ours and everyone.shape[1] > len(env.seats):
            raise ValueError(f"the observations hold {everyone.shape[1]} seats, but {env.env} has {len(env.seats)}")
        shape = (*everyone.shape[:2], env.action_count)
        return everyone, None if masks is None else _shaped("masks", masks, shape, "biuf")

    def _finite(self, observations: NDArray, seats: Sequence[int]) -> NDArray:
        if np.abs(observations).max(initial=0) <= LARGEST:
            return observations
        if (broken := ~np.isfinite(observations).all(2)).any():
            raise ValueError(f"the observation of {self._first(broken, seats)} holds a NaN or an infinity")
        return observations.clip(-LARGEST, LARGEST)

    def _first(self, flags: NDArray, seats: Sequence[int]) -> str:
        env, column = np.argwhere(flags)[0]
        return f"{self._name(seats[column])} in env {env}" if self.num_envs > 1 else self._name(seats[column])

    def _name(self, seat: int) -> str:
        return self.seat_names[seat] if seat < len(self.seat_names) else f"seat {seat}"


def _shaped(name: str, values: ArrayLike, shape: tuple[int, ...], kinds: str) -> NDArray:
    array = np.asarray(values)
    if array.shape != shape or array.dtype.kind not in kinds:
        wanted = {"iu": "integers", "fiu": "numbers"}.get(kinds, "flags")
        raise ValueError(f"{name} must be {wanted} of shape {shape}; got {array.dtype} of shape {array.shape}")
    return array
