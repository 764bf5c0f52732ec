"""A learner with all that goes with it from one decision to the next."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qos_rl_nodes.common.samples import Value
from qos_rl_nodes.learning.extension import make_extensions
from qos_rl_nodes.learning.learner import Learner, State, Transition, chosen_action
from qos_rl_nodes.learning.policy import export_policy
from qos_rl_nodes.learning.scarcity import Scarcity
from qos_rl_nodes.learning.stock import Stock
from qos_rl_nodes.learning.task import Task

# Keeps the learner's random numbers apart from a simulator's of the same seed.
_RANDOM_STREAM = 0x5E1EC7


class Agent:
    """Its snapshot always shows the last decision boundary, even while a decision is open."""

    def __init__(
        self, task: Task, learner: Learner, seed: int, frozen_policy: dict[str, Any] | None = None
    ) -> None:
        self.learner = learner
        self.stock = Stock(task.choices.actions, task.stock)
        self.episodes_done = 0
        self.decisions_done = 0
        self.decisions_in_episode = 0
        self.visited: dict[State, None] = {}
        self.task = task
        self._frozen_policy = frozen_policy
        self._scarcity = Scarcity(task.choices)
        self._rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[_RANDOM_STREAM]))
        self._rng_at_boundary = self._rng.bit_generator.state
        self._dormant: dict[str, Any] = {}  # What extensions that are now off had learned.
        self.extensions = make_extensions(task.settings, self)

    @property
    def frozen(self) -> bool:
        return self._frozen_policy is not None

    def choose(self, state: State, values: Mapping[str, Value]) -> int:
        allowed: Sequence[int] = self.stock.allowed
        for extension in self.extensions.values():
            allowed = extension.restrict(state, values, allowed)
        costs = None
        if self.stock.limited and self.task.episode_length:
            remaining = self.task.episode_length - self.decisions_in_episode
            costs = self._scarcity.costs(self.learner, self.stock.left, remaining)
        choice = self.learner.choose(state, allowed, self._rng, costs)
        return chosen_action(choice, allowed, self.task.settings["learner"])

    def finish_decision(self, state: State, transition: Transition | None) -> None:
        """Count a decision, and learn from it if it was scored."""
        if transition:
            self.learner.learn(transition)
        self.visited[state] = None
        self._scarcity.observe(state)
        self.decisions_done += 1
        self.decisions_in_episode += 1
        self._rng_at_boundary = self._rng.bit_generator.state

    def finish_episode(self) -> None:
        self.learner.end_episode()
        self.episodes_done += 1
        self.decisions_in_episode = 0
        if self.task.restocks:
            self.stock.refill()

    def snapshot(self) -> dict[str, Any]:
        policy = self._frozen_policy or export_policy(self.learner, self.task.choices, self.visited)
        extensions = {key: part.snapshot() for key, part in self.extensions.items()}
        return {
            "policy": policy,
            "learner_state": None if self._frozen_policy else self.learner.snapshot(),
            "visited": list(self.visited),
            "scarcity": self._scarcity.snapshot(),
            "extensions": self._dormant | extensions,
            "episodes_done": self.episodes_done,
            "decisions_done": self.decisions_done,
            "decisions_in_episode": self.decisions_in_episode,
            "stock": self.stock.snapshot(),
            "rng": self._rng_at_boundary,
        }

    def inherit(self, snapshot: dict[str, Any]) -> None:
        """Take what another run has learned, but not how far it had got."""
        if not self._frozen_policy:
            self.learner.restore(snapshot["learner_state"])
        self.visited = {tuple(map(str, state)): None for state in snapshot["visited"]}
        self._scarcity.restore(snapshot["scarcity"])
        for key in self.extensions.keys() & snapshot["extensions"].keys():
            self.extensions[key].restore(snapshot["extensions"][key])

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.inherit(snapshot)
        saved = snapshot["extensions"]
        self._dormant = {key: saved[key] for key in saved if key not in self.extensions}
        self.episodes_done = int(snapshot["episodes_done"])
        self.decisions_done = int(snapshot["decisions_done"])
        self.decisions_in_episode = int(snapshot["decisions_in_episode"])
        self.stock.restore(snapshot["stock"])
        self._rng.bit_generator.state = self._rng_at_boundary = snapshot["rng"]
