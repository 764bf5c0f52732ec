"""Decides whether the robot may move at all, and on whose command."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

from qos_rl_nodes.common.driving import (
    COMMAND,
    EMERGENCY_STOP,
    HEARTBEAT,
    HEARTBEAT_PORT,
    SAFETY,
    SAFETY_PORT,
    TELEOP,
    TWIST,
    twist,
    velocity_of,
)
from qos_rl_nodes.common.stage import Message, Port, Problem, Stage
from qos_rl_nodes.safety.base import BOOL, Base
from qos_rl_nodes.safety.feed import Feed
from qos_rl_nodes.safety.pilot import CLEAR, HAZARD_RULES, Pilot, Verdict

LONGEST_RAMP = 0.25  # Seconds. A late step earns no bigger jump in velocity than this much time.
SAME_INTERVENTION = 0.5  # Seconds of calm before a hazard counts as a new one.
_ROUTINE = ("", "speed_limit", "acceleration_limit")


class _Request(NamedTuple):
    time: float = -math.inf
    speed: float = 0.0
    turn: float = 0.0
    finite: bool = True


class Gate(Stage):
    """Without a `base` it only says whether the robot may act.

    Autonomy drives only while each node in `needs` sends its heartbeat.
    """

    period = 0.025

    def __init__(self, base: Base | None, simulated: bool, needs: Iterable[str] = ()) -> None:
        self.base = base
        self.enabled = simulated
        self.emergency_stopped = False
        self.unguarded = False  # Set by the node while nothing would notice its death.
        self.interventions = 0
        self.verdict = CLEAR
        self._simulated = simulated
        self._pilot = Pilot(base, simulated) if base else None
        self._requests = {COMMAND: _Request(), TELEOP: _Request()}
        self._heartbeats = dict.fromkeys(needs if base else (), -math.inf)
        self._time: float | None = None
        self._judged_at: float | None = None
        self._hazard_at = self._sent_at = -math.inf
        self._sent: object = None
        self._sent_velocity: object = None
        inputs, outputs = {EMERGENCY_STOP: Port(BOOL, "sensor")}, {SAFETY: SAFETY_PORT}
        if base and self._pilot:
            inputs |= self._pilot.inputs | dict.fromkeys(self._requests, Port(TWIST, "sensor"))
            if not base.observe_only:
                outputs[base.velocity_topic] = Port(base.velocity_type)
        if self._heartbeats:
            inputs[HEARTBEAT] = HEARTBEAT_PORT
        self.inputs, self.outputs = inputs, outputs

    def emergency_stop(self) -> None:
        self.emergency_stopped = True
        # On hardware, releasing the stop must not by itself set the robot going.
        self.enabled &= self._simulated

    def step(self, now: float, messages: Sequence[Message]) -> list[Message]:
        pilot = self._pilot
        if pilot and self._time is not None:
            pilot.advance(now - self._time)
        self._time = now
        urgent = [self._take(now, topic, message) for topic, message in messages]
        elapsed = 0.0 if self._judged_at is None else now - self._judged_at

        source, request, verdict = "", _Request(), self._interlock()
        if pilot and self.base:
            source, request, fault = self._in_force(now, self.base)
            if stop := verdict or self._sensor_fault(now, pilot) or fault:
                pilot.halt()
                verdict = stop
            elif urgent and not any(urgent) and 0 < elapsed < self.period:
                return []
            else:
                ramp, ahead = min(elapsed, LONGEST_RAMP), max(elapsed, self.period)
                verdict = pilot.steer(request.speed, request.turn, ramp, ahead)
        self.verdict, self._judged_at = verdict or CLEAR, now
        if self.verdict[0] in HAZARD_RULES:
            self.interventions += now - self._hazard_at > SAME_INTERVENTION + elapsed
            self._hazard_at = now
        state = (self.verdict, source, pilot and not (pilot.speed or pilot.turn))
        velocity = pilot and (pilot.speed, pilot.turn)
        # A mere repetition is left to the timer.
        pause = self.period if messages and velocity == self._sent_velocity else self.period / 2
        if state == self._sent and now - self._sent_at < pause:
            return []
        self._sent, self._sent_velocity, self._sent_at = state, velocity, now
        return self._report(source, request)

    def note_gap(self) -> None:
        """Commands from before a gap are void, and the base may have been stopped meanwhile."""
        self._requests = {
            topic: _Request(request.time) for topic, request in self._requests.items()
        }
        if self._pilot:
            self._pilot.halt()

    def problems(self) -> list[Problem]:
        stale = self._pilot.stale(self._time or 0.0) if self._pilot else []
        found = [self.fired(), *(Problem(*_stale(feed)) for feed in stale)]
        return [problem for problem in dict.fromkeys(found) if problem]

    def fired(self) -> Problem | None:
        """Return the rule in force, unless that is a mere limit."""
        rule, detail = self.verdict
        return None if rule in _ROUTINE else Problem(rule, detail)

    def close(self) -> list[Message]:
        self.note_gap()
        self.enabled, self.verdict = False, ("shutdown", "")
        return self._report("", _Request())

    def _take(self, now: float, topic: str, message: Any) -> bool:
        """Return whether it could call for another velocity. If not, steering can wait."""
        if topic in self._requests:
            self._requests[topic] = _request(now, message)
        elif topic == EMERGENCY_STOP:
            if message.data:
                self.emergency_stop()
        elif topic == HEARTBEAT:
            if message.data in self._heartbeats:
                self._heartbeats[message.data] = now
            return False
        elif self._pilot:
            self._pilot.take(now, topic, message)
            return not self._pilot.feels_nothing(topic)
        return True

    def _interlock(self) -> Verdict | None:
        if self.emergency_stopped:
            return "emergency_stop", "latched until the service safety_gate/release is called"
        if not self.enabled and not (self.base and self.base.observe_only):
            return "disabled", "waiting for a call of the service safety_gate/enable"
        return ("no_watchdog", "waiting for the watchdog to start") if self.unguarded else None

    @staticmethod
    def _sensor_fault(now: float, pilot: Pilot) -> Verdict | None:
        stale = pilot.stale(now)
        return _stale(stale[0]) if stale else None

    def _in_force(self, now: float, base: Base) -> tuple[str, _Request, Verdict | None]:
        """Return who is in command, what they ask for, and any reason not to obey."""
        timeout, request = base.command_timeout, self._requests[TELEOP]
        source, topic = "teleop", TELEOP
        if now - request.time > max(base.teleop_hold, timeout):
            source, topic, request = "autonomy", COMMAND, self._requests[COMMAND]
        if now - request.time > timeout:
            # Falling silent after asking for a halt is no fault.
            fault = (
                ("stale_command", f"{topic} is silent") if request.speed or request.turn else CLEAR
            )
            return source if topic == TELEOP else "", _Request(), fault
        if not request.finite:
            return source, request, ("invalid_command", f"NaN or infinity on {topic}")
        if topic == COMMAND:
            for node, heard in self._heartbeats.items():
                if now - heard > timeout:
                    return source, request, ("silent_node", f"{node} is not responding")
        return source, request, None

    def _report(self, source: str, request: _Request) -> list[Message]:
        base, pilot, (rule, detail) = self.base, self._pilot, self.verdict
        # Adding zero turns -0.0 into 0.0.
        speed, turn = (pilot.speed + 0.0, pilot.turn + 0.0) if pilot else (0.0, 0.0)
        watching = bool(base and base.observe_only)
        status = SimpleNamespace(
            autonomous=self.enabled and not (self.emergency_stopped or self.unguarded or watching),
            source=source,
            rule=rule or ("observe_only" if watching else ""),
            detail=detail,
            hazard=rule in HAZARD_RULES,
            interventions=self.interventions,
            requested_speed=request.speed,
            requested_turn=request.turn,
            speed=speed,
            turn=turn,
        )
        if not base or watching:
            return [(SAFETY, status)]
        velocity = twist(speed, turn)
        if base.stamped:
            velocity = SimpleNamespace(header=SimpleNamespace(frame_id=base.frame), twist=velocity)
        return [(base.velocity_topic, velocity), (SAFETY, status)]


def _stale(feed: Feed) -> Verdict:
    return "stale_sensor", f"{feed.name}: {feed.cause}"


def _request(now: float, message: Any) -> _Request:
    speed, turn = velocity_of(message)
    message = getattr(message, "twist", message)
    linear, angular = message.linear, message.angular
    # The base ignores the other axes, but NaN in any of them shows that the sender is broken.
    unused = getattr(linear, "y", 0) + getattr(linear, "z", 0)
    unused += getattr(angular, "x", 0) + getattr(angular, "y", 0)
    return _Request(now, float(speed), float(turn), math.isfinite(speed + turn + unused))
