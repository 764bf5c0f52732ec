"""The checkpoint file: versioned JSON, replaced atomically, with the previous one kept."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.files import read_text, write_atomically
from qos_rl_nodes.common.names import robot_names

NAME = "checkpoint.json"
PREVIOUS = "checkpoint.previous.json"
FORMAT = "qos_rl_nodes checkpoint"
VERSION = 1
MAX_BYTES = 1_000_000_000


class Checkpoint:
    """A checkpoint that has been read. Use its `data` inside `reading()`."""

    def __init__(self, location: Path) -> None:
        """`location` is a checkpoint file or a run's folder. A team's gives its first robot's."""
        self.path = location
        if location.is_dir():
            if (location / robot_names(1)[0]).is_dir():
                location /= robot_names(1)[0]
            # A kill between the two renames of a save leaves only the previous one.
            only_previous = (location / PREVIOUS).exists() and not (location / NAME).exists()
            self.path = location / (PREVIOUS if only_previous else NAME)
        text = read_text(self.path, MAX_BYTES)
        try:
            self.data: dict[str, Any] = json.loads(text, parse_constant=self._not_finite)
        except json.JSONDecodeError as error:
            raise self._damaged(error.msg, error.lineno, error.colno) from None
        except RecursionError:
            raise self._damaged("nested too deeply") from None
        if not isinstance(self.data, dict) or self.data.get("format") != FORMAT:
            raise self._damaged("not a qos_rl_nodes checkpoint", 1)
        if (version := self.data.get("version")) != VERSION:
            raise InputError(
                f"version: {version} is not one that this release reads ({VERSION}); "
                "upgrade qos_rl_nodes",
                self.path,
            )

    @contextmanager
    def reading(self) -> Iterator[dict[str, Any]]:
        """Report whatever goes wrong with the data as damage to this file."""
        try:
            yield self.data
        except InputError as error:
            if error.place:
                raise
            raise self._damaged(error.cause) from None
        except KeyError as error:
            raise self._damaged(f"the entry {error} is missing") from None
        except (ValueError, TypeError, IndexError, AttributeError, OverflowError) as error:
            raise self._damaged(str(error)) from None

    def time(self) -> float:
        """Return how far the run's clock had got, in seconds."""
        with self.reading() as data:
            return float(data["time"])

    def _not_finite(self, word: str) -> float:
        if word == "NaN":
            raise self._damaged("it holds a NaN")
        return float(word)

    def _damaged(self, cause: str, *place: int) -> InputError:
        has_previous = self.path.name == NAME and self.path.with_name(PREVIOUS).exists()
        remedy = f"; to go back one save, copy {PREVIOUS} over it" if has_previous else ""
        return InputError(f"unusable checkpoint: {cause}{remedy}", self.path, *place)


def holds_nan(text: str) -> bool:
    constants: list[str] = []
    json.loads(text, parse_constant=constants.append)
    return "NaN" in constants


def save_checkpoint(folder: Path, data: dict[str, Any]) -> None:
    head = {"format": FORMAT, "version": VERSION, "episodes_done": data["episodes_done"]}
    text = json.dumps(head | data, separators=(",", ":"))
    if "NaN" in text and holds_nan(text):  # It could not be read, and would replace one that can.
        raise InputError("is left as it was, since the learner now holds a NaN", folder / NAME)
    write_atomically(folder / NAME, text + "\n", previous=folder / PREVIOUS)


def episodes_saved(folder: Path) -> int:
    """Return a running run's progress from the head of its checkpoint, or 0 during a save."""
    with suppress(OSError), (folder / NAME).open("rb") as file:
        if found := re.search(rb'"episodes_done":\s*(\d+)', file.read(200)):
            return int(found[1])
    return 0
