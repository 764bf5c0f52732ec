"""A floor of square cells, for scenarios in which robots drive from cell to cell."""

from __future__ import annotations

from qos_rl_nodes.sim.physics.scene import Body, Box
from qos_rl_nodes.tasks.cell_driving import Cell, centre
from qos_rl_nodes.tasks.steering import Pose

# Two robots of the model pass each other diagonally with the gate's margin to spare.
CELL_SIZE = 0.8
_LINE_WIDTH = 0.02
_LINE_COLOR = (0.6, 0.6, 0.58)


def cell_pose(cell: Cell, size: float, yaw: float = 0.0) -> Pose:
    return Pose(*centre(cell, size), yaw)


def grid_lines(columns: int, rows: int, size: float) -> tuple[Body, ...]:
    """Return the painted borders of the cells, as a scene's patches."""
    x, y = (columns - 1) * size / 2, (rows - 1) * size / 2
    upright, level = Box(_LINE_WIDTH, rows * size, 0.01), Box(columns * size, _LINE_WIDTH, 0.01)
    lines = [(Pose((n - 0.5) * size, y), upright) for n in range(columns + 1)]
    lines += [(Pose(x, (n - 0.5) * size), level) for n in range(rows + 1)]
    return tuple(Body(f"line_{n}", *line, _LINE_COLOR) for n, line in enumerate(lines))
