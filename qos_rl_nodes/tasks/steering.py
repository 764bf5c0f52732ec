"""Steers a differential drive to points and poses. Obstacles are left to the safety gate."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from qos_rl_nodes.safety.base import Limits

Point = tuple[float, float]
Velocity = tuple[float, float]  # Ahead and to the left, in m/s and rad/s.
STOP: Velocity = (0.0, 0.0)

_GAIN = 4.0  # Per second, near the goal. More would overshoot when commands come a tick late.
_BRAKING_SHARE = 0.6
_AIM = 0.06  # It stands still to turn until it points this well.
_WIDE = 0.3


class Pose(NamedTuple):
    """A body's centre on the floor, and its heading."""

    x: float
    y: float
    yaw: float = 0.0

    def ahead(self, distance: float) -> Pose:
        x, y = self.x + distance * math.cos(self.yaw), self.y + distance * math.sin(self.yaw)
        return Pose(x, y, self.yaw)


class Headway:
    """Times how long a robot has neither moved by `distance` nor turned by `angle`."""

    def __init__(self, pose: Pose, now: float, distance: float, angle: float) -> None:
        self._mark, self._since = pose, now
        self._distance, self._angle = distance, angle

    def stalled_for(self, pose: Pose, now: float) -> float:
        turned = abs(math.remainder(pose.yaw - self._mark.yaw, math.tau))
        if turned > self._angle or math.dist(pose[:2], self._mark[:2]) > self._distance:
            self._mark, self._since = pose, now
        return now - self._since


def pose_of(odometry: Any) -> Pose:
    position, q = odometry.pose.pose.position, odometry.pose.pose.orientation
    yaw = math.atan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y * q.y + q.z * q.z))
    return Pose(position.x, position.y, yaw)


def turn_to(pose: Pose, yaw: float, limits: Limits, tolerance: float = _AIM) -> Velocity | None:
    """Return the velocity that turns the robot on the spot, or None once it is there."""
    error = math.remainder(yaw - pose.yaw, math.tau)
    return None if abs(error) < tolerance else (0.0, _turn_rate(error, limits))


def drive_to(
    pose: Pose, goal: Point, limits: Limits, tolerance: float = 0.02, backwards: bool = False
) -> Velocity | None:
    """Return the velocity that takes the robot straight to a point, or None once it is there."""
    dx, dy = goal[0] - pose.x, goal[1] - pose.y
    distance = math.hypot(dx, dy)
    if distance < tolerance:
        return None
    error = math.remainder(math.atan2(dy, dx) - pose.yaw - math.pi * backwards, math.tau)
    if distance < 3 * tolerance and abs(distance * math.sin(error)) < tolerance * 0.8:
        # So near, the bearing is mostly noise. Going on, or back from an overshoot, will do.
        way, error = distance * math.cos(error), 0.0
    else:
        way = distance * max(0.0, 1 - max(0.0, abs(error) - _AIM) / _WIDE)
    way = -way if backwards else way
    fastest = limits.speed if way > 0 else limits.reverse_speed
    return _approach(way, fastest, limits.braking), _turn_rate(error, limits)


def _turn_rate(error: float, limits: Limits) -> float:
    return _approach(error, limits.turn_rate, limits.turn_acceleration)


def _approach(error: float, fastest: float, braking: float) -> float:
    stoppable = math.sqrt(2 * _BRAKING_SHARE * braking * abs(error))
    return math.copysign(min(fastest, stoppable, _GAIN * abs(error)), error)
