import csv
import json
import math
from types import SimpleNamespace

import pytest

from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.simulation import WorldSetup
from qos_rl_nodes.experiments.run_folder import open_run
from qos_rl_nodes.experiments.stages import build_stage, stage_names
from qos_rl_nodes.experiments.training import Ring
from qos_rl_nodes.sim.mall.driving import DrivingMall
from qos_rl_nodes.sim.physics.engine import BUMPED, GAP, SPEED
from qos_rl_nodes.tasks.santabot.floor_plan import COUNTER
from qos_rl_nodes.tasks.steering import Pose

CHILDREN = 6


def robot_file(folder, robot="sim2d", **simulator):
    path = folder / f"{robot}.yaml"
    simulator = {"children": CHILDREN} | simulator
    path.write_text(
        json.dumps({"include": f"robots/santabot_{robot}.yaml", "simulator": simulator})
    )
    return path


def decisions(folder, *columns):
    with (folder / "decisions.csv").open() as file:
        return [tuple(row[name] for name in columns) for row in csv.DictReader(file)]


def assert_same_choices(one, other):
    columns = ("bookmark", "age", "gender", "color", "action", "unscored")
    assert decisions(one, *columns) == decisions(other, *columns)
    rewards = [[float(reward) for (reward,) in decisions(run, "reward")] for run in (one, other)]
    # Beliefs fade a little while the robot drives.
    assert rewards[0] == pytest.approx(rewards[1], abs=0.1)


@pytest.fixture
def train(qos_rl, tmp_path):
    def call(robot, name, episodes, *more):
        options = ("--robot", robot, "--episodes", episodes, "--out", tmp_path / name)
        code, _, errors = qos_rl("train", "santabot", *options, *more)
        assert code == 0, errors
        return tmp_path / name

    return call


@pytest.fixture(autouse=True)
def no_page(monkeypatch, request):
    """Drawing the curves takes longer than these runs do."""
    if "report" not in request.node.name:
        monkeypatch.setattr("qos_rl_nodes.experiments.report.page.render_page", lambda *_: "")


def test_driving_changes_no_child_choice_or_score_and_shows_in_the_report(train, tmp_path):
    instant = train(robot_file(tmp_path, "sim"), "instant", 2, "--seed", 3)
    driven = train(robot_file(tmp_path), "driven", 2, "--seed", 3)
    assert_same_choices(instant, driven)
    scores = [json.loads((run / "summary.json").read_text())["score"] for run in (instant, driven)]
    assert scores[0] == scores[1]
    assert "Replay of episode 2" in (driven / "report.html").read_text()
    assert "Replay" not in (instant / "report.html").read_text()


@pytest.mark.parametrize("option", ["--checkpoint", "--start-from"])
def test_a_policy_from_the_instant_mall_loads_unchanged(train, tmp_path, option):
    taught = train(robot_file(tmp_path, "sim"), "taught", 20)
    runs = [train(robot_file(tmp_path, name), name, 1, option, taught) for name in ("sim", "sim2d")]
    assert_same_choices(*runs)


def test_a_resumed_run_goes_on_as_if_never_stopped(train, tmp_path):
    robot = robot_file(tmp_path)
    train(robot, "parts", 1)
    runs = train(robot, "parts", 2, "--resume"), train(robot, "whole", 2)
    assert len({(run / "decisions.csv").read_text() for run in runs}) == 1


def test_children_leave_once_the_bag_is_empty(train, tmp_path):
    run = train(robot_file(tmp_path, children=23), "run", 2, "--stock", 1)
    gifts = decisions(run, "episode", "action", "unscored")
    assert len(set(gifts)) == len(gifts) == 40
    assert {unscored for *_, unscored in gifts} == {""}


@pytest.mark.parametrize(
    "trouble",
    [{"noise": {"grasp_failure": 0.6}}, {"noise": {"drop_rate": 0.25}}, {"patience": 6.5}],
)
def test_failed_deliveries_are_unscored_and_later_ones_succeed(train, tmp_path, trouble):
    run = train(robot_file(tmp_path, children=16, **trouble), "run", 1)
    outcomes = decisions(run, "unscored", "reward")
    failed = [bool(unscored) for unscored, _ in outcomes]
    assert {outcome for outcome in outcomes if outcome[0]} == {("not executed", "")}
    assert not all(failed[failed.index(True) :])


def test_the_robot_waits_out_a_blocked_way_without_touching(tmp_path):
    options = {"robot": str(robot_file(tmp_path)), "out": str(tmp_path / "run")}
    with open_run("santabot", Setting.of(options), 1) as run:
        stages = {name: build_stage(name, run) for name in stage_names(run)}
        ring, simulation = Ring(list(stages.values())), stages["simulator"].simulation
        selector, troubles = stages["behavior_selector"], set()
        for _ in range(40):
            ring.tick()
        simulation.engine.place("child_2", Pose(0.5, 0))
        while selector.agent.decisions_done < 3:
            ring.tick()
            troubles |= {problem.text for problem in stages["courier"].problems()}
            assert not simulation.exact.states[0, BUMPED]
        selector.close()
    assert any("blocked" in text for text in troubles)
    assert decisions(tmp_path / "run", "unscored") == [("not executed",), ("",), ("",)]


def test_a_long_emergency_stop_neither_drops_the_gift_nor_counts_as_a_blocked_way(tmp_path):
    robot = robot_file(tmp_path, noise={"grasp_failure": 0})
    with open_run(
        "santabot", Setting.of({"robot": str(robot), "out": str(tmp_path / "run")})
    ) as run:
        stages = {name: build_stage(name, run) for name in stage_names(run)}
        ring, simulation = Ring(list(stages.values())), stages["simulator"].simulation
        ring.tick()
        while simulation.exact.states[0, SPEED] > -0.2:  # On its way back with a gift.
            ring.tick()
        for stopped, ticks in ((True, 60), (False, 5)):
            stages["safety_gate"].emergency_stopped = stopped
            for _ in range(ticks):
                ring.tick()
                assert simulation.exact.states[0, GAP] == pytest.approx(0.08, abs=0.005)
            assert (simulation.exact.states[0, SPEED] == 0) == stopped
        assert not stages["courier"].problems()


@pytest.mark.parametrize(
    ("gift", "place", "handed"),
    [("gift_2", COUNTER, ["b"]), ("gift_1", COUNTER, []), ("gift_2", COUNTER.ahead(-0.2), [])],
)
def test_only_the_right_gift_on_the_counter_is_handed(gift, place, handed):
    mall = DrivingMall(Setting(None), WorldSetup(0, ("a", "b"), None))
    while "sim/visitor/present" not in dict(mall.step(0, [])):
        pass
    mall.simulation.engine.place(gift, Pose(*place))
    sent = mall.step(0, [("sim/gift/request", SimpleNamespace(data="b"))])
    sent += [message for _ in range(30) for message in mall.step(0, [])]
    assert [message.data for topic, message in sent if topic == "sim/gift/handed"] == handed
    assert math.dist(mall.simulation.engine.pose(gift)[:2], place[:2]) > 0.5


def test_the_ros_graph_decides_as_training_does(graph, train, tmp_path):
    robot = robot_file(tmp_path, children=4, noise={"grasp_failure": 0.4})
    child = graph.qos_rl("run", "santabot", "--robot", robot, "--episodes", 1, "--out", "ros")
    graph.wait_for(lambda: child.poll() is not None, "the run's end")
    assert child.returncode == 0
    trained = train(robot, "loop", 1)
    for name in ("decisions.csv", "first_episode.json"):
        assert (tmp_path / "ros" / name).read_text() == (trained / name).read_text()


@pytest.mark.usefixtures("foreign_messages")
def test_frames_lead_from_the_world_to_the_scan(graph):
    from rclpy.qos import DurabilityPolicy, QoSProfile
    from tf2_msgs.msg import TFMessage

    moving = graph.listen(TFMessage, "sim/tf")
    graph.qos_rl("run", "santabot", "--robot", "sim2d", "--speed", 10)
    graph.wait_for(lambda: moving and moving[-1].transforms[0].header.stamp.sec, "a stamped frame")
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    fixed = graph.listen(TFMessage, "sim/tf_static", latched)
    graph.wait_for(lambda: fixed, "the sensor's frame")
    links = [
        (t.header.frame_id, t.child_frame_id) for t in moving[0].transforms + fixed[0].transforms
    ]
    assert links == [("odom", "base_link"), ("base_link", "laser")]


def test_a_turned_sensor_is_refused_until_the_gate_knows(qos_rl, train, tmp_path):
    robot = robot_file(tmp_path, sensor={"yaw_degrees": 90})
    code, _, errors = qos_rl("train", "santabot", "--robot", robot)
    assert code
    assert "yaw_degrees: must be 90" in errors
    by_frames = {"base": {"ranges": {"ring": {"mount": None}}}}
    robot.write_text(json.dumps(json.loads(robot.read_text()) | by_frames))
    assert set(decisions(train(robot, "run", 1), "unscored")) == {("",)}


def test_gifts_are_delivered_without_lockstep_and_rviz_can_watch(graph, tmp_path):
    from visualization_msgs.msg import MarkerArray

    markers = graph.listen(MarkerArray, "sim/markers")
    options = ("--robot", robot_file(tmp_path, children=50), "--free-running", "--out", "free")
    child = graph.qos_rl("run", "santabot", *options)
    log = tmp_path / "free" / "decisions.csv"

    def delivered():
        assert child.poll() is None
        return log.exists() and log.stat().st_size and ("",) in decisions(log.parent, "unscored")

    graph.wait_for(delivered, "a gift")
    assert child.stop() == 0
    assert {"gift_20", "shelf_1"} <= {marker.ns for array in markers for marker in array.markers}
