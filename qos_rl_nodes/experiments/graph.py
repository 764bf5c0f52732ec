"""A run's ROS graph as plain data, for both the launch files and `qos-rl run`."""

from __future__ import annotations

import os
import re
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from qos_rl_nodes.common.errors import InputError, Unsaved
from qos_rl_nodes.common.files import write_atomically
from qos_rl_nodes.common.plugins import is_own
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.experiments.discovery import wider_discovery
from qos_rl_nodes.experiments.options import PARENT_VARIABLE
from qos_rl_nodes.experiments.run_config import Run
from qos_rl_nodes.experiments.stages import chains

DEADLINE = 10.0  # Seconds for which a simulator waits for a tick's answer.
_SHARING = ("context_monitor", "qos_reasoner")
_GATE = "safety_gate"


@dataclass(frozen=True)
class Process:
    nodes: tuple[str, ...]
    namespace: str
    respawn: bool = False
    last: bool = False  # The run is over when this one succeeds.

    def ends_run(self, exit_code: int) -> bool:
        return not self.respawn or (self.last and not exit_code) or exit_code == Unsaved.EXIT_CODE


@dataclass(frozen=True)
class Graph:
    processes: tuple[Process, ...]
    parameters_file: Path
    environment: dict[str, str]


def read_namespace(options: Setting, outer: str = "") -> str:
    namespace = options["namespace"].text("")
    if not namespace.startswith("/"):
        namespace = f"{outer.rstrip('/')}/{namespace}"
    namespace = namespace.strip("/")
    if not re.fullmatch(r"([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?", namespace, re.ASCII):
        raise options["namespace"].error("use letters, digits and _, starting with a letter")
    return f"/{namespace}"


def read_speed(options: Setting, default: str) -> float:
    """Return simulated seconds for each real one; 0 is as fast as possible."""
    free_running = options["free_running"].flag(False)
    watched = free_running or options["gui"].flag(False)
    if options["speed"].text("1" if watched else default) != "max":
        return options["speed"].number(1.0, least=0.001, most=1000)
    if free_running:
        raise options["speed"].error("a free-running simulator needs a number, not max")
    return 0.0


def node_environment() -> dict[str, str]:
    # Small matrices gain nothing from threads, and idle ones would spin on a robot's few cores.
    return {PARENT_VARIABLE: str(os.getpid()), "OMP_NUM_THREADS": "1"}


def _light_nodes(run: Run) -> list[str]:
    """Name a lone robot's nodes that share a process, which saves memory and messages."""
    names = [*_SHARING, *run.settings["perception"].entries()]
    if run.simulated:
        return names
    # Never the keeper, which waits for the disk, or a user's behaviour, which may be slow.
    behaviors = run.settings["behaviors"].entries().items()
    ours = [name for name, own in behaviors if not is_own(own["stage"].text(""))]
    return [*names, "planner", *ours]


def describe(run: Run, namespace: str, speed: float, deadline: float = DEADLINE) -> Graph:
    """Lay the graph out, and write the nodes' parameters into the run's folder."""
    parameters: dict[str, Any] = {"/**": {"ros__parameters": {"run_folder": str(run.folder)}}}
    processes = []
    if run.simulated:
        processes.append(Process(("simulator",), namespace))
        parameters["/**/simulator"] = {"ros__parameters": {"speed": speed, "deadline": deadline}}
    for member in run.present:
        own = f"{namespace.rstrip('/')}/{member.robot}" if member.robot else namespace
        names = [name for chain in chains(member) for name in chain.names]
        names = [name for name in names if run.side in (None, run.method.side_of(name))]
        apart = (_GATE, *run.method.passive)
        # A team needs its memory for more robots, and carries on while one of them restarts.
        light = names if member.robot else _light_nodes(run)
        shared = [name for name in names if name in light and name not in apart]
        alone = [(name,) for name in names if name not in shared]
        for nodes in filter(None, (tuple(shared), *alone)):
            last = run.method.keeper in nodes and member is run.present[-1]
            processes.append(Process(nodes, own, bool(member.robot) or nodes[0] in apart, last))
        if member.robot:
            parameters[f"{own}/*"] = {"ros__parameters": {"member": member.robot}}
    path = run.folder / "parameters.yaml"
    write_atomically(path, yaml.safe_dump(parameters, sort_keys=False, allow_unicode=True))

    environment = node_environment()
    if run.simulated and "ROS_AUTOMATIC_DISCOVERY_RANGE" not in os.environ:
        environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if (os.environ | environment).get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST":
        environment |= wider_discovery(run.folder, len(processes))
    return Graph(tuple(processes), path, environment)


@contextmanager
def sole_use_of(namespace: str) -> Iterator[None]:
    """Keep two runs on this computer from hearing each other's topics."""
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    with socket.socket(socket.AF_UNIX) as claim:
        try:
            # An abstract socket vanishes with its process, and is per network like DDS traffic.
            if sys.platform == "linux":
                claim.bind(f"\0qos_rl_nodes:{domain}:{namespace}"[:107])
        except OSError:
            raise InputError(
                f"another run is using the namespace '{namespace}' in ROS domain {domain}; "
                "stop it, or give this one another namespace or ROS_DOMAIN_ID"
            ) from None
        yield
