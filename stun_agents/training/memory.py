"""Training the recurrent baseline's encoder, on the demonstrations that STUN's estimator gets.

As in LIAM (Papoudakis and others, 2021) and POAM (Wang and others, 2024), a decoder must predict the partners'
actions from the encoder's output, and no gradient of the policy reaches the encoder. No latent is used.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from stun_agents import storage
from stun_agents.networks import Network, torch_mlp
from stun_agents.random_state import private_random_state
from stun_agents.recurrent import TICK, Memory
from stun_agents.task import Task
from stun_agents.training.config import STREAM_STEPS, Budget
from stun_agents.training.demonstrations import Streams
from stun_agents.training.descent import minimise
from stun_agents.training.encoder import crop, pair_units

_FEATURES, _HIDDEN, _OUTPUTS = 48, 96, 8
_STREAMS_PER_STEP, _TARGETS_PER_TICK = 24, 6
_NOISE = 0.1
_GUESSES = 8192


class Encoder(nn.Module):
    """`Memory`, in torch."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.pair = torch_mlp([sum(task.lens.pair_shape), _HIDDEN, _FEATURES])
        self.gru = nn.GRU(_FEATURES, _FEATURES, batch_first=True)
        self.readout = nn.Linear(_FEATURES, _OUTPUTS)
        self._units = pair_units(task)
        with torch.no_grad():  # An update gate that starts nearly shut lets gradients reach far back.
            self.get_parameter("gru.bias_hh_l0")[_FEATURES : 2 * _FEATURES] += 2

    def standardised(self, pairs: NDArray, count: int) -> torch.Tensor:
        """Encoded pairs of `count` streams, as [count, pairs, D + A]."""
        return torch.from_numpy((pairs - self._units[0]) / self._units[1]).unflatten(0, (count, -1))

    def forward(self, pairs: torch.Tensor, present: NDArray, start: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The outputs [count, 1 + ticks, Z] from the state `start` on, for two pairs a step; and the last state."""
        counted = torch.from_numpy(present).float().unflatten(1, (-1, 2 * TICK))[..., None]
        features = self.pair(pairs).relu().unflatten(1, (-1, 2 * TICK))
        states, _ = self.gru((features * counted).sum(2) / counted.sum(2).clamp(min=1), start[None])
        return self.readout(torch.cat([start[:, None], states], 1)).tanh(), states[:, -1].detach()

    def copy(self) -> Memory:
        """The same function, on raw pairs."""
        arrays = {name: value.numpy().copy() for name, value in self.gru.state_dict().items()}
        gates = (Network((arrays[f"weight_{of}_l0"].T,), (arrays[f"bias_{of}_l0"],), "ReLU") for of in ("ih", "hh"))
        pair = Network.from_torch(self.pair).on_raw_inputs(*self._units)
        return Memory(pair, next(gates), next(gates), Network.from_torch([self.readout]))


def train_memory(task: Task, budget: Budget, shards: Sequence[Path], output: Path) -> None:
    """Save the encoder, and its outputs at random moments of the demonstrations."""
    streams, rng = Streams.load(shards), np.random.default_rng([budget.seed, 8])
    rows, (size, actions) = (~streams.senseless).nonzero()[0], task.lens.pair_shape
    with private_random_state(int(rng.integers(2**31))):
        encoder, decoder = Encoder(task), torch_mlp([size + _OUTPUTS, _HIDDEN, _HIDDEN, actions])
    last = torch.zeros(_STREAMS_PER_STEP, _FEATURES)

    def loss(step: int) -> torch.Tensor:
        nonlocal last
        raw, present = crop(task, streams, rng.choice(rows, _STREAMS_PER_STEP), STREAM_STEPS, rng)
        pairs = encoder.standardised(raw, _STREAMS_PER_STEP)
        # Some streams follow another partner's, so that the GRU learns to run on, and to notice a swap.
        outputs, last = encoder(pairs, present, last * torch.from_numpy(rng.random((len(last), 1)) < 0.3))
        outputs = outputs.repeat(1, _TARGETS_PER_TICK, 1)
        # Targets come from any moment, so that the output holds the partner's ways and not its present state.
        places = (np.arange(len(pairs))[:, None], rng.integers(pairs.shape[1], size=outputs.shape[:2]))
        noisy = outputs + _NOISE * torch.from_numpy(rng.standard_normal(outputs.shape, np.float32))
        seen, taken = pairs[places].split([size, actions], 2)
        errors = functional.cross_entropy(decoder(torch.cat([seen, noisy], 2)).mT, taken.argmax(2), reduction="none")
        return (errors * torch.from_numpy(present[places])).mean()

    minimise(loss, [*encoder.parameters(), *decoder.parameters()], 2 * budget.encoder_steps, decay=0.05)
    chosen, recalled = np.resize(rng.permutation(rows), min(_GUESSES, 4 * len(rows))), []
    with torch.no_grad():
        for part in np.array_split(chosen, -(-len(chosen) // 64)):
            raw, present = crop(task, streams, part, STREAM_STEPS, rng)
            outputs, _ = encoder(encoder.standardised(raw, len(part)), present, torch.zeros(len(part), _FEATURES))
            recalled.append(outputs.numpy()[np.arange(len(part)), rng.integers(outputs.shape[1], size=len(part))])
    whose = {"demonstrators": streams.demonstrators[chosen], "latents": streams.latents[chosen]}
    guesses = whose | {"goals": np.concatenate(recalled)}
    storage.write_tree(output, "checkpoint", {"memory": encoder.copy().to_tree(), "guesses": guesses})
