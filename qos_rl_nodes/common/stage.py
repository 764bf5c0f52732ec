"""A stage is one box of the graph, with no ROS in it. A node or the training loop drives it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from qos_rl_nodes.common.settings import Setting

# A topic and what was sent on it: anything with the ROS type's fields as attributes. Stages get
# real ROS messages from nodes and send `SimpleNamespace`s, which may leave fields out.
Message = tuple[str, Any]


@dataclass(frozen=True)
class Port:
    """A topic that a stage reads or writes."""

    type: str  # Such as "sensor_msgs/msg/LaserScan".
    # stream: reliable and lossless. latched: late subscribers get the last message.
    # sensor: a subscriber adapts to the publisher's delivery settings.
    # call: an output that is a service or a ROS action. A `Reply` comes back under its name,
    # unless None is sent first, which cancels it.
    delivery: Literal["stream", "latched", "sensor", "call"] = "stream"
    timeout: float = 60.0  # Of a call, in seconds.
    succeeds_if: str = ""  # A field of a call's result that, if true, makes up for a failure.
    # Messages that a user wrote for this port, so that a node can check them as it starts.
    examples: tuple[Any, ...] = field(default=(), compare=False)
    written_in: Setting | None = field(default=None, compare=False)  # Those messages' settings.
    optional: bool = False  # An output that is left out where its type is not installed.


class Reply(NamedTuple):
    """How a call went."""

    ok: bool
    text: str
    result: Any = None


class Problem(NamedTuple):
    """Something wrong at present, for `/diagnostics` and the log."""

    subject: str
    text: str


class Stage(ABC):
    """Turns messages into messages. It reads no clock and no global random state."""

    # A stage may replace `inputs` with a new mapping; its driver then follows.
    inputs: Mapping[str, Port]
    outputs: Mapping[str, Port]
    # Outside lockstep, a stage is stepped on each message and at least this often, in seconds.
    period: float = 0.1
    # Set by the driver: tells whether anything reads an output, so a costly one can be skipped.
    watched: Callable[[str], bool] = frozenset[str]().__contains__

    @abstractmethod
    def step(self, now: float, messages: Sequence[Message]) -> list[Message]:
        """Take what has arrived and return what to send. `now` is in seconds and never falls."""

    def note_gap(self) -> None:  # noqa: B027
        """Learn that some input before the next step was lost."""

    def problems(self) -> list[Problem]:
        return []

    def close(self) -> list[Message]:
        """Finish, and return any last messages."""
        return []
