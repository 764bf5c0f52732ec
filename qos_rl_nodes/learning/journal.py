"""Keeps a run's experience in its folder: the logs, and checkpoints that agree with them."""

from __future__ import annotations

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from qos_rl_nodes.common.errors import Unwritable
from qos_rl_nodes.common.logs import START, Log, Mark, SampleLog, verify
from qos_rl_nodes.common.samples import Batch
from qos_rl_nodes.common.tables import cell
from qos_rl_nodes.context.timeline import Timeline
from qos_rl_nodes.learning.agent import Agent
from qos_rl_nodes.learning.checkpoint import save_checkpoint
from qos_rl_nodes.learning.learner import Transition
from qos_rl_nodes.learning.rescue import rescue
from qos_rl_nodes.learning.task import Task

DECISIONS_CSV = "decisions.csv"
CONTEXTS_CSV = "contexts.csv"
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


class Journal:
    """Writes nothing until `save`. `identity` goes into each checkpoint as it is."""

    def __init__(
        self,
        folder: Path,
        task: Task,
        agent: Agent,
        contexts: Collection[str],
        identity: dict[str, Any],
        resumed: dict[str, Any] | None,
    ) -> None:
        self._folder = folder
        self._choices = task.choices
        self._terms = list(task.settings["reward"].entries())
        self._agent = agent
        self._identity = identity
        self._boundary: dict[str, Any] = {"time": 0.0, "bookmark": "", "reasoner": None}
        marks: dict[str, Mark] = dict.fromkeys((DECISIONS_CSV, CONTEXTS_CSV, VALUES_JSONL), START)
        if resumed:
            self._boundary = {key: resumed[key] for key in self._boundary}
            for name in marks:
                size, checksum = resumed["logs"][name]
                marks[name] = (int(size), int(checksum))
                verify(folder / name, marks[name])
        self._decisions = Log(folder / DECISIONS_CSV, marks[DECISIONS_CSV], self._columns())
        self._contexts = SampleLog(folder / CONTEXTS_CSV, contexts, marks[CONTEXTS_CSV])
        self._values = Log(folder / VALUES_JSONL, marks[VALUES_JSONL])
        self._logs = (self._decisions, self._contexts, self._values)
        self._marks = [log.mark for log in self._logs]
        # A restarted graph's clock starts again, but the run's carries on.
        self._timeline = Timeline()
        self.time = self._timeline.advance(float(self._boundary["time"]))
        self._unsaved = not resumed

    def note_batch(self, batch: Batch) -> float:
        """Log the batch's contexts, and return its time on the run's clock."""
        self.time = self._timeline.advance(batch.time)
        self._contexts.write_samples(self.time, batch.samples)
        return self.time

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
            *(step.rewards.get(term, "") for term in self._terms),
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
        self._marks = [log.mark for log in self._logs]
        self.note_change()

    def note_change(self) -> None:
        self._unsaved = True

    def save(self) -> None:
        """Put the logs on disk, and then a checkpoint of the last boundary, if that is new."""
        for log in self._logs:
            log.flush()
        for part in self._agent.extensions.values():
            self._unsaved, part.unsaved = self._unsaved or part.unsaved, False
        if self._unsaved:
            save_checkpoint(self._folder, self._state())
            self._unsaved = False

    def close(self) -> None:
        try:
            self.save()
        except Unwritable as error:
            raise rescue(error, self._folder, self._logs, self._state()) from None

    def _state(self) -> dict[str, Any]:
        marks = {log.path.name: mark for log, mark in zip(self._logs, self._marks, strict=True)}
        return self._identity | self._agent.snapshot() | self._boundary | {"logs": marks}

    def _columns(self) -> list[str]:
        features = self._choices.features
        columns = ["episode", *features, "action", "reward", "decision", "time", "duration"]
        columns += ["unscored", "bookmark", *(f"reward.{term}" for term in self._terms)]
        if self._choices.discount:
            columns += [*(f"next.{feature}" for feature in features), "ending"]
        return columns
