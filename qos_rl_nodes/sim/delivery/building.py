"""A floor's map as a scene."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import cycle

from qos_rl_nodes.sim.physics.scene import Body, Box, Cylinder, Prop, Robot, Scene
from qos_rl_nodes.tasks.delivery.floor import Door, Floor
from qos_rl_nodes.tasks.steering import Pose

ROBOT = "robot"
DOOR_WIDTH = 1.0

_WALL = 0.1
_PERSON = Cylinder(0.14, 1.2)
_BOX_COLORS = ((0.85, 0.25, 0.15), (0.95, 0.7, 0.1), (0.2, 0.65, 0.3), (0.55, 0.3, 0.75))
_CARPETS = ((0.82, 0.86, 0.92), (0.92, 0.88, 0.8), (0.83, 0.9, 0.83), (0.9, 0.84, 0.88))


def building(floor: Floor, orders: dict[str, str], crowded: str | None) -> Scene:
    """A mark of each box's colour shows where it is wanted. People stand in the `crowded` door."""
    first = next(iter(floor.rooms.values()))
    colors = dict(zip(floor.boxes, cycle(_BOX_COLORS)))
    carpets = [
        Body(f"{name}_carpet", Pose(*r.centre), Box(r.right - r.left, r.top - r.bottom), color)
        for (name, r), color in zip(floor.rooms.items(), cycle(_CARPETS))
    ]
    marks = [
        Body(f"{box}_mark", bay(floor, box, room), Cylinder(0.14), colors[box])
        for box, room in orders.items()
    ]
    # An open door is kept inside an outer wall.
    lowest = min(floor.rooms.values(), key=lambda room: room.bottom)
    stowed = Pose(lowest.centre[0], lowest.bottom, math.pi / 2)
    leaves = [
        Body(n, stowed, Box(_WALL / 2, DOOR_WIDTH, 0.45), (0.6, 0.35, 0.15)) for n in floor.doors
    ]
    return Scene(
        "delivery",
        robots=(Robot(ROBOT, Pose(*first.centre)),),
        obstacles=tuple(_walls(floor)),
        figures=(*leaves, *(_people(floor.doors[crowded]) if crowded else ())),
        props=tuple(
            Prop(box, Pose(*place), color=colors[box])
            for box, place in zip(floor.boxes, first.bays, strict=False)
        ),
        patches=(*carpets, *marks),
    )


def bay(floor: Floor, box: str, room: str) -> Pose:
    return Pose(*floor.rooms[room].bays[floor.boxes.index(box)])


def _people(door: Door) -> Iterator[Body]:
    """Two who talk across the doorway, and leave just enough room to squeeze by."""
    for number, side in enumerate((-1, 1), 1):
        offset = (
            side * complex(0.2, DOOR_WIDTH / 2) * complex(math.cos(door.yaw), math.sin(door.yaw))
        )
        place = Pose(door.place[0] + offset.real, door.place[1] + offset.imag)
        yield Body(f"person_{number}", place, _PERSON, (0.75, 0.3, 0.45))


def _walls(floor: Floor) -> Iterator[Body]:
    pieces: dict[tuple[int, float, float, float], None] = {}  # Along an axis: where, from and to.
    for room in floor.rooms.values():
        spans = (room.left, room.right), (room.bottom, room.top)
        for axis in (0, 1):
            for line in spans[1 - axis]:
                start, end = spans[axis][0] - _WALL / 2, spans[axis][1] + _WALL / 2
                places = (door.place for door in floor.doors.values())
                on_line = (
                    place[axis] for place in places if abs(place[1 - axis] - line) < 2 * _WALL
                )
                for gap in sorted(place for place in on_line if start < place < end):
                    pieces[axis, line, start, gap - DOOR_WIDTH / 2] = None
                    start = gap + DOOR_WIDTH / 2
                pieces[axis, line, start, end] = None
    for number, (axis, line, start, end) in enumerate(pieces, 1):
        middle = (start + end) / 2
        if end > start:
            pose = Pose(line, middle, math.pi / 2) if axis else Pose(middle, line)
            yield Body(f"wall_{number}", pose, Box(end - start, _WALL))
