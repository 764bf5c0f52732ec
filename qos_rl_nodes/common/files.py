"""Reading users' text files, writing ours safely, and finding the shipped ones."""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from qos_rl_nodes.common.errors import InputError, Unwritable

_LOCK_PATIENCE = 2.0  # A killed run's nodes need a moment to save and go.


def shipped(folder: str) -> Path:
    """Return a data folder such as `config`: in the package once installed, else beside it."""
    package = Path(__file__).parent.parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def read_text(path: Path, max_bytes: int) -> str:
    """Return a UTF-8 file's text, with any byte-order mark dropped and lines ending in LF."""
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"larger than the limit of {max_bytes:,} bytes", path)
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", path) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError("not UTF-8 text; save the file as UTF-8", path, line) from None


def write_atomically(path: Path, text: str, previous: Path | None = None) -> None:
    """Replace `path` whole or not at all, even on power loss. The old file becomes `previous`."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if previous and path.exists():
            path.replace(previous)
        partial.replace(path)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise Unwritable(error, path) from None


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a file or folder against other runs. The lock dies with the process."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError as error:
        raise InputError(f"cannot be opened: {error.strerror}", path) from None
    try:
        deadline = time.monotonic() + _LOCK_PATIENCE
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() > deadline:
                raise InputError("another run is using this folder; stop it first", path)
            time.sleep(0.05)
        yield
    finally:
        os.close(descriptor)
