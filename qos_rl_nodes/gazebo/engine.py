"""Gazebo as a physics engine: each tick is an exact number of steps, and waits for its scans."""

from __future__ import annotations

import copy
import math
import time
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.gazebo.bodies import Base, Figure, Loose
from qos_rl_nodes.gazebo.camera import take_picture
from qos_rl_nodes.gazebo.sensors import Sensors
from qos_rl_nodes.gazebo.server import Server
from qos_rl_nodes.gazebo.window import Window, check_window
from qos_rl_nodes.gazebo.world_sdf import world_sdf
from qos_rl_nodes.sim.physics.engine import BUMPED, Engine, Floats, Readings
from qos_rl_nodes.sim.physics.planar.engine import PlanarEngine
from qos_rl_nodes.sim.physics.scene import Scene
from qos_rl_nodes.tasks.steering import Pose

LONGEST_STEP = 0.02
LONGEST_FREE_STEP = 0.01
PATIENCE = 60.0  # Seconds to wait for a scan. The first one compiles shaders.


class GazeboEngine(Engine):
    RANGES = "rendered"  # For a lone robot; or "cast", from the true poses.

    def __init__(self, scene: Scene, period: float, options: Setting, gui: bool) -> None:
        super().__init__(scene, period, options, gui)
        setting = options.only("physics_step", "ranges")["physics_step"]
        self._rays: PlanarEngine | None = None
        # With several robots, the renderer has crashed in long runs.
        usual = "cast" if len(scene.robots) > 1 else self.RANGES
        if options["ranges"].choice(("rendered", "cast"), usual) == "cast":
            self._rays = PlanarEngine(replace(scene, props=()), period, Setting(None), gui=False)
        self._touched_at = [-1] * len(scene.robots)
        longest = setting.number(LONGEST_STEP, least=0.0001, most=0.05)
        self.steps_per_tick = math.ceil(round(period / longest, 6))
        self._step = period / self.steps_per_tick
        self.with_camera = False  # Set it before the start, for `picture`.
        self._gui, self._free = gui, False
        self._placed: dict[str, Pose] = {}  # Not yet applied by a physics step.
        self._commands = [[0.0, 0.0, 0.0] for _ in scene.robots]
        self._cleanup = ExitStack()

    def start(self) -> None:
        if self._gui:
            check_window()
        scene = self.scene
        self._server = server = Server(self._world())
        self._cleanup.callback(server.close)
        self._robots = {robot.name: self._robot(robot.name) for robot in scene.robots}
        props = {prop.name: Loose(server, prop.name, prop.mass) for prop in scene.props}
        figures = {figure.name: Figure(server, figure.name) for figure in scene.figures}
        self._bodies: dict[str, Figure] = {**figures, **props, **self._robots}
        light = {entity for prop in props.values() for entity in prop.collisions()}
        self._sensors = Sensors(server, scene, self._step, light)
        server.before_step = self._before_step
        self.reset()
        self._warm_up()
        self.reset()
        if self._gui:
            self._cleanup.callback(Window().close)

    def step(self, commands: Floats) -> Readings:
        began = self._server.steps
        self._commands = commands.tolist()
        self._run_to_next_tick()
        rows = [
            (*robot.pose(), *robot.velocity(), 0.0, robot.gap()) for robot in self._robots.values()
        ]
        states = np.array(rows)
        if self._rays:
            # With no scan to wait for, a contact may come, and count, a tick late.
            before, self._touched_at = self._touched_at, list(self._sensors.touched_at)
            states[:, BUMPED] = np.greater(self._touched_at, before)
            for body in self._rays.scene.moving:
                self._rays.place(body.name, self._bodies[body.name].pose())
            return Readings(states, self._rays.step(np.zeros_like(commands)).ranges)
        if not self._sensors.wait(self._server.steps, PATIENCE):
            raise InputError(f"Gazebo's range sensors sent nothing for {PATIENCE:g} s")
        states[:, BUMPED] = [moment > began for moment in self._sensors.touched_at]
        # Gazebo gives -inf for what is too near to measure.
        return Readings(states, np.maximum(self._sensors.ranges, 0.0))

    def reset(self) -> None:
        # Gazebo's own reset turns its clock back, and drops the commands of the steps after it.
        self._placed = {body.name: body.pose for body in self.scene.moving}
        for robot in self._robots.values():
            robot.open_fingers()

    def place(self, name: str, pose: Pose) -> None:
        if name not in self._bodies:
            raise KeyError(name)  # Now, and not from inside Gazebo's step.
        self._placed[name] = pose._replace(yaw=math.remainder(pose.yaw, math.tau))

    def pose(self, name: str) -> Pose:
        return self._placed.get(name) or self._bodies[name].pose()

    def close(self) -> None:
        self._cleanup.close()

    def free_world(self) -> str:
        """Return the SDF of the same world for plain `gz sim`. It needs no Gazebo."""
        twin = copy.copy(self)
        twin._free, twin.with_camera = True, False
        twin._step = min(self._step, LONGEST_FREE_STEP)
        return twin._world()

    def picture(self) -> NDArray[np.uint8]:
        """Return the world from above, as rows of RGB. Taking it moves the world on a little."""
        return take_picture(self._server, lambda: self.step(np.array(self._commands)), PATIENCE)

    def _world(self) -> str:
        """Return the SDF to load. A subclass may add to it."""
        looks = {"free": self._free, "watched": self._gui, "camera": self.with_camera}
        scanning = self._free or not self._rays
        return world_sdf(self.scene, self.period, self._step, scanning=scanning, **looks)

    def _robot(self, name: str) -> Base:
        return Base(self._server, name)

    def _before_step(self) -> None:
        while self._placed:
            name, pose = self._placed.popitem()
            self._bodies[name].place(pose, self._step)
        for robot, (speed, turn_rate, grip) in zip(
            self._robots.values(), self._commands, strict=True
        ):
            robot.drive(speed, turn_rate, grip, self._step)

    def _run_to_next_tick(self) -> None:
        self._server.run(self.steps_per_tick - self._server.steps % self.steps_per_tick)

    def _warm_up(self) -> None:
        """The renderer starts in the background, and scans only once the world steps again."""
        if self._rays:
            self._rays.start()
            self._run_to_next_tick()
            return
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            self._run_to_next_tick()
            # Once it scans, stepping on too soon would keep a busy machine's scans behind for good.
            started = max(self._sensors.scanned_at) >= 0
            if self._sensors.wait(self._server.steps, 3.0 if started else 0.1):
                return
        raise InputError(
            "Gazebo's range sensors did not start; without a GPU they need Mesa "
            "(apt: libegl-mesa0 libgl1-mesa-dri)"
        )
