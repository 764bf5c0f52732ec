"""Reads what a run did, and has its simulator judge it."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter, itemgetter
from pathlib import Path

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.tables import Table, open_table, uncell
from qos_rl_nodes.common.world import Deed, Truth
from qos_rl_nodes.experiments.run_config import Run, load_run
from qos_rl_nodes.learning.checkpoint import NAME, PREVIOUS, Checkpoint
from qos_rl_nodes.learning.journal import NOT_EXECUTED
from qos_rl_nodes.learning.learner import State
from qos_rl_nodes.learning.logbook import DECISIONS_CSV

_TERM_PREFIX = "reward."


@dataclass
class Episode:
    number: int
    decisions: int = 0
    rewards: list[float] = field(default_factory=list)  # The total, then each term's.
    unscored: Counter[str] = field(default_factory=Counter)  # By reason.
    visits: list[tuple[State, str]] = field(default_factory=list)  # The executed actions.

    @property
    def scored(self) -> int:
        return self.decisions - self.unscored.total()


@dataclass
class History:
    folder: Path
    run: Run
    checkpoint: Checkpoint | None = None
    episodes_saved: int = 0
    terms: list[str] = field(default_factory=list)  # The columns of the reward's terms.
    episodes: list[Episode] = field(default_factory=list)
    truth: Truth | None = None
    # A team's episodes are sums over these, and its policy is that of the first.
    members: list[History] = field(default_factory=list)

    @property
    def finished(self) -> int:
        """Count the episodes that ran to their end. Only the last one can have been cut short."""
        if not self.episodes:
            return 0
        last = self.episodes[-1]
        ended = last.number <= self.episodes_saved or last.decisions == self.run.task.episode_length
        return len(self.episodes) - (not ended)

    @property
    def judged(self) -> int:
        """Count the episodes behind the figures: luck rules a part of one, so it comes last."""
        return self.finished or len(self.episodes)

    @property
    def late(self) -> slice:
        """Select the last tenth of the judged episodes."""
        return slice(self.judged * 9 // 10, self.judged)


def read_history(folder: Path) -> History:
    run = load_run(folder)
    if not run.robots:
        return _read_robot(run)
    members = [_read_robot(member) for member in run.present]
    first = members[0]
    team = History(folder, run, first.checkpoint, first.episodes_saved, first.terms)
    team.members = members
    # A robot may have had no decision in an episode.
    by_number = attrgetter("number")
    in_order = sorted((each for member in members for each in member.episodes), key=by_number)
    for _, episodes in groupby(in_order, by_number):
        parts = list(episodes)
        team.episodes.append(
            Episode(
                parts[0].number,
                sum(part.decisions for part in parts),
                list(map(sum, zip(*(part.rewards for part in parts), strict=True))),
                sum((part.unscored for part in parts), Counter()),
                [visit for part in parts for visit in part.visits],
            )
        )
    return team


def _read_robot(run: Run) -> History:
    folder = run.home
    history = History(folder, run)
    if (folder / NAME).exists() or (folder / PREVIOUS).exists():
        history.checkpoint = Checkpoint(folder)
        with history.checkpoint.reading() as saved:
            history.episodes_saved = int(saved["episodes_done"])
    path = folder / DECISIONS_CSV
    # Long runs are judged as they are read, so that their bookmarks are never all in memory.
    episodes = _read_decisions(path, history)
    if world := None if run.robot else run.make_world():
        try:
            history.truth = world.truth(episodes)
        except InputError as error:
            raise error if error.place else InputError(error.cause, path) from None
    deque(episodes, maxlen=0)
    return history


def _read_decisions(path: Path, history: History) -> Iterator[list[Deed]]:
    """Add each episode to `history`, and yield its deeds."""
    if not path.exists() or not path.stat().st_size:
        return
    with open_table(path, ("episode", "action", "reward"), growing=True, exact=True) as table:
        reader = _EpisodeReader(
            table, history.run.task.choices.features, history.run.method.discrete
        )
        history.terms = reader.terms
        for _, rows in groupby(table, itemgetter(reader.episode)):
            episode, deeds = reader.read(rows)
            history.episodes.append(episode)
            yield deeds


class _EpisodeReader:
    def __init__(self, table: Table, features: tuple[str, ...], discrete: bool) -> None:
        self._table = table
        self._discrete = (
            discrete  # Continuous states never recur, so visits would only fill memory.
        )
        names = [uncell(name) for name in table.columns]
        self.terms = [n for n in names if n.startswith(_TERM_PREFIX) and n not in features]

        def place(name: str) -> int:
            # Two of a task's names may differ only in letter case.
            return names.index(name) if name in names else table.index(name)

        self.episode = place("episode")
        self._choice = itemgetter(*map(place, (*features, "action")))
        self._notes = itemgetter(place("bookmark"), place("unscored"))
        self._rewards = list(enumerate(map(place, ("reward", *self.terms))))
        self._visits: dict[tuple[str, ...], tuple[State, str]] = {}

    def read(self, rows: Iterator[list[str]]) -> tuple[Episode, list[Deed]]:
        number = self._table.number
        episode = Episode(0, rewards=[0.0] * len(self._rewards))
        deeds: list[Deed] = []
        for row in rows:
            if not deeds:
                episode.number = int(number(row, self.episode))
            bookmark, unscored = self._notes(row)
            if unscored:
                episode.unscored[uncell(unscored)] += 1
            else:
                for total, column in self._rewards:
                    episode.rewards[total] += number(row, column)
            action = None
            if self._discrete and unscored != NOT_EXECUTED:
                episode.visits.append(visit := self._visit(self._choice(row)))
                action = visit[1]
            deeds.append((uncell(bookmark), action))
        episode.decisions = len(deeds)
        return episode, deeds

    def _visit(self, cells: tuple[str, ...]) -> tuple[State, str]:
        """Return one shared object for all equal visits, which keeps a long run small."""
        if cells not in self._visits:
            *state, action = map(uncell, cells)
            self._visits[cells] = (tuple(state), action)
        return self._visits[cells]
