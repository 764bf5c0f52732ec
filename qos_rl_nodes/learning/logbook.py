"""What every kind of run keeps in its folder: logs, a clock, and checkpoints that match them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from qos_rl_nodes.common.errors import Unwritable
from qos_rl_nodes.common.logs import START, Log, Mark, SampleLog, verify
from qos_rl_nodes.common.samples import Batch
from qos_rl_nodes.context.timeline import Timeline
from qos_rl_nodes.learning.checkpoint import save_checkpoint
from qos_rl_nodes.learning.rescue import rescue

DECISIONS_CSV = "decisions.csv"
CONTEXTS_CSV = "contexts.csv"


class Logbook(ABC):
    """Writes nothing until `save`. `identity` goes into each checkpoint as it is."""

    def __init__(
        self,
        folder: Path,
        contexts: Collection[str],
        identity: dict[str, Any],
        resumed: dict[str, Any] | None,
    ) -> None:
        self._folder, self._identity = folder, identity
        self._resumed = resumed and {"logs": resumed["logs"]}
        mark = verified_mark(folder, resumed, CONTEXTS_CSV)
        self._contexts = SampleLog(folder / CONTEXTS_CSV, contexts, mark)
        self._logs: list[Log] = [self._contexts]
        self._marks: dict[str, Mark] = {}  # As of the last boundary.
        self._unsaved = False
        # A restarted graph's clock starts again, but the run's carries on.
        self._timeline = Timeline()
        self.time = self._timeline.advance(float(resumed["time"]) if resumed else 0.0)

    @abstractmethod
    def _state(self) -> dict[str, Any]:
        """Return the rest of a checkpoint of the last boundary."""

    def note_batch(self, batch: Batch) -> float:
        """Log the batch's contexts, and return its time on the run's clock."""
        self.time = self._timeline.advance(batch.time)
        self._contexts.write_samples(self.time, batch.samples)
        return self.time

    def save(self) -> None:
        """Put the logs on disk, and then a checkpoint of the last boundary, if that is new."""
        for log in self._logs:
            log.flush()
        if self._unsaved:
            save_checkpoint(self._folder, self._checkpoint())
            self._unsaved = False

    def close(self) -> None:
        try:
            self.save()
        except Unwritable as error:
            if not self._unsaved:
                raise
            raise rescue(error, self._folder, self._logs, self._checkpoint()) from None

    def _open(self, name: str, header: Iterable[str] = (), needed_to_learn: bool = False) -> Log:
        mark = verified_mark(self._folder, self._resumed, name, needed_to_learn)
        self._logs.append(log := Log(self._folder / name, mark, header))
        return log

    def _mark_boundary(self) -> None:
        self._marks = {log.path.name: log.mark for log in self._logs}
        self._unsaved = True

    def _checkpoint(self) -> dict[str, Any]:
        return self._identity | self._state() | {"logs": self._marks}


def verified_mark(
    folder: Path, saved: dict[str, Any] | None, name: str, needed_to_learn: bool = False
) -> Mark:
    """Return how far a log had got at a checkpoint, and refuse one that has changed since."""
    if not saved:
        return START
    size, checksum = map(int, saved["logs"][name])
    verify(folder / name, (size, checksum), needed_to_learn)
    return size, checksum
