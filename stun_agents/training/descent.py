"""The supervised training loop that the encoder and g share."""

from collections.abc import Callable, Iterable

import torch


def minimise(
    loss: Callable[[int], torch.Tensor],
    parameters: Iterable[torch.nn.Parameter],
    steps: int,
    decay: float = 0.0,
) -> None:
    """Take `steps` steps of AdamW on `loss(step)`, with a rate that rises and then falls."""
    weights = list(parameters)
    optimiser = torch.optim.AdamW(weights, weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, steps, pct_start=0.15)
    for step in range(steps):
        optimiser.zero_grad()
        loss(step).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        schedule.step()
