"""Follows docs/tutorial.md to the letter, and tries the template's neighbours."""

import csv
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from nav_msgs.msg import Odometry
from rcl_interfaces.msg import SetParametersResult
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Empty, Float64, Int32
from std_srvs.srv import SetBool

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
BLOCKS = re.findall(r"```(\w+)\n(.*?)```", TUTORIAL, re.DOTALL)


def block(language):
    return next(text for kind, text in BLOCKS if kind == language)


def policy(folder):
    table = json.loads(Path(folder, "checkpoint.json").read_text())["policy"]
    rows = zip(table["states"], table["values"], strict=True)
    return {" ".join(state): table["actions"][row.index(max(row))] for state, row in rows}


def decisions(folder):
    with Path(folder, "decisions.csv").open() as file:
        return list(csv.DictReader(file))


def drive_like_nav2(graph):
    """Stand in for the robot. Return the list of top speeds that its controller is given."""
    node, speeds = graph.add_node("controller_server"), []
    node.declare_parameter("FollowPath.vx_max", 0.0)

    def note(parameters):
        speeds.extend(each.value for each in parameters)
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(note)
    readings = {
        "people_nearby": Int32(data=0),
        "battery_state": BatteryState(percentage=0.9),
        "odom": Odometry(),
    }
    for topic, message in readings.items():
        publisher = node.create_publisher(type(message), topic, 10)
        node.create_timer(0.1, lambda p=publisher, m=message: p.publish(m))
    node.create_publisher(Empty, "near_miss", 10)
    return speeds


def test_the_tutorial(graph, qos_rl):
    commands = (line for kind, text in BLOCKS if kind == "sh" for line in text.splitlines())
    new, check, train, resume, watch, doctor, run = (shlex.split(c)[1:] for c in commands)

    for command in (new, check, train):
        code, _, errors = qos_rl(*command)
        assert code == 0, errors
        assert "warning" not in errors
    crowd = {"CROWDED LOW": "slow", "CROWDED HIGH": "slow"}
    assert policy("rehearsal") == crowd | {"CLEAR HIGH": "fast", "CLEAR LOW": "normal"}

    with Path("patrol.roqme").open("a") as model:
        model.write(block("roqme"))
    assert qos_rl(*resume)[0] == 0
    assert policy("rehearsal") == crowd | {"CLEAR HIGH": "fast", "CLEAR LOW": "slow"}

    Path("chime.py").write_text(block("python"))
    with Path("patrol_sim.yaml").open("a") as robot:
        robot.write(block("yaml"))
    chimes = graph.listen(Float64, "sim/chime")
    watching = graph.qos_rl(*watch)
    graph.wait_for(lambda: watching.poll() is not None)
    assert watching.returncode == 0, watching.output
    assert {chime.data for chime in chimes} == {0.8}
    qos_rl("train", "patrol.yaml", "--episodes", 2, "--out", "same")
    assert decisions("same") == decisions(next(Path("runs").iterdir()))

    speeds = drive_like_nav2(graph)
    checking = graph.qos_rl(*doctor)
    graph.wait_for(lambda: checking.poll() is not None)
    assert checking.returncode == 0, checking.output
    running = graph.qos_rl(*run)
    assert graph.call(SetBool, block("console").split()[3], data=True).success
    assert graph.wait_for(lambda: speeds) == [0.5]
    assert running.stop() == 0


def test_new_overwrites_nothing(qos_rl):
    Path("mine_sim.yaml").write_text("precious")
    code, _, errors = qos_rl("new", "mine")
    assert (code, errors) == (1, "qos-rl: mine_sim.yaml: already exists; pick another name\n")
    assert [path.read_text() for path in Path().iterdir()] == ["precious"]


@pytest.mark.parametrize(
    ("file", "old", "new", "complaint"),
    [
        ("a_sim.yaml", "action: fast}", "action: fats}", "did you mean 'fast'"),
        ("a_sim.yaml", "chance: 0.8", "chance: 80", "chance"),
        ("a_hardware.yaml", "    fast: {FollowPath.vx_max: 0.5}\n", "", "needs the parameters"),
        ("a_hardware.yaml", "0.15}", "[1, one]}", "a list of one of those"),
        ("a_hardware.yaml", "  values:", "  type: a/b\n  values:", "does not go with"),
        ("a_hardware.yaml", "controller_server", "controller-server", "not a valid ROS name"),
        ("a_sim.yaml", "{data: $action}", "$action", "expected the message's fields"),
        ("a_sim.yaml", "{data: $action}", "{data: $actoin}", "the same for every action"),
        ("a_sim.yaml", "  message: {data: $action}\n", "", "the same for every action"),
        ("a_sim.yaml", "message: {data: $action}", "messages: {slow: {}}", "none for 'normal'"),
    ],
)
def test_mistakes_are_named(qos_rl, file, old, new, complaint):
    qos_rl("new", "a")
    Path(file).write_text(Path(file).read_text().replace(old, new))
    code, _, errors = qos_rl("run", "a.yaml", "--robot", file)
    assert code == 1
    assert file in errors
    assert complaint in errors


def test_set_changes_one_setting_and_lasts(qos_rl):
    qos_rl("new", "a")
    qos_rl("train", "a.yaml", "--set", "reward.comfort.scale=0", "--episodes", 1, "--out", "run")
    qos_rl("train", "a.yaml", "--episodes", 2, "--out", "run", "--resume")
    assert [float(row["reward.comfort"]) for row in decisions("run")] == [0] * 20
    assert "did you mean 'discount'" in qos_rl("train", "a.yaml", "--set", "discont=0")[2]


def test_labels_keep_their_spaces_through_a_rescoring(qos_rl):
    qos_rl("new", "a")
    robot = Path("a_hardware.yaml")
    robot.write_text(robot.read_text().replace("[CLEAR, 3, CROWDED]", '[" CLEAR", 3, "=full\\n"]'))
    qos_rl("train", "a.yaml", "--episodes", 2, "--out", "run")
    states = set(policy("run"))
    with Path("a.roqme").open("a") as model:
        model.write(block("roqme"))
    assert qos_rl("train", "a.yaml", "--episodes", 2, "--out", "run", "--resume")[0] == 0
    assert set(policy("run")) == states


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_run_resumes_by_the_files_that_came_with_it(qos_rl, carry):
    qos_rl("new", "old/a")
    qos_rl("train", "old/a.yaml", "--episodes", 1, "--out", "old/run")
    carry("old", "new")
    robot = Path("new/a_hardware.yaml")
    robot.write_text(robot.read_text().replace("timeout: 15", "timeout: 20"))
    code, _, errors = qos_rl("train", "new/a.yaml", "--episodes", 2, "--out", "new/run", "--resume")
    assert code == 0, errors
    assert "the binding of 'battery' has changed" in errors


def test_own_files_are_suggested(qos_rl):
    qos_rl("new", "a")
    assert "did you mean 'a.yaml'" in qos_rl("train", "a")[2]
    assert "did you mean 'hardware'" in qos_rl("check", "a.yaml", "--robot", "hardwre")[2]


def test_a_run_refuses_a_wrong_field_before_it_writes_anything(qos_rl):
    qos_rl("new", "patrol")
    typo = "contexts.battery.field=percentge"
    code, _, errors = qos_rl("run", "patrol.yaml", "--set", typo, "--out", "a")
    assert code == 1
    assert "did you mean 'percentage'" in errors
    assert not Path("a").exists()
