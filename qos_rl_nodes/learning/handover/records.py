"""Keeps a handover run in its folder: the logs, and checkpoints between runs."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qos_rl_nodes.common.tables import cell
from qos_rl_nodes.learning.handover.experience import Archive
from qos_rl_nodes.learning.handover.spaces import ACTIONS
from qos_rl_nodes.learning.handover.steps import Step
from qos_rl_nodes.learning.logbook import DECISIONS_CSV, Logbook, verified_mark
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
    left, _ = verified_mark(folder, saved, LESSONS, needed_to_learn=True)
    if left:
        with (folder / LESSONS).open(encoding="ascii") as file:
            while left > 0 and (line := file.readline()):
                left -= len(line)
                yield line.strip()


class Records(Logbook):
    def __init__(
        self,
        folder: Path,
        task: Task,
        contexts: Collection[str],
        identity: dict[str, Any],
        resumed: dict[str, Any] | None,
    ) -> None:
        super().__init__(folder, contexts, identity, resumed)
        terms = [f"reward.{term}" for term in task.settings["reward"].entries()]
        columns = ["episode", *task.choices.features, "action", *ACTIONS, "reward", "decision"]
        columns += ["time", "duration", "unscored", "bookmark", *terms]
        self._decisions = self._open(DECISIONS_CSV, columns)
        self._runs = self._open(RUNS_CSV, list(vars(RunRecord())))
        self._lessons = self._open(LESSONS, needed_to_learn=True)
        self._no_rewards = [""] * len(terms)
        self._boundary: dict[str, Any] = {}
        self.archive = Archive()
        for text in saved_lessons(folder, resumed) if resumed else ():
            self.archive.add(text)
        self.episodes_done = int(resumed["episodes_done"]) if resumed else 0
        self.decisions_done = int(resumed["decisions_done"]) if resumed else 0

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
        self._boundary = state | {
            "episodes_done": self.episodes_done,
            "decisions_done": self.decisions_done,
            "time": self.time,
        }
        self._mark_boundary()

    def _state(self) -> dict[str, Any]:
        return self._boundary
