"""The reasons for which a robot neither acts nor learns for a while."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from qos_rl_nodes.common.driving import SAFETY, SAFETY_PORT
from qos_rl_nodes.common.effector import Effector
from qos_rl_nodes.common.samples import Value, label
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.stage import Message, Port
from qos_rl_nodes.common.triggers import pause_trigger

GATE_SILENCE = 1.0


def reset_effector(settings: Setting) -> Effector | None:
    reset = settings["reset"]
    call = reset.overlaid(Setting.of({"prompt": None})) if reset else reset
    return Effector(call, ["reset"]) if call.entries() else None


class Pauses:
    """Follows the safety gate, the `pause_while` contexts and the `reset` between episodes."""

    def __init__(self, settings: Setting, gated: bool) -> None:
        self._contexts = pause_trigger(settings)
        self._names = self._contexts.names
        # A dock or battery that should report, and doesn't, can't be taken to be fine.
        self._periodic = {name for name in self._names if settings["contexts"][name]["timeout"]}
        reset = settings["reset"]
        self._prompt = reset["prompt"].text("put the robot back at its start") if reset else ""
        self._reset = reset_effector(settings)
        self.inputs: dict[str, Port] = {SAFETY: SAFETY_PORT} if gated else {}
        self.outputs = self._reset.outputs if self._reset else {}
        self._gated = gated
        self._gate_heard = -math.inf
        self._gate_refusal = ""
        self._resetting = ""  # "", "due", "running" or "operator".

    def take(self, now: float, topic: str, message: Any) -> None:
        if topic == SAFETY:
            self._gate_heard = now
            self._gate_refusal = _refusal(message)
        elif self._reset and topic == self._reset.name and self._resetting == "running":
            self._resetting = "" if self._reset.succeeded(message) else "operator"

    def reason(self, now: float, values: Mapping[str, Value]) -> str:
        """Say why the robot is paused, or nothing if it isn't."""
        if self._resetting == "operator":
            return f"{self._prompt}, then call the service behavior_selector/ready"
        return self._hindrance(now, values) or (self._resetting and "resetting")

    def end_episode(self) -> None:
        if self._prompt:
            self._resetting = "due" if self._reset else "operator"

    def tend_reset(self, now: float, values: Mapping[str, Value]) -> list[Message]:
        """Send a reset that is due once the robot may move, and withdraw it if it no longer may."""
        if not self._reset or (self._resetting == "running" and not self.held(now)):
            return []
        if self._resetting == "running":
            self._resetting = "due"
        if self._resetting != "due" or self._hindrance(now, values):
            return self._reset.cancel()
        # A topic gives no answer, so a person has to say when it is done.
        self._resetting = "running" if self._reset.replies else "operator"
        return [self._reset.perform("reset")]

    def confirm_reset(self) -> bool:
        """Take the operator's word that the robot is ready. Return whether it was awaited."""
        awaited, self._resetting = bool(self._resetting), ""
        return awaited

    def held(self, now: float) -> str:
        """Say why the gate allows no action. It can't stop a call itself, so the caller must."""
        silent = self._gated and now - self._gate_heard > GATE_SILENCE
        return "the safety gate is silent" if silent else self._gate_refusal

    def _hindrance(self, now: float, values: Mapping[str, Value]) -> str:
        for name in self._names:
            value = values.get(name)
            if self._contexts.matches(name, value) or (value is None and name in self._periodic):
                return f"{name} is {label(value)}"
        return self.held(now)


def _refusal(status: Any) -> str:
    # With a stale sensor the robot stands still whatever is chosen, which must not be learned.
    if not status.autonomous or status.rule == "stale_sensor":
        return f"the safety gate holds the robot: {status.rule}"
    return "a person is driving" if status.source == "teleop" else ""
