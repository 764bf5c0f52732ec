"""The shipped robot files, and what a hardware run does before any node starts. No ROS."""

import math
from pathlib import Path
from types import SimpleNamespace

import pytest

from qos_rl_nodes.common.driving import SAFETY
from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.samples import CONTEXTS
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.context.monitor import Monitor
from qos_rl_nodes.experiments.graph import describe
from qos_rl_nodes.experiments.resolving import load_robot
from qos_rl_nodes.experiments.run_folder import open_run
from qos_rl_nodes.experiments.stages import build_selector, stage_names
from qos_rl_nodes.learning.pauses import Pauses
from qos_rl_nodes.safety.base import read_base

ROBOTS = ("turtlebot3", "turtlebot4", "create3")
FINE = {"docked": False, "lifted": False, "battery_low": False}


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROS_HOME", str(tmp_path / "ros"))


def opened(robot, **options):
    with open_run("santabot", Setting.of({"robot": robot, **options}, "options")) as run:
        return run


@pytest.mark.parametrize("name", [*ROBOTS, "template"])
def test_a_bare_file_serves_the_gate_and_the_monitor(name):
    settings = load_robot(name)
    assert read_base(settings["base"]).limits.speed <= 0.306
    assert "battery_low" in Monitor(settings["contexts"]).names


@pytest.mark.parametrize("name", [*ROBOTS, "hardware"])
def test_a_run_has_no_simulator_and_leaves_discovery_alone(name, monkeypatch):
    monkeypatch.delenv("ROS_AUTOMATIC_DISCOVERY_RANGE", raising=False)
    run = opened(name)
    assert "simulator" not in stage_names(run)
    assert "safety_gate" in stage_names(run)
    environment = describe(run, "/", 1.0).environment
    assert not [key for key in environment if key.startswith(("ROS_", "RMW_", "FAST", "CYCLONE"))]


def test_each_robot_keeps_its_folder_even_with_another_stock():
    first = opened("create3").folder
    assert opened("create3", stock=2).folder == first
    assert opened("create3").task.stock["toy_1"] == 2
    assert len({first, opened("create3", namespace="b").folder, opened("turtlebot3").folder}) == 3


@pytest.mark.parametrize("option", ["checkpoint", "start_from"])
def test_a_simulators_policy_tells_children_apart_without_their_colour(qos_rl, option):
    qos_rl("train", "santabot", "--episodes", 10, "--out", "trained")
    run = opened("hardware", **{option: "trained"})
    learner = build_selector(run).agent.learner
    genders = run.settings["contexts"]["gender"]["map"].plain()
    ages = run.settings["contexts"]["age"]["bins"].plain()[::2]
    rows = {tuple(learner.values((age, genders[n], "unknown"))) for age in ages for n in "12"}
    assert len(rows) == 8


@pytest.mark.parametrize("robot", ["template", "own.yaml"])
def test_a_file_without_the_tasks_bindings_says_what_to_add(robot):
    Path("own.yaml").write_text("include: robots/turtlebot3.yaml\n")
    with pytest.raises(InputError, match=r"add 'contexts' for .*present.*face.* and an 'action'"):
        opened(robot)
    assert not Path("ros").exists()


def test_a_call_is_refused_in_lockstep_only():
    Path("own.yaml").write_text(
        "include: robots/santabot_sim.yaml\nreset: {service: home, type: std_srvs/srv/Trigger}\n"
    )
    with pytest.raises(InputError, match="cannot wait for the service or action 'home'"):
        opened("own.yaml")
    assert opened("own.yaml", free_running=True).simulated


@pytest.mark.parametrize("name", FINE)
@pytest.mark.parametrize("value", [True, None])
def test_docked_lifted_or_low_pauses_and_so_does_not_knowing(name, value):
    pauses = Pauses(opened("create3").settings, gated=False)
    assert pauses.reason(0, FINE | {"adult": None}) == ""
    assert pauses.reason(0, FINE | {name: value}).startswith(name)
    assert pauses.reason(0, {}), "nothing has been heard yet"


def test_a_sensor_that_holds_the_gate_pauses_learning():
    pauses = Pauses(Setting.of({}), gated=True)
    for rule, paused in (("obstacle", False), ("stale_sensor", True)):
        pauses.take(0, SAFETY, SimpleNamespace(autonomous=True, rule=rule, source="autonomy"))
        assert bool(pauses.reason(0, {})) == paused


def test_the_turtlebot4s_lidar_is_turned_into_the_base_frame():
    ranges = [3.0] * 360
    ranges[90] = 1.0  # To the lidar's right.
    angles = {"angle_min": -math.pi, "angle_increment": math.tau / 360}
    scan = SimpleNamespace(ranges=ranges, range_min=0.15, range_max=12.0, **angles)
    sent = dict(Monitor(load_robot("turtlebot4")["contexts"]).step(0, [("scan", scan)]))
    values = dict(sent[CONTEXTS].samples)
    assert values["clearance_front"] == pytest.approx(0.96)
    assert values["clearance_right"] > 2.9


def test_only_shipped_behaviours_share_the_monitors_process():
    run = opened("hardware")
    stages = {"ours": {"stage": "qos_rl_nodes.tasks:Quick"}, "theirs": {"stage": "mine:Slow"}}
    run.settings = run.settings.overlaid(Setting.of({"behaviors": stages}))
    assert [process.nodes for process in describe(run, "/", 1.0).processes] == [
        ("context_monitor", "qos_reasoner", "ours"),
        ("behavior_selector",),
        ("theirs",),
        ("safety_gate",),
    ]
