"""A picture of the traffic in one env."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from stun_envs.drawing import FOE, INK, PARTNER, TEAMMATE, Canvas, pygame
from stun_envs.transport.network import Network
from stun_envs.transport.trips import Trips

_SIDE, _INSET, _ROAD, _PIVOTS = 360, 0.06, (195, 195, 195), 16


def draw_traffic(trips: Trips, nodes: NDArray, is_teammate: Sequence[bool]) -> NDArray:
    """Draw the links and the goals. The agents at a node are one marker, whose area is their number."""
    canvas, network = Canvas(_SIDE, 1), trips.network
    points = [canvas.point(x, y) for x, y in _places(network).tolist()]
    for start, end in zip(network.starts.tolist(), network.ends.tolist(), strict=True):
        pygame.draw.aaline(canvas.surface, _ROAD, points[start], points[end])
    ours = np.array(is_teammate)
    for colour, some in ((PARTNER, nodes[~ours]), (TEAMMATE, nodes[ours])):
        for node, count in zip(*np.unique(some, return_counts=True), strict=True):
            canvas.marker(colour, points[node], float(3 + 20 * np.sqrt(count / len(nodes))))
    for goal in np.unique(trips.sites[trips.site_of]):
        canvas.marker(FOE, points[goal], 5)
    pygame.draw.rect(canvas.surface, INK, canvas.field, width=1)
    return canvas.finish("goal")


@lru_cache(4)
def _places(network: Network) -> NDArray:
    """[V, 2] within the unit square. With no map, the main axes of the distances to a few nodes stand in."""
    places = network.places
    if places is None:
        hops = network.hops(np.linspace(0, len(network.names) - 1, _PIVOTS).astype(int)).T
        hops = np.nan_to_num(hops, posinf=hops[np.isfinite(hops)].max() + 1)
        left, sizes, _ = np.linalg.svd(hops - hops.mean(0), full_matrices=False)
        places = left[:, :2] * sizes[:2]
    middle, span = (places.min(0) + places.max(0)) / 2, np.ptp(places, 0).max() or 1
    return 0.5 + (places - middle) / span * (1 - 2 * _INSET)
