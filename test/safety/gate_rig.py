"""A gate on a bench, and the messages to feed it."""

import math
from types import SimpleNamespace as Fields

import numpy as np

from qos_rl_nodes.common.driving import (
    COMMAND,
    SAFETY,
    TWIST,
    twist,
    velocity_of,
)
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.safety.base import BOOL, HAZARDS, LASER_SCAN, read_base
from qos_rl_nodes.safety.gate import Gate

BASE = {
    "cmd_vel": {"topic": "cmd_vel", "type": TWIST},
    "footprint": {"radius": 0.17},
    "limits": {"speed": 0.4, "turn_rate": 2.0, "acceleration": 1.0},
    "ranges": {"lidar": {"topic": "scan", "type": LASER_SCAN, "mount": {"x": 0}}},
}
BOX = {"radius": None, "polygon": [[0.3, 0.1], [-0.2, -0.1], [0.3, -0.1], [-0.2, 0.1]]}
BUMPER = {"bumper": {"topic": "bumper", "type": BOOL}}
CREATE = {"create": {"topic": "hazards", "type": HAZARDS}}
YES, NO = Fields(data=True), Fields(data=False)


def base_with(**changes):
    return read_base(Setting.of(BASE).overlaid(Setting.of(changes)))


def header(frame="laser", stamp=0):
    return Fields(frame_id=frame, stamp=Fields(sec=stamp, nanosec=0))


def scan(at=None, value=0.19, rest=math.inf, width=10, stamp=0, beams=360, first=0.0):
    """Return a ray for each degree, with `value` around the bearing `at`."""
    ranges = np.full(beams, rest)
    if at is not None:
        ranges[np.arange(at - width, at + width + 1) % 360] = value
    return "scan", Fields(
        header=header(stamp=stamp),
        ranges=ranges,
        angle_min=first,
        angle_increment=math.tau / 360,
        range_min=0.1,
        range_max=5.0,
    )


def hazards(*found):
    detections = [Fields(type=kind, header=header(frame)) for kind, frame in found]
    return "hazards", Fields(detections=detections)


def link(parent, child, x=0.0, **rotation):
    transform = Fields(translation=Fields(x=x, y=0.0, z=0.1), rotation=Fields(**rotation))
    return Fields(header=header(parent), child_frame_id=child, transform=transform)


class Bench:
    def __init__(self, simulated=True, needs=(), **changes):
        self.gate = Gate(base_with(**changes), simulated, needs)
        self.now = 0.0

    def tick(self, *messages, ticks=1):
        for _ in range(ticks):
            self.now += 0.1
            self.sent = dict(self.gate.step(self.now, messages))
        return self.sent[SAFETY]

    def ask(self, speed, turn, *messages, topic=COMMAND, ticks=10):
        """Return the velocity and the rule once they have settled."""
        status = self.tick((topic, twist(speed, turn)), *messages, ticks=ticks)
        assert velocity_of(self.sent["cmd_vel"]) == (status.speed, status.turn)
        return round(status.speed, 6), round(status.turn, 6), status.rule
