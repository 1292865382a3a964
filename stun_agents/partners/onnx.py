"""An ONNX model as a partner."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stun_agents.partners.outputs import to_actions
from stun_agents.partners.protocol import Choose, Partner, Seat, numbers

_TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}


@dataclass(eq=False)
class _OnnxPartner(Partner):
    model: Any
    deterministic: bool
    latent: ArrayLike | None = None

    @cached_property
    def session(self) -> Any:
        if not isinstance(self.model, Path):
            return self.model
        try:
            import onnxruntime
        except ModuleNotFoundError:
            raise ImportError("from_onnx needs ONNX Runtime; run: pip install onnxruntime") from None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # A policy is too small to gain from more.
        try:
            return onnxruntime.InferenceSession(self.model, options, ["CPUExecutionProvider"])
        except Exception as error:  # Its errors share no other base.
            raise ValueError(f"{self.model} is not an ONNX model that can be run: {error}") from None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "session"}

    def _sit(self, seat: Seat, rng: np.random.Generator) -> Choose:
        wanted, own = tuple(self.session.get_inputs()[0].shape[1:]), seat.observation_space.shape
        if own is not None and all(isinstance(size, int) for size in wanted):
            seat.require("the ONNX model", wanted, seat.action_space)
        return _Play(self, seat, rng).choose


class _Play:
    def __init__(self, partner: _OnnxPartner, seat: Seat, rng: np.random.Generator) -> None:
        self._partner, self._space, self._rng = partner, seat.action_space, rng
        seen, *others = inputs = partner.session.get_inputs()
        self._names, self._type = [each.name for each in inputs], _TYPES.get(seen.type, np.float32)
        self._blank = [
            np.zeros([size if isinstance(size, int) else 1 for size in each.shape], _TYPES.get(each.type, np.float32))
            for each in others
        ]
        if len(partner.session.get_outputs()) < len(inputs):
            raise ValueError(f"the ONNX model takes {self._names}; any input after the first must come back as memory")
        self._size = seen.shape[0] if isinstance(seen.shape[0], int) else 1 if others else None
        self._memories: list[list[NDArray]] = []

    def choose(self, observations: Any, masks: NDArray | None, first: NDArray | None) -> NDArray:
        rows, run = numbers(observations).astype(self._type, copy=False), self._partner.session.run
        if self._size is None:
            outputs = run(None, {self._names[0]: rows})[0]
        else:  # Row by row, since its batch size is fixed, or the batch axis of its memory is unknown.
            if len(self._memories) != len(rows):
                self._memories = [self._blank] * len(rows)
            each = []
            for index, row in enumerate(rows):
                memory = self._blank if first is not None and first[index] else self._memories[index]
                found = run(None, dict(zip(self._names, [row[None].repeat(self._size, 0), *memory], strict=True)))
                self._memories[index] = found[len(found) - len(memory) :]
                each.append(found[0][0])
            outputs = np.array(each)
        return to_actions(outputs, self._space, masks, self._partner.deterministic, self._rng)


def from_onnx(model: Any, deterministic: bool = True, *, latent: ArrayLike | None = None) -> Partner:
    """A partner that plays an ONNX model.

    The first input takes observations. The first output is as for `from_torch`, or is the actions themselves.
    Further inputs are memory: they start at zero, and the last outputs, in the same order, feed them.

    Args:
        model: The path of the file, or an `onnxruntime.InferenceSession`.
        deterministic: Take the best action. False samples from logits.
        latent: What the partner wants.
    """
    if isinstance(model, str | PathLike):
        model = Path(model).resolve(strict=True)
    elif not hasattr(model, "get_inputs"):
        raise TypeError(f"from_onnx takes a path or an InferenceSession, not {type(model).__name__}")
    partner = _OnnxPartner(model, deterministic, latent)
    partner.session  # noqa: B018  A bad file is refused here.
    return partner
