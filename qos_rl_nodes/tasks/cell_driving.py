"""Drives a robot from cell to cell of a square grid, through the safety gate."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Sequence
from typing import Literal

from qos_rl_nodes.common.driving import COMMAND, COMMAND_PORT, twist
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.stage import Message, Port, Problem, Stage
from qos_rl_nodes.safety.base import ODOMETRY, read_base
from qos_rl_nodes.tasks.steering import (
    STOP,
    Headway,
    Point,
    Pose,
    Velocity,
    drive_to,
    pose_of,
    turn_to,
)

Cell = tuple[int, int]
Status = Literal["idle", "driving", "arrived", "blocked"]

_SETTLE_SECONDS = 0.15  # Standing still, before an arrival counts.
_FACING = 0.12
_PROGRESS = (0.02, 0.1)  # Metres, and enough radians that a noisy heading doesn't count.
_NEAR = 3  # Tolerances from a centre, within which a cell needs no visit.


def read_cell_size(setting: Setting) -> float:
    return setting.number(least=0.1, most=100)


def centre(cell: Cell, size: float) -> Point:
    """Cell (0, 0) is at the frame's origin."""
    return cell[0] * size, cell[1] * size


def cell_at(point: Sequence[float], size: float) -> Cell:
    return round(point[0] / size), round(point[1] / size)


class CellDriver(Stage):
    """Runs inside the stage that knows where to go, which calls `go` and watches `status`.

    It has `arrived` once it stands on the last cell, and is `blocked` if it got no further.
    """

    KEYS = ("cell_size", "pose", "tolerance", "reverse", "blocked_after")

    def __init__(self, own: Setting, settings: Setting) -> None:
        self.size = read_cell_size(own["cell_size"])
        self._limits = read_base(settings["base"]).limits
        self._odometry: str = (own["pose"] or settings["base"]["pose"]["topic"]).text()
        self._tolerance: float = own["tolerance"].number(0.02, least=0.002, most=self.size / 4)
        self._reverses = own["reverse"].flag(False) and self._limits.reverse_speed > 0
        self._patience: float = own["blocked_after"].number(3.0, above=0)
        self.inputs = {self._odometry: Port(ODOMETRY, "sensor")}
        self.outputs = {COMMAND: COMMAND_PORT}
        self.status: Status = "idle"
        self.pose = Pose(0.0, 0.0)
        self._now = 0.0
        self._trouble = ""
        self._work: Generator[Velocity, None, None] | None = None

    def go(self, *cells: Cell) -> None:
        """Visit the cells' centres in straight lines. One that it stands on is passed over."""
        self.status, self._work = "driving", self._visit(cells)

    def halt(self) -> None:
        self.status, self._work = "idle", None

    def step(self, now: float, messages: Sequence[Message]) -> list[Message]:
        self._now, located = now, False
        for topic, message in messages:
            if topic == self._odometry and all(map(math.isfinite, pose := pose_of(message))):
                self.pose, located = pose, True
        # Without a new pose it sends nothing, and so the gate stops the robot.
        if not located:
            return []
        return [(COMMAND, twist(*(next(self._work, STOP) if self._work else STOP)))]

    def problems(self) -> list[Problem]:
        return [Problem("driving", self._trouble)] if self._trouble else []

    def _visit(self, cells: Sequence[Cell]) -> Generator[Velocity, None, None]:
        moved = blocked = False
        for cell in cells:
            goal = centre(cell, self.size)
            if math.dist(self.pose[:2], goal) > _NEAR * self._tolerance:
                moved = True
                if not (yield from self._reach(goal)):
                    blocked, self._trouble = True, f"the way to cell {cell} is blocked"
                    break
                self._trouble = ""
        stopped_at = self._now
        while moved and self._now - stopped_at < _SETTLE_SECONDS:
            yield STOP
        self.status = "blocked" if blocked else "arrived"

    def _reach(self, goal: Point) -> Generator[Velocity, None, bool]:
        bearing = math.atan2(goal[1] - self.pose.y, goal[0] - self.pose.x)
        backwards = self._reverses and math.cos(bearing - self.pose.yaw) < -0.1
        heading = bearing + math.pi * backwards
        headway = Headway(self.pose, self._now, *_PROGRESS)
        phases: tuple[Callable[[], Velocity | None], ...] = (
            lambda: turn_to(self.pose, heading, self._limits, _FACING),
            lambda: drive_to(self.pose, goal, self._limits, self._tolerance, backwards),
        )
        for steer in phases:
            while velocity := steer():
                if headway.stalled_for(self.pose, self._now) > self._patience:
                    return False
                yield velocity
        return True
