"""CSV files as people and spreadsheets save them, read a row at a time."""

from __future__ import annotations

import csv
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

from qos_rl_nodes.common.errors import InputError

MAX_LINE = 1_000_000
MAX_TITLE_LINES = 50

_DELIMITERS = ",;\t"
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])', re.IGNORECASE)
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(?P<whole>[1-9]\d{{0,2}}"
        rf"(?P<group>[{other} '\u2019])\d{{3}}(?:(?P=group)\d{{3}})*|\d*)"
        rf"(?:[{mark}](?P<fraction>\d*))?(?P<exponent>[eE][+-]?\d{{1,4}})?(?P<percent> ?%)?"
    )
    for mark, other in (".,", ",.")
}
_MARK_NAMES = {".": "point", ",": "comma"}
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(?:\.\d+)?(?:e[+-]?\d+)?")


def cell(text: str) -> str:
    """Return text for a CSV cell, marked as text if a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def uncell(text: str) -> str:
    """Undo `cell`."""
    return text[1:] if text.startswith("'") and cell(text[1:]) == text else text


def fold(name: str) -> str:
    """Return a name without the letter case and spacing in which typists differ."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


@contextmanager
def open_table(
    path: Path,
    required: Sequence[str],
    *,
    max_bytes: int | None = None,
    growing: bool = False,
    exact: bool = False,
) -> Iterator[Table]:
    """Open a table whose header is the first line that names all the `required` columns.

    A `growing` file may have been cut short while it was written, so an unended row is dropped.
    In an `exact` one, spaces around a cell are part of it, as in a label that a sensor sent.
    """
    try:
        if max_bytes is not None and path.stat().st_size > max_bytes:
            raise InputError(f"larger than the limit of {max_bytes:,} bytes", path)
        # Escaping bad bytes defers the complaint to their line, which may be a torn one.
        file = path.open(encoding="utf-8-sig", errors="surrogateescape", newline="")
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", path) from None
    with file:
        yield Table(path, file, required, growing, exact)


class Table:
    """Iterates over the rows that aren't blank, each with a stripped cell for every column."""

    def __init__(
        self, path: Path, file: TextIO, required: Sequence[str], growing: bool, exact: bool
    ) -> None:
        self._exact = exact
        self.path = path
        self.line = 0  # Where the latest row ends.
        self._required = required
        self._growing = growing
        self._at_end = False
        self._lines = self._read_lines(file)
        self._delimiter, self.columns = self._find_header()
        self._header_line = self.line
        self._decimal_mark: str | None = None

    def __iter__(self) -> Iterator[list[str]]:
        width = len(self.columns)
        rows = csv.reader(
            self._lines, delimiter=self._delimiter, skipinitialspace=not self._exact, strict=True
        )
        ended = self.line
        try:
            for row in rows:
                ended = self.line
                cells = row if self._exact else list(map(str.strip, row))
                if any(cells):
                    yield cells if len(cells) == width else self._fitted(cells)
        except csv.Error as error:
            if not (self._growing and self._at_end):
                cause = f"not valid CSV ({error}); check the quotes"
                raise InputError(cause, self.path, ended + 1) from None

    def index(self, name: str) -> int:
        """Return the place of a column, whatever its letter case and spacing."""
        places = [place for place, own in enumerate(self.columns) if fold(own) == fold(name)]
        if len(places) != 1:
            cause = f"the column '{name}' is {'given twice' if places else 'missing'}"
            raise InputError(cause, self.path, self._header_line)
        return places[0]

    def error(self, cause: str, column: int | None = None) -> InputError:
        """Return a complaint about the latest row."""
        where = "" if column is None else f"{self.columns[column]}: "
        return InputError(where + cause, self.path, self.line)

    def number(self, row: Sequence[str], column: int) -> float:
        """Return a cell of the latest row as a finite number. `50%` is 0.5."""
        text = row[column]
        if self._decimal_mark == "." or text.isdigit():
            try:
                if math.isfinite(value := float(text)):
                    return value
            except ValueError:
                pass
        readings = _readings(text)
        if not readings:
            found = f"'{text[:40]}'" if text else "an empty cell"
            raise self.error(f"expected a number, not {found}", column)
        if len(set(readings.values())) == 1 and len(readings) == 2:
            return readings["."]
        mark = self._decimal_mark or _only(readings) or self._usual_mark(text)
        if mark is None:
            low, high = sorted(readings.values())
            cause = f"'{text}' could be {low:g} or {high:g}; drop the separator or add a final 0"
            raise self.error(cause, column)
        if mark not in readings:
            cause = f"'{text}' does not fit the decimal {_MARK_NAMES[mark]} of other numbers here"
            raise self.error(cause, column)
        self._decimal_mark = mark
        return readings[mark]

    def _usual_mark(self, ambiguous: str) -> str | None:
        """Settle a number such as 1,234 by the first one in the file that reads only one way."""
        if self._delimiter == "," and "," not in ambiguous:
            return "."
        if not self.path.is_file():  # A pipe can be read only once.
            return None
        with open_table(self.path, self._required, growing=self._growing) as again:
            marks = (_only(_readings(text)) for row in again for text in row)
            return next(filter(None, marks), None)

    def _read_lines(self, file: TextIO) -> Iterator[str]:
        while line := file.readline(MAX_LINE):
            self.line += 1
            if len(line) == MAX_LINE:
                raise self.error(f"a line is longer than the limit of {MAX_LINE:,} characters")
            if self._growing and line[-1] not in "\r\n":
                break
            if not line.isascii() and re.search("[\udc80-\udcff]", line):
                raise self.error("not UTF-8 text; save the file as CSV in UTF-8")
            yield line
        self._at_end = True

    def _find_header(self) -> tuple[str, list[str]]:
        delimiters = _DELIMITERS
        fewest_missing, nearest_line = list(self._required), 1
        for line in islice(self._lines, MAX_TITLE_LINES):
            if declared := _SEPARATOR_LINE.match(line):
                delimiters = declared[1] + _DELIMITERS
            for delimiter in delimiters:
                try:
                    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                except csv.Error:
                    continue
                names = [name.strip() for name in cells]
                folded = set(map(fold, names))
                missing = [name for name in self._required if fold(name) not in folded]
                if not missing:
                    while not names[-1]:
                        names.pop()
                    return delimiter, names
                if len(missing) < len(fewest_missing):
                    fewest_missing, nearest_line = missing, self.line
        if self.line == 0:
            raise InputError("the file is empty", self.path)
        cause = f"expected a header with the columns {', '.join(self._required)}"
        if len(fewest_missing) < len(self._required):
            cause += f"; this one lacks {', '.join(fewest_missing)}"
        raise InputError(cause, self.path, nearest_line)

    def _fitted(self, cells: list[str]) -> list[str]:
        width = len(self.columns)
        if any(cells[width:]):
            hint = "; is there a decimal comma without quotes?" if self._delimiter == "," else ""
            raise self.error(f"more cells than the header's {width} columns{hint}")
        return cells[:width] + [""] * (width - len(cells))


def _readings(text: str) -> dict[str, float]:
    """Return a number's value under each decimal mark that it allows."""
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    readings = {}
    for mark, pattern in _NUMBERS.items():
        if (parts := pattern.fullmatch(text)) and (parts["whole"] or parts["fraction"]):
            whole = parts["whole"].replace(parts["group"] or " ", "")
            exponent = int((parts["exponent"] or "e0")[1:]) - (2 if parts["percent"] else 0)
            value = float(f"{whole}.{parts['fraction'] or 0}e{exponent}")
            if math.isfinite(value):
                readings[mark] = -value if text.startswith("-") else value
    return readings


def _only(readings: dict[str, float]) -> str | None:
    return next(iter(readings)) if len(readings) == 1 else None
