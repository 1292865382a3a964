"""The env that a bundle is trained for, and the scales that its learners share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_agents.lenses import Lens, lens_for
from stun_agents.networks import as_rows, choose_actions
from stun_envs import BatchEnv, Step, make_batch
from stun_envs.batch import Layout
from stun_envs.catalog import EnvName


@dataclass(frozen=True)
class Scales:
    """Measured under random play, so that one set of settings suits any env."""

    centre: NDArray
    """The mean of a policy's input: the lens's features, then a goal"""
    spread: NDArray
    reward: float
    """The root mean square of the team's reward"""
    overview_size: int
    """The largest overview of any variant"""
    sitting: int
    """The steps for which a learner keeps one latent and one partner: the time limit, or a few episodes"""


@dataclass(frozen=True)
class Task:
    """An env by name, with its options."""

    env: EnvName
    options: dict[str, Any]
    raw: bool = False
    """Networks see the observation as the env gives it, as users' agents do"""

    def batch(self, num_envs: int, variant: int = 0, device: str = "cpu", **options: Any) -> BatchEnv:
        """A batch of the env as given (variant 0), or of one of its other team sizes."""
        return make_batch(self.env, num_envs, device, **self.options | self.variants[variant] | options)

    @cached_property
    def layout(self) -> Layout:
        """The layout of the env as given."""
        return make_batch(self.env, 1, **self.options).layout

    @property
    def variants(self) -> tuple[dict[str, Any], ...]:
        """The changes of options that the bundle also serves, beginning with none."""
        return ({}, *self.layout.variants)

    def draw_variant(self, rng: np.random.Generator, others: float) -> int:
        """The env as given or, with probability `others`, any of its variants."""
        return int(rng.integers(len(self.variants))) if rng.random() < others else 0

    def seat_count(self, variant: int) -> int:
        """The number of seats in a variant."""
        return len(self.batch(1, variant).agents)

    @cached_property
    def lens(self) -> Lens:
        """What our networks see of this env."""
        return lens_for(self.layout).raw if self.raw else lens_for(self.layout)

    @cached_property
    def scales(self) -> Scales:
        """The same in every process, since the seeds are fixed."""
        rng = np.random.default_rng(0)
        batches = [self.batch(16, variant) for variant in range(len(self.variants))]
        features, rewards = [], []
        for batch in batches:
            for seen, step in islice(self._random_play(batch, rng), 20):
                features.append(seen)
                rewards.append(step.rewards[:, 0])
        seen = np.concatenate(features)
        inputs = np.hstack([seen, self.layout.mixing.sample(rng, len(seen))])
        spread = np.where(inputs.std(0) > 1e-3, inputs.std(0), 1)
        spread[: self.lens.size] = spread[: self.lens.size].clip(lens_for(self.layout).least_spread)
        reward = float(np.sqrt(np.mean(np.square(rewards)))) or 1.0
        overview_size, sitting = max(batch.overviews().shape[2] for batch in batches), batches[0].max_cycles
        if not self.lens.is_ours:
            play = enumerate(self._random_play(self.batch(1), rng), 1)
            sitting = min(sitting, 10 * next(age for age, (_, step) in play if step.terminated | step.truncated))
        return Scales(inputs.mean(0), spread, reward, overview_size, sitting)

    def _random_play(self, batch: BatchEnv, rng: np.random.Generator) -> Iterator[tuple[NDArray, Step]]:
        """The features of the seats that act, and the step that follows."""
        step, viewer = batch.reset(seed=0), self.lens.viewer(range(len(batch.agents)))
        while True:
            seen, allowed = viewer.look(as_rows(step.observations), as_rows(step.action_masks))
            acting = seen[step.active.repeat(self.lens.heads)]
            choices = choose_actions(np.zeros((len(seen), self.lens.choices)), allowed, 1.0, rng)
            step = batch.step(viewer.choose(choices).reshape(*step.active.shape, *self.lens.action_shape))
            yield acting, step
