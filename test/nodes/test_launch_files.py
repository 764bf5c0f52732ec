"""These need the real `ros2 launch`, which comes with a ROS installation and has no wheel."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from qos_rl_nodes.msg import Metric
from std_msgs.msg import Float64

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="ros2 launch is not installed")


def launch(graph, name, **arguments):
    pairs = (f"{key}:={value}" for key, value in arguments.items())
    return graph.start("ros2", "launch", "qos_rl_nodes", f"{name}.launch.py", *pairs)


def test_santabot_runs_until_ctrl_c(graph):
    metrics = graph.listen(Metric, "/qos/satisfaction")
    launched = launch(graph, "santabot")
    graph.wait_for(lambda: len({metric.value for metric in metrics}) > 3)
    os.killpg(launched.pid, signal.SIGINT)
    assert launched.wait(60) == 0
    assert "Traceback" not in launched.output
    assert "has died" not in launched.output
    assert list(graph.folder.glob("runs/*/report.html"))


def test_launch_takes_the_options_of_run(graph, qos_rl):
    options = {"episodes": 2, "seed": 5, "learner": "q_learning", "stock": 3}
    launched = launch(graph, "santabot", **options, speed="max", namespace="elf", out="a b")
    assert launched.wait(120) == 0, launched.output
    qos_rl(
        "train", "santabot", *(w for k, v in options.items() for w in (f"--{k}", v)), "--out", "b"
    )
    assert Path("a b/decisions.csv").read_text() == Path("b/decisions.csv").read_text()

    frozen = launch(graph, "santabot", checkpoint="b", episodes=1, speed="max", out="c")
    assert frozen.wait(120) == 0
    assert '"frozen": true' in Path("c/summary.json").read_text()


def test_a_bad_argument_fails_the_launch(graph):
    launched = launch(graph, "santabot", robot="simm")
    assert launched.wait(60) == 1
    assert "did you mean 'sim'" in launched.output


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("santabot", {}), ("task", {"task": "santabot"}), ("safety_gate", {"robot": "turtlebot3"})],
)
def test_a_misspelt_argument_fails_the_launch(graph, name, arguments):
    launched = launch(graph, name, namspace="elf", use_sim_time="false", **arguments)
    assert launched.wait(60) == 1
    assert "did you mean 'namespace'" in launched.output


def test_a_parents_argument_is_not_taken_for_a_slip(graph):
    included = "$(find-pkg-share qos_rl_nodes)/launch/santabot.launch.py"
    parent = f'<launch><arg name="mode"/><include file="{included}"/></launch>'
    (graph.folder / "top.xml").write_text(parent)
    words = ("mode:=demo", "episodes:=1", "speed:=max")
    launched = graph.start("ros2", "launch", "top.xml", *words)
    assert launched.wait(120) == 0, launched.output


def test_monitor_publishes_metrics(graph):
    (graph.folder / "m.roqme").write_text(
        "context heat : number\nproperty comfort\nobservation hot : heat > 30 undermines comfort"
    )
    binding = "contexts: {heat: {topic: heat, type: std_msgs/msg/Float64, field: data}}"
    (graph.folder / "b.yaml").write_text(binding)
    metrics = graph.listen(Metric, "/qos/comfort")
    launched = launch(graph, "monitor", model="m.roqme", bindings="b.yaml")
    heat = graph.publisher(Float64, "heat")
    graph.wait_for(lambda: heat.publish(Float64(data=40.0)) or any(m.value < 0.4 for m in metrics))
    assert launched.stop() == 0


def test_a_task_of_ones_own(graph, qos_rl):
    qos_rl("new", "patrol")
    launched = launch(graph, "task", task="patrol.yaml", episodes=1, speed="max", out="a")
    assert launched.wait(120) == 0, launched.output
    assert len(Path("a/decisions.csv").read_text().splitlines()) == 11
