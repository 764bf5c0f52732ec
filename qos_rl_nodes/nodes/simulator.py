"""Steps a world: in lockstep with the graph, or freely like hardware."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.lockstep import Tick, tick_topic
from qos_rl_nodes.common.stage import Message, Problem
from qos_rl_nodes.experiments.stages import Chain, build_world, chains, start_time
from qos_rl_nodes.msg import Tick as TickMessage
from qos_rl_nodes.nodes.delivery import STREAM
from qos_rl_nodes.nodes.messages import tick_from_ros, tick_to_ros
from qos_rl_nodes.nodes.stage_node import StageNode

PROBE_PERIOD = 0.05
REJOIN_DEADLINE = 1.0  # A killed node's links linger, so a first tick after it may be lost.


@dataclass
class _Link:
    """The simulator's end of a chain of nodes. The tick visits one chain after another."""

    chain: Chain
    publisher: Any
    deadline: float
    ports: Tick | None = None  # What its nodes send and want, from a first probe.
    connected: bool = False
    sent: list[tuple[str, str]] = field(default_factory=list)  # In its last turn.

    def __post_init__(self) -> None:
        self.members = {f"{self.chain.robot}/{name}" for name in self.chain.names}
        self.wanted: set[str] = set()


class Simulator(StageNode):
    def __init__(self) -> None:
        super().__init__("simulator")
        run = self.required_run()
        self._speed = self.parameter(
            "speed", 1.0, "Simulated seconds for each real one; 0 is as fast as possible.", (0, 1e3)
        )
        self._deadline = self.parameter(
            "deadline",
            10.0,
            "Seconds to wait for a tick's answer before the world moves on without it. If too "
            "short, a run on a loaded machine does not repeat.",
            (0.1, 3600),
        )
        if not self._speed and not self.lockstep:
            raise InputError("must be above 0 without lockstep", "parameter speed")
        world = build_world(run)
        self._number = round(start_time(run) / world.period)
        self._commands: list[Message] = []
        self._sent: list[tuple[str, str]] = []
        self._links = [self._link(chain) for chain in chains(run)] if self.lockstep else []
        self._running = not self.lockstep
        self._turn: int | None = None  # The place of the chain that has the tick.
        self._due = True
        self._failure: InputError | None = None
        self._stepped_at = self._passed_at = time.monotonic()
        self.drive(world)

    def start(self) -> None:
        if self._speed:
            self.every(self.stage.period / self._speed, self._on_due)
        if self.lockstep:
            self.every(PROBE_PERIOD, self._watch)

    def on_message(self, topic: str, message: Any) -> None:
        self._commands.append((topic, message))

    def on_complete_tick(self, tick: Tick, messages: list[Message], missed: bool) -> None:
        if self._turn is not None:
            self._commands += messages
            link = self._links[self._turn]
            link.sent, link.deadline = tick.sent, self._deadline
            self._pass_on_from(self._turn + 1)

    def problems(self) -> list[Problem]:
        if not self._running and time.monotonic() - self._passed_at < self._deadline:
            return super().problems()
        effect = "going on until it rejoins" if self._running else "waiting for it to start"
        return super().problems() + [
            Problem(
                link.chain.robot or "lockstep",
                f"one of {', '.join(link.chain.names)} is silent; {effect}",
            )
            for link in self._links
            if not link.connected
        ]

    def close(self) -> None:
        super().close()
        if self._failure:
            raise self._failure

    def _link(self, chain: Chain) -> _Link:
        start, end = (
            self.graph_name(tick_topic(name, chain.robot))
            for name in (chain.names[0], chain.after(chain.names[-1]))
        )
        link = _Link(chain, self.create_publisher(TickMessage, start, STREAM), self._deadline)
        self.create_subscription(TickMessage, end, partial(self._on_answer, link), STREAM)
        return link

    def _on_answer(self, link: _Link, message: TickMessage) -> None:
        tick = tick_from_ros(message)
        if tick.probe:
            self._on_probe_answer(link, tick)
            return
        has_turn = self._turn is not None and link is self._links[self._turn]
        # An answer to an earlier tick holds commands for a moment that has passed.
        if has_turn and tick.number == self._number:
            tick.sent = [entry for entry in tick.sent if entry[0] in link.members]
            self.await_messages(tick)

    def _on_probe_answer(self, link: _Link, probe: Tick) -> None:
        """A first probe gathers a chain's ports; a second checks that each is connected."""
        if probe.number == 0:
            link.ports, link.wanted = probe, set(probe.wanted)
        elif not link.connected and self.ports.ready_for(probe):
            link.connected = True
            if not self._running and all(each.connected for each in self._links):
                self._running = True
                self._advance()

    def _probe(self, link: _Link) -> None:
        peers = [
            each for each in self._links if each.connected or each is link or not self._running
        ]
        probe = Tick(0, 0.0, [], probe=True)
        if all(peer.ports for peer in peers):
            probe = self.signed(probe)
            probe.number = 1
            for ports in filter(None, (peer.ports for peer in peers)):
                probe.sent += ports.sent
                probe.wanted += ports.wanted
        link.publisher.publish(tick_to_ros(probe))

    def _watch(self) -> None:
        for link in self._links:
            if not link.connected:
                self._probe(link)
        if self._turn is not None:
            link = self._links[self._turn]
            if time.monotonic() - self._passed_at > link.deadline:
                link.connected, link.sent = False, []
                link.deadline = min(self._deadline, REJOIN_DEADLINE)
                self.barrier.give_up()
                self._pass_on_from(self._turn + 1)
        elif self._running:
            self._advance_if_due()

    def _on_due(self) -> None:
        self._due = True
        if self._running and self._turn is None:
            self._advance_if_due()

    def _advance_if_due(self) -> None:
        if self._speed:
            due = self._due
        else:
            # While some nodes are away, the world waits for them as little as a real one would.
            whole = all(link.connected for link in self._links)
            due = whole or time.monotonic() - self._stepped_at >= self.stage.period
        if due:
            self._advance()

    def _advance(self) -> None:
        try:
            if not self.finished:
                self._step_world()
        except InputError as error:  # Out of a callback, rclpy would print it as a traceback.
            self._failure, self.finished = error, True

    def _step_world(self) -> None:
        self._number += 1
        tick = Tick(self._number, self._number * self.stage.period, [])
        commands, self._commands, self._due = self._commands, [], False
        self._stepped_at = time.monotonic()
        if self.lockstep:
            self._sent = self.announced(tick, self.step(commands, tick)).sent
            self._pass_on_from(0)
        else:
            self.ports.send(self.stage.step(tick.time, commands))

    def _pass_on_from(self, first: int) -> None:
        links = self._links
        self._turn = next((n for n in range(first, len(links)) if links[n].connected), None)
        if self._turn is None:
            if first:
                self._advance_if_due()
            return
        link = links[self._turn]
        # All that has been sent since this chain's last turn, oldest first.
        turns = [each.sent for each in links]
        since = (*turns[self._turn :], self._sent, *turns[: self._turn])
        sent = [entry for entries in since for entry in entries if entry[1] in link.wanted]
        link.publisher.publish(
            tick_to_ros(Tick(self._number, self._number * self.stage.period, sent))
        )
        self._passed_at = time.monotonic()
