"""The checks that come before any command that needs ROS."""

from __future__ import annotations

import multiprocessing
from collections.abc import Mapping
from importlib.util import find_spec

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.stage import Stage


def has_ros() -> bool:
    return bool(find_spec("rclpy") and find_spec("qos_rl_nodes.msg"))


def require_ros(command: str) -> None:
    if not has_ros():
        raise InputError(
            f"'{command}' needs ROS 2 and this package's messages: source a colcon workspace that "
            "has it, or use './run' in a clone; 'qos-rl train' works without ROS"
        )


def check_types_apart(stages: Mapping[str, Stage]) -> None:
    """Check in a child process. The types take up to 25 MB, which this one would never free."""
    forking = multiprocessing.get_context("fork")
    refusals = forking.SimpleQueue()

    def check() -> None:
        from qos_rl_nodes.nodes.typecheck import check_types

        try:
            check_types(stages)
        except InputError as error:
            refusals.put((error.cause, error.place))

    child = forking.Process(target=check)
    child.start()
    child.join()
    if not refusals.empty():
        raise InputError(*refusals.get())
