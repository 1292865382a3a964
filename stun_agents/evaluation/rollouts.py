"""The one rollout: a batched teammate beside a crowd of partners."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from stun_agents.batched_teammate import BatchedTeammate
from stun_agents.partners import Partner
from stun_agents.partners.crowd import Crowd
from stun_envs import BatchEnv, Step


def later_half(agents: Sequence[str]) -> list[str]:
    """The seats that the teammate holds in our figures. Of an odd number, the partners get one more."""
    return list(agents[(len(agents) + 1) // 2 :])


class Match:
    """`team` in its seats of `batch`, and `partners` in the rest, each in an equal block of envs.

    Matches with the same seed and number of envs have the same start states.
    """

    def __init__(self, batch: BatchEnv, team: BatchedTeammate, partners: Sequence[Partner], seed: int) -> None:
        self.batch, self.team = batch, team
        self._seeds = np.random.default_rng(seed)
        self._step = batch.reset(seed)
        self.seat(partners)

    def seat(self, partners: Sequence[Partner]) -> None:
        """Swap the partners at once; the env's latents become theirs. The teammate is not told."""
        others = [agent for agent in self.batch.agents if agent not in self.team.agents]
        self._crowd = Crowd(self.batch, partners, others, int(self._seeds.integers(2**31)))
        self.batch.set_latent(self._crowd.latents)

    def play(self, steps: int) -> Iterator[Step]:
        """Yield each of the next `steps` steps, after the teammate has observed it."""
        for _ in range(steps):
            step = self._step
            actions = self.batch.blank_actions()
            actions[:, self._crowd.seats] = self._crowd.act(step)
            actions[:, self.team.seats] = self.team.act(step.observations, step.action_masks)
            if not self.team.is_told:
                self.team.observe(step.observations, actions, step.action_masks, step.active)
            self._step = self.batch.step(actions)
            yield self._step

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
            returns[envs, episode.clip(max=episodes)] += step.rewards[:, 0]
        return returns[:, :-1]

    def restart(self) -> None:
        """Drop the episodes that are running. Later ones start alike, however many steps were played."""
        self._step = self.batch.reset(int(self._seeds.integers(2**31)))

    def total_reward(self, steps: int) -> NDArray:
        """[E]: the team's reward, summed over the next `steps` steps."""
        return sum((step.rewards[:, 0] for step in self.play(steps)), np.zeros(self.batch.num_envs))
