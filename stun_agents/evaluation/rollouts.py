"""The one rollout: a team beside a crowd of partners."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_agents.partners import Partner
from stun_agents.partners.crowd import Crowd
from stun_envs import BatchEnv, Step


def later_half(agents: Sequence[str]) -> list[str]:
    """The seats that the teammate holds in our figures. Of an odd number, the partners get one more."""
    return list(agents[(len(agents) + 1) // 2 :])


class Match:
    """`team` in its seats of `batch`, and `partners` in the rest, each in an equal block of envs.

    The team is a `Crowd`, or has the `act` and `observe` of a batched teammate. Its seats are `agents`, or its own.
    Matches with the same seed and number of envs have the same start states; so have `alike` envs in a row.
    """

    def __init__(
        self,
        batch: BatchEnv,
        team: Any,
        partners: Sequence[Partner],
        seed: int,
        agents: Sequence[str] | None = None,
        alike: int = 1,
    ) -> None:
        self.batch, self.team = batch, team
        self.seats = [batch.agents.index(agent) for agent in agents or team.agents]
        self._seeds = np.random.default_rng(seed)
        self._step = batch.reset(seed, {"alike": alike})
        self.seat(partners)

    def seat(self, partners: Sequence[Partner]) -> None:
        """Swap the partners at once; the env's latents become theirs. The teammate is not told."""
        others = [agent for seat, agent in enumerate(self.batch.agents) if seat not in self.seats]
        self._crowd = Crowd(self.batch, partners, others, int(self._seeds.integers(2**31)))
        self.batch.set_latent(self._crowd.latents)

    def play(self, steps: int) -> Iterator[Step]:
        """Yield each of the next `steps` steps, after the teammate has observed it."""
        team = self.team
        for _ in range(steps):
            step = self._step
            actions = self.batch.blank_actions()
            actions[:, self._crowd.seats] = self._crowd.act(step)
            if isinstance(team, Crowd):
                actions[:, self.seats] = team.act(step)
            else:
                actions[:, self.seats] = self._checked(team.act(step.observations, step.action_masks), actions)
                if not getattr(team, "is_told", False):
                    team.observe(step.observations, actions, step.action_masks, step.active)
            self._step = self.batch.step(actions)
            yield self._step

    def after_pairs(self, counts: Sequence[int], read: Callable[[Any], NDArray]) -> dict[int, NDArray]:
        """For each count, `read(belief)` [E, ...], taken in each env when its partners had given so many pairs."""
        given, acting = np.zeros(self.batch.num_envs, int), np.full(self.batch.num_envs, len(self._crowd.seats))
        found: dict[int, NDArray] = {}
        while given.min() < max(counts):
            step, before, given = next(self.play(1)), given, given + acting
            acting = step.active[:, self._crowd.seats].sum(1)
            for count in counts:
                if (due := (before < count) & (given >= count)).any():
                    values = read(self.team.belief)
                    found.setdefault(count, values.copy())[due] = values[due]
        return found

    def play_episodes(self, episodes: int) -> Iterator[tuple[Step, NDArray]]:
        """Play until each env has finished so many episodes. With each step comes its episode [E], from 0.

        Envs that get there early play on, so ignore their steps where the episode is `episodes` or more.
        """
        finished = np.zeros(self.batch.num_envs, np.int64)
        while finished.min() < episodes:
            step = next(self.play(1))
            yield step, finished
            finished = finished + (step.terminated | step.truncated)

    def returns(self, episodes: int) -> NDArray:
        """[E, episodes]: the team's return in each of the next episodes."""
        returns, envs = np.zeros((self.batch.num_envs, episodes + 1)), np.arange(self.batch.num_envs)
        for step, episode in self.play_episodes(episodes):
            returns[envs, episode.clip(max=episodes)] += step.rewards.mean(1)
        return returns[:, :-1]

    def restart(self) -> None:
        """Drop the episodes that are running. Later ones start alike, however many steps were played."""
        self._step = self.batch.reset(int(self._seeds.integers(2**31)))

    def total_reward(self, steps: int) -> NDArray:
        """[E]: the team's reward, summed over the next `steps` steps."""
        return sum((step.rewards.mean(1) for step in self.play(steps)), np.zeros(self.batch.num_envs))

    def _checked(self, taken: Any, actions: NDArray) -> NDArray:
        own, wanted = np.asarray(taken), (len(actions), len(self.seats), *actions.shape[2:])
        if own.shape != wanted or not np.can_cast(own.dtype, actions.dtype, "same_kind"):
            raise ValueError(f"a team must act with {actions.dtype} of shape {wanted}, not {own.dtype} {own.shape}")
        return own
