"""The hose with robots that drive, in the 2D engine or in Gazebo."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.simulation import WorldSetup
from qos_rl_nodes.common.stage import Message
from qos_rl_nodes.sim.hose.contacts import length_limits, violations
from qos_rl_nodes.sim.hose.game import Game, GameWorld
from qos_rl_nodes.sim.physics.engine import BUMPED
from qos_rl_nodes.sim.physics.grid import CELL_SIZE, cell_pose, grid_lines
from qos_rl_nodes.sim.physics.model import BODY_HEIGHT
from qos_rl_nodes.sim.physics.scene import Body, Cylinder, Robot, Scene, team_color
from qos_rl_nodes.sim.physics.world import PhysicsWorld
from qos_rl_nodes.tasks.cell_driving import cell_at
from qos_rl_nodes.tasks.hose.board import CHOICE, CHOICE_PORT, CLAIM, CLAIM_PORT, NOTHING
from qos_rl_nodes.tasks.hose.geometry import offset
from qos_rl_nodes.tasks.hose.rules import MOVES

MAX_GRID = 101
_MOVE_BY_OFFSET = {step: name for name, step in MOVES.items()}


@dataclass(frozen=True)
class HoseScene(Scene):
    """The hose runs from the first obstacle through the robots, in their order."""

    shortest: float = 0.0  # The limits of each segment's length, in metres.
    longest: float = 0.0


class DrivingHose(GameWorld, PhysicsWorld):
    def __init__(self, settings: Setting, setup: WorldSetup) -> None:
        settings.only(*PhysicsWorld.KEYS, *Game.KEYS)
        settings["grid"].integer(most=MAX_GRID)
        self.game = Game(settings, setup, swept=True)
        self._names = setup.robots
        self._taut = length_limits(self.game.rules)[0] * CELL_SIZE
        PhysicsWorld.__init__(self, settings, setup, self._scene())
        self._claims = [f"{robot}/{CLAIM}" for robot in setup.robots]
        self._choices = [f"{robot}/{CHOICE}" for robot in setup.robots]
        self.inputs = {**self.inputs, **dict.fromkeys(self._claims, CLAIM_PORT)}
        self.inputs |= dict.fromkeys(self._choices, CHOICE_PORT)
        self.outputs = {**self.outputs, **self.game.outputs}
        self._laid_out = False
        self._chosen = NOTHING

    def play(self, messages: Sequence[Message]) -> list[Message]:
        game = self.game
        if self._laid_out and game.ended:
            game.deal(game.board.episode + 1)
            self._laid_out = False
        if not self._laid_out:
            self._lay_out()
            return []  # The robots' sensors show their new places from the next tick.
        if not game.board.over:
            self._judge(messages)
        return game.announce()

    def _scene(self) -> HoseScene:
        rules, hose = self.game.rules, self.game.board.hose
        robots = tuple(
            Robot(name, cell_pose(cell, CELL_SIZE), team_color(place))
            for place, (name, cell) in enumerate(zip(self._names, hose[1:], strict=True))
        )
        source = Body("source", cell_pose(rules.source, CELL_SIZE), Cylinder(0.12, BODY_HEIGHT))
        return HoseScene(
            "hose",
            robots,
            (source,),
            patches=grid_lines(rules.grid, rules.grid, CELL_SIZE),
            # Neighbours come within 0.71 cells as they pass each other.
            shortest=0.6 * CELL_SIZE,
            longest=length_limits(rules)[1] * CELL_SIZE,
        )

    def _lay_out(self) -> None:
        board = self.game.board
        self.reset()
        self.simulation.reseed(board.episode)
        self.begin_episode(board.episode)
        for name, cell in zip(self._names, board.hose[1:], strict=True):
            self.simulation.engine.place(name, cell_pose(cell, CELL_SIZE))
        self._laid_out, self._chosen = True, NOTHING

    def _judge(self, messages: Sequence[Message]) -> None:
        """End the turn when physics shows a broken rule, or else when the robot has stopped."""
        board, mover, claimed = self.game.board, self.game.board.mover, None
        for topic, message in messages:
            if topic == self._choices[mover - 1] and message.data in MOVES:
                self._chosen = message.data
            elif topic == self._claims[mover - 1]:
                claimed = claimed or board.claimed_move(message.data)
        masts = [cell_pose(board.hose[0], CELL_SIZE)[:2]]
        masts += [self.simulation.engine.pose(name)[:2] for name in self._names]
        bumped = bool(self.simulation.exact.states[:, BUMPED].any())
        broken = violations(masts, mover, bumped, board.rules, CELL_SIZE, self._taut)
        if claimed == NOTHING and not broken:
            # The gate kept it from what it was driving at, which counts as the collision.
            aimed_at = board.after(self._chosen).broken
            broken = ("collided",) if "collided" in aimed_at else ()
        if broken:
            self.game.play(self._chosen, broken)
        elif claimed:
            # Where it truly is counts, and not what it says.
            step = offset(board.hose[mover], cell_at(masts[mover], CELL_SIZE))
            made = _MOVE_BY_OFFSET.get(step, NOTHING)
            self.game.play(NOTHING if claimed == NOTHING and made == "none" else made, ())
        if broken or claimed:
            self._chosen = NOTHING
