"""A scene as RViz markers."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from types import SimpleNamespace as Fields

from qos_rl_nodes.sim.physics import model
from qos_rl_nodes.sim.physics.engine import Engine
from qos_rl_nodes.sim.physics.scene import Box, Color, Cylinder
from qos_rl_nodes.sim.physics.topics import WORLD_FRAME, rotation
from qos_rl_nodes.tasks.steering import Pose

_CUBE, _CYLINDER = 1, 3
_PAINT = 0.002
_FINGER = Box(model.FINGER_LENGTH, model.FINGER_THICKNESS, 0.06)


def marker_array(engine: Engine, gaps: Sequence[float], with_scenery: bool) -> Fields:
    return Fields(markers=list(_markers(engine, gaps, with_scenery)))


def _markers(engine: Engine, gaps: Sequence[float], with_scenery: bool) -> Iterator[Fields]:
    scene = engine.scene
    if with_scenery:
        for fixed in scene.obstacles:
            yield _marker(fixed.name, fixed.pose, fixed.shape, fixed.color, fixed.shape.height)
        for patch in scene.patches:
            yield _marker(patch.name, patch.pose, patch.shape, patch.color, _PAINT)
    for body in scene.moving:
        yield _marker(body.name, engine.pose(body.name), body.shape, body.color, body.shape.height)
    ahead = model.BODY_RADIUS + model.FINGER_LENGTH / 2
    for robot, gap in zip(scene.robots, gaps, strict=True):
        x, y, yaw = engine.pose(robot.name)
        cos, sin = math.cos(yaw), math.sin(yaw)
        for side, sign in (("left", 1), ("right", -1)):
            left = sign * (gap + model.FINGER_THICKNESS) / 2
            pose = Pose(x + ahead * cos - left * sin, y + ahead * sin + left * cos, yaw)
            yield _marker(f"{robot.name}/{side}", pose, _FINGER, robot.color, _FINGER.height)


def _marker(name: str, pose: Pose, shape: Box | Cylinder, color: Color, height: float) -> Fields:
    length, width = shape.size
    return Fields(
        header=Fields(frame_id=WORLD_FRAME),
        ns=name,
        type=_CUBE if isinstance(shape, Box) else _CYLINDER,
        pose=Fields(
            position=Fields(x=pose.x, y=pose.y, z=height / 2), orientation=rotation(pose.yaw)
        ),
        scale=Fields(x=length, y=width, z=height),
        color=Fields(r=color[0], g=color[1], b=color[2], a=1.0),
    )
