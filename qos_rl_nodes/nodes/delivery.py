"""ROS delivery settings by name, and a subscription that adapts to its publishers'."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from qos_rl_nodes.common.stage import Port
from qos_rl_nodes.nodes.base import BaseNode
from qos_rl_nodes.nodes.census import Census
from qos_rl_nodes.nodes.messages import interface

# Deep enough to ride out a stall. Keep-all would let a dead subscriber block its publisher.
DEPTH = 4096
PATIENCE = 5.0  # Seconds for a publisher or a server to appear.
STREAM = QoSProfile(depth=DEPTH)
BEST_EFFORT = QoSProfile(depth=DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LATCHED_STREAM = QoSProfile(depth=DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
PUBLISHING = {"stream": STREAM, "sensor": STREAM, "latched": LATCHED}


class Input:
    """A stage's subscription to one topic."""

    def __init__(
        self, node: BaseNode, topic: str, port: Port, deliver: Callable[[str, Any], None]
    ) -> None:
        self.port = port
        self.problem = ""
        self._node = node
        self._topic = topic
        self._deliver = deliver
        self._heard = False
        self._census = Census(node)
        self._since = time.monotonic()
        self._profile = LATCHED_STREAM if port.delivery == "latched" else STREAM
        self._subscribe()
        self.adapt()

    @property
    def connected(self) -> bool:
        return bool(self._subscription.get_publisher_count())

    def adapt(self) -> bool:
        """Follow the publishers' settings. Return whether messages may have been lost by it."""
        if self.port.delivery != "sensor" or self._census.unchanged(self._subscription):
            return False
        found = self._node.get_publishers_info_by_topic(self._subscription.topic_name)
        kind = interface(self.port.type)
        wanted = f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}"
        others = sorted({info.topic_type for info in found} - {wanted})
        self.problem = f"is published as {', '.join(others)}, not as {wanted}" if others else ""
        offers = [info.qos_profile for info in found if info.topic_type == wanted]
        if not found and not self._heard and time.monotonic() - self._since > PATIENCE:
            self.problem = "has no publisher; check its name and namespace"
        if not offers:
            return False
        latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        if any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers):
            profile = BEST_EFFORT
        elif latched and (self._profile is LATCHED_STREAM or not self._heard):
            # Once something has been heard, asking for the history would count it twice.
            profile = LATCHED_STREAM
        else:
            profile = STREAM
        if profile is self._profile:
            return False
        self.close()
        self._profile = profile
        self._subscribe()
        return self._heard

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _subscribe(self) -> None:
        self._subscription = self._node.create_subscription(
            interface(self.port.type),
            self._node.graph_name(self._topic),
            self._receive,
            self._profile,
            # The default ones would warn of a mismatch that `adapt` is about to mend.
            event_callbacks=SubscriptionEventCallbacks(
                use_default_callbacks=self.port.delivery != "sensor"
            ),
        )

    def _receive(self, message: Any) -> None:
        self._heard = True
        self._deliver(self._topic, message)
