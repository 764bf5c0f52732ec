"""The mall in which the robot has to fetch each gift and drive it to the child."""

from __future__ import annotations

import math
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path

from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.simulation import BOOKMARK, WorldSetup
from qos_rl_nodes.common.stage import Message
from qos_rl_nodes.common.world import Deed, Truth
from qos_rl_nodes.sim.mall.stall import COUNTER_RADIUS, EXIT, QUEUE, ROBOT, stall
from qos_rl_nodes.sim.mall.truth import judge
from qos_rl_nodes.sim.mall.visitors import TEXT_PORT, Visitors
from qos_rl_nodes.sim.mall.world import REQUEST, Mall
from qos_rl_nodes.sim.physics.engine import GAP
from qos_rl_nodes.sim.physics.scene import Prop
from qos_rl_nodes.sim.physics.world import PhysicsWorld
from qos_rl_nodes.tasks.santabot.floor_plan import COUNTER
from qos_rl_nodes.tasks.steering import Pose

MAX_TOYS = 100

_UNASKED_SECONDS = 4.0  # A child for whom no gift is chosen leaves after this.
_BREAK_SECONDS = 2.0  # Between queues: enough for the robot to get back.
_STEP_UP_SECONDS = 1.0
_TIDY_TICKS = 5
_ASTRAY = 0.01
_ELBOW_ROOM = 0.33  # From the robot's centre, so that no gift is put down on its fingers.
_LET_GO = 0.02  # By how much the fingers' gap exceeds the width of a gift that is free.

# Yields each tick's messages.
Script = Generator[list[Message], None, None]


class DrivingMall(PhysicsWorld):
    """The instant mall's children. One takes a gift that is put down on the counter for them."""

    def __init__(self, settings: Setting, setup: WorldSetup) -> None:
        settings.only(*PhysicsWorld.KEYS, *Visitors.KEYS, "patience")
        if len(setup.actions) > MAX_TOYS:
            raise settings["world"].error(f"has shelves for at most {MAX_TOYS} toys")
        super().__init__(settings, setup, stall(len(setup.actions)))
        self.inputs = {**self.inputs, REQUEST: TEXT_PORT}
        self.outputs = {**self.outputs, **Visitors.OUTPUTS}
        self._visitors = Visitors(settings, setup)
        self._patience: float = settings["patience"].number(30.0, least=1, most=3600)
        self._gifts = self.simulation.scene.props
        self._queue = [figure.name for figure in self.simulation.scene.figures]
        self._requested: int | None = None
        self._script = self._serve_children()

    @classmethod
    def files(cls, settings: Setting) -> dict[str, Path]:
        return Mall.files(settings)

    def play(self, messages: Sequence[Message]) -> list[Message]:
        for _, message in messages:
            self._requested = self._visitors.toy_places.get(message.data)
        return next(self._script)

    def resume(self, bookmark: str) -> None:
        self._visitors.resume(bookmark)

    def truth(self, episodes: Iterable[Sequence[Deed]]) -> Truth:
        return judge(self._visitors, episodes)

    def _serve_children(self) -> Script:
        self.begin_episode(self._next_child()[0])
        while True:
            yield from self._step_up()
            if self._visitors.at_front:
                # Every episode starts alike, so a run that is resumed here goes on exactly.
                yield from self._pause(_BREAK_SECONDS)
                self.reset()
                self._queue.sort()
            self.simulation.reseed(*self._next_child())
            yield []
            self._requested = None
            yield self._visitors.arrive()
            yield from self._wait_for_gift()
            departure = self._visitors.depart()
            if self._visitors.at_front:
                self.begin_episode(self._next_child()[0])
            yield departure
            self._tidy()

    def _next_child(self) -> tuple[int, int]:
        return self._visitors.locate(dict(self._visitors.arrive())[BOOKMARK].data)

    def _pause(self, seconds: float) -> Script:
        for _ in range(round(seconds / self.period)):
            yield []

    def _wait_for_gift(self) -> Script:
        for tick in range(round(self._patience / self.period)):
            if (toy := self._requested) is None:
                if tick * self.period > _UNASKED_SECONDS:
                    return
            elif self._on_counter(self._gifts[toy]):
                yield self._visitors.receive(toy)
                # The child lingers as in the instant mall, so that a face fades just as much.
                yield from self._pause(Mall.period - self.period)
                return
            if tick % _TIDY_TICKS == 0:
                self._tidy()
            yield []

    def _step_up(self) -> Script:
        """Walk the first child away and the others forward. The first then joins at the back."""
        engine, ticks = self.simulation.engine, round(_STEP_UP_SECONDS / self.period)
        for tick in range(1, ticks + 1):
            for name, start, end in zip(self._queue, QUEUE, (EXIT, *QUEUE), strict=False):
                place = (a + (b - a) * tick / ticks for a, b in zip(start, end, strict=True))
                engine.place(name, Pose(*place))
            yield []
        self._queue.append(self._queue.pop(0))
        engine.place(self._queue[-1], QUEUE[-1])

    def _on_counter(self, gift: Prop) -> bool:
        place = self.simulation.engine.pose(gift.name)
        return math.dist(place[:2], COUNTER[:2]) < COUNTER_RADIUS and not self._held(gift, place)

    def _held(self, gift: Prop, place: Pose) -> bool:
        closed = self.simulation.exact.states[0, GAP] < 2 * gift.shape.radius + _LET_GO
        return bool(closed) and self._near_robot(place)

    def _near_robot(self, place: Pose) -> bool:
        return math.dist(place[:2], self.simulation.engine.pose(ROBOT)[:2]) < _ELBOW_ROOM

    def _tidy(self) -> None:
        """Restock, as staff would: gifts that were given away, dropped or knocked aside."""
        engine = self.simulation.engine
        for gift in self._gifts:
            place = engine.pose(gift.name)
            astray = math.dist(place[:2], gift.pose[:2]) > _ASTRAY
            if astray and not (self._held(gift, place) or self._near_robot(gift.pose)):
                engine.place(gift.name, gift.pose)
