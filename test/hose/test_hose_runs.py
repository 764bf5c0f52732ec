"""The hose through the commands, the ROS graph, Gazebo and stand-in drivers."""

import json
import math
import os
import shutil
import signal
from pathlib import Path

import hose_reference as reference
import numpy as np
import pytest
from fixtures.stand_ins import RollingTurtleBot3
from qos_rl_nodes.msg import HoseBoard
from std_srvs.srv import SetBool

from qos_rl_nodes.cli.main import main
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.simulation import WorldSetup
from qos_rl_nodes.sim.hose.driving import DrivingHose
from qos_rl_nodes.sim.hose.game import LOG, logged
from qos_rl_nodes.sim.physics.grid import CELL_SIZE
from qos_rl_nodes.tasks.steering import Pose

# A small floor, where every rule is soon met.
SMALL = ("--robots", 3, "--grid", 7, "--segment", 3)
EPISODES = 50
CASES = [
    {"start": [[4, 3], [5, 4], [5, 6]], "goal": [[2, 3], [1, 1], [3, 0]]},
    {"start": [[3, 5], [1, 5], [1, 3]], "goal": [[3, 5], [1, 5], [1, 3]]},
    {"start": [[6, 3], [4, 4], [2, 5]], "goal": [[6, 3], [4, 2], [2, 1]]},
]


def read_records(folder):
    return [record for record, _ in logged(folder / LOG)]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hose") / "run"
    assert (
        main(list(map(str, ("train", "hose", *SMALL, "--episodes", EPISODES, "--out", folder))))
        == 0
    )
    return folder


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def test_the_team_learns_its_vetoes_from_few_violations(trained):
    assert 4 <= summary(trained)["violations"] <= 20
    assert sum(record.success for record in read_records(trained)[-20:]) >= 17
    page = (trained / "report.html").read_text()
    assert all(words in page for words in ("stretch ≥ 10", "margin ≤ -1", "<animate"))


def test_eval_writes_paths_that_an_outsider_accepts(trained, qos_rl):
    Path("cases.json").write_text(json.dumps(CASES))
    options = ("eval", "hose", "--checkpoint", trained, "--cases", "cases.json")
    assert qos_rl(*options, "--versus", trained, "--out", "a")[0] == 0
    paths = json.loads(Path("a/paths.json").read_text())
    assert all(reference.solves(*pair, 7, 3) for pair in zip(paths, CASES, strict=True))
    assert "The other run" in Path("a/report.html").read_text()

    Path("cases.json").write_text(json.dumps([CASES[0], CASES[0] | {"goal": [[3, 3]] * 3}]))
    code, _, error = qos_rl(*options, "--out", "b")
    assert (code, Path("b").exists()) == (1, False)
    assert "case 2: goal: robot 1 at [3, 3] is on the source" in error


@pytest.mark.parametrize("method", ["default", "paper", "plain"])
def test_the_benchmark_and_a_resumed_run_make_the_same_moves(qos_rl, monkeypatch, method):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from hose_loop import Team

    monkeypatch.setattr("qos_rl_nodes.cli.runs.close_run", lambda folder: "")
    episodes = 12 if method == "default" else 80
    options = ("train", "hose", *SMALL, "--method", method, "--out", "a")
    assert qos_rl(*options, "--episodes", episodes - 3)[0] == 0
    assert qos_rl(*options, "--episodes", episodes, "--resume")[0] == 0
    team, records = Team(0, robots=3, grid=7, segment=3, method=method), read_records(Path("a"))
    assert len(records) == episodes
    for record in records:
        team.play()
        assert "".join(map(str, team.moves)) == record.moves, record.episode


def test_ros_makes_the_moves_of_train(trained, graph):
    command = ["run", "hose", *SMALL, "--episodes", 3, "--out", "a"]
    if shutil.which("ros2"):
        pairs = ("robots:=3", "grid:=7", "segment:=3", "episodes:=3", "speed:=max", "out:=a")
        run = graph.start("ros2", "launch", "qos_rl_nodes", "hose.launch.py", *pairs)
    else:
        run = graph.qos_rl(*command)
    assert run.wait(240) == 0, run.output
    assert read_records(graph.folder / "a") == read_records(trained)[:3]


def test_the_team_finishes_though_a_robot_is_killed(trained, graph):
    boards = graph.listen(HoseBoard, "team/sim/hose/board")
    # Slowly enough to be discovered before it ends.
    options = ("--checkpoint", trained, "--robots", 2, "--episodes", 12, "--speed", 2)
    run = graph.qos_rl("run", "hose", *options, "--out", "a")
    graph.wait_for(lambda: boards and boards[-1].episode > 1, timeout=120)
    [victim] = [pid for pid, words in run.children().items() if "__ns:=/robot_2" in words]
    os.kill(victim, signal.SIGKILL)
    assert run.wait(240) == 0, run.output
    assert (summary(graph.folder / "a")["episodes"], summary(graph.folder / "a")["violations"]) == (
        12,
        0,
    )


def one_case(start, goal):
    Path("cases.json").write_text(json.dumps([{"start": start, "goal": goal}]))
    return "--cases", "cases.json"


def test_driving_robots_break_the_rules_in_the_physics(qos_rl):
    assert (
        qos_rl("train", "hose", "--robot", "sim2d", *SMALL, "--episodes", 3, "--out", "a")[0] == 0
    )
    assert summary("a")["violations"] == 3
    for record in read_records(Path("a")):
        *_, before, after = record.boards()
        hose, robot = before.hose, before.mover
        rules = before.rules._replace(grid=7, segment=3, swept=True)
        assert set(record.broken) <= set(rules.broken_by(hose, robot, after.hose[robot]))


def test_a_grid_policy_carries_the_hose_in_gazebo(trained, qos_rl, gazebo):
    case = one_case([[4, 3], [5, 4], [5, 6]], [[4, 4], [5, 4], [4, 6]])
    options = ("--robot", "gazebo", "--checkpoint", trained, *case, "--out", "a")
    assert qos_rl("eval", "hose", *options)[0] == 0
    assert (summary("a")["success"], summary("a")["violations"]) == (1, 0)


def test_gazebos_hose_is_laid_out_anew_and_holds_a_robot_back(gazebo):
    settings = {"grid": 7, "segment": 2, "engine": "qos_rl_nodes.gazebo.hose:HoseEngine"}
    world = DrivingHose(Setting.of(settings), WorldSetup(0, (), None, robots=("robot_1",)))
    try:
        engine, (x, y, _) = world.simulation.engine, world.simulation.scene.obstacles[0].pose
        engine.place("robot_1", Pose(x, y - 1.5, -math.pi / 2))
        engine.step(np.zeros((1, 3)))
        assert engine.pose("robot_1") == pytest.approx((x, y - 1.5, -math.pi / 2), abs=0.01)
        for _ in range(15):
            engine.step(np.array([[0.4, 0, 0]]))
        assert 2 < math.dist((x, y), engine.pose("robot_1")[:2]) / CELL_SIZE < 2.4
        engine.place("robot_1", Pose(x, y - 0.6, math.pi / 2))
        assert engine.step(np.zeros((1, 3))).ranges.min() == pytest.approx(0.5, abs=0.03)
    finally:
        world.close()


def test_a_hardware_team_takes_turns_by_shared_poses(trained, graph, stand_ins, monkeypatch):
    monkeypatch.chdir(graph.folder)
    robots = [stand_ins(RollingTurtleBot3, f"robot_{number}") for number in (1, 2)]
    options = ("--robot", "hardware", "--robots", 2, "--checkpoint", trained, "--episodes", 1)
    case = one_case([[4, 3], [5, 4]], [[5, 3], [6, 4]])
    boards = graph.listen(HoseBoard, "robot_1/hose/board")
    run = graph.qos_rl("run", "hose", *options, *case, "--out", "a")
    graph.wait_for(lambda: boards and boards[-1].episode == 1, timeout=120)
    assert not any(robot.has_moved for robot in robots)
    for number in (1, 2):
        assert graph.call(SetBool, f"robot_{number}/safety_gate/enable", data=True).success
    graph.wait_for(lambda: run.poll() is not None, timeout=200)
    assert run.returncode == 0, run.output
    for robot in robots:
        assert robot.pose[:2] == pytest.approx((0.5, 0), abs=0.1)
    graph.wait_for(lambda: all(robot.velocity == (0, 0) for robot in robots))
