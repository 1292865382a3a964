"""Lenses: what a network is shown of an observation, and which action each of its choices stands for."""

from typing import Any

from stun_agents.lenses.plain import Lens, Viewer
from stun_agents.lenses.seats import SeatLens
from stun_agents.lenses.units import UnitLens
from stun_envs.batch import Layout, UnitRows
from stun_envs.seats import SeatShape

__all__ = ["Lens", "SeatLens", "UnitLens", "Viewer", "lens_for", "lens_from_tree"]


def lens_for(layout: Layout) -> Lens:
    """The lens that we train through on an env."""
    if layout.seat_shapes is not None:
        return SeatLens.of(layout.seat_shapes)
    seat = layout.agents[0]
    sizes = (layout.observation_spaces[seat].shape[0], int(layout.action_spaces[seat].n))
    return Lens(*sizes) if layout.unit_rows is None else UnitLens(*sizes, layout.unit_rows)


def lens_from_tree(observation_size: int, action_count: int, unit_rows: Any = None, seat_shapes: Any = None) -> Lens:
    """Restore a lens from its fields, as JSON gives them back."""
    if seat_shapes is not None:
        return SeatLens.of([SeatShape(*shape) for shape in seat_shapes])
    if unit_rows is None:
        return Lens(observation_size, action_count)
    rows = UnitRows(*unit_rows)
    return UnitLens(observation_size, action_count, rows._replace(healers=tuple(rows.healers)))
