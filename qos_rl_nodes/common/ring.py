"""Steps stages in turn and carries their messages, exactly as lockstep does for nodes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import repeat

from qos_rl_nodes.common.names import run_name
from qos_rl_nodes.common.stage import Message, Stage


@dataclass(slots=True)
class _Seat:
    stage: Stage
    robot: str
    inbox: list[Message] = field(default_factory=list)
    # For each output, the inboxes that it goes to, and their names for it.
    readers: dict[str, list[tuple[list[Message], str]]] = field(default_factory=dict)
    inputs: object = None
    outputs: object = None


class Ring:
    """Steps a world and its stages in turn. Each gets what the others have sent since its last.

    `robots` says whose each stage is, in a team.
    """

    def __init__(self, stages: list[Stage], start: float = 0.0, robots: Sequence[str] = ()) -> None:
        self._seats = list(map(_Seat, stages, robots or repeat("")))
        self._period = stages[0].period
        self._number = round(start / self._period)
        self._connect()

    def tick(self) -> None:
        self._number += 1
        now = self._number * self._period
        for seat in self._seats:
            stage = seat.stage
            sent = stage.step(now, seat.inbox)
            seat.inbox.clear()
            if stage.inputs is not seat.inputs or stage.outputs is not seat.outputs:
                self._connect()
            for topic, message in sent:
                for inbox, known_as in seat.readers.get(topic, ()):
                    inbox.append((known_as, message))

    def unfed(self, stage: Stage) -> list[str]:
        """Name a stage's inputs that no other stage sends."""
        inbox = next(seat.inbox for seat in self._seats if seat.stage is stage)
        links = (link for seat in self._seats for found in seat.readers.values() for link in found)
        fed = {topic for reader, topic in links if reader is inbox}
        return [topic for topic in stage.inputs if topic not in fed]

    def _connect(self) -> None:
        readers: dict[str, list[tuple[list[Message], str]]] = defaultdict(list)
        for seat in self._seats:
            seat.inputs, seat.outputs = seat.stage.inputs, seat.stage.outputs
            for topic in seat.stage.inputs:
                readers[run_name(topic, seat.robot, True)].append((seat.inbox, topic))
        for seat in self._seats:
            seat.readers = {
                topic: [reader for reader in found if reader[0] is not seat.inbox]
                for topic in seat.stage.outputs
                if (found := readers[run_name(topic, seat.robot, True)])
            }
            seat.stage.watched = seat.readers.__contains__
