"""The one network shape that policies and estimators share: an MLP that runs on NumPy alone.

Torch trains it; NumPy runs it, which is several times faster on small batches and needs no torch import.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from stun_envs.checks import check_choice

if TYPE_CHECKING:
    from torch import nn

LARGEST = 1e6
"""Users' observations are clipped to this size, so that no network overflows."""

_LARGEST_STORED = 1e12

_ACTIVATIONS: dict[str, Callable[[NDArray], object]] = {
    "ReLU": lambda x: np.maximum(x, np.float32(0), out=x),
    "LeakyReLU": lambda x: np.maximum(x, np.float32(0.01) * x, out=x),
    "Tanh": lambda x: np.tanh(x, out=x),
}


@dataclass(frozen=True, eq=False)
class Network:
    """Linear layers, with weights [inputs, outputs], and an activation between each two."""

    weights: tuple[NDArray, ...]
    biases: tuple[NDArray, ...]
    activation: str

    def __post_init__(self) -> None:
        check_choice("activation", self.activation, _ACTIVATIONS)
        for name in ("weights", "biases"):
            arrays = tuple(np.ascontiguousarray(array, np.float32) for array in getattr(self, name))
            object.__setattr__(self, name, arrays)

    @property
    def inputs(self) -> int:
        """The width of the first layer's input."""
        return self.weights[0].shape[0]

    @property
    def outputs(self) -> int:
        """The width of the last layer's output."""
        return self.weights[-1].shape[1]

    def fits(self, inputs: int, outputs: int) -> bool:
        """Whether it is whole, as one from a file may not be, and maps so many inputs to so many outputs."""
        widths = [inputs, *(bias.size for bias in self.biases)]
        shapes = [*pairwise(widths), *((width,) for width in widths[1:])]
        return widths[-1] == outputs and are_sound([*self.weights, *self.biases], shapes)

    def __call__(self, x: NDArray) -> NDArray:
        """Map float32 [B, inputs] to [B, outputs]."""
        activate = _ACTIVATIONS[self.activation]
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if layer:
                activate(x)
            x = x @ weight
            x += bias
        return x

    def on_raw_inputs(self, centre: NDArray, scale: NDArray) -> Self:
        """This network takes (x - centre) / scale; return the one that takes x."""
        weight = self.weights[0] / scale[:, None]
        bias = self.biases[0] - centre @ weight
        return type(self)((weight, *self.weights[1:]), (bias, *self.biases[1:]), self.activation)

    def given(self, last: NDArray) -> Self:
        """This network with its last inputs fixed at `last`."""
        kept, fixed = np.split(self.weights[0], [self.inputs - len(last)])
        return type(self)((kept, *self.weights[1:]), (self.biases[0] + last @ fixed, *self.biases[1:]), self.activation)

    def mixed_by(self, matrix: NDArray) -> Self:
        """The network whose outputs are this one's times `matrix`."""
        weights, biases = ((*arrays[:-1], arrays[-1] @ matrix) for arrays in (self.weights, self.biases))
        return type(self)(weights, biases, self.activation)

    def to_tree(self, dtype: type = np.float32) -> dict[str, Any]:
        """The form that `storage` saves; `Network(**tree)` restores it."""
        return {
            "weights": [weight.astype(dtype) for weight in self.weights],
            "biases": list(self.biases),
            "activation": self.activation,
        }

    @classmethod
    def from_torch(cls, modules: Iterable[nn.Module]) -> Self:
        """Copy linear layers that alternate with one kind of activation."""
        layers: list[Any] = list(modules)
        names = [type(layer).__name__ for layer in layers]
        activation = names[1] if len(names) > 1 else "ReLU"
        if names != ["Linear", activation] * (len(names) // 2) + ["Linear"]:
            raise ValueError(f"expected Linear layers with one kind of activation between them, not {names}")
        weights = tuple(layer.weight.detach().cpu().numpy().T.copy() for layer in layers[::2])
        return cls(weights, tuple(layer.bias.detach().cpu().numpy().copy() for layer in layers[::2]), activation)


def are_sound(arrays: Sequence[NDArray], shapes: Sequence[tuple[int, ...]]) -> bool:
    """Whether the arrays have these shapes, and hold floats of a size that cannot overflow."""
    return [each.shape for each in arrays] == list(shapes) and all(
        each.dtype.kind == "f" and each.size and float(np.abs(each).max()) < _LARGEST_STORED for each in arrays
    )


def torch_mlp(widths: Sequence[int], activation: str = "ReLU") -> nn.Sequential:
    """A trainable network that `Network.from_torch` can copy. Its weights come from torch's generator."""
    from torch import nn

    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), getattr(nn, activation)()]
    return nn.Sequential(*layers[:-1])


def as_rows(values: NDArray) -> NDArray:
    """Arrays [E, seats, X] as the rows [E * seats, X] that a network takes."""
    return values.reshape(-1, values.shape[-1])


def choose_actions(
    scores: NDArray, masks: NDArray | None, temperature: float | NDArray, rng: np.random.Generator
) -> NDArray:
    """Draw from softmax(scores / temperature) over the allowed actions. Temperature 0 takes the best."""
    if isinstance(temperature, np.ndarray) or temperature:
        # The Gumbel-max trick. The floor keeps a draw of exactly 0 from giving an infinity.
        waits = np.maximum(rng.standard_exponential(scores.shape, np.float32), np.float32(1e-30))
        scores = scores - temperature * np.log(waits, out=waits)
    if masks is not None:
        scores = np.where(masks, scores, -np.inf)
    return scores.argmax(-1)
