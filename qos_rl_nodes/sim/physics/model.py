"""The one robot model of all scenarios, in metres, seconds and radians.

Its frame is on the floor, midway between the wheels, with x forward and y to the left.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

BODY_RADIUS = 0.15  # An upright cylinder, whose whole side is the bumper.
BODY_HEIGHT = 0.25
MASS = 4.0
WHEEL_RADIUS = 0.036
WHEEL_SEPARATION = 0.23

# The drive's own limits. Each of the two speeds ramps to its command by itself.
MAX_SPEED = 0.46
MAX_TURN_RATE = 1.9
ACCELERATION = 1.5
TURN_ACCELERATION = 6.0

# Two parallel fingers point forward from the body, at the height of props, and slide sideways.
FINGER_LENGTH = 0.09  # From the front of the body.
FINGER_THICKNESS = 0.01
OPEN_GAP = 0.14  # Between the fingers. Closed on nothing, the gap is 0.
GAP_SPEED = 0.35

BEAM_HEIGHT = 0.2  # Above props and fingers, and below the top of other robots.


@dataclass(frozen=True)
class RangeSensor:
    """An IR ring, or with many beams a lidar, at the robot's centre.

    It sees obstacles, figures and other robots' bodies, but no props, fingers or own body.
    """

    beams: int = 24
    field_of_view: float = math.tau  # Each beam is in the middle of an equal share of it.
    range_min: float = 0.05
    range_max: float = 3.0
    yaw: float = 0.0  # How it is turned on the robot.

    @property
    def angle_increment(self) -> float:
        return self.field_of_view / self.beams

    @property
    def angle_min(self) -> float:
        """Return the first beam's angle, in the sensor's frame."""
        return (self.angle_increment - self.field_of_view) / 2

    @property
    def angle_max(self) -> float:
        return -self.angle_min
