"""Turns the velocity that is asked for into one that the limits and the sensors allow."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from qos_rl_nodes.common.stage import Port
from qos_rl_nodes.safety.base import ODOMETRY, TF_STATIC, Base
from qos_rl_nodes.safety.feed import Feed
from qos_rl_nodes.safety.footprint import Points
from qos_rl_nodes.safety.frames import Frames
from qos_rl_nodes.safety.motion import Pose, Stop, ramped
from qos_rl_nodes.safety.sight import AHEAD, ALL_ROUND, BEHIND, Eye
from qos_rl_nodes.safety.touch import BUMP, CLIFF, Feeler

OBSTACLE, BLIND = "obstacle", "blind"
HAZARD_RULES = frozenset((OBSTACLE, BLIND, BUMP, CLIFF))
# After a bump or at a cliff the robot may back off this far and this fast, even unsighted.
ESCAPE_DISTANCE, ESCAPE_SPEED = 0.15, 0.05
CRAWL = 0.002  # Metres a second. Braking to less is stopping.
RESET_JUMP = 0.25  # Metres more than the robot could have driven.
_ROUNDING = 1e-6

Verdict = tuple[str, str]  # A rule and its detail.
CLEAR = ("", "")


class Pilot:
    """`speed` and `turn` are the velocity in force."""

    def __init__(self, base: Base, simulated: bool) -> None:
        self.speed = self.turn = 0.0
        self.inputs = {
            sensor.topic: Port(sensor.type, "sensor")
            for sensors in (base.ranges, base.bumps, base.cliffs)
            for sensor in sensors
        }
        if simulated and base.pose_topic:
            self.inputs[base.pose_topic] = Port(ODOMETRY, "sensor")
        self._base = base
        self._last_fix: tuple[float, complex] | None = None
        self._pose = Pose()  # By dead reckoning, to allow for the age of a scan.
        self._direction = 1.0
        self._escape = 0.0
        self._touching = False
        self._frames = Frames(base.frame)
        self._eyes = [Eye(sensor, base.footprint, self._frames) for sensor in base.ranges]
        self._feelers = [Feeler(CLIFF, each) for each in base.cliffs]
        self._feelers += [Feeler(BUMP, each) for each in base.bumps]
        if not all(sensor.mount or sensor.mounts for sensor in base.ranges):
            # Some robots keep their transforms in their namespace, and others don't.
            for topic in (TF_STATIC,) if simulated else (TF_STATIC, f"/{TF_STATIC}"):
                self.inputs[topic] = Port("tf2_msgs/msg/TFMessage", "latched", optional=True)

    def advance(self, seconds: float) -> None:
        """Account for the time that has passed at the velocity in force."""
        if self.speed or self.turn:
            self._pose = self._pose.driven(self.speed, self.turn, seconds)
            self._escape -= abs(self.speed) * seconds
            if self._touching:
                for feeler in self._feelers:
                    feeler.turn(self.turn * seconds)

    def take(self, now: float, topic: str, message: Any) -> None:
        if topic == self._base.pose_topic:
            self._notice_reset(now, message.pose.pose.position)
        for eye in self._eyes:
            if eye.topic == topic:
                eye.take(now, message, self._pose)
        for feeler in self._feelers:
            if feeler.name == topic:
                feeler.take(now, message, self._guess_side)
        if topic.lstrip("/") == TF_STATIC:
            self._frames.take(message)

    def feels_nothing(self, topic: str) -> bool:
        """Tell whether the topic is only a bumper's or a cliff sensor's, and shows no contact."""
        own = [feeler for feeler in self._feelers if feeler.name == topic]
        if not own or any(eye.topic == topic for eye in self._eyes):
            return False
        return not any(feeler.contacts for feeler in own)

    def stale(self, now: float) -> list[Feed]:
        feeds: list[Feed] = [feeler for feeler in self._feelers if now > feeler.expires]
        for eye in self._eyes:
            feeds += [view for view in eye.views.values() if now > view.expires]
        return feeds

    def halt(self) -> None:
        self.speed = self.turn = 0.0

    def steer(self, speed: float, turn: float, elapsed: float, ahead: float) -> Verdict:
        """Set the velocity for the next `ahead` seconds. No sensor may be stale."""
        verdict = self._limit(speed, turn, elapsed)
        touched = [feeler for feeler in self._feelers if feeler.contacts]
        if touched and not self._touching:
            self._escape = ESCAPE_DISTANCE
        self._touching = bool(touched)
        for feeler in touched:
            verdict = self._keep_off(feeler, speed) or verdict
        if self.speed or self.turn:
            verdict = self._mind_blind_sides() or verdict
            verdict = self._brake(ahead) or verdict
        if self.speed:
            self._direction = math.copysign(1.0, self.speed)
        return verdict

    def _notice_reset(self, now: float, position: Any) -> None:
        """A simulator puts a robot down at rest, so there is no velocity left to ramp down."""
        place = complex(position.x, position.y)
        then, before = self._last_fix or (now, place)
        self._last_fix = now, place
        if abs(place - before) > self._base.limits.speed * (now - then) + RESET_JUMP:
            self.halt()

    def _limit(self, speed: float, turn: float, elapsed: float) -> Verdict:
        limits, verdict = self._base.limits, CLEAR
        top = limits.speed if speed > 0 else limits.reverse_speed
        if abs(speed) > top or abs(turn) > limits.turn_rate:
            # Both by the same share, which keeps the robot on the arc that was asked for.
            share = min(top / abs(speed) if speed else 1, limits.turn_rate / (abs(turn) or 1e-9))
            speed = math.copysign(min(abs(speed) * share, top), speed)
            turn = math.copysign(min(abs(turn) * share, limits.turn_rate), turn)
            if share < 1 - _ROUNDING:
                verdict = ("speed_limit", "")
        swing = limits.turn_acceleration * elapsed
        self.turn = min(max(turn, self.turn - swing), self.turn + swing)
        gain, loss = limits.acceleration * elapsed, limits.braking * elapsed
        self.speed = ramped(self.speed, speed, gain, loss)
        if abs(self.speed - speed) + abs(self.turn - turn) > _ROUNDING:
            return "acceleration_limit", ""
        return verdict

    def _keep_off(self, feeler: Feeler, wanted: float) -> Verdict | None:
        def closing(speed: float) -> bool:
            return any(speed * contact.real > 1e-9 for contact in feeler.contacts)

        if closing(wanted) or closing(self.speed):
            self.halt()
        elif self.turn and (feeler.rule == CLIFF or self._base.footprint.corners):
            self.turn = 0.0  # It could swing a corner into the obstacle, or a wheel over the edge.
        else:
            return None
        return feeler.rule, feeler.detail

    def _mind_blind_sides(self) -> Verdict | None:
        seen = 0
        for eye in self._eyes:
            for view in eye.views.values():
                seen |= view.sides
        if seen == ALL_ROUND:
            return None
        base, verdict = self._base, None
        top = base.limits.blind_speed
        if self._escape > 0 and self.speed < 0:
            top = max(top, ESCAPE_SPEED)
        if abs(self.speed) > top and not seen & (AHEAD if self.speed > 0 else BEHIND):
            verdict = BLIND, f"no range sensor sees {'ahead' if self.speed > 0 else 'behind'}"
            self.speed = math.copysign(top, self.speed)
        if base.footprint.corners:
            # On an arc this gentle, the tail swings out by less than the margin.
            radius = base.footprint.radius
            top = (base.limits.blind_speed + 2 * abs(self.speed) * base.margin / radius) / radius
            if abs(self.turn) > top:
                verdict = verdict or (BLIND, "a corner would swing where no range sensor sees")
                self.turn = math.copysign(top, self.turn)
        return verdict

    def _brake(self, ahead: float) -> Verdict | None:
        base, footprint = self._base, self._base.footprint
        braking = abs(self.speed) / base.limits.braking
        if footprint.corners:
            braking = max(braking, abs(self.turn) / base.limits.turn_acceleration)
        stop = Stop(self.speed, self.turn, ahead + base.delay, braking)
        travel = stop.travel(footprint)
        if not travel or (points := self._points(travel + base.margin)) is None:
            return None
        share = stop.safe_share(footprint, base.margin, points)
        if share == 1:
            return None
        if abs(self.speed) * share >= CRAWL or footprint.corners:
            self.turn *= share  # Otherwise it stands, and a round robot can always turn.
        self.speed = self.speed * share if abs(self.speed) * share >= CRAWL else 0.0
        return OBSTACLE, "something is within stopping distance"

    def _points(self, within: float) -> Points | None:
        found = [
            points
            for eye in self._eyes
            for view in eye.views.values()
            if (points := view.points(self._pose, within)) is not None
        ]
        return np.concatenate(found) if len(found) > 1 else found[0] if found else None

    def _guess_side(self) -> complex:
        """A robot that stands has been run into, most likely by the nearest thing in sight."""
        if not self.speed and (points := self._points(self._base.margin / 2)) is not None:
            clearances = self._base.footprint.clearance(points)
            if clearances.min() < self._base.margin / 2:
                middle = complex(points[clearances <= clearances.min() + _ROUNDING].mean())
                return middle / abs(middle) if middle else self._direction
        return self._direction
