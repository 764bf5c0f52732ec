"""What a physics engine does for a world. It knows nothing of noise, messages or scenarios."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.sim.physics.scene import Scene
from qos_rl_nodes.tasks.steering import Pose

Floats = NDArray[np.float64]

# The columns of commands. GRIP is 1 to close the fingers and keep squeezing, and 0 to open them.
COMMAND_SPEED, COMMAND_TURN_RATE, COMMAND_GRIP = range(3)
# The columns of states. The pose is the true one, with YAW from -pi to pi. BUMPED is 1 if the
# robot touched an obstacle, a figure or a robot during the tick; props are too light to count.
# GAP is the distance between the fingers, which stop at a prop that they hold.
X, Y, YAW, SPEED, TURN_RATE, BUMPED, GAP = range(7)


class Readings(NamedTuple):
    """The end of a tick, without noise, in a row for each robot. The next tick may reuse them."""

    states: Floats
    ranges: Floats  # By beam, from the sensor's centre; inf where nothing is within its range.


class Engine(ABC):
    """Named by a robot file's `simulator.engine`, with `simulator.engine_options` as `options`.

    Building one only checks the options. Whatever takes time or needs a library waits for `start`.
    """

    def __init__(self, scene: Scene, period: float, options: Setting, gui: bool) -> None:
        self.scene = scene
        self.period = period

    @abstractmethod
    def start(self) -> None:
        """Build the scene as `reset` leaves it. Called once, before any method but `close`."""

    @abstractmethod
    def step(self, commands: Floats) -> Readings:
        """Advance by `period`. The commands, a row a robot, are finite and within the limits."""

    @abstractmethod
    def reset(self) -> None:
        """Put every body back where it started, at rest, with all fingers open."""

    @abstractmethod
    def place(self, name: str, pose: Pose) -> None:
        """Put a figure, prop or robot somewhere, at rest. A grasp that it was part of is lost."""

    @abstractmethod
    def pose(self, name: str) -> Pose:
        """Return where a figure, prop or robot truly is, or has just been placed."""

    def prop_places(self) -> NDArray[np.complex128]:
        """Return where all the props are, as x + iy."""
        return np.array([complex(*self.pose(prop.name)[:2]) for prop in self.scene.props])

    def close(self) -> None:  # noqa: B027
        """Free what `start` took, if it was called."""
