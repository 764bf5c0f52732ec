"""Named reward terms, each gathered over one decision."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from qos_rl_nodes.common.samples import Sample, Value
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.triggers import Trigger, alternatives

MAX_SCALE = 1e12
_COMMON_KEYS = ("while", "scale", "advice")


class _Condition:
    """A term's `while`, as it stands after all of a batch. Without one it always holds.

    It is any of a list of alternatives, as a trigger is, but one may name several contexts.
    """

    def __init__(self, setting: Setting) -> None:
        self._alternatives = alternatives(setting)
        self.names = [name for each in self._alternatives for part in each for name in part.names]
        self._values: dict[str, Value] = {}
        self.holds = not self.names

    def follow(self, samples: Sequence[Sample]) -> bool:
        for name, value in samples if self.names else ():
            if name in self.names:
                self._values[name] = value
                self.holds = any(
                    all(part.holds(self._values) for part in each) for each in self._alternatives
                )
        return self.holds


class MetricTerm:
    """A metric or numeric context, by its final value, its change or its integral over time."""

    def __init__(self, setting: Setting) -> None:
        setting.only("metric", "by", "baseline", *_COMMON_KEYS)
        self._metric: str = setting["metric"].text()
        self._by: str = setting["by"].choice(("final", "change", "integral"), "final")
        self._scale = setting["scale"].number(1.0, least=-MAX_SCALE, most=MAX_SCALE)
        # The level that earns nothing, so that a weight does not also pay for passing time.
        self._baseline = setting["baseline"].number(0.0, least=-MAX_SCALE, most=MAX_SCALE)
        self._condition = _Condition(setting["while"])
        if self._condition.names and self._by != "integral":
            raise setting["while"].error("needs 'by: integral'")
        self.names = [self._metric, *self._condition.names]
        self._first: float | None = None
        self._last: float | None = None
        self._time = 0.0
        self._area = 0.0
        self._blind = False  # It had no value for some of the seconds that count.

    def begin(self, action: int | None) -> None:
        self._first = self._last
        self._area, self._blind = 0.0, False

    def observe(self, time: float, samples: Sequence[Sample]) -> None:
        previous, elapsed = self._last, (time - self._time) * self._condition.holds
        self._blind |= previous is None and elapsed > 0
        self._time = time
        self._condition.follow(samples)
        for name, value in samples:
            if name == self._metric:
                number = _number(value)
                self._last = None if number is None else number - self._baseline
                # A batch gives each metric as it had decayed, before any new evidence.
                if elapsed and previous is not None and self._last is not None:
                    self._area += elapsed * (previous + self._last) / 2
                elapsed = 0.0
        self._area += elapsed * (previous or 0.0)

    def total(self) -> float | None:
        if self._last is None:
            return None
        if self._by == "final":
            return self._scale * self._last
        if self._first is None or (self._blind and self._by == "integral"):
            return None
        return self._scale * (self._last - self._first if self._by == "change" else self._area)


class EventTerm:
    """A fixed amount each time that something happens."""

    def __init__(self, setting: Setting) -> None:
        setting.only("event", *_COMMON_KEYS)
        self._trigger = Trigger(setting["event"])
        self._scale = setting["scale"].number(1.0, least=-MAX_SCALE, most=MAX_SCALE)
        self._condition = _Condition(setting["while"])
        self.names = [*self._trigger.names, *self._condition.names]
        self._count = 0

    def begin(self, action: int | None) -> None:
        self._count = 0

    def observe(self, time: float, samples: Sequence[Sample]) -> None:
        holds = self._condition.follow(samples)
        for sample in samples:
            if sample[0] in self.names:
                self._count += self._trigger.fires((sample,)) and holds

    def total(self) -> float | None:
        return self._scale * self._count


class ProgressTerm:
    """A progress estimator (Matarić, 1994). It pays as a number moves the right way.

    With `patience`, it ends a decision that has got no further for that many seconds.
    """

    def __init__(self, setting: Setting, actions: Sequence[str]) -> None:
        setting.only("progress", "towards", "during", "patience", "step", "stalled", *_COMMON_KEYS)
        self._name: str = setting["progress"].text()
        self._sign = -1 if setting["towards"].choice(("lower", "higher")) == "lower" else 1
        self._during = [actions.index(each.choice(actions)) for each in setting["during"].items()]
        self._condition = _Condition(setting["while"])
        self._scale = setting["scale"].number(1.0, least=-MAX_SCALE, most=MAX_SCALE)
        self._patience = setting["patience"].number(math.inf, above=0)
        self._step = setting["step"].number(0.0, least=0)
        self._penalty = setting["stalled"].number(0.0, least=-MAX_SCALE, most=MAX_SCALE)
        for key in ("step", "stalled"):
            if setting[key] and not setting["patience"]:
                raise setting[key].error("needs 'patience', the seconds that it waits for progress")
        self.names = [self._name, *self._condition.names]
        self._level: float | None = None
        self._time = 0.0
        self._active = self._blind = self.stalled = False

    def begin(self, action: int | None) -> None:
        self._active = not self._during or action in self._during
        self._gain = 0.0
        self._best, self._best_at = self._level, self._time
        self._blind = self.stalled = False

    def observe(self, time: float, samples: Sequence[Sample]) -> None:
        # What changes with this batch came about under the conditions before it.
        counts, before = self._active and self._condition.holds, self._level
        self._time = time
        self._condition.follow(samples)
        for name, value in samples:
            if name == self._name:
                number = _number(value)
                self._level = None if number is None else self._sign * number
        if not counts or before is None or self._level is None or self._best is None:
            self._blind = counts or (self._active and self._blind)
            self._best, self._best_at = self._level, time
            return
        self._gain += self._level - before
        if self._level > self._best + self._step:
            self._best, self._best_at = self._level, time
        self.stalled = round(time - self._best_at, 6) >= self._patience

    def total(self) -> float | None:
        if not self._active:
            return 0.0
        return None if self._blind else self._scale * self._gain + self._penalty * self.stalled


Term = MetricTerm | EventTerm | ProgressTerm


class Rewards:
    """A task's terms. Show it every batch, and call `begin` as each decision starts."""

    def __init__(self, setting: Setting, actions: Sequence[str] = ()) -> None:
        if not setting.entries():
            raise setting.error("needs at least one term, such as 'good: {metric: NAME}'")
        self.terms: Mapping[str, Term] = {
            name: _read_term(term, actions) for name, term in setting.entries().items()
        }
        terms = self.terms.values()
        self._estimators = [term for term in terms if isinstance(term, ProgressTerm)]
        self._timed = [term for term in terms if not isinstance(term, EventTerm)]
        self._events = [term for term in terms if isinstance(term, EventTerm)]
        self._event_names = {name for term in self._events for name in term.names}
        self.stalled = False  # A progress estimator has given up on the decision.

    def begin(self, action: int | None = None) -> None:
        self.stalled = False
        for term in self.terms.values():
            term.begin(action)

    def observe(self, time: float, samples: Sequence[Sample]) -> None:
        for term in self._timed:
            term.observe(time, samples)
        if self._events and (own := [each for each in samples if each[0] in self._event_names]):
            for event in self._events:
                event.observe(time, own)
        if self._estimators:
            self.stalled = True in [term.stalled for term in self._estimators]

    def totals(self) -> dict[str, float] | None:
        """Return each term's reward, or None if one of them had no value to go by."""
        totals = {}
        for name, term in self.terms.items():
            if (total := term.total()) is None:
                return None
            totals[name] = total
        return totals


def _read_term(setting: Setting, actions: Sequence[str]) -> Term:
    if setting["progress"]:
        return ProgressTerm(setting, actions)
    return EventTerm(setting) if setting["event"] else MetricTerm(setting)


def _number(value: Value) -> float | None:
    return float(value) if isinstance(value, float | bool) else None
