"""The numbered streams of samples that run from monitor to reasoner to selector."""

from __future__ import annotations

import uuid
from dataclasses import dataclass
from typing import Any

from qos_rl_nodes.common.stage import Port

CONTEXTS = "qos_rl/contexts"
ASSESSMENTS = "qos_rl/assessments"
BATCH_PORT = Port("qos_rl_nodes/msg/SampleBatch")

# A label is a str, an event without a label is True, and None says that the value is now unknown.
Value = bool | float | str | tuple[bool, ...] | tuple[float, ...] | tuple[str, ...] | None
Sample = tuple[str, Value]


@dataclass(slots=True)
class Batch:
    """Samples of one moment, in order."""

    source: str  # Changes when the sender restarts.
    sequence: int
    time: float
    samples: list[Sample]
    gap: bool = False  # Some evidence before this batch was lost.
    memory: Any = None  # What the reasoner needs to resume from here, at a decision's end.


class BatchSender:
    """Numbers the batches of one stream."""

    def __init__(self) -> None:
        self._source = uuid.uuid4().hex
        self._sequence = 0

    def batch(self, time: float, samples: list[Sample], gap: bool = False) -> Batch:
        self._sequence += 1
        return Batch(self._source, self._sequence, time, samples, gap)


class GapDetector:
    """Notices lost batches and restarted senders."""

    def __init__(self) -> None:
        self._source: str | None = None
        self._sequence = 0

    def gap_before(self, batch: Batch) -> bool:
        broken = self._source is not None and (
            batch.source != self._source or batch.sequence != self._sequence + 1
        )
        self._source, self._sequence = batch.source, batch.sequence
        return broken or batch.gap


class BacklogDetector:
    """Notices batches that were held up, by a dropped link or a slow reader, until it catches up.

    The two clocks have any offset, so it goes by the least lag seen, which may drift a little.
    """

    DRIFT = 0.001  # Seconds for each second.

    def __init__(self, late: float) -> None:
        self.behind = False
        self._late = late
        self._source = ""
        self._least_lag = self._heard_at = 0.0

    def take(self, now: float, batch: Batch) -> None:
        lag = now - batch.time
        drifted = self._least_lag + self.DRIFT * (now - self._heard_at)
        # A gap may be a restart further up, during which the stream's time stood still.
        restarted = batch.source != self._source or batch.gap
        self._least_lag = lag if restarted else min(lag, drifted)
        self._source, self._heard_at = batch.source, now
        self.behind = lag > self._least_lag + self._late


def label(value: Value) -> str:
    """Spell a value as it stands in files and in a learner's state."""
    if isinstance(value, str):
        return value
    if value is None:
        return "unknown"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, tuple):
        return f"[{', '.join(map(label, value))}]"
    return repr(value).removesuffix(".0")
