"""The built-in engine: discs and rectangles on a plane. The same commands give the same result."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.sim.physics import model
from qos_rl_nodes.sim.physics.engine import GAP, SPEED, TURN_RATE, YAW, Engine, Floats, Readings
from qos_rl_nodes.sim.physics.scene import Box, Scene
from qos_rl_nodes.tasks.steering import Pose


class PlanarEngine(Engine):
    def __init__(self, scene: Scene, period: float, options: Setting, gui: bool) -> None:
        super().__init__(scene, period, options.only(), gui)

    def start(self) -> None:
        # Importing Numba takes a while, and most worlds are built only to be checked.
        from qos_rl_nodes.sim.physics.planar import loops

        self._loops = loops
        scene, sensor = self.scene, self.scene.sensor
        self._bodies = scene.moving + scene.obstacles
        self._rows = {body.name: row for row, body in enumerate(self._bodies)}
        self._shapes = np.zeros((len(self._bodies) + 1, loops.COLUMNS))
        self._shapes[:, [loops.HOLDER, loops.HELD]] = loops.NOBODY
        finger = Box(model.FINGER_LENGTH, model.FINGER_THICKNESS)
        for row, shape in zip(
            self._shapes, [*(b.shape for b in self._bodies), finger], strict=True
        ):
            if isinstance(shape, Box):
                row[[loops.HALF_LENGTH, loops.HALF_WIDTH]] = shape.length / 2, shape.width / 2
            else:
                row[loops.RADIUS] = shape.radius
        robots = len(scene.robots)
        self._readings = Readings(np.zeros((robots, GAP + 1)), np.zeros((robots, sensor.beams)))
        self._commands = np.zeros((robots, 3))
        angles = sensor.yaw + sensor.angle_min + sensor.angle_increment * np.arange(sensor.beams)
        beams = np.array([(math.cos(angle), math.sin(angle)) for angle in angles])
        scratch = (np.zeros(size, np.intp) for size in (len(self._bodies), len(scene.props)))
        arrays = (self._shapes, *self._readings, self._commands, beams, *scratch)
        self._arguments = (*map(loops.table, arrays), float(self.period), float(sensor.range_max))
        props = self._shapes[robots : robots + len(scene.props), :YAW]
        self._prop_places = props.view(complex)[:, 0]
        self.reset()

    def step(self, commands: Floats) -> Readings:
        self._commands[:] = commands
        self._loops.tick(*self._arguments)
        return self._readings

    def reset(self) -> None:
        for body in self._bodies:
            self.place(body.name, body.pose)
        self._shapes[:, self._loops.STIRRED] = 0
        self._readings.states[:, GAP] = model.OPEN_GAP

    def place(self, name: str, pose: Pose) -> None:
        loops, shapes, row = self._loops, self._shapes, self._rows[name]
        yaw = math.remainder(pose.yaw, math.tau)
        shapes[row, : loops.SIN + 1] = pose.x, pose.y, yaw, math.cos(yaw), math.sin(yaw)
        for own, others in ((loops.HOLDER, loops.HELD), (loops.HELD, loops.HOLDER)):
            if (partner := int(shapes[row, own])) != loops.NOBODY:
                shapes[row, own] = shapes[partner, others] = loops.NOBODY
        if row < len(self.scene.robots):
            self._readings.states[row, [SPEED, TURN_RATE]] = 0

    def prop_places(self) -> NDArray[np.complex128]:
        return self._prop_places.copy()

    def pose(self, name: str) -> Pose:
        return Pose(*self._shapes[self._rows[name], : YAW + 1].tolist())
