"""The arena's layout: a square room with a round home at the origin, and pucks all around that."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.sim.physics.scene import Body, Cylinder, Prop, Robot, Scene, room, team_color
from qos_rl_nodes.tasks.steering import Pose

MAX_PUCKS = 200
WALL_GAP = 0.45  # Robots turn away before they would reach a puck that lies nearer to a wall.

_HOME_GAP = 0.25
_ROBOT_SPACING, _PUCK_SPACING, _ELBOW_ROOM = 0.7, 0.14, 0.35
_ATTEMPTS = 200


@dataclass(frozen=True)
class Arena:
    """In metres and seconds."""

    size: float = 4.6
    home_radius: float = 1.0
    pucks: int = 24
    day: float = 55.0
    night: float = 20.0
    beam_misses: float = 0.1  # The chance, in a tick, that a puck in the fingers goes unnoticed.

    @classmethod
    def of(cls, settings: Setting, robots: int) -> Arena:
        """The usual room grows for a team that it could not hold."""
        usual = cls()
        home_radius = settings["home_radius"].number(usual.home_radius, least=0.3, most=10)
        smallest = round(max(2 * home_radius + 2.2, _ROBOT_SPACING * (robots**0.5 + 2)), 1)
        return cls(
            settings["size"].number(max(usual.size, smallest), least=smallest, most=100),
            home_radius,
            settings["pucks"].integer(usual.pucks, least=1, most=MAX_PUCKS),
            settings["day"].number(usual.day, least=1),
            settings["night"].number(usual.night, least=0),
            settings["beam_misses"].number(usual.beam_misses, least=0, most=1),
        )

    def is_night(self, time: float) -> bool:
        return round(time, 6) % (self.day + self.night) >= self.day

    def day_number(self, time: float) -> int:
        return int(round(time, 6) // (self.day + self.night)) + 1

    def scene(self, robots: Iterable[str], rng: np.random.Generator) -> Scene:
        names, half = list(robots), self.size / 2
        count = int((self.size - 2 * WALL_GAP) / _ROBOT_SPACING) + 1
        lines = np.linspace(WALL_GAP - half, half - WALL_GAP, count).tolist()
        starts = rng.permutation([complex(x, y) for x in lines for y in lines])[: len(names)]
        team = tuple(
            Robot(name, Pose(start.real, start.imag, yaw), team_color(place))
            for place, (name, start, yaw) in enumerate(
                zip(names, starts.tolist(), rng.uniform(-3, 3, len(names)).tolist(), strict=True)
            )
        )
        pucks: list[complex] = []
        while len(pucks) < self.pucks and (spot := self.free_spot(starts, pucks, rng)):
            pucks.append(spot)
        props = tuple(
            Prop(f"puck_{number}", Pose(spot.real, spot.imag))
            for number, spot in enumerate(pucks, 1)
        )
        home = Body("home", Pose(0, 0), Cylinder(self.home_radius), (0.45, 0.75, 0.45))
        return Scene("foraging", team, room(-half, -half, half, half), (), props, (home,))

    def free_spot(
        self, robots: Iterable[complex], pucks: Iterable[complex], rng: np.random.Generator
    ) -> complex | None:
        """Draw a place for a puck, outside home and clear of everything, if one can be found."""
        reach = self.size / 2 - WALL_GAP
        taken = [(0j, self.home_radius + _HOME_GAP)]
        taken += [(robot, _ELBOW_ROOM) for robot in robots]
        taken += [(puck, _PUCK_SPACING) for puck in pucks]
        for _ in range(_ATTEMPTS):
            spot = complex(*rng.uniform(-reach, reach, 2).tolist())
            if all(abs(spot - place) > gap for place, gap in taken):
                return spot
        return None
