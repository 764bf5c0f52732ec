"""Tells when a topic's publishers are worth listing, which takes rclpy a long time."""

from __future__ import annotations

from typing import Any

from rclpy.node import Node

LONGEST_SKIP = 10  # Calls. One publisher can take another's place without changing the count.


class Census:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._count = self._skipped = 0

    def unchanged(self, subscription: Any) -> bool:
        """Tell whether there are as many publishers as at the last call, and all are heard."""
        before, self._count = self._count, self._node.count_publishers(subscription.topic_name)
        same = 0 < before == self._count == subscription.get_publisher_count()
        self._skipped = self._skipped + 1 if same and self._skipped < LONGEST_SKIP else 0
        return self._skipped > 0
