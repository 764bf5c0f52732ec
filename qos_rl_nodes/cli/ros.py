"""The check that comes before any command that needs ROS."""

from __future__ import annotations

from importlib.util import find_spec

from qos_rl_nodes.common.errors import InputError


def has_ros() -> bool:
    return bool(find_spec("rclpy") and find_spec("qos_rl_nodes.msg"))


def require_ros(command: str) -> None:
    if not has_ros():
        raise InputError(
            f"'{command}' needs ROS 2 and this package's messages: source a colcon workspace that "
            "has it, or use './run' in a clone; 'qos-rl train' works without ROS"
        )
