"""One constraint's module: it learns from its own penalty in which situations a move does harm.

After Fernandez-Gauna, Lopez-Guede and Graña (2011). Each situation has a score, which is Page's
CUSUM of its penalties: a penalty adds 1, and a harmless try takes a little off.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from qos_rl_nodes.common.samples import Value, label
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.triggers import Trigger
from qos_rl_nodes.learning.learner import saved_numbers

# The values that the module sees. Without `after`, the action's name comes first.
Situation = tuple[Any, ...]

MAX_SITUATIONS = 100_000
# Scores stay within this either way, so that a long clean record cannot hide a change.
SCORE_LIMIT = 3.0
BACKOFF = 1000.0  # Each further penalty makes the wait for a retry this many times as long.
_KEPT_READINGS = 4096
_NOTHING = 1e-6  # A score that is only rounding.


class Unreadable(Exception):
    """Why the module cannot tell where the moves lead."""


@dataclass(slots=True)
class Reading:
    """The situation that each action stands for. Its objections are kept while they hold."""

    situations: list[Situation]
    objections: dict[int, float] = field(default_factory=dict)
    version: int = -1
    until: float = math.inf


class _Ban(NamedTuple):
    """Of an ordered value, signed so that higher is worse."""

    start: float = math.inf
    until: float = 0.0  # The clock at which it shrinks, so that its mildest end is tried again.
    start_then: float = math.inf
    score: float = 0.0


class VetoModule:
    """Its `clock` arguments count the decisions that it has learned from."""

    def __init__(self, setting: Setting, shared: Setting, actions: Sequence[str]) -> None:
        setting.only("penalty", "sees", "after", "worse", "tolerance", "retry_after")
        self.penalty = Trigger(setting["penalty"])
        if not self.penalty:
            raise setting["penalty"].error("is required: a context or an observation of the model")
        self._setting, self._actions = setting, actions
        self._sees = [name.text() for name in setting["sees"].items()]
        self._after = [name.text() for name in setting["after"].items()]
        self._by_action = {
            name: [name.replace("$action", action) for action in actions]
            for name in self._after
            if "$action" in name
        }
        self._worse: str = setting["worse"].choice(("higher", "lower"), "")
        if self._worse and not (self._sees or self._after):
            raise setting["worse"].error("needs a number to go by, under 'sees' or 'after'")
        self._sign = -1 if self._worse == "lower" else 1
        tolerance = (setting["tolerance"] or shared["tolerance"]).number(0.25, above=0, most=0.9)
        self._credit: float = tolerance / (1 - tolerance)
        retry = setting["retry_after"] or shared["retry_after"]
        self._retry: float = math.inf if retry.text("") == "never" else retry.number(100, least=1)
        self._inputs = [*self._sees, *(n for a in self._after for n in self._by_action.get(a, [a]))]
        self.names = [*self.penalty.names, *self._inputs]
        self._readings: dict[tuple[Value, ...], Reading] = {}
        self._version = 0  # Rises whenever a veto may have changed.
        self.penalties = 0
        self.scores: dict[Situation, float] = {}
        self._tried_at: dict[Situation, int] = {}  # Of the situations whose score is above 0.
        self._bans: dict[Situation, _Ban] = {}  # By all of a situation but its ordered value.

    @property
    def full(self) -> bool:
        return len(self.scores) >= MAX_SITUATIONS

    def read(self, values: Mapping[str, Value]) -> Reading:
        """Return what it makes of the contexts, or raise Unreadable."""
        given = tuple(map(values.get, self._inputs))
        if not (reading := self._readings.get(given)):
            if len(self._readings) >= _KEPT_READINGS:
                self._readings.clear()
            reading = self._readings[given] = Reading(self._situations(values))
        return reading

    def objections(self, reading: Reading, clock: float) -> dict[int, float]:
        """Return the vetoed actions' scores. With a `clock` of -inf, no retry is ever due."""
        if reading.version != self._version or clock >= reading.until:
            reading.version, reading.until, reading.objections = self._version, math.inf, {}
            for action, situation in enumerate(reading.situations):
                score, until = self._objection(situation, clock)
                if score:
                    reading.objections[action], reading.until = score, min(reading.until, until)
        return reading.objections

    def learn(self, situation: Situation, penalised: bool, clock: int) -> bool:
        """Take a try's outcome. Return whether it told the module anything new."""
        before = self.scores.get(situation)
        if not penalised and (before == -SCORE_LIMIT or (before is None and self.full)):
            return False
        self.penalties += penalised
        score = (before or 0.0) + (1.0 if penalised else -self._credit)
        self.scores[situation] = score = max(-SCORE_LIMIT, min(score, SCORE_LIMIT))
        if score > _NOTHING:
            self._tried_at[situation] = clock
        else:
            self._tried_at.pop(situation, None)
        if self._worse or max(score, before or 0.0) > _NOTHING:
            self._bans.pop(situation[:-1], None)
            self._version += 1
        return True

    def read_situation(self, data: Any) -> Situation:
        """Check one that has been through JSON."""
        situation = tuple(tuple(part) if isinstance(part, list) else part for part in data)
        if len(situation) != len(self._sees) + (len(self._after) or 1):
            raise ValueError("a veto's situation has the wrong number of values")
        if self._worse:
            saved_numbers(situation[-1])
        return situation

    def vetoes(self) -> list[str]:
        """Spell out what a frozen policy may not do."""
        names = [*self._sees, *self._after] if self._after else ["action", *self._sees]

        def spelt(values: Situation) -> list[str]:
            return [f"{name} = {label(value)}" for name, value in zip(names, values, strict=False)]

        if not self._worse:
            return [", ".join(spelt(situation)) for situation in self._tried_at]
        bans = {situation[:-1]: self._find_ban(situation[:-1]) for situation in self._tried_at}
        relation = "≥" if self._sign > 0 else "≤"
        return [
            ", ".join([*spelt(group), f"{names[-1]} {relation} {self._sign * ban.start:g}"])
            for group, ban in bans.items()
            if ban.score
        ]

    def snapshot(self) -> dict[str, Any]:
        rows = [[key, score, self._tried_at.get(key, 0)] for key, score in self.scores.items()]
        return {"view": self._view(), "penalties": self.penalties, "scores": rows}

    def restore(self, snapshot: dict[str, Any]) -> None:
        if snapshot["view"] != self._view():
            raise self._setting.error(
                "was learned with another 'penalty', 'sees' or 'after'; "
                "put that back, or rename the module to start it afresh"
            )
        self.penalties = int(snapshot["penalties"])
        self.scores, self._tried_at, self._bans = {}, {}, {}
        self._version += 1
        rows = snapshot["scores"]
        numbers = saved_numbers([row[1:] for row in rows], len(rows), 2).tolist()
        for row, (score, tried_at) in zip(rows, numbers, strict=True):
            situation = self.read_situation(row[0])
            self.scores[situation] = min(score, SCORE_LIMIT)
            if score > _NOTHING:
                self._tried_at[situation] = int(tried_at)

    def _view(self) -> dict[str, Any]:
        return {"penalty": self.penalty.setting.plain(), "sees": self._sees, "after": self._after}

    def _situations(self, values: Mapping[str, Value]) -> list[Situation]:
        seen = [values.get(name) for name in self._sees]
        if not self._after:
            if self._worse:
                seen[-1] = _level(self._sees[-1], seen[-1])
            return [(action, *seen) for action in self._actions]
        columns = [self._column(name, values) for name in self._after]
        if self._worse:
            columns[-1] = [_level(self._after[-1], value) for value in columns[-1]]
        return [(*seen, *row) for row in zip(*columns, strict=True)]

    def _objection(self, situation: Situation, clock: float) -> tuple[float, float]:
        """Return the score of the veto, or 0, and the clock at which it lapses."""
        if not self._worse:
            until = self._retry_at(situation) if situation in self._tried_at else -math.inf
            return self.scores[situation] if clock < until else 0.0, until
        ban = self._bans.get(situation[:-1]) or self._find_ban(situation[:-1])
        level = self._sign * situation[-1]
        until = math.inf if level >= ban.start_then else ban.until
        return ban.score if level >= ban.start and clock < until else 0.0, until

    def _column(self, name: str, values: Mapping[str, Value]) -> Sequence[Any]:
        if names := self._by_action.get(name):
            for each in names:
                if values.get(each) is None:
                    raise Unreadable(f"{each} has no value")
            return [values[each] for each in names]
        column = values.get(name)
        if not isinstance(column, tuple) or len(column) != len(self._actions):
            raise Unreadable(f"{name} is not an array with a value for each action")
        return column

    def _retry_at(self, situation: Situation) -> float:
        wait: float = self._retry * BACKOFF ** (self.scores[situation] - 1)
        return self._tried_at[situation] + wait

    def _find_ban(self, group: Situation) -> _Ban:
        """Find the value from which on the scores add up to the most."""
        ban, total, worse_start, latest = _Ban(), 0.0, math.inf, 0
        members = [each for each in self.scores if each[:-1] == group]
        for situation in sorted(members, key=lambda each: -self._sign * each[-1]):
            total += self.scores[situation]
            if situation in self._tried_at:
                start = self._sign * situation[-1]
                latest = max(latest, self._tried_at[situation])
                if total > ban.score + _NOTHING:
                    until = self._retry_at(situation) + latest - self._tried_at[situation]
                    ban = _Ban(start, until, worse_start, total)
                worse_start = start
        self._bans[group] = ban
        return ban


@lru_cache(maxsize=4096)
def _level(name: str, value: Value) -> float:
    """Round an ordered value, so that a sensor's last digits make no new situations."""
    if not isinstance(value, int | float):
        raise Unreadable(f"{name} is {label(value)}, but 'worse' needs a number")
    return float(f"{value:.4g}")
