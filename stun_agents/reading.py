"""`infer`: what each agent in a log wanted."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from stun_agents.bundle import Bundle
from stun_agents.inference.belief import Belief
from stun_agents.inference.config import InferenceConfig
from stun_agents.inference.embedding import encode_pairs
from stun_agents.inference.estimators import Estimator, make_estimator
from stun_agents.inference.replay import Track, replay
from stun_agents.inference.windows import CHECK_EVERY
from stun_agents.logs.files import read_log
from stun_agents.logs.log import Log, Widths
from stun_agents.networks import LARGEST

_MOMENTS, _ROWS_AT_ONCE = 128, 8192


@dataclass(frozen=True)
class Reading:
    """What one agent, or the partners as a team, wanted."""

    belief: Belief
    """At the end of the log. Its `history` counts steps through all episodes"""
    changes: list[tuple[int, int]]
    """The (episode, step) at about which it began to want something else"""
    role: str = "partner"


@dataclass(frozen=True)
class Readings:
    """What a teammate would have believed, had it watched the log from the start."""

    agents: dict[str, Reading]
    team: Reading
    """About all agents but the teammates"""


def infer(log: Log | str | PathLike[str], teammate: str | PathLike[str]) -> Readings:
    """Read a log, or its file, with a shipped teammate's name or a bundle's folder."""
    bundle = Bundle.named(teammate)
    play = log if isinstance(log, Log) else read_log(log)
    estimator = make_estimator(bundle.inference, bundle.mixing, InferenceConfig())
    begins = np.append(True, (np.diff(play.episode) != 0) | (np.diff(play.step) != 0))
    periods, firsts = (begins.cumsum() - 1) // CHECK_EVERY, begins.nonzero()[0]
    moments = np.arange(len(firsts) // CHECK_EVERY - 1)[:: len(firsts) // CHECK_EVERY // _MOMENTS + 1]
    with threadpool_limits(1):  # Matrices this small gain nothing from threads, and crawl on a busy machine.
        *tracks, pooled = _tracks(play, bundle, estimator, periods)
        replay(estimator, [*tracks, pooled], len(firsts), moments)
    times = [*(CHECK_EVERY * (moments + 1)).tolist(), len(firsts)]

    def reading(chosen: Sequence[Track], role: str = "partner") -> Reading:
        places = [(int(play.episode[firsts[step]]), int(play.step[firsts[step]])) for step in chosen[0].changes]
        return Reading(_belief(estimator, chosen, times), places, role)

    partners = np.bincount(play.agent[~play.teammate], minlength=len(tracks)) > 0
    agents = {
        name: reading([track], "partner" if partner else "teammate")
        for name, track, partner in zip(play.agents, tracks, partners, strict=True)
        if len(track.periods)
    }
    return Readings(agents, reading([pooled, *(tracks[place] for place in partners.nonzero()[0])]))


def _tracks(log: Log, bundle: Bundle, estimator: Estimator, periods: NDArray) -> list[Track]:
    """The evidence about each agent, and last about the partners pooled."""
    order = np.argsort(log.agent, kind="stable")
    each = np.split(order, np.bincount(log.agent, minlength=len(log.agents)).cumsum()[:-1])
    tracks, pooled = [], np.zeros((periods[-1] + 1, estimator.width + 1), np.float32)
    for (name, widths), own in zip(log.agents.items(), each, strict=True):
        known, places = np.unique(periods[own], return_inverse=True)
        sums, seat = np.zeros((len(known), pooled.shape[1]), np.float32), _seat(bundle, name, widths)
        for start in range(0, len(own), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            evidence = _evidence(log, own[part], seat, widths.mask > 0, bundle, estimator)
            _add(sums, places[part], evidence)
            _add(pooled, periods[own[part]], evidence * ~log.teammate[own[part], None])
        tracks.append(Track(known, sums))
    return [*tracks, Track(np.arange(len(pooled)), pooled)]


def _add(sums: NDArray, places: NDArray, evidence: NDArray) -> None:
    distinct, starts = np.unique(places, return_index=True)
    sums[distinct] += np.add.reduceat(evidence, starts)


def _seat(bundle: Bundle, name: str, widths: Widths) -> int:
    """The bundle's seat for an agent of the log. In our envs seats are alike, so any name will do."""
    env, seats = bundle.trained_for, list(map(str, bundle.trained_for.seats))
    if not env.lens.is_ours and name not in seats:
        raise ValueError(f"the log has an agent {name!r}, but the seats of {env.env} are: {', '.join(seats)}")
    shape = env.lens.shape(seat := seats.index(name) if name in seats else 0)
    if widths[:2] != (shape.observation_size, len(shape.low)) or widths.mask not in (0, shape.action_count):
        actions = f"actions of {widths.action} numbers" if widths.action else "discrete actions"
        masks = f", with masks of {widths.mask}" if widths.mask else ""
        raise ValueError(
            f"in the log, {name} has observations of shape ({widths.observation},) and {actions}{masks}; but this "
            f"teammate, trained for {env.env}, reads {shape}; use the teammate of the env that was recorded"
        )
    return seat


def _evidence(log: Log, rows: NDArray, seat: int, masked: bool, bundle: Bundle, estimator: Estimator) -> NDArray:
    """[len(rows), F + 1]: the features of one agent's pairs, each followed by a 1; or zeros, for no evidence."""
    lens, seats = bundle.trained_for.lens, np.full(len(rows), seat)
    observations = _fitted(log.observations[rows].clip(-LARGEST, LARGEST), lens.observation_size)
    actions = _fitted(log.actions[rows].reshape(len(rows), -1), lens.heads).reshape(-1, *lens.action_shape)
    present = lens.gives_evidence(observations, log.masks[rows] if masked else None, seats)
    if (illegal := present & lens.out_of_range(actions, seats)).any():
        row, count = rows[illegal.argmax()], lens.shape(seat).action_count
        raise ValueError(f"{log.describe(row)}: the action {log.actions[row]} is out of range; use 0 to {count - 1}")
    pairs = lens.pairs(observations[present], actions[present], seats[present])
    evidence = np.zeros((len(rows), estimator.width + 1), np.float32)
    evidence[present, :-1], evidence[:, -1] = estimator.features(encode_pairs(*pairs, lens.pair_shape[1])), present
    return evidence


def _fitted(values: NDArray, width: int) -> NDArray:
    return np.pad(values[:, :width], [(0, 0), (0, max(width - values.shape[1], 0))])


def _belief(estimator: Estimator, tracks: Sequence[Track], times: Sequence[int]) -> Belief:
    """The belief at the last of `times`, from one track, or from the pooled one followed by each partner's."""
    summaries = np.stack([estimator.summarise(track.windows) for track in tracks], 1)
    counts = np.searchsorted(tracks[0].changes, times)
    beliefs = Belief(estimator, summaries, estimator.shares(summaries), counts)
    last = beliefs[len(times) - 1]
    last.history = [(time, beliefs[moment]) for moment, time in enumerate(times)]
    return last
