"""The two courses. Each run has a new layout, start and goal."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qos_rl_nodes.sim.physics.scene import Body, Box, Cylinder, Robot, Scene, room
from qos_rl_nodes.tasks.steering import Pose

ROBOT = "robot"
_HALF_ROOM = 4.5
_GAP = 1.2  # The least between two obstacles, or between one and a wall.
_FREE = 0.9  # Round the start and the goal.
_WALL = 0.1


class Layout(NamedTuple):
    poses: dict[str, Pose]
    goal: complex


class Course(NamedTuple):
    scene: Scene
    draw: Callable[[np.random.Generator], Layout]


def _pose(place: complex, yaw: float) -> Pose:
    return Pose(place.real, place.imag, yaw)


_SHAPES: list[Box | Cylinder] = [Cylinder(r) for r in (0.3, 0.2, 0.35, 0.15, 0.25, 0.2)]
_SHAPES += [Box(0.4, 0.4), Box(0.5, 0.3)]
# Until they are placed, and if there is no room for them, they wait outside.
_OBSTACLES = tuple(
    Body(f"obstacle_{n}", Pose(n - 3.5, _HALF_ROOM + 0.6), shape) for n, shape in enumerate(_SHAPES)
)


def _scatter(rng: np.random.Generator) -> Layout:
    """The first obstacle stands on the straight way to the goal."""
    half_way = cmath.rect(rng.uniform(2.25, 2.75), rng.uniform(-math.pi, math.pi))
    middle = complex(*rng.uniform(-0.4, 0.4, 2))
    start, goal = middle - half_way, middle + half_way
    poses = {ROBOT: _pose(start, cmath.phase(half_way) + rng.uniform(-math.pi / 2, math.pi / 2))}
    taken = [(start, _FREE - _GAP), (goal, _FREE - _GAP)]
    for number, index in enumerate(rng.permutation(len(_OBSTACLES))):
        body = _OBSTACLES[index]
        size = body.shape.size
        radius = size[0] / 2 if isinstance(body.shape, Cylinder) else math.hypot(*size) / 2
        along, across = (1.1, 0.9) if number else (0.5, 0.08)
        poses[body.name] = body.pose
        for x, y in rng.uniform(-1, 1, (40, 2)):
            place = middle + half_way * complex(x * along, y * across)
            inside = max(abs(place.real), abs(place.imag)) + radius + _GAP < _HALF_ROOM
            if inside and all(abs(place - at) > radius + other + _GAP for at, other in taken):
                poses[body.name] = _pose(place, rng.uniform(0, math.pi))
                taken.append((place, radius))
                break
    return Layout(poses, goal)


_SIDES = tuple(
    Body(name, Pose(0, y), Box(9.0, _WALL)) for name, y in (("left", 1.0), ("right", -1.0))
)
_ENDS = tuple(Body(name, Pose(x, 0), Box(_WALL, 2.6)) for name, x in (("far", 4.0), ("near", -4.0)))


def _corridor(rng: np.random.Generator) -> Layout:
    """The goal is in the middle of the corridor, a metre from its end."""
    half_width, half_length = rng.uniform(0.9, 1.2), rng.uniform(3.4, 3.9)
    yaw = rng.uniform(-math.pi, math.pi)
    along = cmath.rect(1, yaw)
    side, end = 1j * (half_width + _WALL / 2), half_length + _WALL / 2
    places = {"left": side, "right": -side, "far": end, "near": -end}
    poses = {name: _pose(place * along, yaw) for name, place in places.items()}
    start = complex(1 - half_length, rng.uniform(-1, 1) * (half_width - 0.6))
    poses[ROBOT] = _pose(start * along, yaw + rng.uniform(-math.pi / 2, math.pi / 2))
    return Layout(poses, (half_length - 1) * along)


_ROBOTS = (Robot(ROBOT, Pose(0, 0)),)
_ROOM = room(-_HALF_ROOM, -_HALF_ROOM, _HALF_ROOM, _HALF_ROOM)
COURSES = {
    "obstacles": Course(Scene("obstacles", _ROBOTS, _ROOM, _OBSTACLES), _scatter),
    "corridor": Course(Scene("corridor", _ROBOTS, figures=_SIDES + _ENDS), _corridor),
}
