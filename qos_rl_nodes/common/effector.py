"""How a robot file says to get something done: by a message, a call or a parameter."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any

from qos_rl_nodes.common.names import is_valid_name
from qos_rl_nodes.common.parameters import SERVICE, SERVICE_TYPE, parameter_request
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.stage import Message, Port, Reply

_KINDS = ("topic", "service", "action", "parameters_of")
_CONTENT_KEYS = ("type", "message", "messages", "values")
_INTERFACES = {"topic": "msg", "service": "srv", "action": "action"}
_REPORT_PORT = Port("std_msgs/msg/String")


class Effector:
    """Sends `messages[name]`, or else `message` with the name in place of `$action`."""

    def __init__(self, setting: Setting, names: Iterable[str]) -> None:
        setting.only(*_KINDS, *_CONTENT_KEYS, "timeout", "reports", "succeeds_if")
        kinds = [kind for kind in _KINDS if setting[kind]]
        if len(kinds) != 1:
            raise setting.error(f"needs exactly one of: {', '.join(_KINDS)}")
        self.name = _ros_name(setting[kinds[0]])
        self.replies = kinds != ["topic"]
        sets_parameters = kinds == ["parameters_of"]
        for key in _CONTENT_KEYS:
            if setting[key] and sets_parameters != (key == "values"):
                raise setting[key].error(f"does not go with '{kinds[0]}'")
        own = setting["values" if sets_parameters else "messages"].only(*(names := list(names)))
        if sets_parameters:
            self.name, type_name = f"{self.name}/{SERVICE}", SERVICE_TYPE
            self._messages = {name: parameter_request(own[name]) for name in names}
        else:
            type_name = _type_name(setting["type"], _INTERFACES[kinds[0]])
            self._messages = {name: _message(setting, name) for name in names}
        port = Port(
            type_name,
            "call" if self.replies else "stream",
            timeout=setting["timeout"].number(60.0, above=0),
            succeeds_if=setting["succeeds_if"].text(""),
            examples=tuple(self._messages.values()),
            written_in=setting,
        )
        self.outputs = {self.name: port}
        self._under_way = False
        for key in ("timeout", "reports", "succeeds_if"):
            if setting[key] and not self.replies:
                raise setting[key].error("needs a service or an action, as a topic gives no answer")
        self._reports = _ros_name(setting["reports"]) if setting["reports"] else None
        if self._reports:
            self.outputs[self._reports] = _REPORT_PORT

    def perform(self, name: str) -> Message:
        self._under_way = self.replies
        return self.name, self._messages[name]

    def cancel(self) -> list[Message]:
        """Withdraw a call that has not been answered yet."""
        under_way, self._under_way = self._under_way, False
        return [(self.name, None)] if under_way else []

    def succeeded(self, reply: Reply) -> bool:
        self._under_way = False
        return reply.ok

    def report(self, name: str) -> list[Message]:
        """Announce what has been done, for a context to pick up."""
        return [(self._reports, SimpleNamespace(data=name))] if self._reports else []


def action_effector(setting: Setting, actions: Sequence[str]) -> Effector:
    """Bind a task's actions. Were they all sent alike, there would be nothing to learn."""
    effector = Effector(setting, actions)
    first, *others = effector.outputs[effector.name].examples
    if others and all(other == first for other in others) and not setting["reports"]:
        hint = "" if setting["values"] else "; give 'messages', or a 'message' that holds $action"
        raise contents(setting).error(f"sends the same for every action{hint}")
    return effector


def contents(setting: Setting) -> Setting:
    """Return the part of an effector's settings that says what it sends."""
    return setting["values"] or setting["messages"] or setting["message"] or setting["type"]


def _ros_name(setting: Setting) -> str:
    name: str = setting.text().rstrip("/")
    if not is_valid_name(name):
        raise setting.error(f"'{setting.text()}' is not a valid ROS name")
    return name


def _message(setting: Setting, name: str) -> Any:
    written = setting["messages"][name] or setting["message"]
    # An empty one would be sent instead, such as a goal at the origin.
    if setting["messages"] and not written:
        raise setting["messages"].error(f"has none for '{name}'")
    if written and not written.is_mapping:
        raise written.error("expected the message's fields, as in {data: 1}")
    return _fill(written.plain() or {}, name)


def _type_name(setting: Setting, middle: str) -> str:
    parts = re.fullmatch(rf"(\w+)/(?:{middle}/)?(\w+)", setting.text())
    if not parts:
        raise setting.error(f"expected a type such as package/{middle}/Name")
    return f"{parts[1]}/{middle}/{parts[2]}"


def _fill(template: Any, name: str) -> Any:
    if isinstance(template, dict):
        return SimpleNamespace(**{key: _fill(value, name) for key, value in template.items()})
    if isinstance(template, list):
        return [_fill(item, name) for item in template]
    return template.replace("$action", name) if isinstance(template, str) else template
