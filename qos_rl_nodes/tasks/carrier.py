"""The base of behaviours that fetch and carry things, by odometry and a gripper's joint."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Generator, Sequence
from typing import Any

from qos_rl_nodes.common.driving import COMMAND, COMMAND_PORT, twist
from qos_rl_nodes.common.effector import Effector
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.stage import Message, Port, Problem, Stage
from qos_rl_nodes.learning.pauses import Pauses
from qos_rl_nodes.safety.base import ODOMETRY, read_base
from qos_rl_nodes.tasks.steering import STOP, Headway, Pose, Velocity, pose_of

_STALL_SECONDS = 3.0
_PROGRESS = 0.05  # In metres or radians.

# Yields a velocity for each odometry message.
Errand = Generator[Velocity, None, None]


class Setback(Exception):
    """Why an attempt is given up."""


class Superseded(Exception):
    """A new request has come, so the one under way is no longer wanted."""


class Posture:
    """Follows the robot's pose, and the gap between its fingers."""

    def __init__(self, fingers: Setting, settings: Setting) -> None:
        fingers.only("topic", "joint", "empty_below", "seconds")
        if (odometry := read_base(settings["base"]).pose_topic) is None:
            raise settings["base"]["pose"].error("is required for the robot to find its way")
        self.inputs = {
            odometry: Port(ODOMETRY, "sensor"),
            fingers["topic"].text(): Port("sensor_msgs/msg/JointState", "sensor"),
        }
        self.pose, self.gap = Pose(0.0, 0.0), 0.0
        self.located_at = self.felt_at = -math.inf
        self._odometry = odometry
        self._joint: str = fingers["joint"].text()
        self._empty_below: float = fingers["empty_below"].number()

    @property
    def empty(self) -> bool:
        """Whether the fingers have closed on nothing."""
        return self.gap < self._empty_below

    def take(self, now: float, topic: str, message: Any) -> bool:
        """Take a message on one of `inputs`, and tell whether it gave a new pose."""
        if topic != self._odometry:
            positions = dict(zip(message.name, message.position, strict=False))
            if self._joint in positions:
                self.gap, self.felt_at = positions[self._joint], now
        elif all(map(math.isfinite, pose := pose_of(message))):
            self.pose, self.located_at = pose, now
            return True
        return False


class Carrier(Stage):
    """A subclass writes `_serve`, which finds the selector's latest action in `_request`."""

    KEYS = ("stage", "gripper", "fingers", "reach")

    def __init__(self, own: Setting, settings: Setting) -> None:
        self._limits = read_base(settings["base"]).limits
        self._posture = Posture(own["fingers"], settings)
        self._gripper = Effector(own["gripper"], ("open", "close"))
        answers = self._gripper.replies  # Then the answer says when the fingers have arrived.
        seconds = own["fingers"]["seconds"]
        self._finger_seconds = 0.0 if answers and not seconds else seconds.number(above=0, most=60)
        self._requests: str = settings["action"]["topic"].text()
        self._gate = Pauses(Setting(None), gated=True)
        self.inputs = {
            **self._gate.inputs,
            self._requests: Port("std_msgs/msg/String"),
            **self._posture.inputs,
        }
        self.outputs = {COMMAND: COMMAND_PORT, **self._gripper.outputs}
        self._request: str | None = None
        self._now = self._time_held = 0.0  # Its own time stands still while the gate holds it.
        self._fingers_done: bool | None = True  # None while a call is under way.
        self._trouble = ""
        self._sent: list[Message] = []
        self._work = self._serve()

    @abstractmethod
    def _serve(self) -> Errand:
        """Carry out requests, for ever."""

    @property
    def _pose(self) -> Pose:
        return self._posture.pose

    def step(self, now: float, messages: Sequence[Message]) -> list[Message]:
        self._sent, located = [], False
        for topic, message in messages:
            if topic == self._requests:
                self._request = message.data
            elif topic in self._posture.inputs:
                located |= self._posture.take(now, topic, message)
            elif topic == self._gripper.name:
                self._fingers_done = self._gripper.succeeded(message)
            else:
                self._gate.take(now, topic, message)
        # The gate stops only the wheels, so the fingers have to be stopped from here.
        if self._gate.held(now):
            self._time_held = now - self._now
            self._fingers_done = bool(self._fingers_done)
            return [*self._gripper.cancel(), (COMMAND, twist(*STOP))]
        self._now = now - self._time_held
        # Without a new pose it sends nothing, and so the gate stops the robot.
        if located:
            velocity = next(self._work)
            self._sent.append((COMMAND, twist(*velocity)))
        return self._sent

    def problems(self) -> list[Problem]:
        return [Problem("delivery", self._trouble)] if self._trouble else []

    def _follow(self, steer: Callable[[], Velocity | None], check: Callable[[], None]) -> Errand:
        headway = Headway(self._pose, self._now, _PROGRESS, _PROGRESS)
        while velocity := steer():
            check()
            if headway.stalled_for(self._pose, self._now) > _STALL_SECONDS:
                raise Setback("the way is blocked")
            yield velocity

    def _work_fingers(self, action: str) -> Generator[Velocity, None, bool]:
        self._sent.append(self._gripper.perform(action))
        self._fingers_done = None if self._gripper.replies else True
        yield from self._stand(self._finger_seconds)
        while self._fingers_done is None:
            yield STOP
        return self._fingers_done

    def _stand(self, seconds: float) -> Errand:
        # Counted in whole milliseconds, so that rounding never adds a tick.
        start = self._now
        while round(self._now - start, 3) < seconds:
            yield STOP

    def _check_wanted(self) -> None:
        if self._request is not None:
            raise Superseded
