"""What stands in a world, as plain data from which any engine builds it.

Names are unique in a scene, and made of letters, digits and underscores. Nothing is added once an
engine runs: a layout that changes keeps its spare bodies out of the way, and places them.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar

from qos_rl_nodes.sim.physics.model import BODY_HEIGHT, BODY_RADIUS, RangeSensor
from qos_rl_nodes.tasks.steering import Pose

Color = tuple[float, float, float]  # Red, green and blue, from 0 to 1.
GREY: Color = (0.55, 0.57, 0.6)
_TEAM_COLORS: tuple[Color, ...] = (
    *((0.15, 0.4, 0.8), (0.9, 0.45, 0.1), (0.15, 0.6, 0.3), (0.75, 0.2, 0.55)),
    *((0.1, 0.65, 0.7), (0.8, 0.2, 0.2), (0.5, 0.35, 0.75), (0.55, 0.4, 0.2)),
)


def team_color(place: int) -> Color:
    return _TEAM_COLORS[place % len(_TEAM_COLORS)]


@dataclass(frozen=True)
class Box:
    length: float  # Along the body's own x.
    width: float
    height: float = 0.5

    @property
    def size(self) -> tuple[float, float]:
        return self.length, self.width


@dataclass(frozen=True)
class Cylinder:
    radius: float
    height: float = 0.5

    @property
    def size(self) -> tuple[float, float]:
        return 2 * self.radius, 2 * self.radius


@dataclass(frozen=True)
class Body:
    name: str
    pose: Pose  # Where it starts.
    shape: Box | Cylinder
    color: Color = GREY


@dataclass(frozen=True)
class Prop:
    """What robots push, grasp and carry. It is narrower than the open fingers, below the beams."""

    name: str
    pose: Pose
    shape: Cylinder = Cylinder(0.04, 0.08)
    color: Color = (0.85, 0.2, 0.2)
    mass: float = 0.1


@dataclass(frozen=True)
class Robot:
    name: str
    pose: Pose
    color: Color = (0.15, 0.4, 0.8)
    shape: ClassVar[Cylinder] = Cylinder(BODY_RADIUS, BODY_HEIGHT)


@dataclass(frozen=True)
class Scene:
    name: str
    robots: tuple[Robot, ...]
    obstacles: tuple[Body, ...] = ()  # Solid, and never moved: walls and furniture.
    figures: tuple[Body, ...] = ()  # Solid, and moved only by `place`: people, doors, layouts.
    props: tuple[Prop, ...] = ()
    patches: tuple[Body, ...] = ()  # Paint on the floor, which nothing senses or touches.
    sensor: RangeSensor = field(default_factory=RangeSensor)  # Every robot has one.

    @property
    def moving(self) -> tuple[Robot | Prop | Body, ...]:
        return self.robots + self.props + self.figures


def room(left: float, bottom: float, right: float, top: float) -> tuple[Body, ...]:
    """Return four walls whose inner faces are at these coordinates."""
    thickness = 0.1
    x, y, half = (left + right) / 2, (bottom + top) / 2, thickness / 2
    along_x, along_y = Box(right - left + 2 * thickness, thickness), Box(thickness, top - bottom)
    return (
        Body("wall_south", Pose(x, bottom - half), along_x),
        Body("wall_north", Pose(x, top + half), along_x),
        Body("wall_west", Pose(left - half, y), along_y),
        Body("wall_east", Pose(right + half, y), along_y),
    )
