"""A building whose boxes are wanted in other rooms, and in which things do not stay as they are."""

from __future__ import annotations

import math
from collections.abc import Generator, Sequence
from functools import partial
from types import SimpleNamespace

import numpy as np

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.simulation import BOOKMARK, BOOKMARK_PORT, WorldSetup
from qos_rl_nodes.common.stage import Message, Port
from qos_rl_nodes.sim.delivery.building import ROBOT, bay, building
from qos_rl_nodes.sim.physics.engine import GAP, SPEED
from qos_rl_nodes.sim.physics.model import OPEN_GAP
from qos_rl_nodes.sim.physics.topics import WORLD_FRAME
from qos_rl_nodes.sim.physics.world import PhysicsWorld
from qos_rl_nodes.tasks.delivery.bearings import POINT_PORT
from qos_rl_nodes.tasks.delivery.floor import Floor
from qos_rl_nodes.tasks.steering import Pose

ON_DUTY, DELIVERED, DISTURBANCE = "order/open", "order/delivered", "order/disturbance"
COMPLETED, OVERDUE = "order/completed", "order/overdue"

_LAYOUT_STREAM = 0xB0C5
_BREAK_TICKS = 10
_REPEAT_TICKS = 5
_LATEST_DISTURBANCE = 20.0  # Seconds into an episode, from which one waits for its moment.
_LET_GO, _IN_FINGERS = OPEN_GAP - 0.01, 0.3
_FLAG_PORT, _EVENT_PORT = Port("std_msgs/msg/Bool"), Port("std_msgs/msg/Empty")

# Yields each tick's messages.
Script = Generator[list[Message], None, None]


class Building(PhysicsWorld):
    """Each episode puts the robot and the boxes in random rooms, with all doors open."""

    def __init__(self, settings: Setting, setup: WorldSetup) -> None:
        own = ("floor", "orders", "time_limit", "crowd", "door_closes", "box_moves")
        settings.only(*PhysicsWorld.KEYS, *own)
        self._floor = floor = Floor(settings["floor"])
        orders = settings["orders"].only(*floor.boxes)
        self._orders = {box: orders[box].choice(floor.rooms) for box in floor.boxes}
        if len(floor.rooms) < 3:
            raise settings["floor"]["rooms"].error("needs at least 3, for boxes to be moved among")
        crowded = settings["crowd"].choice(["none", *floor.doors], "none")
        super().__init__(
            settings,
            setup,
            building(floor, self._orders, crowded if crowded in floor.doors else None),
        )
        self.outputs = {
            **self.outputs,
            **{f"tracker/{box}": Port(POINT_PORT.type) for box in floor.boxes},
            **{f"doors/{door}": _FLAG_PORT for door in floor.doors},
            BOOKMARK: BOOKMARK_PORT,
            ON_DUTY: _FLAG_PORT,
            DELIVERED: Port("std_msgs/msg/Int32"),
            DISTURBANCE: Port("std_msgs/msg/String"),
            COMPLETED: _EVENT_PORT,
            OVERDUE: _EVENT_PORT,
        }
        self._ticks_allowed = round(
            settings["time_limit"].number(180.0, least=1, most=86400) / self.period
        )
        self._chances = [settings[key].number(0.0, least=0, most=1) for key in own[-2:]]
        self._seed = setup.seed
        self._episode = 1
        self._closed: str | None = None
        self._header = SimpleNamespace(frame_id=WORLD_FRAME)
        self._script = self._play_episodes()

    def play(self, messages: Sequence[Message]) -> list[Message]:
        return next(self._script)

    def resume(self, bookmark: str) -> None:
        """An episode that was under way is laid out afresh."""
        if not (bookmark.isascii() and bookmark.isdigit()):
            raise InputError(f"'{bookmark[:40]}' is not a bookmark of the delivery world")
        self._episode = int(bookmark)

    def _play_episodes(self) -> Script:
        while True:
            luck = np.random.default_rng([_LAYOUT_STREAM, self._seed, self._episode])
            self._lay_out(luck)
            yield [(ON_DUTY, SimpleNamespace(data=False)), self._bookmark()]
            for tick in range(_BREAK_TICKS):
                yield self._sensed(tick, on_duty=False)
            self.begin_episode(self._episode)
            yield from self._play_episode(luck)

    def _lay_out(self, luck: np.random.Generator) -> None:
        self.reset()
        self.simulation.reseed(self._episode)
        self._closed = None
        rooms = list(self._floor.rooms.values())
        start = Pose(*rooms[luck.integers(len(rooms))].centre, luck.uniform(-math.pi, math.pi))
        self.simulation.engine.place(ROBOT, start)
        for box in self._orders:
            self._put_elsewhere(box, luck)

    def _put_elsewhere(self, box: str, luck: np.random.Generator, but: str | None = None) -> None:
        rooms = [room for room in self._floor.rooms if room not in (self._orders[box], but)]
        self.simulation.engine.place(box, bay(self._floor, box, rooms[luck.integers(len(rooms))]))

    def _play_episode(self, luck: np.random.Generator) -> Script:
        disturbances = (partial(self._close_a_door), partial(self._move_a_box, luck))
        draws = [(luck.random(), luck.uniform(0, _LATEST_DISTURBANCE)) for _ in disturbances]
        due = {
            disturb: seconds / self.period
            for disturb, chance, (draw, seconds) in zip(
                disturbances, self._chances, draws, strict=True
            )
            if draw < chance
        }
        before = 0
        for tick in range(self._ticks_allowed + 1):
            sent: list[Message] = []
            for disturb in [each for each, from_tick in due.items() if tick >= from_tick]:
                if what := disturb():
                    del due[disturb]
                    sent.append((DISTURBANCE, SimpleNamespace(data=what)))
            sent += self._sensed(0 if sent else tick, on_duty=True)
            delivered = sum(self._free_in(box) == room for box, room in self._orders.items())
            if delivered != before or not tick:
                sent.append((DELIVERED, SimpleNamespace(data=(before := delivered))))
            completed = delivered == len(self._orders)
            if completed or tick == self._ticks_allowed:
                self._episode += 1
                ending = COMPLETED if completed else OVERDUE
                yield [*sent, (ending, SimpleNamespace()), self._bookmark()]
                return
            yield sent

    def _bookmark(self) -> Message:
        return BOOKMARK, SimpleNamespace(data=str(self._episode))

    def _sensed(self, tick: int, on_duty: bool) -> list[Message]:
        sent: list[Message] = []
        for box in self._orders:
            x, y, _ = self.simulation.engine.pose(box)
            point = SimpleNamespace(x=float(x), y=float(y), z=0.0)
            sent.append((f"tracker/{box}", SimpleNamespace(header=self._header, point=point)))
        if not tick % _REPEAT_TICKS:
            sent += [
                (f"doors/{d}", SimpleNamespace(data=d != self._closed)) for d in self._floor.doors
            ]
            sent.append((ON_DUTY, SimpleNamespace(data=on_duty)))
        return sent

    def _distance(self, body: str, place: tuple[float, float]) -> float:
        return math.dist(self.simulation.engine.pose(body)[:2], place)

    def _free_in(self, box: str) -> str | None:
        """Name the room in which a box stands, unless the robot has hold of it."""
        place = self.simulation.engine.pose(box)[:2]
        gripping = self.simulation.exact.states[0, GAP] <= _LET_GO
        held = gripping and self._distance(ROBOT, place) < _IN_FINGERS
        return None if held else self._floor.room_at(place)

    def _close_a_door(self) -> str | None:
        """Close the one that the robot is making for, while there is still room to."""
        x, y, yaw = self.simulation.engine.pose(ROBOT)
        for name, door in self._floor.doors.items():
            bearing = math.atan2(door.place[1] - y, door.place[0] - x)
            coming = math.cos(bearing - yaw) > 0.7 and self.simulation.exact.states[0, SPEED] > 0.1
            clear = all(self._distance(box, door.place) > 0.55 for box in self._orders)
            if coming and clear and 0.7 < self._distance(ROBOT, door.place) < 1.0:
                self.simulation.engine.place(name, Pose(*door.place, door.yaw))
                self._closed = name
                return "door_closed"
        return None

    def _move_a_box(self, luck: np.random.Generator) -> str | None:
        """Take away one that the robot has come for."""
        robot = self.simulation.engine.pose(ROBOT)[:2]
        here = self._floor.room_at(robot)
        for box, wanted in self._orders.items():
            if self._free_in(box) == here != wanted and 0.5 < self._distance(box, robot) < 0.9:
                self._put_elsewhere(box, luck, but=here)
                return "box_moved"
        return None
