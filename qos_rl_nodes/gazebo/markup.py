"""The pieces that SDF models are made of."""

from __future__ import annotations

from typing import NamedTuple
from xml.etree.ElementTree import Element

from qos_rl_nodes.sim.physics.scene import Box, Color, Cylinder
from qos_rl_nodes.tasks.steering import Pose

Point = tuple[float, float, float]

# Two collisions meet only if their masks share a bit.
ON_FLOOR, UPRIGHT = 1, 2
# Range sensors draw only visuals with this flag, which saves most of their time.
SENSED, UNSENSED = 1, 2


class Sphere(NamedTuple):
    radius: float


Shape = Box | Cylinder | Sphere


def tag(kind: str, name: str = "", /, *children: Element, **fields: object) -> Element:
    """Return an element with a plain child for each field, and then `children`."""
    element = Element(kind, {"name": name} if name else {})
    for field, value in fields.items():
        element.append(Element(field))
        element[-1].text = _text(value)
    element.extend(children)
    return element


def group(kind: str, /, *children: Element, **fields: object) -> Element:
    return tag(kind, "", *children, **fields)


def typed(element: Element, kind: str) -> Element:
    element.set("type", kind)
    return element


def system(name: str, /, **fields: object) -> Element:
    """Return one of Gazebo's own plugins, as in `system("diff-drive")`."""
    plugin = tag("plugin", f"gz::sim::systems::{name.title().replace('-', '')}", **fields)
    plugin.set("filename", f"gz-sim-{name}-system")
    return plugin


def standing(pose: Pose, height: float = 0.0) -> tuple[float, ...]:
    """Return the SDF pose of something upright."""
    return (pose.x, pose.y, height, 0, 0, pose.yaw)


def at(x: float, y: float, z: float) -> tuple[float, ...]:
    return standing(Pose(x, y), z)


def collision(
    name: str, shape: Shape, pose: tuple[float, ...], friction: float, mask: int = UPRIGHT
) -> Element:
    """Of two surfaces in contact, the lower friction counts."""
    surface = group(
        "surface",
        group("friction", group("ode", mu=friction, mu2=friction)),
        group("contact", collide_bitmask=mask),
    )
    return tag("collision", name, _geometry(shape), surface, pose=pose)


def visual(
    name: str, shape: Shape, pose: tuple[float, ...], color: Color, flags: int = UNSENSED
) -> Element:
    material = group("material", ambient=(*color, 1), diffuse=(*color, 1))
    return tag("visual", name, _geometry(shape), material, pose=pose, visibility_flags=flags)


def inertial(mass: float, moment: float, centre: Point = (0, 0, 0)) -> Element:
    """The moment of inertia is the same about every axis."""
    inertia = group("inertia", ixx=moment, iyy=moment, izz=moment)
    return group("inertial", inertia, pose=at(*centre), mass=mass)


def _geometry(shape: Shape) -> Element:
    if isinstance(shape, Box):
        inner = group("box", size=(shape.length, shape.width, shape.height))
    elif isinstance(shape, Cylinder):
        inner = group("cylinder", radius=shape.radius, length=shape.height)
    else:
        inner = group("sphere", radius=shape.radius)
    return group("geometry", inner)


def _text(value: object) -> str:
    if isinstance(value, tuple):
        return " ".join(map(_text, value))
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.10g}" if isinstance(value, float) else str(value)
