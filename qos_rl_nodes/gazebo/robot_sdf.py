"""The robot model as SDF: a body on two driven wheels and casters, with two sliding fingers."""

from __future__ import annotations

import math
from xml.etree.ElementTree import Element

from qos_rl_nodes.gazebo.markup import (
    ON_FLOOR,
    SENSED,
    Sphere,
    at,
    collision,
    group,
    inertial,
    standing,
    system,
    tag,
    typed,
    visual,
)
from qos_rl_nodes.sim.physics import model
from qos_rl_nodes.sim.physics.scene import Box, Cylinder, Robot
from qos_rl_nodes.tasks.steering import Pose

BASE = "base_link"
SIDES = {"left": 1, "right": -1}
WHEELS = tuple(f"{side}_wheel_joint" for side in SIDES)
FINGERS = tuple(f"{side}_finger_joint" for side in SIDES)  # Each is at half of the gap.
GRIP_HEIGHT = 0.03  # Of the fingers' middle.

_CLEARANCE = 0.01
_WHEEL_MASS, _FINGER_MASS = 0.1, 0.05
_WHEEL_TORQUE = 0.5
_SQUEEZE = 10.0  # Newtons.
# The smooth fingers point a little inwards, so squeezing wedges a prop against the body. Friction
# would not do: with each step of a turn, a prop creeps outwards and nothing brings it back.
_TOE_IN = math.radians(5)
_DARK = (0.12, 0.12, 0.14)


def topic(robot: str, name: str) -> str:
    """Return the name of one of a robot's topics in Gazebo."""
    return f"/{robot}/{name}"


def robot_model(robot: Robot, sensor: model.RangeSensor, period: float) -> Element:
    parts = [_base(robot, sensor, period)]
    for side in SIDES:
        parts += [*_wheel(side), *_finger(robot, side)]
    return tag("model", robot.name, *parts, pose=standing(robot.pose))


def drivers(robot: Robot, period: float) -> list[Element]:
    """Return the plugins through which a world that runs by itself takes commands and reports."""
    drive = system(
        "diff-drive",
        left_joint=WHEELS[0],
        right_joint=WHEELS[1],
        wheel_separation=model.WHEEL_SEPARATION,
        wheel_radius=model.WHEEL_RADIUS,
        topic=topic(robot.name, "cmd_vel"),
        **_both_ways("linear_velocity", model.MAX_SPEED),
        **_both_ways("angular_velocity", model.MAX_TURN_RATE),
        **_both_ways("linear_acceleration", model.ACCELERATION),
        **_both_ways("angular_acceleration", model.TURN_ACCELERATION),
    )
    odometry = system(
        "odometry-publisher",
        odom_topic=topic(robot.name, "odom"),
        odom_frame="odom",
        robot_base_frame=BASE,
        odom_publish_frequency=1 / period,
    )
    fingers = [
        system(
            "joint-position-controller",
            joint_name=joint,
            topic=topic(robot.name, "fingers"),
            use_velocity_commands=True,
            cmd_max=model.GAP_SPEED / 2,
            initial_position=model.OPEN_GAP / 2,
        )
        for joint in FINGERS
    ]
    joints = system(
        "joint-state-publisher", topic=topic(robot.name, "joint_states"), joint_name=FINGERS[0]
    )
    return [drive, odometry, joints, *fingers]


def _both_ways(quantity: str, limit: float) -> dict[str, float]:
    return {f"min_{quantity}": -limit, f"max_{quantity}": limit}


def _base(robot: Robot, sensor: model.RangeSensor, period: float) -> Element:
    shell = Cylinder(model.BODY_RADIUS, model.BODY_HEIGHT - _CLEARANCE)
    middle = at(0, 0, _CLEARANCE + shell.height / 2)
    mass = model.MASS - 2 * (_WHEEL_MASS + _FINGER_MASS)
    caster = Sphere(0.02)
    return tag(
        "link",
        BASE,
        # Low and a little to the rear: it rests on three points, with most weight on the wheels.
        inertial(mass, mass * model.BODY_RADIUS**2 / 2, (-0.02, 0, 0.04)),
        collision("shell", shell, middle, friction=0.05),
        collision("rear_caster", caster, at(-0.125, 0, caster.radius), 0.0, ON_FLOOR),
        collision("front_caster", caster, at(0.125, 0, caster.radius + 0.001), 0.0, ON_FLOOR),
        visual("shell", shell, middle, robot.color, SENSED),
        _bumper(robot, "shell"),
        _range_sensor(robot, sensor, period),
    )


def _bumper(robot: Robot, watched: str) -> Element:
    contact = group("contact", collision=watched, topic=topic(robot.name, "contacts"))
    return typed(tag("sensor", "bumper", contact), "contact")


def _range_sensor(robot: Robot, sensor: model.RangeSensor, period: float) -> Element:
    beams = group(
        "horizontal", samples=sensor.beams, min_angle=sensor.angle_min, max_angle=sensor.angle_max
    )
    reach = group("range", min=sensor.range_min, max=sensor.range_max)
    element = tag(
        "sensor",
        "scan",
        group("lidar", group("scan", beams), reach, visibility_mask=SENSED),
        pose=(0, 0, model.BEAM_HEIGHT, 0, 0, sensor.yaw),
        topic=topic(robot.name, "scan"),
        update_rate=1 / period,
    )
    return typed(element, "gpu_lidar")


def _wheel(side: str) -> list[Element]:
    radius = model.WHEEL_RADIUS
    link = tag(
        "link",
        f"{side}_wheel",
        inertial(_WHEEL_MASS, _WHEEL_MASS * radius**2 / 2),
        # A sphere meets the floor at one point, so the wheels' separation is exact.
        collision("tyre", Sphere(radius), at(0, 0, 0), 1.0, ON_FLOOR),
        visual("tyre", Cylinder(radius, 0.02), (0, 0, 0, math.pi / 2, 0, 0), _DARK),
        pose=at(0, SIDES[side] * model.WHEEL_SEPARATION / 2, radius),
    )
    axis = group("axis", group("limit", effort=_WHEEL_TORQUE), xyz=(0, 1, 0))
    return [link, _joint(f"{side}_wheel", "revolute", axis)]


def _finger(robot: Robot, side: str) -> list[Element]:
    shape = Box(model.FINGER_LENGTH, model.FINGER_THICKNESS, 2 * (GRIP_HEIGHT - _CLEARANCE))
    x, y = model.BODY_RADIUS + shape.length / 2, SIDES[side] * shape.width / 2
    slant = standing(Pose(0, 0, -SIDES[side] * _TOE_IN))
    link = tag(
        "link",
        f"{side}_finger",
        inertial(_FINGER_MASS, _FINGER_MASS * shape.length**2 / 12),
        collision("finger", shape, slant, friction=0.0),
        visual("finger", shape, slant, _DARK),
        _bumper(robot, "finger"),
        pose=at(x, y, GRIP_HEIGHT),
    )
    # DART's motors stick at a joint's limit, so the limits lie just beyond the travel.
    limit = group("limit", lower=-0.005, upper=model.OPEN_GAP / 2 + 0.005, effort=_SQUEEZE)
    axis = group("axis", limit, xyz=(0, SIDES[side], 0))
    return [link, _joint(f"{side}_finger", "prismatic", axis)]


def _joint(child: str, kind: str, axis: Element) -> Element:
    return typed(tag("joint", f"{child}_joint", axis, parent=BASE, child=child), kind)
