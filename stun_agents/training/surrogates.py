"""Demonstrators: surrogates that we train, and agents whose latents the user knows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stun_agents import storage
from stun_agents.lenses import Lens, lens_from_tree
from stun_agents.networks import Network, as_rows, choose_actions
from stun_agents.partners import Partner
from stun_agents.partners.crowd import Play, seat_in_all
from stun_agents.partners.network import Habits, NetworkPartner
from stun_envs import BatchEnv

_KIND = "checkpoint"


@dataclass(frozen=True)
class Surrogate:
    """A network on a lens's features followed by a goal."""

    network: Network
    lens: Lens
    latent: NDArray | None
    """The one latent of a specialist; None if it is goal-conditioned, or senseless"""
    group: int
    """Its training run"""
    samples: bool = True
    """Its scores are logits, not Q-values"""
    senseless: bool = False
    """No latent explains it: it teaches the estimator what surprise is"""

    def pursuing(self, goal: NDArray) -> NetworkPartner:
        """This surrogate with its goal fixed."""
        return NetworkPartner(self.network.given(goal), Habits(temperature=float(self.samples)), goal, lens=self.lens)

    def seat(self, batch: BatchEnv, seats: Sequence[int], latents: NDArray, rng: np.random.Generator) -> Play:
        """Play `seats`, in each env with its own latent and way of choosing."""
        count = len(latents)
        styles = np.stack([np.zeros(count), np.ones(count), rng.uniform(0.3, 1.5, count)])
        temperatures = self.samples * styles[rng.choice(3, count, p=(0.35, 0.45, 0.2)), np.arange(count)]
        noise: NDArray = (rng.random(count) < 0.4) * rng.uniform(0, 0.25, count)
        goals, temperatures, noise = (
            values.repeat(len(seats) * self.lens.heads, 0).astype(np.float32)
            for values in (latents, temperatures[:, None], noise)
        )
        viewer = self.lens.viewer(seats)

        def play(observations: NDArray, masks: NDArray, first: NDArray) -> NDArray:
            features, allowed = viewer.look(as_rows(observations), as_rows(masks))
            scores = self.network(np.hstack([features, goals]))
            explores = (rng.random(len(scores)) < noise)[:, None]
            scores = np.where(explores, 0, scores)
            actions = viewer.choose(choose_actions(scores, allowed, np.where(explores, 1, temperatures), rng))
            return actions.reshape(count, len(seats), *self.lens.action_shape)

        return play


@dataclass(frozen=True)
class KnownAgent:
    """A user's partner in the place of a surrogate."""

    partner: Partner
    latent: NDArray
    group: int
    senseless: bool = False

    @classmethod
    def of(cls, partner: Partner, batch: BatchEnv, group: int) -> Self:
        """Check that `partner` has a latent and fits the env."""
        if getattr(partner, "latent", None) is None:
            raise ValueError(f"known agent {group} has no latent; pass latent= when you wrap it as a partner")
        seat_in_all(partner, batch, range(len(batch.agents)), 0)
        return cls(partner, batch.mixing.canonical(batch.mixing.check(partner.latent)), group)  # type: ignore[arg-type]

    def seat(self, batch: BatchEnv, seats: Sequence[int], latents: NDArray, rng: np.random.Generator) -> Play:
        """Play `seats`."""
        return seat_in_all(self.partner, batch, seats, int(rng.integers(2**31)))


Demonstrator = Surrogate | KnownAgent


def save_surrogates(path: Path, surrogates: Sequence[Surrogate]) -> None:
    """Save surrogates as one checkpoint."""
    trees = [vars(each) | {"network": each.network.to_tree(), "lens": vars(each.lens)} for each in surrogates]
    storage.write_tree(path, _KIND, {"surrogates": trees})


def load_surrogates(path: Path) -> list[Surrogate]:
    """Read what `save_surrogates` wrote."""
    trees = storage.read_tree(path, _KIND)["surrogates"]
    return [
        Surrogate(**tree | {"network": Network(**tree["network"]), "lens": lens_from_tree(**tree["lens"])})
        for tree in trees
    ]
