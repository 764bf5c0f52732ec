"""The handover's nodes over real DDS."""

import json
import math
import os
import shutil
import signal
from pathlib import Path

import pytest
from fixtures.robot_readings import as_ros
from fixtures.stand_ins import LATCHED, TurtleBot3
from geometry_msgs.msg import PoseStamped, TwistStamped
from handover_rig import rows, summary, task_file
from std_msgs.msg import String
from std_srvs.srv import SetBool


def test_all_phases_give_the_same_through_ros(graph, qos_rl):
    phases = graph.listen(String, "sim/qos_rl/phase", LATCHED)
    options = (task_file(graph.folder), "--course", "corridor", "--episodes")
    assert qos_rl("train", *options, 5, "--out", "a")[0] == 0
    shutil.copytree("a", "b")
    # Slowly enough to be discovered before it ends.
    run = graph.qos_rl("run", *options, 7, "--speed", 5, "--out", "a", "--resume")
    graph.wait_for(lambda: run.poll() is not None, timeout=200)
    assert run.returncode == 0, run.output
    assert qos_rl("train", *options, 7, "--out", "b", "--resume")[0] == 0
    assert rows("a", "decisions.csv") == rows("b", "decisions.csv")
    assert Path("a/lessons.txt").read_text() == Path("b/lessons.txt").read_text()
    shown = [json.loads(message.data) for message in phases]
    assert any(each["phase"] == "learned" and "confidence" in each["reason"] for each in shown)


def test_an_outside_teacher_drives_a_robot_whatever_the_learners_do(graph, stand_ins):
    robot = stand_ins(TurtleBot3)
    run = graph.qos_rl("run", "navigation", "--robot", "turtlebot3", "--teacher", "topic")
    offer = [0.1]
    teacher = graph.node.create_publisher(TwistStamped, "cmd_vel_supplied", 1)

    def teach():
        for speed in offer:
            teacher.publish(
                as_ros("geometry_msgs/TwistStamped", {"twist": {"linear": {"x": speed}}})
            )

    def drives_at(speed):
        graph.wait_for(lambda: robot.velocity == pytest.approx((speed, 0)), f"{speed} m/s")

    graph.node.create_timer(0.05, teach)
    assert graph.call(SetBool, "safety_gate/enable", data=True).success
    goal = as_ros("geometry_msgs/PoseStamped", {"pose": {"position": {"x": 3.0}}})
    goals = graph.publisher(PoseStamped, "goal_pose")
    graph.node.create_timer(0.5, lambda: goals.publish(goal))
    drives_at(0.1)
    os.kill(run.node("value_learner"), signal.SIGSTOP)
    os.kill(run.node("policy_learner"), signal.SIGKILL)
    for offer[:], speed in (([0.2], 0.2), ([math.nan], 0), ([0.15], 0.15), ([], 0)):
        drives_at(speed)
    assert run.stop() == 0


@pytest.mark.skipif(not shutil.which("ros2"), reason="ros2 launch is not installed")
def test_the_launch_file_takes_the_tasks_options(graph):
    arguments = ("course:=corridor", "teacher:=tangent", "episodes:=1", "speed:=max", "out:=a")
    launched = graph.start("ros2", "launch", "qos_rl_nodes", "navigation.launch.py", *arguments)
    assert launched.wait(120) == 0, launched.output
    assert "Traceback" not in launched.output
    assert summary(graph.folder / "a")["supplied_seconds"] < 14
