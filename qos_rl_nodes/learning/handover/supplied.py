"""The supplied policies: Python callables, and outside nodes that publish velocities."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any

from qos_rl_nodes.common.driving import (
    COMMAND,
    COMMAND_PORT,
    TELEOP,
    TWIST,
    TWIST_STAMPED,
    twist,
    velocity_of,
)
from qos_rl_nodes.common.samples import ASSESSMENTS, BATCH_PORT, BacklogDetector, Value
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.stage import Message, Port, Problem, Stage
from qos_rl_nodes.common.triggers import Trigger

MAX_TEACHERS = 16
MOST_LAG = 0.2
PERSON, LEARNER, NOBODY = "person", "learner", "nobody"


def read_teachers(settings: Setting) -> dict[str, Setting]:
    own = settings["handover"]
    teachers = {name: entry for name, entry in own["teachers"].entries().items() if entry}
    if len(teachers) > MAX_TEACHERS:
        raise own["teachers"].error(f"more than {MAX_TEACHERS} teachers")
    for name, entry in teachers.items():
        if not (name.isidentifier() and name.isascii()) or name in (PERSON, LEARNER, NOBODY):
            raise entry.error("needs another name, of letters, digits and _")
        entry.only("callable", "with", "topic", "type", "timeout")
        if bool(entry["callable"]) == bool(entry["topic"]):
            raise entry.error("needs either 'callable' or 'topic'")
        entry.only("timeout", *(("topic", "type") if entry["topic"] else ("callable", "with")))
        ours = (COMMAND, TELEOP, settings["base"]["cmd_vel"]["topic"].text("").lstrip("/"))
        if entry["topic"].text("?").lstrip("/") in ours:
            raise entry["topic"].error("belongs to the safety gate; give the teacher its own topic")
    return teachers


def offer_topic(teacher: str) -> str:
    return f"qos_rl/supplied/{teacher}"


def load_callable(setting: Setting) -> Callable[[Mapping[str, Value]], Any]:
    """Import `callable`. A class is built, and a function is called, with the entries of `with`."""
    target = setting["callable"].imported()
    options = {key: value.plain() for key, value in setting["with"].entries().items()}
    try:
        if isinstance(target, type):
            target, options = target(**options), {}
        inspect.signature(target).bind({}, **options)
    except (TypeError, ValueError) as error:
        cause = f"cannot be called with the contexts and the entries of 'with': {error}"
        raise setting["callable"].error(cause) from None
    return partial(target, **options)


class SuppliedPolicy(Stage):
    """Sends each teacher's offer on a topic of its own. An offer of NaN withdraws the last."""

    def __init__(self, settings: Setting) -> None:
        teachers = read_teachers(settings)
        self._callables = {n: load_callable(t) for n, t in teachers.items() if t["callable"]}
        self._outside = [(t["topic"].text(), n) for n, t in teachers.items() if t["topic"]]
        self.inputs = {ASSESSMENTS: BATCH_PORT} | {
            topic: Port(teachers[name]["type"].choice((TWIST, TWIST_STAMPED), TWIST), "sensor")
            for topic, name in self._outside
        }
        # A node hears these in whichever of the two types they are published.
        self.untyped = {topic for topic, name in self._outside if not teachers[name]["type"]}
        self.outputs = {offer_topic(name): COMMAND_PORT for name in teachers}
        self._starts = Trigger(settings["decision"]["starts"])
        self._ends = Trigger(settings["decision"]["ends"])
        self._values: dict[str, Value] = {}
        self._backlog = BacklogDetector(MOST_LAG)  # A slow teacher must skip what has piled up.
        self._faults: dict[str, str] = {}

    def step(self, now: float, messages: Sequence[Message]) -> list[Message]:
        offers: dict[str, Callable[[], Any]] = {}
        for topic, message in messages:
            if topic == ASSESSMENTS:
                self._values.update(message.samples)
                due = self._ends.fires(message.samples) and self._starts.holds(self._values)
                self._backlog.take(now, message)
                if due and not self._backlog.behind:
                    view = MappingProxyType(self._values)
                    offers |= {name: partial(ask, view) for name, ask in self._callables.items()}
            else:
                heard = partial(_velocity, message)
                offers |= {name: heard for source, name in self._outside if source == topic}
        return [(offer_topic(name), self._checked(name, ask)) for name, ask in offers.items()]

    def problems(self) -> list[Problem]:
        return [Problem(name, fault) for name, fault in self._faults.items()]

    def _checked(self, name: str, ask: Callable[[], Any]) -> Any:
        try:
            speed, turn = map(float, ask())
            if math.isfinite(speed + turn):
                self._faults.pop(name, None)
                return twist(speed, turn)
            self._faults[name] = "gave NaN or infinity"
        except Exception as error:  # Whatever a user's code does, the robot must be told to stop.
            self._faults[name] = f"gave no speed and turn rate: {error!r:.200}"
        return twist(math.nan, math.nan)


def _velocity(message: Any) -> tuple[float, float]:
    """NaN on an axis that the base ignores still shows that the sender is broken."""
    parts = getattr(message, "twist", message)
    numbers = (getattr(part, axis, 0) for part in (parts.linear, parts.angular) for axis in "xyz")
    return velocity_of(message) if math.isfinite(sum(numbers)) else (math.nan, math.nan)
