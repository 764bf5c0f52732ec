"""Optional parts of the selector, each switched on by its key in a task file."""

from __future__ import annotations

import pkgutil
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from qos_rl_nodes.common.effector import Effector
from qos_rl_nodes.common.samples import Sample, Value
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.stage import Message, Port, Problem
from qos_rl_nodes.learning.learner import State, Transition

if TYPE_CHECKING:
    from qos_rl_nodes.learning.agent import Agent

# The task file's key, and the class that it switches on. Each sees what those above it allow.
EXTENSIONS = {
    "planner": "qos_rl_nodes.planning.symbolic.follower:StepFollower",
    "vetoes": "qos_rl_nodes.learning.vetoes:Vetoes",
    "bootstrap": "qos_rl_nodes.learning.handover.bootstrap:Bootstrap",
    "switch": "qos_rl_nodes.planning.hybrid.switch:Switch",
    "sample_policy_every": "qos_rl_nodes.learning.policy_samples:PolicySamples",
    "share": "qos_rl_nodes.learning.sharing:Sharing",
}


class Postponed(Exception):
    """From a learner's `choose`: no decision starts yet, and it is asked again when `ready`."""


class Extension:
    """Built as `Extension(own_settings, all_settings, agent)`. Each hook is optional."""

    inputs: Mapping[str, Port] = {}
    outputs: Mapping[str, Port] = {}
    names: Sequence[str] = ()  # The contexts that it reads, so that a misspelt one is refused.
    stream = ""  # A topic of batches that the selector reads in place of the reasoner's.
    gives: Sequence[str] = ()  # The contexts that this stream adds.
    effector: Effector | None = None  # Carries out the actions, in place of the selector's own.
    unsaved = False  # It sets this to have its snapshot saved before the next decision ends.

    def step(self, now: float, messages: Sequence[Message]) -> list[Message]:
        """Take the messages on `inputs`, and do background work, before each of the selector's."""
        return []

    def observe(self, time: float, samples: Sequence[Sample], values: Mapping[str, Value]) -> bool:
        """Follow each batch. Return whether to end the open decision here."""
        return False

    def ready(self) -> bool:
        """Tell whether a decision may start."""
        return True

    def restrict(
        self, state: State, values: Mapping[str, Value], allowed: Sequence[int]
    ) -> Sequence[int]:
        """Narrow the actions as a decision starts. At least one must be left."""
        return allowed

    def finish(self, transition: Transition, scored: bool) -> list[Message]:
        """Follow a decision's end, just before the learner is given it."""
        return []

    def shared(self) -> Any:
        """Return JSON data to send to teammates with the decision just finished, or None."""

    def take_shared(self, data: Any) -> None:
        """Take what a teammate shared, just before the learner is given its decision."""

    def problems(self) -> list[Problem]:
        return []

    def snapshot(self) -> Any:
        """Return what it has learned, as JSON data."""

    def restore(self, snapshot: Any) -> None: ...


def make_extensions(settings: Setting, agent: Agent) -> dict[str, Extension]:
    made: dict[str, Extension] = {
        key: pkgutil.resolve_name(path)(settings[key], settings, agent)
        for key, path in EXTENSIONS.items()
        if settings[key]
    }
    # A learner that works between decisions brings its own.
    if own := getattr(agent.learner, "extension", None):
        made["learner"] = own(settings)
    return made
