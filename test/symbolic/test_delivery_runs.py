"""Delivery and the planner node, started as users start them."""

import csv
import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from fixtures.stand_ins import LATCHED
from qos_rl_nodes.msg import SampleBatch
from std_msgs.msg import String
from symbolic_rig import pigeonholes

from qos_rl_nodes.analysis.checkup import Checkup
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.experiments.report.delivery import read_orders
from qos_rl_nodes.experiments.run_folder import open_run
from qos_rl_nodes.experiments.training import train

CALM = {"crowd": "none", "door_closes": 0, "box_moves": 0}


def play(folder, **options):
    options = Setting.of({"out": str(folder), "resume": folder.exists(), **options}, "options")
    with open_run("delivery", options) as run:
        train(run)
    return read_orders(folder)


def rows(folder, *keys):
    with (folder / "decisions.csv").open() as file:
        return [tuple(row[key] for key in keys) for row in csv.DictReader(file)]


def costs(folder):
    return json.loads((folder / "checkpoint.json").read_text())["extensions"]["planner"]["costs"]


def test_it_recovers_from_closed_doors_and_moved_boxes(qos_rl):
    words = ("--door-closes", 1, "--box-moves", 1, "--out", "run")
    assert "Completed in time: 100.0%" in qos_rl("train", "delivery", "--episodes", 3, *words)[1]
    met = {what for order in read_orders(Path("run")) for what in order.disturbances}
    assert met == {"door_closed", "box_moved"}
    assert json.loads(Path("run/summary.json").read_text())["steps_interrupted"] > 0
    assert "bumped,true" not in Path("run/contexts.csv").read_text()
    assert "What steps cost" in Path("run/report.html").read_text()


def test_it_learns_to_keep_out_of_the_crowd_and_resumes_exactly(tmp_path):
    world = CALM | {"crowd": "south_door"}

    def passages():
        return sum(r["tries"] for step, r in costs(tmp_path / "a").items() if "south_door" in step)

    play(tmp_path / "a", episodes=3, **world)
    assert passages() == 2  # Once each way.
    assert all(order.completed for order in play(tmp_path / "a", episodes=6))
    assert passages() == 2
    play(tmp_path / "b", episodes=4, **world)
    straight = rows(tmp_path / "b", "episode", "action", "time")
    assert rows(tmp_path / "a", "episode", "action", "time")[: len(straight)] == straight


def test_the_flat_method_has_the_same_moves_and_no_planner(tmp_path):
    play(tmp_path / "run", minutes=1, method="flat")
    assert len(set(rows(tmp_path / "run", "action"))) == 9


def test_the_ros_graph_does_what_the_training_loop_does(graph, tmp_path):
    plans = graph.listen(String, "sim/qos_rl/plan", LATCHED)
    # Slowly enough to be discovered before it ends.
    run = graph.qos_rl("run", "delivery", "--minutes", 0.4, "--speed", 4, "--out", "ros")
    graph.wait_for(lambda: any("(put box_2 lab)" in plan.data for plan in plans), "a plan")
    assert run.wait(200) == 0
    play(tmp_path / "loop", minutes=0.4)
    through_ros, in_a_loop = (tmp_path / name / "decisions.csv" for name in ("ros", "loop"))
    assert through_ros.read_text() == in_a_loop.read_text()
    assert costs(tmp_path / "ros") == costs(tmp_path / "loop") != {}


def test_on_hardware_batches_flow_while_it_searches(graph, tmp_path):
    pytest.importorskip("unified_planning")
    pigeonholes(tmp_path, search={"seconds": 3})
    batches, commands = graph.listen(SampleBatch, "qos_rl/steps"), graph.listen(String, "do")
    reports = graph.listen(DiagnosticArray, "/diagnostics")
    run = graph.qos_rl("run", "./task.yaml", "--robot", "./robot.yaml")
    graph.wait_for(lambda: any("passed its limit of 3 s" in r.status[0].message for r in reports))
    assert run.stop() == 0
    assert len(batches) > 3
    assert {command.data for command in commands} <= {"halt"}


def test_the_hardware_file_of_the_docs_has_all_that_a_run_needs(tmp_path):
    page = (Path(__file__).parents[2] / "docs/delivery.md").read_text()
    (tmp_path / "mine.yaml").write_text(page.split("```yaml")[1].split("```")[0])
    options = {"robot": str(tmp_path / "mine.yaml"), "out": str(tmp_path / "run")}
    with open_run("delivery", Setting.of(options, "options")) as run:
        assert not run.simulated
        needed = Checkup(run.settings, "").sources.keys()
    assert needed >= {"localized_odom", "tracker/box_1", "doors/west_door", "joint_states"}
    assert not any(topic.startswith(("locator/", "porter/", "order/")) for topic in needed)


@pytest.mark.usefixtures("gazebo")
def test_a_box_is_carried_to_another_room_in_gazebo(graph, tmp_path):
    run = graph.qos_rl("train", "delivery", "--robot", "gazebo", "--minutes", 0.3, "--out", "run")
    assert run.wait(200) == 0
    learned = costs(tmp_path / "run")
    assert [step.split()[0] for step in learned][:3] == ["pick", "move", "put"]
    assert not any(record["failures"] for record in learned.values())


@pytest.mark.skipif(not shutil.which("ros2"), reason="ros2 launch is not installed")
def test_the_launch_file_runs_until_ctrl_c(graph):
    requests = graph.listen(String, "sim/porter/request")
    launched = graph.start("ros2", "launch", "qos_rl_nodes", "delivery.launch.py", "speed:=5")
    graph.wait_for(lambda: any(each.data.startswith("drive") for each in requests), timeout=120)
    os.killpg(launched.pid, signal.SIGINT)
    assert launched.wait(60) == 0
    assert "Traceback" not in launched.output
    assert list(graph.folder.glob("runs/*/report.html"))
