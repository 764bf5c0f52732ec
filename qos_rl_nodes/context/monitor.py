"""The stage that turns a robot's messages into samples of contexts."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from qos_rl_nodes.common.errors import suggest
from qos_rl_nodes.common.samples import BATCH_PORT, CONTEXTS, BatchSender, Sample
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.stage import Message, Port, Problem, Stage
from qos_rl_nodes.context.binding import Binding
from qos_rl_nodes.context.presence import Handler, Presence
from qos_rl_nodes.context.topics import Topic
from qos_rl_nodes.context.tracker import Box
from qos_rl_nodes.context.typecheck import TypeChecker

MAX_CONTEXTS = 1000

# A message's handler, and the bindings whose deadlines it may bring forward.
_Route = tuple[Handler, tuple[Binding | Presence, ...]]


class Monitor(Stage):
    """Answers each step with one batch. See docs/bindings.md for the settings."""

    def __init__(self, contexts: Setting) -> None:
        settings = {name: setting for name, setting in contexts.entries().items() if setting}
        if len(settings) > MAX_CONTEXTS:
            raise contexts.error(f"more than {MAX_CONTEXTS} contexts")
        self.names = list(settings)
        # If set, messages that change nothing get no batch. Time still passes on the other steps.
        self.terse = False
        self.outputs = {CONTEXTS: BATCH_PORT}
        self._bindings = [Binding(name, setting) for name, setting in settings.items()]
        self._presences = _presences(self._bindings)
        self._watchers = _watchers(self._bindings)
        self._contexts = [self._presences.get(each.name, each) for each in self._bindings]
        _refuse_two_types(self._bindings)
        self._sender = BatchSender()
        self._gap = False
        self._now: float | None = None
        self._due = -math.inf
        self.inputs = {}
        self._route()

    def check_types(self, example_of: Callable[[str], Any]) -> None:
        """Refuse a field that its type lacks, or that cannot be used as the binding asks.

        `example_of` returns a default message of a type, or raises InputError.
        """
        checker = TypeChecker(example_of)
        for binding in self._bindings:
            checker.check_binding(binding.topic)
        for presence in self._presences.values():
            if presence.box_topic:
                checker.check_fields(presence.box_topic, Box._fields)

    def step(self, now: float, messages: Sequence[Message]) -> list[Message]:
        if self._now is None:
            for binding in self._bindings:
                if not binding.setting["subject"]:
                    binding.listen(now)
        self._now = now
        samples: list[Sample] = []
        # Deadlines come first, so that the samples do not depend on how often this is called.
        if now >= self._due:
            for context in self._contexts:
                if now >= context.due:
                    context.expire(now, samples)
            self._due = min((context.due for context in self._contexts), default=math.inf)
            self._react(now, samples, 0)
        reactive = self._watchers or self._presences
        for topic, message in messages:
            for handle, affected in self._routes.get(topic, ()):
                seen = len(samples)
                handle(now, message, samples)
                for context in affected:
                    if context.due < self._due:
                        self._due = context.due
                if reactive:
                    self._react(now, samples, seen)
        if self.terse and messages and not (samples or self._gap):
            return []
        gap, self._gap = self._gap, False
        return [(CONTEXTS, self._sender.batch(now, samples, gap))]

    def note_gap(self) -> None:
        self._gap = True

    def problems(self) -> list[Problem]:
        now = self._now or 0.0
        return [problem for context in self._contexts for problem in context.problems(now)]

    def _react(self, now: float, samples: list[Sample], seen: int) -> None:
        """Open the windows that new samples trigger, and follow changes of subject."""
        for sample in samples[seen:]:
            for binding in self._watchers.get(sample[0], ()):
                binding.notice(now, sample, samples)
                self._due = min(self._due, binding.due)
        for presence in self._presences.values():
            if presence.tracker.mistaken:
                presence.tracker.mistaken, self._gap = False, True
            if presence.changed:
                presence.changed = False
                self._route()

    def _route(self) -> None:
        self._routes: dict[str, list[_Route]] = {}
        inputs: dict[str, Port] = {}

        def add(name: str, topic: Topic, handle: Handler, *affected: Binding | Presence) -> None:
            inputs.setdefault(name, topic.port)
            self._routes.setdefault(name, []).append((handle, affected))

        for binding in self._bindings:
            if presence := self._presences.get(binding.name):
                add(binding.topic.name, binding.topic, presence.take, presence, *presence.features)
                for route in presence.routes():
                    add(*route, *presence.features)
            elif not binding.setting["subject"]:
                add(binding.topic.name, binding.topic, binding.take, binding)
        if inputs != self.inputs:
            self.inputs = inputs


def _presences(bindings: list[Binding]) -> dict[str, Presence]:
    lists = {binding.name: binding for binding in bindings if binding.setting["follow"]}
    features: dict[str, list[Binding]] = {name: [] for name in lists}
    for binding in bindings:
        if subject := binding.setting["subject"]:
            name: str = subject.text()
            if name not in lists:
                raise subject.error(f"'{name}' is no context with 'follow'{suggest(name, lists)}")
            features[name].append(binding)
    return {name: Presence(binding, features[name]) for name, binding in lists.items()}


def _watchers(bindings: list[Binding]) -> dict[str, list[Binding]]:
    """Return the bindings whose windows each context can open."""
    watchers: dict[str, list[Binding]] = {}
    for binding in bindings:
        if binding.window:
            others = [other.name for other in bindings if other is not binding]
            for name in binding.window.trigger.names:
                if name not in others:
                    cause = f"'{name}' is not another context of this file{suggest(name, others)}"
                    raise binding.window.trigger.setting.error(cause)
                watchers.setdefault(name, []).append(binding)
    return watchers


def _refuse_two_types(bindings: list[Binding]) -> None:
    first: dict[str, Binding] = {}
    for binding in bindings:
        other = first.setdefault(binding.topic.name, binding)
        if other.topic.port != binding.topic.port:
            raise binding.setting["type"].error(
                f"'{other.name}' reads the same topic as {other.topic.port.type}"
            )
