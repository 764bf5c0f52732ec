import math
import subprocess
import sys

import numpy as np
import pytest

from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.sim.physics import model
from qos_rl_nodes.sim.physics.engine import BUMPED, GAP, SPEED
from qos_rl_nodes.sim.physics.planar.engine import PlanarEngine
from qos_rl_nodes.sim.physics.scene import Body, Box, Cylinder, Prop, Robot, Scene, room
from qos_rl_nodes.tasks.steering import Pose

ROOM = room(-1, -1, 1, 1)
TIP = model.BODY_RADIUS + model.FINGER_LENGTH


def start(*poses, **parts):
    robots = tuple(Robot(f"r{n}", Pose(*pose)) for n, pose in enumerate(poses))
    engine = PlanarEngine(Scene("test", robots, **parts), 0.1, Setting(None), False)
    engine.start()
    return engine


def drive(engine, ticks, *commands):
    for _ in range(ticks):
        readings = engine.step(np.array(commands, dtype=float))
    return readings


def brawl(seed, ticks=300):
    """Yield the engine and its readings as three robots drive at random in a crowded room."""
    props = tuple(Prop(f"p{n}", Pose(-0.8 + 0.2 * n, -0.1)) for n in range(9))
    posts = (Body("box", Pose(0.7, -0.7, 0.4), Box(0.3, 0.2)),)
    starts = ((-0.6, 0.5, -1.5), (0.5, 0.5, -2), (-0.3, -0.6, 1))
    engine = start(*starts, obstacles=ROOM + posts, props=props)
    random = np.random.default_rng(seed)
    for tick in range(ticks):
        if tick % 10 == 0:
            commands = random.uniform((-0.3, -1.9, 0), (0.46, 1.9, 2), (3, 3))
            commands[:, 2] //= 1
        yield engine, engine.step(commands)


def brawl_result():
    *_, (engine, readings) = brawl(5, 150)
    poses = [engine.pose(body.name) for body in engine.scene.moving]
    return repr((poses, readings.states.tolist(), readings.ranges.tolist()))


def test_speed_ramps_up_at_the_drives_acceleration():
    engine = start((0, 0))
    assert drive(engine, 1, (0.3, 0, 0)).states[0, SPEED] == pytest.approx(0.15)
    drive(engine, 9, (0.3, 0, 0))
    assert engine.pose("r0") == pytest.approx((0.3 - 0.3**2 / (2 * model.ACCELERATION), 0, 0))


def test_a_steady_turn_is_a_circle():
    engine = start((0, 0))
    drive(engine, 5, (0.3, 1, 0))
    x, y, yaw = engine.pose("r0")
    centre = (x - 0.3 * math.sin(yaw), y + 0.3 * math.cos(yaw))
    for _ in range(80):
        drive(engine, 1, (0.3, 1, 0))
        assert math.dist(engine.pose("r0")[:2], centre) == pytest.approx(0.3, abs=1e-3)
        assert abs(engine.pose("r0").yaw) <= math.pi


@pytest.mark.parametrize(("speed", "stop"), [(0.46, 1 - TIP), (-0.46, model.BODY_RADIUS - 1)])
def test_a_wall_stops_and_bumps_the_robot_until_it_leaves(speed, stop):
    engine = start((0, 0), obstacles=ROOM)
    state = drive(engine, 40, (speed, 0, 0)).states[0]
    assert (state[0], state[SPEED], state[BUMPED]) == pytest.approx((stop, 0, 1), abs=1e-3)
    assert not drive(engine, 3, (-speed, 0, 0)).states[0, BUMPED]


def test_both_robots_feel_a_collision():
    engine = start((0, 0), (0.8, 0, 1.5))
    assert drive(engine, 30, (0.4, 0, 0), (0, 0, 0)).states[:, BUMPED].tolist() == [1, 1]
    assert engine.pose("r1") == (0.8, 0, 1.5)


@pytest.mark.parametrize("seed", range(4))
def test_beams_agree_with_marching_along_them(seed):
    random = np.random.default_rng(seed)
    bodies = [
        Body(f"b{n}", Pose(*random.uniform(-2, 2, 3)), Box(0.7, 0.3) if n % 2 else Cylinder(0.25))
        for n in range(10)
    ]
    sensor, yaw = model.RangeSensor(37, 5.0, range_max=2.0, yaw=0.7), random.uniform(-3, 3)
    hidden = (Prop("prop", Pose(0.5, 0.5)),)
    engine = start((0, 0, yaw), (1, -1), figures=tuple(bodies), props=hidden, sensor=sensor)
    ranges = drive(engine, 1, (0, 0, 0), (0, 0, 0)).ranges[0]
    ways = np.arange(0, 2, 0.0002)
    for angle, measured in zip(
        np.linspace(sensor.angle_min, sensor.angle_max, 37), ranges, strict=True
    ):
        inside = np.zeros(len(ways), bool)
        for body in (*bodies, engine.scene.robots[1]):
            points = ways * np.exp(1j * (angle + yaw + 0.7)) - complex(*body.pose[:2])
            points *= np.exp(-1j * body.pose.yaw)
            if isinstance(body.shape, Box):
                inside |= (abs(points.real) < 0.35) & (abs(points.imag) < 0.15)
            else:
                inside |= abs(points) < body.shape.radius
        assert measured == pytest.approx(min(ways[inside], default=math.inf), abs=1e-3)


def test_a_grasped_prop_is_centred_carried_and_left_where_it_is_released():
    engine = start((0, 0), props=(Prop("puck", Pose(0.2, 0.025)),))
    assert drive(engine, 5, (0, 0, 1)).states[0, GAP] == pytest.approx(0.08)
    drive(engine, 10, (-0.3, 1, 1))
    drive(engine, 5, (0, 0, 1))
    x, y, yaw = engine.pose("r0")
    expected = (x + 0.2 * math.cos(yaw), y + 0.2 * math.sin(yaw))
    assert engine.pose("puck")[:2] == pytest.approx(expected, abs=1e-3)
    drive(engine, 10, (-0.3, 0, 0))
    assert engine.pose("puck")[:2] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("place", [(0.3, 0), (0.2, 0.13), (-0.2, 0)])
def test_fingers_close_on_nothing_if_the_prop_is_not_between_them(place):
    engine = start((0, 0), props=(Prop("puck", Pose(*place)),))
    assert drive(engine, 5, (0, 0, 1)).states[0, GAP] == 0
    assert engine.pose("puck")[:2] == place


def test_pushed_props_line_up_at_a_wall_and_stop_the_robot_without_a_bump():
    props = (Prop("a", Pose(0.3, 0)), Prop("b", Pose(0.5, 0)))
    engine = start((0, 0), obstacles=ROOM, props=props)
    assert not drive(engine, 40, (0.4, 0, 0)).states[0, BUMPED]
    places = [engine.pose(name).x for name in ("r0", "a", "b")]
    assert places == pytest.approx([0.69, 0.88, 0.96], abs=0.015)


def test_placing_breaks_a_grasp_and_reset_restores_everything():
    engine = start((0, 0), props=(Prop("puck", Pose(0.2, 0)),), obstacles=ROOM)
    first = [part.copy() for part in drive(engine, 5, (0.1, 0, 1))]
    engine.place("puck", Pose(0.5, 0.5))
    assert drive(engine, 5, (0.1, 1, 1)).states[0, GAP] == 0
    assert engine.pose("puck") == (0.5, 0.5, 0)
    engine.reset()
    for before, after in zip(first, drive(engine, 5, (0.1, 0, 1)), strict=True):
        assert (before == after).all()


def test_a_robot_can_leave_a_figure_that_was_put_on_it():
    engine = start((0, 0), figures=(Body("door", Pose(5, 5), Box(0.1, 1)),))
    engine.place("door", Pose(-0.15, 0))
    assert drive(engine, 5, (-0.3, 0, 0)).states[0, :1] == 0
    assert not drive(engine, 10, (0.3, 0, 0)).states[0, BUMPED]


@pytest.mark.parametrize("seed", range(6))
def test_nothing_passes_through_a_wall_or_a_robot(seed):
    bumps = 0
    for engine, readings in brawl(seed):
        bumps += readings.states[:, BUMPED].sum()
        for body in engine.scene.moving:
            place = engine.pose(body.name)[:2]
            assert max(map(abs, place)) < 1.01 - body.shape.radius
            for robot in engine.scene.robots:
                apart = math.dist(place, engine.pose(robot.name)[:2])
                assert body is robot or apart > model.BODY_RADIUS + body.shape.radius - 0.02
    assert bumps


def test_results_are_the_same_to_the_bit_without_numba():
    script = (
        "import runpy, sys; sys.modules['numba'] = None; "
        "print(runpy.run_path(sys.argv[1])['brawl_result'](), end='')"
    )
    plain = subprocess.check_output([sys.executable, "-c", script, __file__], text=True)
    assert plain == brawl_result()


@pytest.mark.parametrize("speed", [0.3, -0.3])
def test_two_props_wedged_in_the_fingers_do_not_stop_the_robot(speed):
    props = (Prop("a", Pose(0.235, 0.03)), Prop("b", Pose(0.19, -0.03)))
    engine = start((0, 0), props=props)
    drive(engine, 5, (0, 0, 1))
    assert drive(engine, 10, (speed, 0.5, 1)).states[0, SPEED] == pytest.approx(speed)
