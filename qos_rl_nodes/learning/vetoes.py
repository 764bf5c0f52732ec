"""Keeps the learner from the actions that its veto modules have found to do harm."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from qos_rl_nodes.common.samples import Sample, Value
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.stage import Message, Problem
from qos_rl_nodes.learning.extension import Extension
from qos_rl_nodes.learning.learner import State, Transition
from qos_rl_nodes.learning.veto_module import (
    MAX_SITUATIONS,
    Reading,
    Situation,
    Unreadable,
    VetoModule,
)

if TYPE_CHECKING:
    from qos_rl_nodes.learning.agent import Agent

MAX_MODULES = 100

_Readings = dict[str, Reading]  # By module.


def read_modules(own: Setting, actions: Sequence[str]) -> dict[str, VetoModule]:
    declared = {name: entry for name, entry in own["modules"].entries().items() if entry}
    if not 0 < len(declared) <= MAX_MODULES:
        raise own["modules"].error(f"needs 1 to {MAX_MODULES} modules, by name")
    return {name: VetoModule(entry, own, actions) for name, entry in declared.items()}


class Vetoes(Extension):
    """See docs/vetoes.md for the settings."""

    def __init__(self, own: Setting, settings: Setting, agent: Agent) -> None:
        own.only("modules", "fallback", "tolerance", "retry_after")
        actions = agent.task.choices.actions
        self.modules = read_modules(own, actions)
        self.names = [name for module in self.modules.values() for name in module.names]
        fallback = own["fallback"].choice(actions, None)
        self._fallback = None if fallback is None else actions.index(fallback)
        self._penalty_names = {n for module in self.modules.values() for n in module.penalty.names}
        self._frozen = agent.frozen
        self._looks_ahead = bool(agent.task.choices.discount)
        self._clock = 0
        self._dormant: dict[str, Any] = {}  # Of modules that the task has dropped, perhaps for now.
        self._values: Mapping[str, Value] = {}
        self._present: _Readings | None = None  # Read from the values, when first needed.
        self._at_start: _Readings = {}
        self._penalised: set[str] = set()
        self._news: list[tuple[str, Situation, bool]] = []
        self._unreadable: Problem | None = None
        self._cornered = False

    def observe(self, time: float, samples: Sequence[Sample], values: Mapping[str, Value]) -> bool:
        self._values, self._present = values, None
        if alarms := [sample for sample in samples if sample[0] in self._penalty_names]:
            self._penalised.update(
                name for name, module in self.modules.items() if module.penalty.fires(alarms)
            )
        return False

    def ready(self) -> bool:
        """A module that is blind would let anything through, so the robot waits."""
        return bool(self._readings())

    def restrict(
        self, state: State, values: Mapping[str, Value], allowed: Sequence[int]
    ) -> Sequence[int]:
        self._at_start = self._readings()
        self._penalised.clear()
        left, self._cornered = self._left(self._at_start, allowed)
        return left

    def finish(self, transition: Transition, scored: bool) -> list[Message]:
        self._news = []
        if self._frozen or not scored:
            return []
        self._clock += 1
        for name, reading in self._at_start.items():
            evidence = reading.situations[transition.action], name in self._penalised
            if self.modules[name].learn(*evidence, self._clock):
                self._news.append((name, *evidence))
        # Or a state would be valued by an action that is never taken there.
        if self._looks_ahead and transition.next_allowed and not transition.terminated:
            transition.next_allowed = self._left(self._readings(), transition.next_allowed)[0]
        return []

    def shared(self) -> Any:
        return self._news

    def take_shared(self, data: Any) -> None:
        self._clock += 1
        for name, situation, penalised in data:
            if module := self.modules.get(name):
                module.learn(module.read_situation(situation), bool(penalised), self._clock)

    def problems(self) -> list[Problem]:
        found = [self._unreadable] if self._unreadable else []
        if self._cornered:
            found.append(Problem("vetoes", "every action was vetoed; one had to be taken anyway"))
        crowded = f"has met {MAX_SITUATIONS:,} situations; give its contexts 'bins'"
        return found + [Problem(f"veto {n}", crowded) for n, m in self.modules.items() if m.full]

    def snapshot(self) -> dict[str, Any]:
        modules = {name: module.snapshot() for name, module in self.modules.items()}
        return {"clock": self._clock, "modules": self._dormant | modules}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._clock = int(snapshot["clock"])
        for name, learned in snapshot["modules"].items():
            if name in self.modules:
                self.modules[name].restore(learned)
            else:
                self._dormant[name] = learned

    def _readings(self) -> _Readings:
        """Return none if a module cannot read its contexts."""
        if self._present is None:
            self._present, self._unreadable = {}, None
            for name, module in self.modules.items():
                try:
                    self._present[name] = module.read(self._values)
                except Unreadable as cause:
                    self._present, self._unreadable = {}, Problem(f"veto {name}", str(cause))
                    break
        return self._present

    def _left(self, present: _Readings, allowed: Sequence[int]) -> tuple[Sequence[int], bool]:
        """Return the actions to choose from, and whether they are vetoed too."""
        clock = -math.inf if self._frozen else self._clock
        against: dict[int, float] = {}
        for name, reading in present.items():
            for action, score in self.modules[name].objections(reading, clock).items():
                against[action] = against.get(action, 0.0) + score
        if free := [action for action in allowed if action not in against]:
            return free, False
        if self._fallback is not None and self._fallback in allowed:
            return [self._fallback], True
        least = min(against[action] for action in allowed)
        return [action for action in allowed if against[action] == least], True
