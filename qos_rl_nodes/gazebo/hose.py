"""Gazebo with the robots joined by a telescoping hose, which they carry on masts.

A segment is a chain of sprung sections with a swivel at each end. So it stays straight, as the
rules have it, weighs and pulls on its robots, and stops them at its full length.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.gazebo.bodies import Base
from qos_rl_nodes.gazebo.engine import GazeboEngine
from qos_rl_nodes.gazebo.markup import Sphere, at, group, inertial, standing, tag, typed, visual
from qos_rl_nodes.gazebo.robot_sdf import BASE
from qos_rl_nodes.sim.hose.contacts import HOSE_DIAMETER
from qos_rl_nodes.sim.hose.driving import HoseScene
from qos_rl_nodes.sim.physics.model import BODY_HEIGHT
from qos_rl_nodes.sim.physics.scene import Cylinder, Scene
from qos_rl_nodes.tasks.steering import Pose

MODEL = "hose"
HEIGHT = BODY_HEIGHT + 0.07

_LINK_MASS = 0.05
_STIFFNESS, _SLIDE_DAMPING, _SWIVEL_DAMPING = 2.0, 0.5, 0.01
_COLORS = ((0.95, 0.75, 0.1), (0.15, 0.15, 0.17))
_UP, _LEFT, _AHEAD = (0, 0, 1), (0, 1, 0), (1, 0, 0)


class HoseEngine(GazeboEngine):
    """Joints cannot link two models, so the robots are nested in the hose's."""

    RANGES = "cast"

    def __init__(self, scene: Scene, period: float, options: Setting, gui: bool) -> None:
        if not isinstance(scene, HoseScene):
            raise InputError("simulator.engine: HoseEngine is only for the hose's world")
        super().__init__(scene, period, options, gui)
        self._section, self._longest = scene.shortest, scene.longest
        self._slides = math.ceil(scene.longest / scene.shortest) - 1
        self._as_built = [scene.obstacles[0].pose, *(robot.pose for robot in scene.robots)]

    def _world(self) -> str:
        ElementTree.register_namespace("gz", "http://gazebosim.org/schema")
        root = ElementTree.fromstring(super()._world())
        world, hose = root[0], tag("model", MODEL, self_collide=True)
        holders = ["world", *(f"{robot.name}::{robot.name}_{BASE}" for robot in self.scene.robots)]
        for number, ends in enumerate(pairwise(self._as_built), 1):
            hose.extend(self._segment(f"segment_{number}", ends, *holders[number - 1 : number + 1]))
        names = [robot.name for robot in self.scene.robots]
        for robot in [each for each in world.findall("model") if each.get("name") in names]:
            world.remove(robot)
            hose.append(_with_own_names(robot))
        world.append(hose)
        ElementTree.indent(root)
        return ElementTree.tostring(root, encoding="unicode") + "\n"

    def _segment(self, name: str, ends: tuple[Pose, Pose], near: str, far: str) -> list[Element]:
        (start, end), (length, heading) = ends, _span(*ends)
        extension = self._extension(length)
        links = [f"{name}_section_{number}" for number in range(self._slides + 1)]
        parts = []
        for number, link in enumerate(links):
            along = number * extension
            x, y = start.x + along * math.cos(heading), start.y + along * math.sin(heading)
            parts.append(self._section_link(link, number, Pose(x, y, heading)))
        if near == "world":
            parts[0].extend(_mast())
        coupling, place = f"{name}_coupling", standing(end._replace(yaw=heading), HEIGHT)
        parts.append(tag("link", coupling, inertial(_LINK_MASS, 1e-3), *_mast(), pose=place))

        parts.append(_swivel(f"{name}_near", near, links[0], _UP, _LEFT))
        for number, pair in enumerate(pairwise(links), 1):
            spring = {"spring_stiffness": _STIFFNESS, "spring_reference": -extension}
            slide = group(
                "axis",
                group("limit", lower=-extension, upper=self._extension(self._longest) - extension),
                group("dynamics", damping=_SLIDE_DAMPING, **spring),
                xyz=_AHEAD,
            )
            parts.append(_joint(f"{name}_slide_{number}", *pair, "prismatic", slide))
        parts.append(_swivel(f"{name}_twist", links[-1], coupling, _AHEAD))
        top = standing(Pose(0, 0, heading - end.yaw), HEIGHT)
        return [*parts, _swivel(f"{name}_far", coupling, far, _LEFT, _UP, pose=top)]

    def _section_link(self, name: str, number: int, pose: Pose) -> Element:
        middle, radius = self._section / 2, HOSE_DIAMETER / 2 * (1.2 - 0.4 * number / self._slides)
        lying = (middle, 0, 0, 0, math.pi / 2, 0)
        return tag(
            "link",
            name,
            inertial(_LINK_MASS, _LINK_MASS * self._section**2 / 12, (middle, 0, 0)),
            visual("tube", Cylinder(radius, self._section), lying, _COLORS[number % 2]),
            pose=standing(pose, HEIGHT),
        )

    def _extension(self, length: float) -> float:
        return (length - self._section) / self._slides

    def _robot(self, name: str) -> Base:
        return Base(self._server, f"{MODEL}::{name}", f"{name}_")

    def _before_step(self) -> None:
        if self._placed:
            poses = [self._as_built[0], *(self.pose(robot.name) for robot in self.scene.robots)]
            self._placed.clear()
            for name, positions in self._joint_positions(poses):
                joint = self._gz_joint(name)
                joint.reset_position(self._server.ecm, positions)
                joint.reset_velocity(self._server.ecm, [0.0] * len(positions))
            for robot in self._robots.values():
                robot.stop_wheels()
        super()._before_step()

    def _joint_positions(self, poses: Sequence[Pose]) -> Iterator[tuple[str, list[float]]]:
        """A robot has no free pose: the joints between it and the source put it in its place."""
        wanted, built = pairwise(poses), pairwise(self._as_built)
        for number, (ends, ends_as_built) in enumerate(zip(wanted, built, strict=True), 1):
            name = f"segment_{number}"
            (length, heading), as_built = _span(*ends), _span(*ends_as_built)
            near, far = (a.yaw - b.yaw for a, b in zip(ends, ends_as_built, strict=True))
            turn = heading - as_built[1]
            yield f"{name}_near", [turn - near, 0.0]
            for slide in range(1, self._slides + 1):
                yield f"{name}_slide_{slide}", [(length - as_built[0]) / self._slides]
            yield f"{name}_twist", [0.0]
            yield f"{name}_far", [0.0, far - turn]

    def _gz_joint(self, name: str) -> Any:
        server = self._server
        return server.gz.sim.Joint(server.model(MODEL).joint_by_name(server.ecm, name))


def _with_own_names(robot: Element) -> Element:
    """Physics takes the whole hose for one body, whose links and joints need unique names."""
    parts = [*robot.findall("link"), *robot.findall("joint")]
    names = {part.get("name"): f"{robot.get('name')}_{part.get('name')}" for part in parts}
    for part in parts:
        part.set("name", names[part.get("name")])
    for mention in robot.iter():
        if mention.text in names and mention.tag != "robot_base_frame":
            mention.text = names[mention.text]
    return robot


def _span(start: Pose, end: Pose) -> tuple[float, float]:
    return math.dist(start[:2], end[:2]), math.atan2(end.y - start.y, end.x - start.x)


def _mast() -> list[Element]:
    pole = Cylinder(HOSE_DIAMETER / 2, HEIGHT - BODY_HEIGHT)
    return [
        visual("mast", pole, at(0, 0, -pole.height / 2), _COLORS[1]),
        visual("swivel", Sphere(HOSE_DIAMETER), at(0, 0, 0), _COLORS[0]),
    ]


def _joint(name: str, parent: str, child: str, kind: str, *axes: Element, **more: Any) -> Element:
    return typed(tag("joint", name, *axes, parent=parent, child=child, **more), kind)


def _swivel(
    name: str, parent: str, child: str, *directions: tuple[int, int, int], **more: Any
) -> Element:
    axes = (
        group(kind, group("dynamics", damping=_SWIVEL_DAMPING), xyz=direction)
        for kind, direction in zip(("axis", "axis2"), directions, strict=False)
    )
    return _joint(name, parent, child, "universal" if directions[1:] else "revolute", *axes, **more)
