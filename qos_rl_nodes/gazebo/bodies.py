"""The things in a running world that can be moved, driven and read."""

from __future__ import annotations

from typing import Any

from qos_rl_nodes.gazebo.robot_sdf import FINGERS, WHEELS
from qos_rl_nodes.gazebo.server import Server
from qos_rl_nodes.sim.physics import model
from qos_rl_nodes.tasks.steering import Pose


class Figure:
    """A body that stays where it is put."""

    def __init__(self, server: Server, name: str) -> None:
        self._gz, self._ecm = server.gz, server.ecm
        self._model = server.model(name)
        self._link = self._gz.sim.Link(self._model.canonical_link(self._ecm))

    def pose(self) -> Pose:
        pose = self._link.world_pose(self._ecm)
        return Pose(pose.x(), pose.y(), pose.yaw())

    def place(self, pose: Pose, step: float) -> None:
        """Call it at most once before a physics step, which lasts for `step`."""
        target = self._gz.math.Pose3d(pose.x, pose.y, 0, 0, 0, pose.yaw)
        self._model.set_world_pose_cmd(self._ecm, target)


class Loose(Figure):
    """A body that physics moves."""

    def __init__(self, server: Server, name: str, mass: float) -> None:
        super().__init__(server, name)
        self._mass = mass
        self._link.enable_velocity_checks(self._ecm, True)

    def collisions(self) -> list[int]:
        return list(self._link.collisions(self._ecm))

    def place(self, pose: Pose, step: float) -> None:
        super().place(pose, step)
        # An impulse stops it. In Harmonic, a velocity that is set once would hold for ever.
        ecm, link = self._ecm, self._link
        momentum = link.world_linear_velocity(ecm) * self._mass
        spin = link.world_inertia_matrix(ecm) * link.world_angular_velocity(ecm)
        link.add_world_force(ecm, momentum / -step)
        link.add_world_wrench(ecm, self._gz.math.Vector3d(), spin / -step)


class Base(Loose):
    """A robot, with the controllers of its wheels' and fingers' motors."""

    def __init__(self, server: Server, name: str, joint_prefix: str = "") -> None:
        super().__init__(server, name, model.MASS)
        self._wheels = [self._joint(joint_prefix + joint) for joint in WHEELS]
        self._fingers = [self._joint(joint_prefix + joint) for joint in FINGERS]
        self._speed = self._turn_rate = 0.0
        self._last_pose: Pose | None = None
        for finger in self._fingers:
            finger.enable_position_check(self._ecm, True)

    def place(self, pose: Pose, step: float) -> None:
        super().place(pose, step)
        self.stop_wheels()

    def stop_wheels(self) -> None:
        self._speed = self._turn_rate = 0.0
        for wheel in self._wheels:
            wheel.reset_velocity(self._ecm, [0.0])

    def open_fingers(self) -> None:
        for finger in self._fingers:
            finger.reset_position(self._ecm, [model.OPEN_GAP / 2])
            finger.reset_velocity(self._ecm, [0.0])

    def drive(self, speed: float, turn_rate: float, grip: float, step: float) -> None:
        """Set the motors for one physics step."""
        self._speed += _within(speed - self._speed, model.ACCELERATION * step)
        self._turn_rate += _within(turn_rate - self._turn_rate, model.TURN_ACCELERATION * step)
        turning = self._turn_rate * model.WHEEL_SEPARATION / 2
        for wheel, rim in zip(self._wheels, (-turning, turning), strict=True):
            wheel.set_velocity(self._ecm, [(self._speed + rim) / model.WHEEL_RADIUS])
        # Both fingers aim for one place, as if geared together, so a held prop stays centred.
        places = self._finger_places()
        gap = sum(places)
        gap += _within((0.0 if grip else model.OPEN_GAP) - gap, model.GAP_SPEED * step)
        for finger, place in zip(self._fingers, places, strict=True):
            finger.set_velocity(self._ecm, [_within((gap / 2 - place) / step, model.GAP_SPEED)])

    def velocity(self) -> tuple[float, float]:
        """Return the true forward speed and turn rate. Call it once a tick."""
        # Gazebo refreshes a velocity only when the pose changes, so a last one can stay for good.
        before, self._last_pose = self._last_pose, self.pose()
        if before == self._last_pose:
            return 0.0, 0.0
        heading = self._link.world_pose(self._ecm).rot()
        forward = heading.rotate_vector_reverse(self._link.world_linear_velocity(self._ecm)).x()
        return forward, self._link.world_angular_velocity(self._ecm).z()

    def gap(self) -> float:
        return min(max(sum(self._finger_places()), 0.0), model.OPEN_GAP)

    def _finger_places(self) -> list[float]:
        return [(finger.position(self._ecm) or [0.0])[0] for finger in self._fingers]

    def _joint(self, name: str) -> Any:
        return self._gz.sim.Joint(self._model.joint_by_name(self._ecm, name))


def _within(value: float, limit: float) -> float:
    return max(-limit, min(value, limit))
