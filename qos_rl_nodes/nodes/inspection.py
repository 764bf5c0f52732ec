"""Looks at the live ROS graph for `qos-rl doctor`. It only subscribes."""

from __future__ import annotations

import math
import os
import time
from collections import deque
from contextlib import suppress
from typing import Any

import rclpy
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node, NodeNameNonExistentError
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from qos_rl_nodes.analysis.checkup import CLOCK, Checkup, Endpoint, Receipt, Survey
from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.stage import Port
from qos_rl_nodes.nodes.delivery import BEST_EFFORT, LATCHED_STREAM
from qos_rl_nodes.nodes.messages import interface
from qos_rl_nodes.nodes.typecheck import check_port

KEPT_MESSAGES = 2000  # Of each topic.
_GOAL_SERVICE, _GOAL_TYPE = "/_action/send_goal", "_SendGoal"
_NO_DEADLINE = 1e6  # Seconds. Middlewares spell "none" as zero or as some huge number.


def inspect_graph(checkup: Checkup, seconds: float) -> Survey:
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    name = f"qos_rl_doctor_{os.getpid()}"
    node = Node(name, context=context, enable_rosout=False, start_parameter_services=False)
    try:
        survey = Survey(seconds)
        _check_messages(checkup, survey)
        _listen(node, checkup, survey)
        _list_endpoints(node, survey)
        return survey
    finally:
        node.destroy_node()
        context.try_shutdown()


def _check_messages(checkup: Checkup, survey: Survey) -> None:
    for name, port in checkup.sinks.items():
        try:
            check_port(port)
        except InputError as error:
            survey.unusable[checkup.full_name(name)] = error.cause


def _listen(node: Node, checkup: Checkup, survey: Survey) -> None:
    ports = {checkup.full_name(name): source.port for name, source in checkup.sources.items()}
    ports[CLOCK] = Port("rosgraph_msgs/msg/Clock", "sensor")
    heard: dict[str, deque[Receipt]] = {name: deque(maxlen=KEPT_MESSAGES) for name in ports}

    def subscribe(name: str, port: Port) -> None:
        def keep(message: Any) -> None:
            heard[name].append(Receipt(time.monotonic() - start, time.time(), message))

        # Best-effort delivery hears every publisher.
        profile = LATCHED_STREAM if port.delivery == "latched" else BEST_EFFORT
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        node.create_subscription(interface(port.type), name, keep, profile, event_callbacks=quiet)

    for name, port in ports.items():
        try:
            subscribe(name, port)
        except InputError as error:
            survey.unusable[name] = error.cause
    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    # Discovery can take seconds, which must not count as a sensor's silence.
    awaited = [checkup.full_name(name) for name, own in checkup.sources.items() if not own.optional]
    start = time.monotonic()
    while time.monotonic() < start + survey.seconds and not all(
        map(node.count_publishers, awaited)
    ):
        executor.spin_once(0.05)
    start = time.monotonic()
    for name, receipts in heard.items():
        if ports[name].delivery != "latched":
            receipts.clear()
    while (left := start + survey.seconds - time.monotonic()) > 0:
        executor.spin_once(min(left, 0.1))
    executor.shutdown()
    survey.heard = {name: list(receipts) for name, receipts in heard.items()}


def _list_endpoints(node: Node, survey: Survey) -> None:
    def others(found: list[Any]) -> list[Endpoint]:
        return [_endpoint(info) for info in found if info.node_name != node.get_name()]

    for name, _ in node.get_topic_names_and_types():
        survey.publishers[name] = others(node.get_publishers_info_by_topic(name))
        survey.subscribers[name] = others(node.get_subscriptions_info_by_topic(name))
    # Node by node, as the graph's own list of services holds clients too.
    for owner, namespace in node.get_node_names_and_namespaces():
        with suppress(NodeNameNonExistentError):
            for name, kinds in node.get_service_names_and_types_by_node(owner, namespace):
                survey.servers.setdefault(name.removesuffix(_GOAL_SERVICE), []).extend(
                    Endpoint(_node_name(namespace, owner), kind.removesuffix(_GOAL_TYPE))
                    for kind in kinds
                )


def _endpoint(info: Any) -> Endpoint:
    profile = info.qos_profile
    deadline = profile.deadline.nanoseconds / 1e9
    return Endpoint(
        _node_name(info.node_namespace, info.node_name),
        info.topic_type,
        reliable=profile.reliability == ReliabilityPolicy.RELIABLE,
        durable=profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
        deadline=deadline if 0 < deadline < _NO_DEADLINE else math.inf,
    )


def _node_name(namespace: str, name: str) -> str:
    return f"{namespace.rstrip('/')}/{name}"
