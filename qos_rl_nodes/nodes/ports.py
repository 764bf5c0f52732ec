"""The publishers and subscriptions that stand for a stage's ports."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from importlib.util import find_spec
from typing import Any

from rclpy.exceptions import InvalidServiceNameException, InvalidTopicNameException

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.lockstep import Tick
from qos_rl_nodes.common.samples import BATCH_PORT
from qos_rl_nodes.common.stage import Message, Port, Problem, Stage
from qos_rl_nodes.msg import SampleBatch
from qos_rl_nodes.nodes.base import BaseNode
from qos_rl_nodes.nodes.calls import Caller
from qos_rl_nodes.nodes.delivery import PUBLISHING, Input
from qos_rl_nodes.nodes.messages import batch_from_ros, batch_to_ros, interface, to_ros
from qos_rl_nodes.nodes.shortcut import Reader, Writer

ADAPT_PERIOD = 0.2
_UNHEARD = "has no subscriber; check its name, type and delivery settings"


class Ports:
    def __init__(self, node: BaseNode, stage: Stage, deliver: Callable[[str, Any], None]) -> None:
        self._node = node
        self._stage = stage
        self._deliver = deliver
        self._inputs: dict[str, Input] = {}
        self._batches: dict[str, Reader] = {}
        self._publishers: dict[str, Any] = {}
        self._callers: dict[str, Caller] = {}
        self._unusable: dict[str, str] = {}
        self._sent_on: set[str] = set()
        self._declared: tuple[object, object] = (None, None)
        stage.watched = self._watched
        self.follow_stage()
        for topic, cause in self._unusable.items():
            raise InputError(cause, f"topic {topic}")
        if any(port.delivery == "sensor" for port in stage.inputs.values()):
            node.every(ADAPT_PERIOD, self._adapt)

    def follow_stage(self) -> None:
        """Make and drop publishers and subscriptions as the stage's ports have changed."""
        inputs, outputs = self._stage.inputs, self._stage.outputs
        if inputs is self._declared[0] and outputs is self._declared[1]:
            return
        self._declared, self._unusable = (inputs, outputs), {}
        self.wanted = set(map(self._node.run_name, inputs))
        for topic in self._publishers.keys() - outputs.keys():
            self._node.destroy_publisher(self._publishers.pop(topic))
        for topic in self._inputs.keys() - inputs.keys():
            self._inputs.pop(topic).close()
        for topic, port in (*outputs.items(), *inputs.items()):
            if port.optional and not find_spec(port.type.split("/")[0]):
                continue
            try:
                if topic in outputs and topic not in self._publishers:
                    self._publishers[topic] = self._output(topic, port)
                elif topic in inputs and topic not in self._inputs | self._batches:
                    self._input(topic, port)
            except (InvalidTopicNameException, InvalidServiceNameException) as error:
                self._unusable[topic] = str(error).splitlines()[0].rstrip(":")

    def send(self, messages: Iterable[Message], simulated_time: float | None = None) -> None:
        """Publish. A header without a stamp gets the simulated time, or else the ROS clock's."""
        for topic, data in messages:
            if not (publisher := self._publishers.get(topic)):
                continue
            if isinstance(publisher, Writer):
                publisher.publish(data)
                continue
            if data is None:
                publisher.cancel()
                continue
            message = to_ros(publisher.msg_type, data)
            for part in getattr(message, "transforms", (message,)):
                if not (header := getattr(part, "header", None)) or header.stamp.sec:
                    continue
                nanoseconds = (
                    self._node.get_clock().now().nanoseconds
                    if simulated_time is None
                    else round(simulated_time * 1e9)
                )
                header.stamp.sec, header.stamp.nanosec = divmod(nanoseconds, 1_000_000_000)
            publisher.publish(message)
            self._sent_on.add(topic)
        self.follow_stage()

    def ready_for(self, probe: Tick) -> bool:
        """Tell whether nothing sent between this stage and those in the probe would be lost."""
        offered, name = {topic for _, topic in probe.sent}, self._node.run_name
        sources: dict[str, Input | Reader] = {**self._inputs, **self._batches}
        return all(
            source.connected for topic, source in sources.items() if name(topic) in offered
        ) and all(
            publisher.get_subscription_count() >= probe.wanted.count(name(topic))
            for topic, publisher in self._publishers.items()
            if topic not in self._callers
        )

    def problems(self) -> list[Problem]:
        links: dict[str, Input | Caller] = {**self._inputs, **self._callers}
        causes = {topic: link.problem for topic, link in links.items()} | self._unusable
        for topic, port in self._stage.outputs.items():
            # A user's command on a topic gets no answer, so nothing else shows that it was lost.
            commanded = port.examples and topic in self._sent_on and topic not in self._callers
            # In lockstep it would only show the order in which the nodes end.
            if commanded and not self._node.lockstep and not self._watched(topic):
                causes[topic] = _UNHEARD
        return [Problem(topic, cause) for topic, cause in causes.items() if cause]

    def cancel_calls(self) -> None:
        for caller in self._callers.values():
            caller.cancel()

    def _input(self, topic: str, port: Port) -> None:
        if port == BATCH_PORT:
            name, read = self._node.graph_name(topic), partial(self._deliver, topic)
            self._batches[topic] = Reader(self._node, SampleBatch, name, batch_from_ros, read)
        else:
            self._inputs[topic] = Input(self._node, topic, port, self._deliver)

    def _output(self, topic: str, port: Port) -> Any:
        if port == BATCH_PORT:
            return Writer(self._node, SampleBatch, self._node.graph_name(topic), batch_to_ros)
        try:
            if port.delivery == "call":
                output = self._callers[topic] = Caller(self._node, topic, port, self._deliver)
            else:
                output = self._node.create_publisher(
                    interface(port.type), self._node.graph_name(topic), PUBLISHING[port.delivery]
                )
            for example in port.examples:
                to_ros(output.msg_type, example)
        except InputError as error:
            raise InputError(error.cause, f"the settings for {topic}") from None
        return output

    def _watched(self, topic: str) -> bool:
        return topic in self._publishers and self._publishers[topic].get_subscription_count() > 0

    def _adapt(self) -> None:
        for source in self._inputs.values():
            if source.adapt():
                self._stage.note_gap()
