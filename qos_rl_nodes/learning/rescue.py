"""Keeps what a run has learned when its folder cannot take the last save."""

from __future__ import annotations

import shlex
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from qos_rl_nodes.common.errors import Unsaved, Unwritable
from qos_rl_nodes.common.logs import Log
from qos_rl_nodes.learning.checkpoint import save_checkpoint

# The temporary folder, and then memory, since a robot often has just the one disk.
PLACES = (None, "/dev/shm")


def rescue(error: Unwritable, home: Path, logs: Sequence[Log], state: dict[str, Any]) -> Unsaved:
    """Save elsewhere, and return an error that says where. The logs are left out if need be."""
    for kept, place in product((logs, ()), PLACES):
        with suppress(OSError, Unwritable):
            spare = _saved_in(place, kept, state)
            source, target = (shlex.quote(str(folder)) for folder in (spare, home))
            remedy = (
                f"put that right, and before resuming run: cp {source}/* {target}"
                if kept
                else f"carry it into a new run with --start-from {source}"
            )
            cause = f"what was learned is in {spare}, which may not outlast a restart; {remedy}"
            return Unsaved(f"{error.cause}; {cause}", error.place)
    return Unsaved(f"{error.cause}; the run stands at its last save", error.place)


def _saved_in(place: str | None, logs: Sequence[Log], state: dict[str, Any]) -> Path:
    spare = Path(tempfile.mkdtemp(prefix="qos-rl-rescued-", dir=place))
    try:
        for log in logs:
            log.copy_into(spare)
        save_checkpoint(spare, state)
    except (OSError, Unwritable):
        shutil.rmtree(spare)
        raise
    return spare
