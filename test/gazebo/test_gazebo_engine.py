"""The engine in real Gazebo, judged by geometry and by the built-in engine."""

import contextlib
import math
import os
import signal
from pathlib import Path

import numpy as np
import pytest

from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.gazebo.engine import GazeboEngine
from qos_rl_nodes.sim.physics import model
from qos_rl_nodes.sim.physics.engine import BUMPED, GAP, SPEED, TURN_RATE, YAW, X, Y
from qos_rl_nodes.sim.physics.planar.engine import PlanarEngine
from qos_rl_nodes.sim.physics.scene import Body, Cylinder, Prop, Robot, Scene, room
from qos_rl_nodes.tasks.steering import Pose

SCENE = Scene(
    "trial",
    robots=(Robot("one", Pose(0, 0)), Robot("two", Pose(0, -1.5, math.pi / 2))),
    obstacles=room(-2, -2, 2, 2),
    figures=(Body("pillar", Pose(0, 1), Cylinder(0.2)),),
    props=(Prop("puck", Pose(0.6, 0.02)),),
    sensor=model.RangeSensor(beams=9, range_max=2.2),  # The middle beam points ahead.
)
AHEAD = 4
RENDERED = Setting.of({"ranges": "rendered"})


@pytest.fixture(scope="module")
def running(gazebo):
    # A shell starts a background job with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with contextlib.closing(GazeboEngine(SCENE, 0.1, RENDERED, False)) as engine:
        engine.start()
        yield engine


@pytest.fixture
def engine(running):
    running.reset()
    return running


def drive(engine, ticks, speed=0.0, turn_rate=0.0, grip=0.0):
    """Drive the first robot, and return the last readings."""
    for _ in range(ticks):
        readings = engine.step(np.array([[speed, turn_rate, grip], [0, 0, 0]]))
    return readings


def distance(engine, first, second):
    return math.dist(engine.pose(first)[:2], engine.pose(second)[:2])


def test_paths_and_ranges_agree_with_the_built_in_engine(engine):
    planar = PlanarEngine(SCENE, 0.1, Setting(None), False)
    planar.start()
    for command in ((0.0, 0.0), (-0.3, 0.0), (-0.2, 1.0), (0.0, -1.9), (0.2, 0.5)):
        real, ideal = drive(engine, 10, *command), drive(planar, 10, *command)
        assert real.states == pytest.approx(ideal.states, abs=0.03)
        assert np.isclose(real.ranges, ideal.ranges, atol=0.04).mean() > 0.8  # Some graze edges.


def test_each_scan_shows_its_own_tick(engine):
    for tick in range(30):
        x = 0.6 + 0.3 * (tick % 4)
        engine.place("pillar", Pose(x, 0))
        assert drive(engine, 1).ranges[0, AHEAD] == pytest.approx(x - 0.2, abs=0.01)


def test_beams_see_other_robots_but_no_props(engine):
    ranges = drive(engine, 1).ranges
    assert ranges[:, AHEAD] == pytest.approx([2.0, 1.5 - model.BODY_RADIUS], abs=0.01)
    assert np.isposinf(ranges).any()


@pytest.mark.parametrize("yaw", [0, math.pi / 2, -math.pi / 2], ids=["wall", "figure", "robot"])
@pytest.mark.parametrize("speed", [0.4, -0.4], ids=["fingers", "body"])
def test_a_bump_lasts_as_long_as_the_touch(engine, yaw, speed):
    engine.place("puck", Pose(1, 1))
    engine.place("one", Pose(0, 0, yaw if speed > 0 else yaw + math.pi))
    assert not drive(engine, 5, speed).states[0, BUMPED]
    assert any(drive(engine, 1, speed).states[0, BUMPED] for _ in range(50))
    assert not drive(engine, 12, -speed).states[0, BUMPED]


def test_fingers_hold_a_prop_through_wild_driving_and_let_it_go(engine):
    assert not drive(engine, 20, 0.2).states[0, BUMPED]
    drive(engine, 5, grip=1)
    random = np.random.default_rng(3)
    for _ in range(12):
        state = drive(engine, 8, random.choice([-0.3, 0, 0.3]), 1.9, grip=1).states[0]
        assert state[GAP] == pytest.approx(0.08, abs=0.01)
        assert distance(engine, "one", "puck") == pytest.approx(0.19, abs=0.015)
    drive(engine, 5, grip=1)
    assert drive(engine, 5).states[0, GAP] == pytest.approx(model.OPEN_GAP, abs=0.001)
    dropped = engine.pose("puck")
    drive(engine, 10, -0.3)
    assert engine.pose("puck")[:2] == pytest.approx(dropped[:2], abs=0.005)


def test_fingers_that_close_beside_a_prop_hold_nothing(engine):
    engine.place("puck", Pose(0.2, 0.15))
    assert drive(engine, 6, grip=1).states[0, GAP] < 0.005
    drive(engine, 10, -0.3, grip=1)
    assert engine.pose("puck")[:2] == pytest.approx((0.2, 0.15), abs=0.002)


def test_a_placed_robot_is_at_rest_and_has_lost_its_load(engine):
    engine.place("puck", Pose(0.2, 0))
    drive(engine, 10, 0.46, grip=1)
    engine.place("one", Pose(-1, 1, 2))
    assert engine.pose("one") == (-1, 1, 2)
    state = drive(engine, 1, grip=1).states[0]
    assert state[[X, Y, YAW, SPEED, TURN_RATE]] == pytest.approx([-1, 1, 2, 0, 0], abs=0.005)
    assert drive(engine, 4, grip=1).states[0, GAP] < 0.005


def test_200_resets_restore_everything_and_keep_no_memory(engine):
    def megabytes():
        return (
            int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6
        )

    first = drive(engine, 1)
    random = np.random.default_rng(1)
    for count in range(200):
        if count == 20:
            settled = megabytes()
        engine.place("puck", Pose(0.2, 0))
        engine.place("pillar", Pose(*random.uniform(0.8, 1.5, 2)))
        drive(engine, 3, *random.uniform((-0.46, -1.9), (0.46, 1.9)), grip=1)
        engine.reset()
        readings = drive(engine, 1)
        assert readings.states == pytest.approx(first.states, abs=0.01)
        assert readings.ranges == pytest.approx(first.ranges, abs=0.02)
        assert engine.pose("puck")[:2] == pytest.approx(SCENE.props[0].pose[:2], abs=0.002)
    assert megabytes() - settled < 3


def test_python_still_hears_ctrl_c(engine):
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    assert drive(engine, 5, 0.2).states[0, SPEED] == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize("speed", [0.052, 0.112, 0.2, 0.322])
def test_a_robot_that_has_stopped_reads_no_speed(engine, speed):
    drive(engine, 5, speed)
    assert drive(engine, 10).states[0, SPEED] == pytest.approx(0, abs=1e-4)
