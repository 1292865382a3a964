"""Everything that pre-training leaves for inference."""

from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray

from stun_agents.inference.bandwidths import Demonstrations
from stun_agents.inference.embedding import Encoder
from stun_agents.inference.kd_bil import Bandwidths
from stun_agents.inference.kernels import KERNELS
from stun_agents.networks import Network, are_sound


@dataclass(frozen=True)
class InferenceModel:
    """The demonstrations of both estimators, and what was fitted to them."""

    candidates: NDArray
    """[G, size]: evenly spread draws from the prior, on which a posterior is held"""
    encoder: Encoder
    windows: Demonstrations
    """Embedded windows, each by an encoder that had not seen its demonstrator"""
    bandwidths: dict[str, Bandwidths]
    """For `windows`, by the kernel's name"""
    change_threshold: float
    debiaser: Network | None
    """g of Eq. 5; None where the mean is unbiased"""
    pairs: Demonstrations
    """Raw pairs, for Eq. 3 as printed"""

    def fits(self, pair_size: int, raw_pair_size: int, size: int) -> bool:
        """Whether it is whole, and reads pairs of these sizes to latents of this one."""
        encoder, window = self.encoder, self.encoder.pair.outputs + 1
        arrays, shapes = [self.candidates], [(len(self.candidates), size)]
        for shown, width in ((self.windows, 2 * size), (self.pairs, raw_pair_size)):
            arrays += [shown.points, shown.latents]
            shapes += [(len(shown.groups), width), (len(shown.groups), size)]
        return (
            are_sound(arrays, shapes)
            and bool(self.windows.latents.any(1).all())
            and encoder.pair.fits(pair_size, window - 1)
            and encoder.head.fits(window, 2 * size + 1)
            and encoder.detector.fits(2 * window + 3 * size, 1)
            and (self.debiaser is None or self.debiaser.fits(2 * size, size))
            and all(1e-12 < width < 1e12 for name in KERNELS for width in self.bandwidths[name])
            and 0 <= self.change_threshold < 1e12
        )

    def to_tree(self) -> dict[str, Any]:
        """The form that `storage` saves."""
        return vars(self) | {
            "encoder": self.encoder.to_tree(),
            "windows": vars(self.windows),
            "debiaser": self.debiaser and self.debiaser.to_tree(),
            "pairs": vars(self.pairs),
        }

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> Self:
        """Restore what `to_tree` gave."""
        return cls(
            candidates=tree["candidates"],
            encoder=Encoder.from_tree(tree["encoder"]),
            windows=Demonstrations(**tree["windows"]),
            bandwidths={name: Bandwidths(*pair) for name, pair in tree["bandwidths"].items()},
            change_threshold=tree["change_threshold"],
            debiaser=tree["debiaser"] and Network(**tree["debiaser"]),
            pairs=Demonstrations(**tree["pairs"]),
        )
