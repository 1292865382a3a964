"""Training the encoder: windows of pairs to the latent, to surprise, and to a change of partner."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from stun_agents.inference.embedding import Encoder, contrast, describe, encode_pairs, summarise
from stun_agents.networks import Network, as_rows, torch_mlp
from stun_agents.random_state import private_random_state
from stun_agents.task import Task
from stun_agents.training.config import STREAM_STEPS
from stun_agents.training.demonstrations import Streams
from stun_agents.training.descent import minimise

_FEATURES, _HIDDEN = 48, 96
_PAIRS_PER_STEP = 14400
_CROPS = (30, 75, 150, STREAM_STEPS)
_WINDOWS, _SPLITS = 6, 3


def latent_units(task: Task) -> tuple[NDArray, float]:
    """The origin and unit of the encoder's predictions. One unit for all coordinates keeps distances true."""
    return task.scales.centre[task.lens.size :], float(task.scales.spread[task.lens.size :].mean())


def pair_units(task: Task) -> tuple[NDArray, NDArray]:
    """The centre and spread that standardise an encoded pair."""
    size, actions = task.lens.pair_shape
    centre = np.concatenate([task.scales.centre[:size], np.zeros(actions, np.float32)])
    spread = np.concatenate([task.scales.spread[:size], np.full(actions, 0.5, np.float32)])
    return centre, spread


def train_encoder(task: Task, streams: Streams, rows: NDArray, steps: int, seed: list[int]) -> Encoder:
    """Train on the streams numbered `rows`."""
    rng = np.random.default_rng(seed)
    (size, actions), latent_size = task.lens.pair_shape, task.layout.mixing.size
    centre, spread = pair_units(task)
    origin, unit = latent_units(task)
    targets = torch.tensor((streams.latents - origin) / unit)
    senseless = torch.tensor(streams.senseless, dtype=torch.float32)
    with private_random_state(int(rng.integers(2**31))):
        pair = torch_mlp([size + actions, _HIDDEN, _FEATURES])
        head = torch_mlp([_FEATURES + 1, _HIDDEN, _HIDDEN, 2 * latent_size + 1])
        detector = torch_mlp([2 * (_FEATURES + 1) + 3 * latent_size, _HIDDEN, _HIDDEN // 2, 1])

    def loss(step: int) -> torch.Tensor:
        length = _CROPS[step % len(_CROPS)]
        chosen = rng.choice(rows, _PAIRS_PER_STEP // (2 * length))
        pairs, present = crop(task, streams, chosen, length, rng)
        features = pair(torch.from_numpy((pairs - centre) / spread)).relu().reshape(len(chosen), 2 * length, -1)
        masks = torch.from_numpy(_window_masks(streams.crowds[chosen], length, rng) * present[:, None])
        sums = torch.cat([masks @ features, masks.sum(2, keepdim=True)], 2)
        described = describe(sums.flatten(0, 1), torch).unflatten(0, sums.shape[:2])
        windows, before, after = described.split([_WINDOWS, _SPLITS, _SPLITS], 1)
        reading = _reading_loss(head, windows, targets[chosen], senseless[chosen])
        return reading + _change_loss(head, detector, before, after, targets[chosen], senseless[chosen])

    minimise(loss, [*pair.parameters(), *head.parameters(), *detector.parameters()], steps, decay=0.05)
    return Encoder(Network.from_torch(pair).on_raw_inputs(centre, spread), *map(Network.from_torch, (head, detector)))


def crop(
    task: Task, streams: Streams, chosen: NDArray, length: int, rng: np.random.Generator
) -> tuple[NDArray, NDArray]:
    """Encoded pairs of `length` steps from each chosen stream, through one of the env's symmetries; and which count."""
    starts = rng.integers(STREAM_STEPS - length + 1, size=len(chosen)) * (rng.random(len(chosen)) < 0.7)
    places = (chosen[:, None], starts[:, None] + np.arange(length))
    observations = as_rows(torch.from_numpy(streams.features[places]).float().numpy())
    kinds = streams.kinds[places].reshape(len(chosen), -1)
    actions = kinds.ravel().clip(0)
    if symmetries := task.layout.symmetries:
        symmetry = symmetries[rng.integers(len(symmetries))]
        observations, actions = observations @ symmetry.observations, symmetry.actions[actions]
    return encode_pairs(observations, actions, task.lens.pair_shape[1]), kinds >= 0


def _window_masks(crowds: NDArray, length: int, rng: np.random.Generator) -> NDArray:
    """[count, windows, 2 length]: windows to read, then the parts before and the parts after some splits."""
    count = len(crowds)
    spans = np.ceil(length ** rng.random((count, _WINDOWS)) ** 0.5)
    spans[:, 0] = length
    starts = np.floor(rng.random(spans.shape) * (length - spans + 1)) * (rng.random(spans.shape) < 0.5)
    recent = rng.integers(10, min(80, length - 5), size=(count, _SPLITS), endpoint=True)
    splits = rng.integers(5, length - recent, endpoint=True)
    firsts, stops = (
        np.hstack([starts, 0 * splits, splits]),
        np.hstack([starts + spans, splits, splits + recent]),
    )
    times = np.arange(length)
    when = (times >= firsts[..., None]) & (times < stops[..., None])
    seats = np.array([(1, 1), (1, 1), (1, 0), (0, 1)], np.float32)[rng.integers(4, size=firsts.shape)]
    seats[:, -_SPLITS:] = seats[:, _WINDOWS:-_SPLITS]
    seats *= np.where(seats.all(2), crowds[:, None], 1)[..., None]
    return np.stack([when * seats[..., :1], when * seats[..., 1:]], -1).reshape(count, -1, 2 * length)


def _reading_loss(
    head: torch.nn.Module, windows: torch.Tensor, targets: torch.Tensor, senseless: torch.Tensor
) -> torch.Tensor:
    mean, spread, odds = summarise(head, windows.flatten(0, 1), torch)
    targets, senseless = (values.repeat_interleave(_WINDOWS, 0) for values in (targets, senseless))
    errors = mean - targets
    # The deviation is fitted to the errors without steering the mean, which would give up on hard windows.
    fit = functional.smooth_l1_loss(mean, targets, reduction="none", beta=0.5)
    fit = 2 * fit + 0.3 * (spread.log() + 0.5 * (errors.detach() / spread) ** 2)
    surprise = functional.binary_cross_entropy_with_logits(odds, senseless, 1 + 2 * senseless)
    return (fit.mean(1) * (1 - senseless)).mean() + surprise


def _change_loss(
    head: torch.nn.Module,
    detector: torch.nn.Module,
    before: torch.Tensor,
    after: torch.Tensor,
    targets: torch.Tensor,
    senseless: torch.Tensor,
) -> torch.Tensor:
    """Each `after` follows its own stream's `before`, and then that of the next stream in the batch."""
    apart = (targets - targets.roll(1, 0)).square().mean(1).sqrt() > 0.75
    counts = (apart | (senseless + senseless.roll(1) > 0)).float().repeat_interleave(_SPLITS)
    shown = contrast(
        head, torch.cat([before, before.roll(1, 0)]).flatten(0, 1), after.flatten(0, 1).repeat(2, 1), torch
    )
    steady, changed = detector(shown)[:, 0].chunk(2)
    return 0.5 * (functional.softplus(steady) + counts * functional.softplus(-changed)).mean()
