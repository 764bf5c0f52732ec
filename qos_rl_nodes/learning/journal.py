"""Keeps a run's experience in its folder: the logs, and checkpoints that agree with them."""

from __future__ import annotations

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from qos_rl_nodes.common.tables import cell
from qos_rl_nodes.learning.agent import Agent
from qos_rl_nodes.learning.learner import Transition
from qos_rl_nodes.learning.logbook import DECISIONS_CSV, Logbook
from qos_rl_nodes.learning.task import Task

VALUES_JSONL = "values.jsonl"
NOT_EXECUTED = "not executed"  # In `unscored`: the row's action was only chosen.
NO_REWARD = "no value for a reward term"
SAVE_PERIOD = 1.0
MAX_LOGGED_STATES = 500


class Outcome(NamedTuple):
    episode: int
    time: float
    bookmark: str
    unscored: str
    transition: Transition


class Journal(Logbook):
    def __init__(
        self,
        folder: Path,
        task: Task,
        agent: Agent,
        contexts: Collection[str],
        identity: dict[str, Any],
        resumed: dict[str, Any] | None,
    ) -> None:
        super().__init__(folder, contexts, identity, resumed)
        self._choices = task.choices
        self._agent = agent
        self._boundary: dict[str, Any] = {"time": 0.0, "bookmark": "", "reasoner": None}
        if resumed:
            self._boundary = {key: resumed[key] for key in self._boundary}
        self._decisions = self._open(DECISIONS_CSV, self._columns())
        self._values = self._open(VALUES_JSONL)
        self._mark_boundary()
        self._unsaved = not resumed

    def note_decision(self, outcome: Outcome) -> None:
        step = outcome.transition
        row = [
            outcome.episode,
            *map(cell, step.state),
            cell(self._choices.actions[step.action]),
            "" if outcome.unscored else step.reward,
            step.id,
            outcome.time,
            step.duration,
            outcome.unscored,
            cell(outcome.bookmark),
            *(step.rewards.get(term, "") for term in self._choices.terms),
        ]
        if self._choices.discount:
            ending = "terminated" if step.terminated else "truncated" if step.truncated else ""
            row += [*map(cell, step.next_state), ending]
        self._decisions.write_row(row)

    def note_episode(self) -> None:
        """Log the values at episodes 1, 2, 5, 10, 20 and so on."""
        if str(self._agent.episodes_done).rstrip("0") not in ("1", "2", "5"):
            return
        states = list(self._agent.visited)[:MAX_LOGGED_STATES]
        table = {
            "episode": self._agent.episodes_done,
            "features": self._choices.features,
            "actions": self._choices.actions,
            "states": states,
            "values": [[float(f"{v:.6g}") for v in self._agent.learner.values(s)] for s in states],
        }
        self._values.write(json.dumps(table, separators=(",", ":")) + "\n")

    def note_boundary(self, bookmark: str, reasoner_memory: Any) -> None:
        self._boundary = {"time": self.time, "bookmark": bookmark, "reasoner": reasoner_memory}
        self._mark_boundary()

    def note_change(self) -> None:
        self._unsaved = True

    def save(self) -> None:
        for part in self._agent.extensions.values():
            self._unsaved, part.unsaved = self._unsaved or part.unsaved, False
        super().save()

    def _state(self) -> dict[str, Any]:
        return self._agent.snapshot() | self._boundary

    def _columns(self) -> list[str]:
        features = self._choices.features
        columns = ["episode", *features, "action", "reward", "decision", "time", "duration"]
        columns += ["unscored", "bookmark", *(f"reward.{term}" for term in self._choices.terms)]
        if self._choices.discount:
            columns += [*(f"next.{feature}" for feature in features), "ending"]
        return columns
