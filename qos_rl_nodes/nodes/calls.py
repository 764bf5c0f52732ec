"""Calls a service or a ROS action for a stage, and answers each call with one Reply."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.action import ActionClient
from rclpy.validate_topic_name import validate_topic_name

from qos_rl_nodes.common.errors import InputError, suggest
from qos_rl_nodes.common.stage import Port, Reply
from qos_rl_nodes.nodes.base import BaseNode
from qos_rl_nodes.nodes.delivery import PATIENCE
from qos_rl_nodes.nodes.messages import interface

POLL_PERIOD = 0.05
_UNFINISHED = "the goal was aborted or cancelled"


def request_class(port: Port) -> Any:
    """Return the class of a call's request or goal, having checked the port against its type."""
    kind = interface(port.type)
    sent, got = (
        (kind.Goal, kind.Result) if "/action/" in port.type else (kind.Request, kind.Response)
    )
    flags = [name for name, held in got.get_fields_and_field_types().items() if held == "boolean"]
    if port.succeeds_if and port.succeeds_if not in flags:
        hint = suggest(port.succeeds_if, flags)
        raise InputError(f"succeeds_if: the result has no flag '{port.succeeds_if}'{hint}")
    return sent


class Caller:
    """A new call replaces one that is under way, which then gets no reply."""

    def __init__(
        self, node: BaseNode, name: str, port: Port, deliver: Callable[[str, Any], None]
    ) -> None:
        kind = interface(port.type)
        self._failure = ""
        self._since = time.monotonic()
        self._is_action = "/action/" in port.type
        self._reply = partial(deliver, name)
        self._timeout = port.timeout
        self._call = 0  # Numbers the calls, so that a late answer is never taken for the next.
        self._deadline: float | None = None
        self._unsent: Any = None
        self._goal: Any = None
        self._request: Any = None
        self._succeeds_if = port.succeeds_if
        self.msg_type = request_class(port)
        if self._is_action:
            validate_topic_name(node.graph_name(name))  # The client's own error is a bare one.
            self._client = ActionClient(node, kind, node.graph_name(name))
        else:
            self._client = node.create_client(kind, node.graph_name(name))
        node.every(POLL_PERIOD, self._poll)

    @property
    def problem(self) -> str:
        # A decision may well withdraw its call before that can time out.
        if self._failure or time.monotonic() - self._since < PATIENCE or self._has_server():
            return self._failure
        return "has no server; check its name, type and namespace"

    def publish(self, request: Any) -> None:
        self.cancel()
        self._unsent, self._deadline = request, time.monotonic() + self._timeout
        self._send_if_ready()

    def cancel(self) -> None:
        self._call += 1
        if self._goal:
            self._goal.cancel_goal_async()
        if self._request:
            self._client.remove_pending_request(self._request)
        self._goal = self._request = self._unsent = self._deadline = None

    def _poll(self) -> None:
        if self._deadline and time.monotonic() > self._deadline:
            cause = "no answer" if self._unsent is None else "no server"
            self._finish(self._call, Reply(False, f"{cause} within {self._timeout:g} s"))
        elif self._unsent is not None:
            self._send_if_ready()

    def _has_server(self) -> bool:
        client = self._client
        return bool(client.server_is_ready() if self._is_action else client.service_is_ready())

    def _send_if_ready(self) -> None:
        if not self._has_server():
            return
        client = self._client
        if self._is_action:
            client.send_goal_async(self._unsent).add_done_callback(partial(self._taken, self._call))
        else:
            self._request = client.call_async(self._unsent)
            self._request.add_done_callback(partial(self._answered, self._call))
        self._unsent = None

    def _answered(self, call: int, future: Any) -> None:
        response = future.result()
        ok, text = getattr(response, "success", True), getattr(response, "message", "")
        if isinstance(response, SetParametersAtomically.Response):
            ok, text = response.result.successful, response.result.reason
        self._finish(call, Reply(bool(ok), str(text), response))

    def _taken(self, call: int, future: Any) -> None:
        goal = future.result()
        if not goal.accepted:
            self._finish(call, Reply(False, "the goal was rejected"))
        elif call != self._call:
            goal.cancel_goal_async()
        else:
            self._goal = goal
            goal.get_result_async().add_done_callback(partial(self._ended, call))

    def _ended(self, call: int, future: Any) -> None:
        if call == self._call:
            self._goal, answer = None, future.result()
            ok = answer.status == GoalStatus.STATUS_SUCCEEDED
            self._finish(call, Reply(ok, "" if ok else _UNFINISHED, answer.result))

    def _finish(self, call: int, reply: Reply) -> None:
        if call == self._call:
            self.cancel()
            # A gripper's goal, for one, aborts with `stalled` set when it has hold of something.
            if getattr(reply.result, self._succeeds_if, False):
                reply = Reply(True, "", reply.result)
            cause = reply.text or "no reason"
            self._failure = "" if reply.ok else f"the last call failed: {cause}"
            self._reply(reply)
