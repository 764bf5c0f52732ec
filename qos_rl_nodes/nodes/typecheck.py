"""Checks ports and bindings against the ROS types that they name, without starting a node."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec

from qos_rl_nodes.common.effector import contents
from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.stage import Port, Stage
from qos_rl_nodes.context.monitor import Monitor
from qos_rl_nodes.nodes.messages import interface, to_ros


def check_port(port: Port) -> None:
    """Refuse a type that does not exist, or a user's message that does not fit it."""
    own = port.written_in
    with _placed(own and own["type"]):
        kind = interface(port.type)
    if port.delivery == "call":
        from qos_rl_nodes.nodes.calls import request_class  # It imports rclpy, which is slow.

        with _placed(own):
            kind = request_class(port)
    with _placed(own and contents(own)):
        for example in port.examples:
            to_ros(kind, example)


@contextmanager
def _placed(setting: Setting | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(error.cause, *(setting.place if setting else ())) from None


def check_types(stages: Mapping[str, Stage]) -> set[str]:
    """Return the message packages that this computer lacks, whose types go unchecked."""
    lacking: set[str] = set()
    for name, stage in stages.items():
        ports = {
            t: port for t, port in {**stage.inputs, **stage.outputs}.items() if not port.optional
        }
        absent = {package for port in ports.values() if (package := _absent_package(port))}
        lacking |= absent
        if isinstance(stage, Monitor) and not absent:
            stage.check_types(lambda kind: interface(kind)())
        for topic, port in ports.items():
            try:
                if not _absent_package(port):
                    check_port(port)
            except InputError as error:
                raise InputError(f"{topic}: {error.cause}", error.place or name) from None
    return lacking


def _absent_package(port: Port) -> str:
    package, slash, _ = port.type.partition("/")
    return package if slash and package.isidentifier() and not find_spec(package) else ""
