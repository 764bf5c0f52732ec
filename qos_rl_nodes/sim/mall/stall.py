"""What stands in the driving mall, laid out by the robot's floor plan."""

from __future__ import annotations

import colorsys
import math

from qos_rl_nodes.sim.physics.scene import Body, Box, Cylinder, Prop, Robot, Scene, room
from qos_rl_nodes.tasks.santabot.floor_plan import COUNTER, GIFT_SPACING, HUB, gift_places
from qos_rl_nodes.tasks.steering import Pose

ROBOT = "santa"
COUNTER_RADIUS = 0.1
# Where children stand, from the front of the queue, and where the served one walks to.
QUEUE = tuple(Pose(COUNTER.x + 0.4 + 0.4 * place, 0.0) for place in range(4))
EXIT = Pose(QUEUE[0].x + 0.5, 0.9)

_SHELF_GAP = 0.3  # Behind the gifts: room for the fingers, and for the gate's margin.
_SHELF_DEPTH = 0.12
_WOOD = (0.55, 0.38, 0.24)
_COATS = ((0.95, 0.6, 0.25), (0.6, 0.45, 0.8), (0.3, 0.7, 0.65), (0.9, 0.5, 0.65))


def stall(toys: int) -> Scene:
    places = gift_places(toys)
    radius = math.dist(places[0][:2], HUB[:2])
    shelf = Box(_SHELF_DEPTH, GIFT_SPACING * (radius + _SHELF_GAP + _SHELF_DEPTH) / radius, 0.6)
    shelves = tuple(
        Body(f"shelf_{n}", Pose(*place.ahead(_SHELF_GAP + _SHELF_DEPTH / 2)), shelf, _WOOD)
        for n, place in enumerate(places, 1)
    )
    half = radius + _SHELF_GAP + _SHELF_DEPTH + 0.15
    return Scene(
        "santabot",
        robots=(Robot(ROBOT, Pose(*HUB), (0.8, 0.1, 0.12)),),
        obstacles=room(-half, -half, max(half, QUEUE[-1].x + 0.35), half) + shelves,
        figures=tuple(
            Body(f"child_{n}", place, Cylinder(0.14, 0.9), coat)
            for n, (place, coat) in enumerate(zip(QUEUE, _COATS, strict=True), 1)
        ),
        props=tuple(
            Prop(f"gift_{n}", Pose(*place), color=colorsys.hsv_to_rgb(n / toys, 0.75, 0.9))
            for n, place in enumerate(places, 1)
        ),
        patches=(Body("counter", Pose(*COUNTER), Cylinder(COUNTER_RADIUS), (0.98, 0.85, 0.45)),),
    )
