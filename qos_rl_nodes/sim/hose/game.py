"""A simulator's side of the game: it deals the cases, keeps the board and logs each episode."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

from qos_rl_nodes.common.errors import InputError, Unwritable
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.simulation import BOOKMARK, BOOKMARK_PORT, WorldSetup
from qos_rl_nodes.common.stage import Message
from qos_rl_nodes.common.world import World
from qos_rl_nodes.tasks.hose.board import BOARD, BOARD_PORT, NOTHING, Board
from qos_rl_nodes.tasks.hose.cases import Cases, read_listed
from qos_rl_nodes.tasks.hose.rules import MOVES, Hose, Rules, read_rules

LOG = "games.jsonl"

_TEAM_BOARD = f"team/{BOARD}"
# Each move is logged as one digit.
_MOVE_NAMES = (*MOVES, NOTHING)
_DIGITS = {name: str(place) for place, name in enumerate(_MOVE_NAMES)}


class Record(NamedTuple):
    """A finished episode."""

    episode: int
    success: bool
    rounds: int
    broken: list[str]
    start: Hose
    goal: Hose
    moves: str

    def boards(self) -> list[Board]:
        """Return the board at the start and after each move."""
        start, goal = (tuple((x, y) for x, y in hose) for hose in (self.start, self.goal))
        boards = [Board(Rules(), self.episode, start, goal)]
        for digit in self.moves:
            boards.append(boards[-1].after(_MOVE_NAMES[int(digit)], broken=()))
        return boards


class Game:
    """Its bookmark is the number of finished episodes, so a resumed run starts the next afresh."""

    KEYS = ("grid", "segment", "rules", "cases")

    def __init__(self, settings: Setting, setup: WorldSetup, swept: bool) -> None:
        self.rules = read_rules(settings, swept)
        file = settings["cases"].path() if settings["cases"] else None
        self._cases = Cases(self.rules, len(setup.robots), setup.seed, file)
        self._log = setup.folder / LOG if setup.folder else None
        self._bookmarks = [f"{robot}/{BOOKMARK}" for robot in setup.robots]
        self.outputs = {_TEAM_BOARD: BOARD_PORT} | dict.fromkeys(self._bookmarks, BOOKMARK_PORT)
        self._log_trimmed = False
        self.deal(1)

    def resume(self, bookmark: str) -> None:
        self.deal(int(bookmark) + 1)

    def deal(self, episode: int) -> None:
        self.board = self._start = Board(self.rules, episode, *self._cases.of_episode(episode))
        self._digits: list[str] = []
        self._messages: list[Message] = []

    def play(self, move: str, broken: tuple[str, ...] | None = None) -> None:
        self.board = self.board.after(move, broken)
        self._digits.append(_DIGITS[move])
        self._messages = []

    @property
    def ended(self) -> bool:
        """Whether the episode is over, and that has been announced."""
        return bool(self._messages) and self.board.over

    def announce(self) -> list[Message]:
        """Return the messages to send on every tick."""
        if not self._messages:
            board = self.board
            bookmark = SimpleNamespace(data=str(board.episode - (not board.over)))
            self._messages = [(topic, bookmark) for topic in self._bookmarks]
            self._messages.append((_TEAM_BOARD, board.message()))
            if board.over and self._log:
                self._write(self._log)
        return self._messages

    def _write(self, log: Path) -> None:
        board = self.board
        outcome = board.episode, board.succeeded, board.rounds, list(board.broken)
        record = Record(*outcome, self._start.hose, board.goal, "".join(self._digits))
        try:
            with log.open("a", encoding="utf-8") as file:
                if not self._log_trimmed:  # A killed run's log can be ahead of its checkpoints.
                    file.truncate(sum(n for each, n in logged(log) if each.episode < board.episode))
                    self._log_trimmed = True
                file.write(_line(record))
        except OSError as error:
            raise Unwritable(error, log) from None


class GameWorld(World):
    """What the hose's worlds have in common."""

    game: Game

    @classmethod
    def files(cls, settings: Setting) -> dict[str, Path]:
        return {"cases": settings["cases"].path()} if settings["cases"] else {}

    @classmethod
    def episodes(cls, settings: Setting) -> int | None:
        return len(read_listed(settings["cases"].path())) if settings["cases"] else None

    def resume(self, bookmark: str) -> None:
        self.game.resume(bookmark)


def logged(path: Path) -> Iterator[tuple[Record, int]]:
    """Yield each record with its size in bytes."""
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                # A kill can tear the last line, which then has no end.
                if line.endswith(b"\n"):
                    yield Record(**json.loads(line)), len(line)
            except (ValueError, TypeError, RecursionError):
                raise InputError("is not the record of an episode", path, number) from None


def _line(record: Record) -> str:
    return json.dumps(record._asdict(), separators=(",", ":")) + "\n"
