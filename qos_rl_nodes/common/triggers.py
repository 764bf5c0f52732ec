"""Conditions on contexts, as task and robot files write them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from qos_rl_nodes.common.samples import Sample, Value, label
from qos_rl_nodes.common.settings import Setting


class Trigger:
    """Any of some alternatives: `name` is any sample, and `{name: value}` one of that value."""

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        # None stands for any value.
        self._wanted: dict[str, set[str] | None] = {}
        for item in setting.items():
            if not item.is_mapping:
                self._wanted[item.text()] = None
                continue
            if len(item.entries()) != 1:
                raise item.error("give one context for each alternative, in a list")
            [(name, values)] = item.entries().items()
            if not values.items():
                raise values.error("is required")
            if (wanted := self._wanted.setdefault(name, set())) is not None:
                wanted.update(label(value.plain()) for value in values.items())
        self._matching: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._wanted)

    @property
    def names(self) -> list[str]:
        return list(self._wanted)

    def labels(self, name: str) -> set[str]:
        """Return the values that it waits for in a context; none if any will do."""
        return self._wanted[name] or set()

    def matches(self, name: str, value: Value) -> bool:
        if value is None or name not in self._wanted:
            return False
        wanted = self._wanted[name]
        return wanted is None or label(value) in wanted

    def holds(self, values: Mapping[str, Value]) -> bool:
        """Tell whether the contexts' current values match."""
        return any(self.matches(name, values.get(name)) for name in self._wanted)

    def fires(self, samples: Iterable[Sample]) -> bool:
        """Tell whether these samples set it off. A repeat of a matching value does not.

        It remembers what it has seen, so give it every sample, once.
        """
        fired = False
        for name, value in samples:
            if name not in self._wanted or value is None:
                continue
            if not self.matches(name, value):
                self._matching.discard(name)
            elif name not in self._matching:
                fired = True
                if self._wanted[name] is not None:
                    self._matching.add(name)
        return fired


def pause_trigger(settings: Setting) -> Trigger:
    """Read `pause_while`. As a mapping, unlike a list, it adds to that of an included file."""
    setting = settings["pause_while"]
    if setting.is_mapping:
        entries = setting.entries().items()
        items = [Setting({name: value}, value.place) for name, value in entries if value]
        setting = Setting(items, setting.place, setting.name)
    return Trigger(setting)


def alternatives(setting: Setting) -> list[list[Trigger]]:
    """Read a reward term's `while`. An alternative has a trigger for each context that it names."""

    def parts(item: Setting) -> list[Setting]:
        entries = item.entries().items() if item.is_mapping else ()
        return [Setting({name: own}, own.place, item.name) for name, own in entries] or [item]

    return [list(map(Trigger, parts(item))) for item in setting.items()]
