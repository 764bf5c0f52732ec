"""A simulated robot's topics and messages. A node moves them all under `sim/`."""

from __future__ import annotations

import math
from types import SimpleNamespace as Fields

import numpy as np

from qos_rl_nodes.common.driving import COMMAND_PORT
from qos_rl_nodes.common.stage import Message, Port
from qos_rl_nodes.sim.physics import model
from qos_rl_nodes.sim.physics.engine import YAW, X, Y
from qos_rl_nodes.tasks.steering import Pose

WORLD_FRAME = "odom"  # The pose source is absolute, so all robots share it.
GRIPPER_JOINT = "gripper_joint"

TF, TF_STATIC, MARKERS = "tf", "tf_static", "markers"
SHARED_OUTPUTS = {
    # The ROS that `./run` sets up has no tf2_msgs.
    TF: Port("tf2_msgs/msg/TFMessage", optional=True),
    TF_STATIC: Port("tf2_msgs/msg/TFMessage", "latched", optional=True),
    MARKERS: Port("visualization_msgs/msg/MarkerArray"),
}

_FLAG_PORT = Port("std_msgs/msg/Bool")


def rotation(yaw: float) -> Fields:
    return Fields(x=0.0, y=0.0, z=math.sin(yaw / 2), w=math.cos(yaw / 2))


class RobotTopics:
    """`prefix` goes before each topic and frame. It is empty for a robot that is alone."""

    def __init__(self, prefix: str, sensor: model.RangeSensor, period: float) -> None:
        self.velocity, self.grip = f"{prefix}cmd_vel", f"{prefix}gripper/close"
        self.inputs = {self.velocity: COMMAND_PORT, self.grip: _FLAG_PORT}
        self.outputs = {
            f"{prefix}scan": Port("sensor_msgs/msg/LaserScan"),
            f"{prefix}odom": Port("nav_msgs/msg/Odometry"),
            f"{prefix}bumper": _FLAG_PORT,
            f"{prefix}joint_states": Port("sensor_msgs/msg/JointState"),
        }
        self._scan, self._odometry, bumper, self._joints = self.outputs
        self._base, self._laser = f"{prefix}base_link", f"{prefix}laser"
        self._sensor_yaw = sensor.yaw
        # Parts that seldom change are built once, and shared between messages.
        self._bumps = [(bumper, Fields(data=bumped)) for bumped in (False, True)]
        self._fingers = self._finger_message(model.OPEN_GAP)
        self._world_header = Fields(frame_id=WORLD_FRAME)
        numbers = {
            "angle_min": sensor.angle_min,
            "angle_max": sensor.angle_max,
            "angle_increment": sensor.angle_increment,
            "scan_time": period,
            "range_min": sensor.range_min,
            "range_max": sensor.range_max,
        }
        self._scan_fields = {"header": Fields(frame_id=self._laser)} | {
            name: float(np.float32(number)) for name, number in numbers.items()
        }

    def sensed(self, state: list[float], ranges: list[float]) -> tuple[Message, ...]:
        x, y, yaw, speed, turn_rate, bumped, gap = state
        if gap != self._fingers[1].position[0]:
            self._fingers = self._finger_message(gap)
        scan = Fields(ranges=ranges)
        vars(scan).update(self._scan_fields)
        self.pose = Fields(position=Fields(x=x, y=y, z=0.0), orientation=rotation(yaw))
        odometry = Fields(
            header=self._world_header,
            child_frame_id=self._base,
            pose=Fields(pose=self.pose),
            twist=Fields(
                twist=Fields(
                    linear=Fields(x=speed, y=0.0, z=0.0), angular=Fields(x=0.0, y=0.0, z=turn_rate)
                )
            ),
        )
        return (
            (self._scan, scan),
            (self._odometry, odometry),
            self._bumps[bumped > 0],
            self._fingers,
        )

    def base_transform(self, state: list[float]) -> Fields:
        return _transform(WORLD_FRAME, self._base, Pose(state[X], state[Y], state[YAW]), 0.0)

    def sensor_transform(self) -> Fields:
        return _transform(self._base, self._laser, Pose(0, 0, self._sensor_yaw), model.BEAM_HEIGHT)

    def _finger_message(self, gap: float) -> Message:
        return self._joints, Fields(name=[GRIPPER_JOINT], position=[gap])


def _transform(parent: str, child: str, pose: Pose, height: float) -> Fields:
    shift = Fields(x=float(pose.x), y=float(pose.y), z=height)
    return Fields(
        header=Fields(frame_id=parent),
        child_frame_id=child,
        transform=Fields(translation=shift, rotation=rotation(pose.yaw)),
    )
