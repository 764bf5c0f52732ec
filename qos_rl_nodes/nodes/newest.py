"""A subscription that never builds up a backlog, and takes whichever type is published."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from qos_rl_nodes.nodes.base import BaseNode
from qos_rl_nodes.nodes.census import Census
from qos_rl_nodes.nodes.messages import interface


class Newest:
    """Best-effort delivery hears every publisher, and never waits for a message that was lost."""

    def __init__(
        self,
        node: BaseNode,
        topic: str,
        types: Sequence[str],
        depth: int,
        deliver: Callable[[str, Any], None],
    ) -> None:
        self.topic = topic
        self.problem = ""
        self._node = node
        self._types = types
        self._profile = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._deliver = partial(deliver, topic)
        self._known: set[bytes] = set()
        self._census = Census(node)
        self._name = node.resolve_topic_name(node.graph_name(topic))
        self._type = types[0]
        self._subscription = self._subscribe()

    def adapt(self) -> None:
        """Follow the publisher that came last, as a killed one lingers in the graph for a while.

        A process can have only one type on a topic.
        """
        if self._subscription and self._census.unchanged(self._subscription):
            return
        found = self._node.get_publishers_info_by_topic(self._name)
        types = {bytes(info.endpoint_gid): info.topic_type for info in found}
        usable = [kind for kind in types.values() if kind in self._types]
        fresh = [kind for gid, kind in types.items() if gid not in self._known and kind in usable]
        self._known = set(types)
        if not self._subscription:
            # The middleware refuses until the executor has let go of the old one.
            with suppress(RuntimeError):
                self._subscription = self._subscribe()
        if self._subscription and (wanted := fresh or usable) and self._type not in wanted:
            self._node.destroy_subscription(self._subscription)
            self._subscription, self._type = None, wanted[0]
        unheard = ", ".join(sorted(set(types.values()) - {self._type}))
        self.problem = unheard and f"a publisher of {unheard} is not heard, only {self._type}"

    def _subscribe(self) -> Any:
        kind, name = interface(self._type), self._node.graph_name(self.topic)
        return self._node.create_subscription(kind, name, self._deliver, self._profile)
