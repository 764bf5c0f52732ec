"""A topic as a bindings file names it."""

from __future__ import annotations

import re
from typing import Any

from qos_rl_nodes.common.names import is_valid_name
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.stage import Port
from qos_rl_nodes.context.faults import InvalidError

ID = "$id"
_TYPE = re.compile(r"([a-z]\w*)/(?:(msg|action)/)?([A-Z]\w*)", re.ASCII)


class Topic:
    def __init__(self, setting: Setting, per_subject: bool = False) -> None:
        self.setting = setting
        self.name: str = setting["topic"].text()
        if per_subject and ID not in self.name:
            raise setting["topic"].error(f"must hold {ID} where the subject's id goes")
        if ID in self.name and not per_subject:
            raise setting["topic"].error(f"{ID} needs a 'subject'")
        if not self.of("id"):
            raise setting["topic"].error(f"'{self.name}' is not a valid topic name")
        if not (match := _TYPE.fullmatch(setting["type"].text())):
            raise setting["type"].error("expected a message type, such as std_msgs/msg/String")
        self.port = Port(f"{match[1]}/{match[2] or 'msg'}/{match[3]}", "sensor")

    def of(self, subject_id: str) -> str | None:
        """Return the name for one id, unless ROS would refuse it."""
        name = self.name.replace(ID, subject_id)
        return name if is_valid_name(name) else None

    def check(self, message: Any) -> None:
        """Refuse a message that says it is of another type, as rosbags' and rclpy's can."""
        kind = type(message)
        sent = getattr(message, "__msgtype__", self.port.type)
        if hasattr(message, "get_fields_and_field_types"):
            sent = "/".join([*kind.__module__.split(".")[:2], kind.__name__])
        if sent != self.port.type:
            raise InvalidError(f"the message is a {sent}, not a {self.port.type}")
