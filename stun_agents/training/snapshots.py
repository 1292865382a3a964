"""A torch model and its optimiser as a tree that `storage` saves."""

from typing import Any

import numpy as np
import torch


def snapshot(model: torch.nn.Module, optimiser: torch.optim.Optimizer | None = None) -> dict[str, Any]:
    """The weights and the optimiser's moments."""
    moments = optimiser.state_dict()["state"] if optimiser else {}
    return {"weights": _arrays(model.state_dict()), "moments": [_arrays(moments[index]) for index in sorted(moments)]}


def restore(tree: dict[str, Any], model: torch.nn.Module, optimiser: torch.optim.Optimizer | None = None) -> None:
    """Go on from a `snapshot`."""
    model.load_state_dict(_tensors(tree["weights"]))
    if optimiser:
        optimiser.load_state_dict(optimiser.state_dict() | {"state": dict(enumerate(map(_tensors, tree["moments"])))})


def _arrays(tensors: dict[str, torch.Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}


def _tensors(arrays: dict[str, np.ndarray]) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
