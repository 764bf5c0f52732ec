"""Where a stage's topics lie in the graph, given its robot and whether the run is simulated."""

from __future__ import annotations

import re
from functools import lru_cache

from qos_rl_nodes.common.simulation import simulated_name

_OWNED = re.compile(r"(robot_\d+|team)/(.+)")
_VALID = re.compile(r"(?!.*__)(?=.{1,200}\Z)(~?/)?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


def is_valid_name(name: str) -> bool:
    """Tell whether ROS takes this as a topic's or a service's name."""
    return bool(_VALID.fullmatch(name))


def robot_names(count: int) -> tuple[str, ...]:
    return tuple(f"robot_{number}" for number in range(1, count + 1))


@lru_cache(maxsize=4096)
def run_name(name: str, robot: str, simulated: bool) -> str:
    """Return a topic's or service's name within the run's namespace.

    In a team, a name is the robot's own unless it starts with `team/` or with a robot's name.
    """
    if name.startswith("/") and not simulated:
        return name
    if owned := _OWNED.fullmatch(name):
        robot, name = owned.groups()
    if simulated:
        name = simulated_name(name)
    return f"{robot}/{name}" if robot else name
