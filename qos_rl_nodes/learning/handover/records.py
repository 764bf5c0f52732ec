"""Keeps a handover run in its folder: the logs, and checkpoints between runs."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qos_rl_nodes.common.errors import Unwritable
from qos_rl_nodes.common.logs import START, Log, Mark, SampleLog, verify
from qos_rl_nodes.common.samples import Batch
from qos_rl_nodes.common.tables import cell
from qos_rl_nodes.context.timeline import Timeline
from qos_rl_nodes.learning.checkpoint import save_checkpoint
from qos_rl_nodes.learning.handover.experience import Archive
from qos_rl_nodes.learning.handover.spaces import ACTIONS
from qos_rl_nodes.learning.handover.steps import Step
from qos_rl_nodes.learning.journal import CONTEXTS_CSV, DECISIONS_CSV
from qos_rl_nodes.learning.rescue import rescue
from qos_rl_nodes.learning.task import Task

RUNS_CSV = "runs.csv"
LESSONS = "lessons.txt"


@dataclass
class RunRecord:
    """A row of runs.csv."""

    episode: int = 0
    phase: str = ""
    ending: str = ""
    seconds: float = 0.0
    reward: float = 0.0
    learner_share: float = 0.0
    collisions: int = 0
    interventions: int = 0
    sound: int = 1
    reason: str = ""  # For the phase, once the run had been judged.


def saved_lessons(folder: Path, saved: dict[str, Any]) -> Iterator[str]:
    left, _ = _verified(folder, saved, LESSONS)
    if left:
        with (folder / LESSONS).open(encoding="ascii") as file:
            while left > 0 and (line := file.readline()):
                left -= len(line)
                yield line.strip()


class Records:
    """Writes nothing until `save`. `identity` goes into each checkpoint as it is."""

    def __init__(
        self,
        folder: Path,
        task: Task,
        contexts: Collection[str],
        identity: dict[str, Any],
        resumed: dict[str, Any] | None,
    ) -> None:
        def mark(name: str) -> Mark:
            return _verified(folder, resumed, name) if resumed else START

        terms = [f"reward.{term}" for term in task.settings["reward"].entries()]
        columns = ["episode", *task.choices.features, "action", *ACTIONS, "reward", "decision"]
        columns += ["time", "duration", "unscored", "bookmark", *terms]
        self._decisions = Log(folder / DECISIONS_CSV, mark(DECISIONS_CSV), columns)
        self._runs = Log(folder / RUNS_CSV, mark(RUNS_CSV), list(vars(RunRecord())))
        self._contexts = SampleLog(folder / CONTEXTS_CSV, contexts, mark(CONTEXTS_CSV))
        self._lessons = Log(folder / LESSONS, mark(LESSONS))
        self._logs = (self._decisions, self._runs, self._contexts, self._lessons)
        self._no_rewards = [""] * len(terms)
        self._folder, self._identity = folder, identity
        self._unsaved: dict[str, Any] | None = None
        self.archive = Archive()
        for text in saved_lessons(folder, resumed) if resumed else ():
            self.archive.add(text)
        self.episodes_done = int(resumed["episodes_done"]) if resumed else 0
        self.decisions_done = int(resumed["decisions_done"]) if resumed else 0
        # A restarted graph's clock starts again, but the run's carries on.
        self._timeline = Timeline()
        self.time = self._timeline.advance(float(resumed["time"]) if resumed else 0.0)

    def note_batch(self, batch: Batch) -> float:
        """Log the batch's contexts, and return its time on the run's clock."""
        self.time = self._timeline.advance(batch.time)
        self._contexts.write_samples(self.time, batch.samples)
        return self.time

    def note_step(self, step: Step, driver: str, bookmark: str) -> None:
        self.decisions_done += 1
        figures = [f"{number:.6g}" for number in (*step.state, *step.action, *step.rewards)]
        width = len(step.state)
        self._decisions.write_row(
            (
                *(self.episodes_done + 1, *figures[:width], driver, *figures[width : width + 2]),
                "" if step.unscored else f"{sum(step.rewards):.6g}",
                *(self.decisions_done, round(step.time, 6), round(step.seconds, 6)),
                *(cell(step.unscored), cell(bookmark), *(figures[width + 2 :] or self._no_rewards)),
            )
        )

    def note_lesson(self, text: str) -> None:
        self.archive.add(text)
        self._lessons.write(text + "\n")

    def note_run(self, record: RunRecord) -> None:
        record.episode = self.episodes_done = self.episodes_done + 1
        fields = vars(record).values()
        self._runs.write_row([f"{each:.6g}" if type(each) is float else each for each in fields])

    def note_boundary(self, state: dict[str, Any]) -> None:
        self._unsaved = self._identity | state
        self._unsaved |= {
            "episodes_done": self.episodes_done,
            "decisions_done": self.decisions_done,
            "time": self.time,
            "logs": {log.path.name: log.mark for log in self._logs},
        }

    def save(self) -> None:
        """Put the logs on disk, and then a checkpoint of the last boundary, if that is new."""
        for log in self._logs:
            log.flush()
        if self._unsaved:
            save_checkpoint(self._folder, self._unsaved)
            self._unsaved = None

    def close(self) -> None:
        try:
            self.save()
        except Unwritable as error:
            if self._unsaved:
                raise rescue(error, self._folder, self._logs, self._unsaved) from None
            raise


def _verified(folder: Path, saved: dict[str, Any], name: str) -> Mark:
    size, checksum = map(int, saved["logs"][name])
    verify(folder / name, (size, checksum), needed_to_learn=name == LESSONS)
    return size, checksum
