"""The network g of Eq. 5, which turns a posterior into the latent whose reward has the least bias.

For a reward that is linear in the latent the posterior mean already does (Lemma 3.3); for others it
does not (Lemma 3.4).
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stun_envs.mixing import Mixing


def moment_terms(latents: NDArray) -> NDArray:
    """[n, 2k]: the values whose posterior means summarise a belief for g."""
    return np.hstack([latents, latents**2])


def debias(network: Callable[[Any], Any], mixing: Mixing, moments: Any, xp: ModuleType = np) -> Any:
    """g(posterior), from the posterior's first two moments [B, 2k]."""
    mean, square = moments[:, : mixing.size], moments[:, mixing.size :]
    deviation = xp.sqrt((square - mean**2).clip(min=0))
    return mixing.from_logits(network(xp.hstack([mean, deviation])), xp)
