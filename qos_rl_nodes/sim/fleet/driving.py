"""The floor on which robots drive each move, in the 2D engine or in Gazebo."""

from __future__ import annotations

import math
from collections.abc import Generator, Sequence

import numpy as np

from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.simulation import WorldSetup
from qos_rl_nodes.common.stage import Message, Problem
from qos_rl_nodes.sim.fleet.referee import REMIND_TICKS, Referee
from qos_rl_nodes.sim.physics.grid import CELL_SIZE, cell_pose, grid_lines
from qos_rl_nodes.sim.physics.scene import Body, Box, Robot, Scene, room, team_color
from qos_rl_nodes.sim.physics.world import PhysicsWorld
from qos_rl_nodes.tasks.cell_driving import centre
from qos_rl_nodes.tasks.fleet.view import CELL, NUMBERS_PORT, Cell, numbers
from qos_rl_nodes.tasks.steering import Pose

MAX_SIDE = 16
EPISODES = 10
DRIVING_TICKS = 300  # For one step of the whole fleet. After that the episode is given up.
SETTLING_TICKS = 3
ON_CELL, AT_REST = 0.06, 0.002  # In metres, and metres a tick.
_CRATE = Box(0.9 * CELL_SIZE, 0.9 * CELL_SIZE)
_CRATE_COLOR = (0.62, 0.48, 0.3)
_STORE = (-1, -1)  # Spare crates stand inside each other here, outside the wall.

# Gives each tick's messages, and is sent those of the next.
Script = Generator[list[Message], Sequence[Message], None]


class DrivingFleet(PhysicsWorld):
    """POGEMA's rules say which moves happen. Each robot is then granted its cell, and drives there.

    One that has arrived is lifted off the floor.
    """

    def __init__(self, settings: Setting, setup: WorldSetup) -> None:
        settings.only(*self.KEYS, *Referee.KEYS)
        self._referee = referee = Referee(settings, setup, MAX_SIDE)
        places, side = self._places(), referee.side
        edge = (side - 0.5) * CELL_SIZE
        scene = Scene(
            "fleet",
            tuple(
                Robot(name, places.pop(name), team_color(n)) for n, name in enumerate(setup.robots)
            ),
            room(-CELL_SIZE / 2, -CELL_SIZE / 2, edge, edge),
            tuple(Body(name, pose, _CRATE, _CRATE_COLOR) for name, pose in places.items()),
            patches=grid_lines(side, side, CELL_SIZE),
        )
        super().__init__(settings, setup, scene)
        self.inputs = {**self.inputs, **referee.inputs}
        grants = {f"{robot}/{CELL}": NUMBERS_PORT for robot in setup.robots}
        self.outputs = {**self.outputs, **referee.outputs, **grants}
        self._stranded: list[int] = []
        self._script = self._episodes()
        next(self._script)

    @classmethod
    def episodes(cls, settings: Setting) -> int:
        return EPISODES

    def play(self, messages: Sequence[Message]) -> list[Message]:
        return self._script.send(messages)

    def resume(self, bookmark: str) -> None:
        self._referee.resume(bookmark)

    def problems(self) -> list[Problem]:
        names = (self._referee.robots[robot] for robot in self._stranded)
        return [*self._referee.problems(), *(Problem(n, "did not reach its cell") for n in names)]

    def _episodes(self) -> Script:
        referee = self._referee
        yield []
        while True:
            yield from self._lay_out()
            stranded: list[int] = []
            while not referee.over and not stranded:
                messages = yield referee.ask()
                while (reminders := referee.hear(messages)) is not None:
                    messages = yield reminders
                before = list(referee.floor.places)
                referee.advance()
                yield from self._drive(before)
                stranded = self._stranded
            verdicts = referee.conclude(stranded)
            referee.begin(referee.episode + 1)
            self.begin_episode(referee.episode)
            yield verdicts

    def _lay_out(self) -> Script:
        yield [self._grant(robot, ()) for robot in range(len(self._referee.robots))]
        for name, pose in self._places().items():
            self.simulation.engine.place(name, pose)
        self.simulation.reseed(self._referee.episode)
        self.begin_episode(self._referee.episode)
        for _ in range(SETTLING_TICKS):
            yield []

    def _drive(self, before: list[Cell]) -> Script:
        """A robot that follows another sets off once that one is well on its way."""
        floor, engine, names = self._referee.floor, self.simulation.engine, self._referee.robots
        moving = [robot for robot, cell in enumerate(floor.places) if cell != before[robot]]
        arriving = [robot for robot in moving if robot not in floor.going]
        granted_at: dict[int, int] = {}
        poses = [engine.pose(name)[:2] for name in names]
        for tick in range(DRIVING_TICKS):
            earlier, poses, sent = poses, [engine.pose(name)[:2] for name in names], []
            for robot in list(moving):
                target = centre(floor.places[robot], CELL_SIZE)
                gaps = [math.dist(pose, target) for pose in poses]
                speed = math.dist(poses[robot], earlier[robot])
                if gaps.pop(robot) < ON_CELL and speed < AT_REST:
                    moving.remove(robot)
                    sent.append(self._grant(robot, ()))
                    continue
                vacated = min(gaps, default=math.inf) > 0.7 * CELL_SIZE
                if vacated and (tick - granted_at.setdefault(robot, tick)) % REMIND_TICKS == 0:
                    sent.append(self._grant(robot, floor.places[robot]))
            yield sent
            if not moving:
                break
        self._stranded = moving
        for robot in arriving:
            engine.place(names[robot], cell_pose((-2, robot), CELL_SIZE))

    def _grant(self, robot: int, cell: Sequence[int]) -> Message:
        return f"{self._referee.robots[robot]}/{CELL}", numbers(cell)

    def _places(self) -> dict[str, Pose]:
        """Return where every robot and crate stands as the episode starts."""
        layout = self._referee.floor.layout
        cells = dict(zip(self._referee.robots, layout.starts, strict=True))
        for (row, column), blocked in np.ndenumerate(layout.obstacles):
            cells[f"crate_{row}_{column}"] = (row, column) if blocked else _STORE
        return {name: cell_pose(cell, CELL_SIZE) for name, cell in cells.items()}
