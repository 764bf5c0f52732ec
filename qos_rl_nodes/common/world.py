"""What a simulator offers beyond being a stage."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.stage import Stage

# Where a decision began, and the action that was executed there, if any.
Deed = tuple[str, str | None]


class EpisodeTruth(NamedTuple):
    """What an episode's actions were worth, in the world's own unit."""

    worth: float
    optimum: float  # The most for a policy that knows everything hidden.
    expected_worth: float  # With the luck averaged out.
    expected_optimum: float  # The most, likewise, for a policy that sees what the robot sees.
    forbidden: int  # Actions that the world's rules did not allow. They are worth nothing.


@dataclass(frozen=True)
class Truth:
    """What only a simulator knows about a run. It is for reports: no learner sees it."""

    episodes: list[EpisodeTruth]
    ceiling: float | None  # The best mean score from what the robot sees, as a share of 1.
    features: tuple[str, ...]
    # For each combination of the features' labels, the expected worth of each of the actions.
    preferences: dict[tuple[str, ...], list[float]]


class World(Stage):
    """Built as `World(settings, setup)`, and stepped once every `period` of simulated time.

    A step takes the commands that answered the last one and returns the sensors' messages.
    """

    @classmethod
    def files(cls, settings: Setting) -> dict[str, Path]:
        """Return the input files by their key in `settings`, for a run's folder to keep."""
        return {}

    @classmethod
    def episodes(cls, settings: Setting) -> int | None:
        """Return how long a run lasts unless told otherwise, as when it has a list of cases."""
        return None

    @abstractmethod
    def resume(self, bookmark: str) -> None:
        """Carry on from just after the decision that began at `bookmark`."""

    def truth(self, episodes: Iterable[Sequence[Deed]]) -> Truth | None:
        """Judge a run with the same settings and setup, if this world can."""
        return None


def world_class(simulator: Setting) -> type[World]:
    # By import path, so that nothing that runs on a robot imports a simulator.
    kind = simulator["world"].imported()
    if not (isinstance(kind, type) and issubclass(kind, World)):
        raise simulator["world"].error(f"must derive from {__name__}.World")
    return kind
