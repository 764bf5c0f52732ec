"""The foraging arena, in either engine: pucks, daylight, and the sensors that foragers add."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from dataclasses import fields
from types import SimpleNamespace as Fields

import numpy as np

from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.simulation import WorldSetup
from qos_rl_nodes.common.stage import Message, Port
from qos_rl_nodes.safety.base import BOOL
from qos_rl_nodes.sim.foraging.arena import Arena
from qos_rl_nodes.sim.foraging.tally import CROWDED, Tally, load_tally
from qos_rl_nodes.sim.physics.engine import BUMPED, GAP, YAW, X, Y
from qos_rl_nodes.sim.physics.topics import WORLD_FRAME
from qos_rl_nodes.sim.physics.world import PhysicsWorld
from qos_rl_nodes.tasks.shared_poses import TEAMMATES, TEAMMATES_PORT
from qos_rl_nodes.tasks.steering import Pose

BEAM, DAYLIGHT = "gripper/beam", "team/illuminance"
DAY_LUX, NIGHT_LUX = 400.0, 5.0

_LAYOUT_STREAM, _LUCK_STREAM = 0xA4E7A, 0x10C4
_MOUTH, _MOUTH_RADIUS = 0.19, 0.045  # Where, ahead of a robot, a puck breaks the beam.
_GRIPPED, _LET_GO = 0.09, 0.1  # Gaps between the fingers.
_OUT_OF_REACH = 0.3  # From a wall.
_IN_FINGERS = 0.1
_LIGHT_TICKS, _TIDY_TICKS, _SAVE_TICKS = 5, 5, 150


class ForagingWorld(PhysicsWorld):
    """A puck counts once it is carried home and let go. It then turns up again in the field."""

    period = 0.2  # As often as a small lidar turns. Learning takes thousands of robot-minutes.

    def __init__(self, settings: Setting, setup: WorldSetup) -> None:
        settings.only(*PhysicsWorld.KEYS, *(each.name for each in fields(Arena)))
        if not setup.robots:
            raise settings["world"].error("is for a team; the task needs 'robots'")
        self.arena = Arena.of(settings, len(setup.robots))
        scene = self.arena.scene(setup.robots, np.random.default_rng([_LAYOUT_STREAM, setup.seed]))
        if len(scene.props) < self.arena.pucks:
            raise settings["pucks"].error(f"only {len(scene.props)} fit; raise simulator.size")
        super().__init__(settings, setup, scene)
        self._setup = setup
        self._beams = [f"{robot}/{BEAM}" for robot in setup.robots]
        self._radios = [f"{robot}/{TEAMMATES}" for robot in setup.robots]
        self.outputs = {
            **self.outputs,
            **dict.fromkeys(self._beams, Port(BOOL)),
            **dict.fromkeys(self._radios, TEAMMATES_PORT),
            DAYLIGHT: Port("sensor_msgs/msg/Illuminance"),
        }
        self.tally = load_tally(setup.folder) if setup.folder else Tally()
        self._header = Fields(frame_id=WORLD_FRAME)
        self._flags = Fields(data=False), Fields(data=True)
        self._carried: dict[int, int] = {}  # Pucks by robot.
        self._touching = [False] * len(setup.robots)
        self._apart = np.diag([math.inf] * len(setup.robots))
        self._day = self._tick = 0
        self._night: bool | None = None

    def resume(self, bookmark: str) -> None:
        """It needs no bookmark: the time of day carries on, and the scene is laid out afresh."""

    def step(self, now: float, messages: Sequence[Message]) -> list[Message]:
        self._now, self._tick = now, round(now / self.period)
        if not self._day:
            self.simulation.reseed(self._tick)
            self._luck = np.random.default_rng([_LUCK_STREAM, self._setup.seed, self._tick])
            self.tally.deliveries = [time for time in self.tally.deliveries if time < now]
        if (day := self.arena.day_number(now)) != self._day:
            self._day = day
            self.begin_episode(day)
        return super().step(now, messages)

    def play(self, messages: Sequence[Message]) -> list[Message]:
        states = self.simulation.exact.states.tolist()
        robots = [complex(state[X], state[Y]) for state in states]
        mouths = [r + cmath.rect(_MOUTH, s[YAW]) for r, s in zip(robots, states, strict=True)]
        pucks = self.simulation.engine.prop_places()
        distances = np.abs(pucks - np.array(mouths)[:, None])
        sent: list[Message] = []
        for robot, puck in enumerate(distances.argmin(axis=1).tolist()):
            in_fingers = distances.item(robot, puck) < _MOUTH_RADIUS
            broken = in_fingers and self._luck.random() >= self.arena.beam_misses
            sent.append((self._beams[robot], self._flags[broken]))
            if in_fingers and states[robot][GAP] < _GRIPPED:
                self._carried[robot] = puck
            elif robot in self._carried and states[robot][GAP] > _LET_GO:
                self._put_down(self._carried.pop(robot), robots)
        if self._tick % _TIDY_TICKS == 0:
            self._tidy(robots, distances.min(axis=0).tolist())
        night = self.arena.is_night(self._now)
        if night != self._night or self._tick % _LIGHT_TICKS == 0:
            self._night = night
            sent.append((DAYLIGHT, Fields(illuminance=NIGHT_LUX if night else DAY_LUX)))
        return sent + self._mind_the_team(states, robots, night)

    def close(self) -> list[Message]:
        try:
            if self._day and self._setup.folder:
                self.tally.save(self._setup.folder)
        finally:
            super().close()
        return []

    def _mind_the_team(
        self, states: list[list[float]], robots: list[complex], night: bool
    ) -> list[Message]:
        """Tell each robot where its nearest teammate believes itself to be, and keep the tally."""
        tally, period, places = self.tally, self.period, np.array(robots)
        nearest = (np.abs(places - places[:, None]) + self._apart).argmin(axis=1).tolist()
        sent: list[Message] = []
        for robot, other in enumerate(nearest):
            poses = [] if other == robot else [self.robot_topics[other].pose]
            sent.append((self._radios[robot], Fields(header=self._header, poses=poses)))
            if night:
                tally.night_seconds += period
                tally.sheltered_seconds += period * (abs(robots[robot]) < self.arena.home_radius)
            elif poses and abs(robots[robot] - robots[other]) < CROWDED:
                tally.crowded_seconds += period
            bumped = states[robot][BUMPED] > 0
            tally.bumps += bumped and not self._touching[robot]
            self._touching[robot] = bumped
        tally.seconds += period * len(robots)
        if self._setup.folder and self._tick % _SAVE_TICKS == 0:
            tally.save(self._setup.folder)
        return sent

    def _put_down(self, puck: int, robots: list[complex]) -> None:
        if abs(self.simulation.engine.prop_places()[puck]) < self.arena.home_radius:
            self.tally.deliveries.append(round(self._now, 3))
            self._scatter(puck, robots)

    def _tidy(self, robots: list[complex], from_fingers: list[float]) -> None:
        """Put back the pucks that were pushed home, or to where no robot goes."""
        edge = self.arena.size / 2 - _OUT_OF_REACH
        for puck, place in enumerate(self.simulation.engine.prop_places().tolist()):
            at_wall = abs(place.real) > edge or abs(place.imag) > edge
            astray = at_wall or abs(place) < self.arena.home_radius
            if astray and from_fingers[puck] > _IN_FINGERS:
                self._scatter(puck, robots)

    def _scatter(self, puck: int, robots: list[complex]) -> None:
        engine = self.simulation.engine
        if spot := self.arena.free_spot(robots, engine.prop_places().tolist(), self._luck):
            engine.place(engine.scene.props[puck].name, Pose(spot.real, spot.imag))
