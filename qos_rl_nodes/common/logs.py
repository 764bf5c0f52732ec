"""Files that only grow, and can be cut back to a marked length."""

from __future__ import annotations

import csv
import os
import re
import shutil
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path

from qos_rl_nodes.common.errors import InputError, Unwritable
from qos_rl_nodes.common.samples import Sample, label
from qos_rl_nodes.common.tables import cell

# A length in bytes, and the CRC-32 of that much.
Mark = tuple[int, int]
START: Mark = (0, 0)


def verify(path: Path, mark: Mark, needed_to_learn: bool = False) -> None:
    """Refuse a file that no longer starts with what had been written at `mark`."""
    left, checksum = mark[0], 0
    if left and path.is_file():
        with path.open("rb") as file:
            while left and (chunk := file.read(min(left, 1 << 20))):
                left, checksum = left - len(chunk), zlib.crc32(chunk, checksum)
    if left or checksum != mark[1]:
        remedy = (
            "use the policy frozen with --checkpoint"
            if needed_to_learn
            else "carry the policy into a new folder with --start-from"
        )
        # From one robot's folder, a whole team would take after that robot.
        in_team = re.fullmatch(r"robot_\d+", path.parent.name)
        cause = "was changed or removed since the checkpoint; put it back"
        raise InputError(f"{cause}, or {remedy} {path.parents[bool(in_team)]}", path)


class Log:
    """Keeps the file up to `mark`, and appends from there. Nothing reaches it before `flush`."""

    def __init__(self, path: Path, mark: Mark = START, header: Iterable[str] = ()) -> None:
        self.path = path
        self.mark = mark
        self._flushed = mark[0]
        self._pending = bytearray()
        self.write_row = csv.writer(self, lineterminator="\n").writerow
        if header and mark == START:
            self.write_row(map(cell, header))

    def write(self, text: str) -> None:
        data = text.encode(errors="replace")
        self._pending += data
        self.mark = (self.mark[0] + len(data), zlib.crc32(data, self.mark[1]))

    def flush(self) -> None:
        """Write to disk. If that fails nothing is dropped, and it can be tried again."""
        try:
            self._complete(self.path)
        except OSError as error:
            raise Unwritable(error, self.path) from None
        self._flushed += len(self._pending)
        self._pending.clear()

    def copy_into(self, folder: Path) -> None:
        """Write the whole log in another folder, with what has not reached its own file."""
        self._complete(Path(shutil.copy(self.path, folder)))

    def _complete(self, path: Path) -> None:
        with path.open("ab") as file:
            file.truncate(self._flushed)
            file.write(self._pending)
            file.flush()
            os.fsync(file.fileno())


class SampleLog(Log):
    """Some contexts' samples as `time,context,value`. An empty value is an unknown one."""

    MAX_BYTES = 200_000_000

    def __init__(self, path: Path, names: Collection[str], mark: Mark = START) -> None:
        super().__init__(path, mark, ("time", "context", "value"))
        self.follow(names)

    def follow(self, names: Collection[str]) -> None:
        self._cells = {name: cell(name) for name in names}

    @property
    def full(self) -> bool:
        return self.mark[0] >= self.MAX_BYTES

    def write_samples(self, time: float, samples: Iterable[Sample]) -> None:
        if self.full:
            return
        for name, value in samples:
            if name in self._cells:
                text = "" if value is None else cell(label(value))
                self.write_row((time, self._cells[name], text))
