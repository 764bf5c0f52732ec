import cmath
import math
from types import SimpleNamespace as Fields

import numpy as np
import pytest
from gate_rig import BOX, BUMPER, CREATE, NO, YES, Bench, base_with, hazards, scan

from qos_rl_nodes.common.driving import (
    COMMAND,
    EMERGENCY_STOP,
    HEARTBEAT,
    SAFETY,
    TELEOP,
    TWIST_STAMPED,
    twist,
    velocity_of,
)
from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.safety.base import BOOL, RANGE
from qos_rl_nodes.safety.gate import Gate
from qos_rl_nodes.safety.marker import Marker


def test_it_starts_and_ends_with_zero():
    bench = Bench()
    assert bench.ask(0.3, 1, scan(), ticks=1)[:2] == (0, 0)
    assert bench.ask(0.3, 1, scan()) == (0.3, 1, "")
    assert velocity_of(dict(bench.gate.close())["cmd_vel"]) == (0, 0)


def test_limits_keep_the_arc_and_are_no_interventions():
    bench = Bench(limits={"reverse_speed": 0.1})
    assert bench.ask(0.8, 1, scan()) == (0.4, 0.5, "speed_limit")
    assert bench.ask(0.2, -4, scan()) == (0.1, -2, "speed_limit")
    assert bench.ask(-1e300, 0, scan()) == (-0.1, 0, "speed_limit")
    assert bench.ask(0.4, 0, scan(), ticks=2) == (0.1, 0, "acceleration_limit")
    assert bench.gate.interventions == 0


def test_no_command_breaks_the_limits():
    bench, draws, last = Bench(limits={"braking": 2.0}), np.random.default_rng(0), (0, 0)
    for wanted in draws.normal(size=(500, 2)) * (0.5, 3):
        speed, turn, _ = bench.ask(*wanted, scan(), ticks=1)
        assert abs(speed) <= 0.4
        assert abs(turn) <= 2
        assert abs(speed) - abs(last[0]) <= 0.1001
        assert abs(speed - last[0]) <= 0.2001
        assert abs(turn - last[1]) <= 0.5001
        last = speed, turn


@pytest.mark.parametrize("way", [1, -1])
def test_a_bump_stops_it_and_it_may_move_away(way):
    bench = Bench(bumps=BUMPER)
    bench.ask(0.3 * way, 0, scan(), ("bumper", NO))
    assert bench.ask(0.3 * way, 1, scan(), ("bumper", YES), ticks=1) == (0, 0, "bump")
    assert bench.ask(-0.3 * way, 0, scan(), ("bumper", YES)) == (-0.3 * way, 0, "")
    assert bench.ask(0.3 * way, 0, scan(), ("bumper", YES)) == (0, 0, "bump")
    assert bench.ask(0.3, 0, scan())[2] == "stale_sensor"


def test_after_turning_on_the_spot_the_contact_is_behind():
    bench, touching = Bench(bumps=BUMPER), (scan(), ("bumper", YES))
    bench.ask(0, math.pi / 2, *touching, ticks=21)
    assert bench.ask(-0.3, 0, *touching)[2] == "bump"
    assert bench.ask(0.3, 0, *touching) == (0.3, 0, "")


def test_a_standing_robot_that_is_hit_from_behind_may_drive_on():
    bench = Bench(bumps=BUMPER)
    assert bench.ask(0.3, 0, scan(180, 0.17), ("bumper", YES)) == (0.3, 0, "")


def test_backing_off_unsighted_is_slow_and_short():
    bench = Bench(bumps=BUMPER)
    touching = scan(beams=180, first=-math.pi / 2), ("bumper", YES)
    assert bench.ask(-0.3, 0, *touching) == (-0.05, 0, "blind")
    assert bench.ask(-0.3, 0, *touching, ticks=30) == (0, 0, "blind")


@pytest.mark.parametrize(
    ("found", "forwards", "backwards", "turning"),
    [
        ((1, "bump_left"), "bump", "", ""),
        ((2, "cliff_front_right"), "cliff", "", "cliff"),
        ((4, "wheel_drop_left"), "cliff", "cliff", "cliff"),
        ((0, "base_link"), "", "cliff", "cliff"),
        ((5, "base_link"), "", "", ""),
    ],
)
def test_create_3_hazards(found, forwards, backwards, turning):
    for wanted, rule in (((0.2, 0), forwards), ((-0.2, 0), backwards), ((0, 1), turning)):
        answer = Bench(bumps=CREATE, cliffs=CREATE).ask(*wanted, scan(), hazards(found))
        assert answer == (*((0, 0) if rule else wanted), rule)


def test_a_switch_can_be_any_field():
    own = {"topic": "floor", "type": RANGE, "field": "range", "above": 0.05, "bearing_degrees": 180}
    bench = Bench(cliffs={"floor": own | {"timeout": "never"}})
    assert bench.ask(-0.3, 0, scan()) == (-0.3, 0, "")
    assert bench.ask(-0.3, 0, scan(), ("floor", Fields(range=0.2))) == (0, 0, "cliff")
    assert bench.ask(-0.3, 0, scan(), ("floor", Fields(range=math.inf))) == (0, 0, "cliff")
    assert bench.ask(-0.3, 0, scan(), ("floor", Fields(range=0.02))) == (-0.3, 0, "")
    assert bench.ask(0.3, 0, scan(), ("floor", Fields(other=1))) == (0, 0, "stale_sensor")


@pytest.mark.parametrize("bad", [(math.nan, 0), (0.1, math.inf), (math.inf, -math.inf)])
def test_a_bad_or_stale_command_stops_it_at_once(bad):
    bench = Bench()
    bench.ask(0.4, 0, scan())
    assert bench.ask(*bad, scan(), ticks=1) == (0, 0, "invalid_command")
    bench.ask(0.4, 0, scan())
    status = bench.tick(scan(), ticks=3)
    assert (status.speed, status.rule, status.source) == (0, "stale_command", "")


def test_a_simulators_reset_leaves_no_velocity_in_force():
    def at(x):
        return "odom", Fields(pose=Fields(pose=Fields(position=Fields(x=x, y=0.0))))

    bench = Bench(pose={"topic": "odom"})
    bench.ask(0.4, 0, scan(), at(2.0))
    assert bench.ask(0, 0, scan(), at(2.04), ticks=1)[0] == 0.3
    assert bench.ask(0, 0, scan(), at(0.0), ticks=1)[0] == 0


def test_teleop_overrides_autonomy_but_no_hazard():
    bench, autonomy = Bench(), (COMMAND, twist(0.4, 0))
    assert bench.ask(-0.1, 0, autonomy, scan(), topic=TELEOP) == (-0.1, 0, "")
    assert bench.ask(-0.1, 0, autonomy, scan(180), topic=TELEOP) == (0, 0, "obstacle")
    held = bench.tick(autonomy, scan(), ticks=9)
    assert (held.speed, held.source) == (0, "teleop")
    assert bench.tick(autonomy, scan(), ticks=2).source == "autonomy"


def test_autonomy_needs_the_heartbeats_and_a_person_does_not():
    bench, beat = Bench(needs=["selector"]), (HEARTBEAT, Fields(data="selector"))
    assert bench.ask(0.3, 0, scan(), beat) == (0.3, 0, "")
    assert bench.ask(0.3, 0, scan(), ticks=3) == (0, 0, "silent_node")
    assert bench.ask(0.3, 0, scan(), topic=TELEOP) == (0.3, 0, "")


def test_hardware_needs_enabling_also_after_an_emergency_stop():
    bench = Bench(simulated=False)
    assert bench.ask(0.3, 0, scan(), topic=TELEOP) == (0, 0, "disabled")
    bench.gate.enabled = True
    assert bench.ask(0.3, 0, scan(), topic=TELEOP) == (0.3, 0, "")
    bench.tick((EMERGENCY_STOP, YES))
    assert bench.ask(0.3, 0, scan(), (EMERGENCY_STOP, NO)) == (0, 0, "emergency_stop")
    bench.gate.emergency_stopped = False
    assert bench.ask(0.3, 0, scan()) == (0, 0, "disabled")


def test_observing_sends_only_the_status():
    bench = Bench(simulated=False, observe_only=True)
    status = bench.tick((COMMAND, twist(0.3, 0)), scan(0), ticks=3)
    assert (status.rule, status.autonomous) == ("obstacle", False)
    assert [*bench.gate.outputs] == [*bench.sent] == [*dict(bench.gate.close())] == [SAFETY]


def test_without_a_base_it_only_grants_autonomy():
    gate = Gate(None, simulated=False)
    assert not dict(gate.step(0, []))[SAFETY].autonomous
    gate.enabled = True
    assert dict(gate.step(1, []))[SAFETY].autonomous
    assert not dict(gate.step(2, [(EMERGENCY_STOP, YES)]))[SAFETY].autonomous


def test_stamped_in_and_out():
    bench = Bench(cmd_vel={"type": TWIST_STAMPED})
    bench.tick((COMMAND, Fields(twist=twist(0.2, 0))), scan(), ticks=5)
    assert bench.sent["cmd_vel"].twist.linear.x == 0.2
    assert bench.sent["cmd_vel"].header.frame_id == "base_link"


@pytest.mark.parametrize("footprint", [{}, BOX])
@pytest.mark.parametrize("seed", range(3))
def test_a_late_base_with_a_slow_offset_lidar_never_touches_a_wall(footprint, seed):
    """The base obeys a tick late and brakes no harder than it said; the lidar runs at 5 Hz."""
    mount = {"x": -0.05, "yaw_degrees": 90}
    bench = Bench(footprint=footprint, ranges={"lidar": {"mount": mount}})
    shape = [complex(*corner) for corner in footprint.get("polygon", [])]
    outline = np.array(shape or [cmath.rect(0.17, math.tau * n / 64) for n in range(64)])
    draws, rays = np.random.default_rng(seed), np.exp(1j * np.radians(np.arange(360) + 90.001))
    place, heading, velocity, late, driven = 0j, 1 + 0j, np.zeros(2), np.zeros(2), 0.0
    for tick in range(1000):
        if tick % 20 == 0:
            wanted = draws.choice([-1, 1]), draws.choice([0, draws.uniform(-5, 5)])
        origin, ways = place - 0.05 * heading, rays * heading
        to_x = (np.sign(ways.real) * 0.8 - origin.real) / ways.real
        to_y = (np.sign(ways.imag) * 0.8 - origin.imag) / ways.imag
        seen = [scan(rest=np.minimum(to_x, to_y))] if tick % 2 == 0 else []
        command, late = late, np.array(bench.ask(*wanted, *seen, ticks=1)[:2])
        for _ in range(5):
            velocity += np.clip(command - velocity, (-0.02, -0.1), (0.02, 0.1))
            place += heading * velocity[0] * 0.02
            heading *= cmath.rect(1, velocity[1] * 0.02)
            driven += abs(velocity[0]) * 0.02
        assert np.abs((place + outline * heading).view(float)).max() < 0.8
    assert driven > 5


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"cmd_vel": {"type": "geometry_msgs/Twists"}}, "did you mean"),
        ({"cmd_vel": {"topic": COMMAND}}, "another purpose"),
        ({"cmd_vel": None}, "cmd_vel.topic: is required"),
        ({"footprint": {"radius": 17}}, "at most 5"),
        ({"footprint": {"polygon": BOX["polygon"]}}, "either"),
        ({"footprint": BOX | {"polygon": [[1, 0], [2, 1], [2, -1]]}}, "surround"),
        ({"footprint": BOX | {"polygon": [[-1, 0], [0, 0], [1, 0]]}}, "surround"),
        ({"limits": {"sped": 1}}, "did you mean 'speed'"),
        ({"limits": {"speed": "0,3"}}, "with a point"),
        ({"ranges": None}, "blind_speed"),
        ({"ranges": {"lidar": {"timeout": 250}}}, "at most"),
        ({"bumps": {"bumper": {"topic": "scan", "type": BOOL}}}, "another purpose"),
        ({"bumps": {"bumper": {"topic": "bump", "type": RANGE}}}, "field: is required"),
    ],
)
def test_a_bad_base_is_refused(changes, complaint):
    with pytest.raises(InputError, match=complaint):
        base_with(**changes)


def test_a_marker_lasts_and_reports_a_failed_write(tmp_path):
    Marker(tmp_path / "a" / "stop").set(True)
    assert Marker(tmp_path / "a" / "stop").is_set
    Marker(tmp_path / "a" / "stop").set(False)
    marker = Marker(tmp_path / "a" / "stop" / "inner")
    assert not marker.is_set
    (tmp_path / "a" / "stop").touch()
    marker.set(True)
    assert marker.is_set
    assert "restart" in marker.problem.text


def test_between_ticks_a_stop_is_sent_at_once_and_routine_is_not():
    bench = Bench(needs=["handover"], bumps=CREATE)
    beat = HEARTBEAT, Fields(data="handover")

    def soon(*messages):
        status = dict(bench.gate.step(bench.now + 0.015, messages)).get(SAFETY)
        return status and (status.speed, status.rule)

    for message, sent in (
        (beat, None),
        (hazards(), None),
        (scan(), None),
        (hazards((1, "bump_front_center")), (0, "bump")),
        (scan(0, -math.inf), (0, "obstacle")),
        (("hazards", Fields()), (0, "stale_sensor")),
    ):
        assert bench.ask(0.3, 0, scan(), hazards(), beat) == (0.3, 0, "")
        assert soon(message) == sent

    bench.ask(0.3, 0, scan(), hazards(), beat)
    bench.now += 0.09
    assert bench.ask(0.3, 0, scan(), hazards(), ticks=1) == (0.3, 0, "")
    assert soon(hazards()) == (0, "silent_node")
