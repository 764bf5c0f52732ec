"""What the gate makes of scans and rangers."""

import math
from types import SimpleNamespace as Fields

import numpy as np
import pytest
from gate_rig import BOX, Bench, header, link, scan

from qos_rl_nodes.common.driving import (
    SAFETY,
)
from qos_rl_nodes.safety.base import IR_INTENSITIES, RANGE


@pytest.mark.parametrize("value", [0.19, 0.12, -math.inf])
def test_an_obstacle_blocks_only_the_way_towards_it(value):
    bench = Bench()
    assert bench.ask(0.3, 0, scan(0, value)) == (0, 0, "obstacle")
    assert bench.ask(0.3, 1, scan(0, value)) == (0, 1, "obstacle")
    assert (bench.gate.interventions, bench.sent[SAFETY].hazard) == (1, True)
    assert bench.ask(-0.3, 0, scan(0, value)) == (-0.3, 0, "")
    assert bench.ask(-0.3, 0, scan(180, value)) == (0, 0, "obstacle")
    assert bench.gate.interventions == 2


def test_speed_is_what_the_stopping_distance_allows():
    speed, _, rule = Bench().ask(0.4, 0, scan(0, 0.17 + 0.04 + 0.1))
    assert rule == "obstacle"
    assert speed * 0.2 + speed**2 / 2 == pytest.approx(0.1, abs=0.002)


def test_an_old_scan_counts_the_distance_driven_since():
    bench = Bench()
    bench.ask(0.4, 0, scan())
    assert bench.ask(0.4, 0, scan(0, 0.39), ticks=1) == (0.4, 0, "")
    assert bench.ask(0.4, 0, ticks=1)[2] == "obstacle"


def test_it_looks_along_the_arc():
    beside = scan(50, 0.3, width=1)
    assert Bench().ask(0.4, 0, beside)[2] == ""
    assert Bench().ask(0.4, -2, beside)[2] == ""
    assert Bench().ask(0.4, 2, beside)[2] == "obstacle"


def test_a_sparse_ring_allows_for_a_corner_between_its_beams():
    def ring(closeness):
        topic, message = scan(first=math.radians(7.5 - 180))
        angles = np.radians(np.arange(24) * 15 + 7.5 - 180)
        message.ranges = 1 / np.maximum(closeness(angles), 0.21)
        message.angle_increment = math.tau / 24
        return topic, message

    corner = ring(lambda angles: (np.cos(angles) - np.abs(np.sin(angles))) / 0.205)
    wall = ring(lambda angles: np.cos(angles) / 0.235)
    assert corner[1].ranges.min() > wall[1].ranges.min()
    assert Bench().ask(0.3, 0, corner) == (0, 0, "obstacle")
    assert Bench().ask(0.3, 0, wall)[0] > 0.05


def test_a_corner_is_not_swung_into_an_obstacle():
    beside = scan(26, 0.3, width=1)
    assert Bench(footprint=BOX).ask(0, 1, beside) == (0, 0, "obstacle")
    assert Bench(footprint=BOX).ask(0, -1, beside) == (0, -1, "")


@pytest.mark.parametrize(
    ("mount", "links", "ahead"),
    [
        ({"yaw_degrees": 90}, [], 270),
        (None, [link("base_link", "top", 0.02, w=1), link("top", "/laser", w=1, z=1)], 270),
        (None, [link("root", "base_link", w=1, z=1), link("root", "laser", w=1)], 90),
        (None, [link("base_link", "laser", y=1, w=0)], 180),
    ],
)
def test_a_turned_lidar_is_read_in_the_base_frame(mount, links, ahead):
    bench = Bench(ranges={"lidar": {"mount": mount}})
    if links:
        assert bench.ask(0.3, 0, scan())[2] == "stale_sensor"
        assert "'laser' to 'base_link'" in bench.sent[SAFETY].detail
        bench.tick(("tf_static", Fields(transforms=links)))
    assert bench.ask(0.3, 0, scan(ahead, 0.18)) == (0, 0, "obstacle")
    assert bench.ask(0.3, 0, scan(ahead + 180, 0.18)) == (0.3, 0, "")


def test_it_does_not_go_where_no_sensor_looks():
    front = scan(beams=180, first=-math.pi / 2)
    assert Bench().ask(0.3, 0, front) == (0.3, 0, "")
    assert Bench().ask(0, 1, front) == (0, 1, "")
    assert Bench().ask(-0.3, 0, front) == (0, 0, "blind")
    assert Bench(footprint=BOX).ask(0, 1, front) == (0, 0, "blind")
    assert Bench(limits={"blind_speed": 0.05}).ask(-0.3, 0, front) == (-0.05, 0, "blind")


@pytest.mark.parametrize("invalid", [math.nan, 0.0, 0.05, -1.0, 9.0])
def test_invalid_rays_are_neither_obstacles_nor_free_space(invalid):
    assert Bench().ask(0.3, 0, scan(0, invalid, width=2)) == (0.3, 0, "")
    assert Bench().ask(0.3, 0, scan(0, invalid, width=25)) == (0, 0, "blind")
    trusting = Bench(ranges={"lidar": {"invalid_is_clear": True}})
    assert trusting.ask(0.3, 0, scan(0, invalid, width=25)) == (0.3, 0, "")
    assert trusting.ask(0.3, 0, scan(rest=invalid)) == (0, 0, "stale_sensor")


def test_the_robots_own_body_can_be_ignored():
    bench = Bench(ranges={"lidar": {"ignore_within": 0.15}})
    assert bench.ask(0.3, 0, scan(20, 0.12, width=2)) == (0.3, 0, "")


@pytest.mark.parametrize(
    ("messages", "cause"),
    [([], "silent"), ([scan(stamp=7)], "frozen"), ([scan(beams=0)], "rays")],
)
def test_a_stale_sensor_stops_it(messages, cause):
    bench = Bench()
    bench.ask(0.3, 0, scan())
    assert bench.ask(0.3, 0, *messages, ticks=4) == (0, 0, "stale_sensor")
    [problem] = bench.gate.problems()
    assert cause in problem.text
    assert bench.ask(0.3, 0, scan()) == (0.3, 0, "")


def test_each_ranger_on_a_shared_topic_must_report():
    def sonar(frame, metres):
        limits = {"min_range": 0.02, "max_range": 2.0}
        return "sonar", Fields(header=header(frame), field_of_view=0.5, range=metres, **limits)

    mounts = {"front": {"x": 0.17}, "rear": {"x": -0.17, "yaw_degrees": 180}}
    own = {"topic": "sonar", "type": RANGE, "mounts": mounts}
    bench = Bench(ranges={"lidar": None, "sonar": own})
    both = sonar("front", 0.03), sonar("rear", math.inf)
    assert bench.ask(0.3, 0, *both) == (0, 0, "obstacle")
    assert bench.ask(-0.3, 0, *both) == (-0.3, 0, "")
    assert bench.ask(-0.3, 0, both[0]) == (0, 0, "stale_sensor")


def test_infrared_intensities_become_distances():
    def ir(value):
        return "ir", Fields(readings=[Fields(header=header("front"), value=value)])

    own = {"topic": "ir", "type": IR_INTENSITIES, "mounts": {"front": {"x": 0.17}}}
    bench = Bench(ranges={"lidar": None, "ir": own})
    assert bench.ask(0.3, 0, ir(3)) == (0.3, 0, "")
    assert 0 < bench.ask(0.3, 0, ir(300))[0] < 0.2
    assert bench.ask(0.3, 0, ir(2000)) == (0, 0, "obstacle")
