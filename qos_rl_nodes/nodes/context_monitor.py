"""Turns a robot's topics into contexts."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.lockstep import Tick
from qos_rl_nodes.common.samples import ASSESSMENTS
from qos_rl_nodes.common.stage import Message
from qos_rl_nodes.context.monitor import Monitor
from qos_rl_nodes.context.timeline import Timeline
from qos_rl_nodes.experiments.methods import PLANNING
from qos_rl_nodes.experiments.run_config import load_bindings
from qos_rl_nodes.nodes.messages import interface
from qos_rl_nodes.nodes.stage_node import StageNode
from qos_rl_nodes.planning.symbolic.protocol import STEPS

# The clock is read ten times a second, so a longer step is a jump even in a bag played fast.
LONGEST_STEP = 30.0


class ContextMonitor(StageNode):
    def __init__(self) -> None:
        super().__init__("context_monitor")
        run = self.run
        bindings = self.parameter("bindings", "", "A YAML file of contexts, for use without a run.")
        if not (run or bindings):
            raise InputError("is required, unless run_folder is set", "parameter bindings")
        monitor = Monitor((run.settings if run else load_bindings(Path(bindings)))["contexts"])
        monitor.check_types(lambda name: interface(name)())
        monitor.terse = not self.lockstep
        self._timeline = None
        if self.get_parameter("use_sim_time").value:
            self._timeline = Timeline(LONGEST_STEP)
        self._early: dict[str, Any] | None = {} if run and not self.lockstep else None
        self.drive(monitor)

    def step(self, messages: Sequence[Message], tick: Tick | None = None) -> list[Message]:
        """Hold back until all who decide listen, as a state such as `docked` is sent only once."""
        if self._early is not None:
            self._early.update(messages)
            method = self.required_run().method
            streams = dict.fromkeys(method.control, ASSESSMENTS)
            if method is PLANNING:
                streams[method.keeper] = STEPS
            if not all(map(self._is_read_by, streams.values(), streams)):
                return []
            messages, self._early = list(self._early.items()), None
        return super().step(messages, tick)

    def _is_read_by(self, topic: str, node: str) -> bool:
        name = self.resolve_topic_name(self.graph_name(topic))
        return any(each.node_name == node for each in self.get_subscriptions_info_by_topic(name))

    def now(self) -> float:
        if self._timeline is None:
            return super().now()
        now = self._timeline.advance(self.get_clock().now().nanoseconds / 1e9)
        if self._timeline.jumped:
            self.stage.note_gap()
        return now
