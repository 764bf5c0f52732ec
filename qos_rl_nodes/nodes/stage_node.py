"""Drives a stage from ROS callbacks: on each tick in lockstep, or else on each message."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from qos_rl_nodes.common.lockstep import Barrier, Tick, tick_topic
from qos_rl_nodes.common.stage import Message, Problem, Stage
from qos_rl_nodes.experiments.stages import chains
from qos_rl_nodes.msg import Tick as TickMessage
from qos_rl_nodes.nodes.base import BaseNode
from qos_rl_nodes.nodes.messages import tick_from_ros, tick_to_ros
from qos_rl_nodes.nodes.ports import Ports
from qos_rl_nodes.nodes.shortcut import Reader, Writer


class StageNode(BaseNode):
    """A subclass builds its stage and hands it to `drive`."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._started = time.monotonic()
        self._steps = 0
        self._sender = f"{self.robot}/{name}"
        self.barrier = Barrier(self._sender)

    def drive(self, stage: Stage) -> None:
        self.stage = stage
        self.ports = Ports(self, stage, self.hold if self.lockstep else self.on_message)
        self.start()

    def start(self) -> None:
        if not self.lockstep:
            self.step(())
            self.every(self.stage.period, lambda: self.step(()))
            return
        chain = next(each for each in chains(self.required_run()) if self.role in each.names)
        own, following = (
            self.graph_name(tick_topic(n)) for n in (self.role, chain.after(self.role))
        )
        self._ticks = Writer(self, TickMessage, following, tick_to_ros)
        Reader(self, TickMessage, own, tick_from_ros, self._on_tick)

    def now(self) -> float:
        """Return the time outside lockstep. Stamps and wall clocks on a robot can't be trusted."""
        return time.monotonic() - self._started

    def on_message(self, topic: str, message: Any) -> None:
        self.step(((topic, message),))

    def step(self, messages: Sequence[Message], tick: Tick | None = None) -> list[Message]:
        self._steps += 1
        sent = self.stage.step(tick.time if tick else self.now(), messages)
        self.ports.send(sent, tick.time if tick else None)
        return sent

    def hold(self, topic: str, message: Any) -> None:
        """Keep a message for the tick that it belongs to."""
        self.barrier.add_message(self.run_name(topic), (topic, message))
        self._step_if_complete()

    def await_messages(self, tick: Tick) -> None:
        self.barrier.add_tick(tick)
        self._step_if_complete()

    def on_complete_tick(self, tick: Tick, messages: list[Message], missed: bool) -> None:
        if missed:
            self.stage.note_gap()
        self._ticks.publish(self.announced(tick, self.step(messages, tick)))

    def announced(self, tick: Tick, sent: list[Message]) -> Tick:
        return tick.passed_on(self._sender, (self.run_name(topic) for topic, _ in sent))

    def signed(self, probe: Tick) -> Tick:
        """Return the probe with this stage's ports added, on the first of its two rounds."""
        if probe.number:
            return probe
        offered = [(self._sender, self.run_name(topic)) for topic in self.stage.outputs]
        return Tick(0, 0.0, probe.sent + offered, True, [*probe.wanted, *self.ports.wanted])

    def problems(self) -> list[Problem]:
        # While a simulator is starting, no time passes, and so nothing is late or silent. The
        # stages further along the chain are first heard in the second tick.
        own = self.stage.problems() if self._steps > 1 or not self.lockstep else []
        return [*super().problems(), *self.ports.problems(), *own]

    def close(self) -> None:
        self.ports.cancel_calls()
        self.ports.send(self.stage.close())

    def _on_tick(self, tick: Tick) -> None:
        if not tick.probe:
            self.await_messages(tick)
            return
        self.barrier.give_up()
        if tick.number == 0 or self.ports.ready_for(tick):
            self._ticks.publish(self.signed(tick))

    def _step_if_complete(self) -> None:
        if complete := self.barrier.release(self.ports.wanted):
            tick, held, missed = complete
            self.on_complete_tick(tick, [message for _, message in held], missed)
