"""Foragers through ROS: in lockstep, killed and restarted, in Gazebo, and on stand-in hardware."""

import json
import os
import shutil
import signal
import time
from pathlib import Path

import pytest
from fixtures.stand_ins import Gripper, Senses, TurtleBot3
from nav_msgs.msg import Odometry
from qos_rl_nodes.msg import Decision, SampleBatch
from std_srvs.srv import SetBool

PAIR = ("foraging", "--robots", 2)


def saved(folder):
    return json.loads(Path(folder, "checkpoint.json").read_text())


def test_a_sharing_team_decides_the_same_through_ros(graph, qos_rl):
    run = graph.qos_rl("run", *PAIR, "--minutes", 1.5, "--out", "a")
    graph.wait_for(lambda: run.poll() is not None, timeout=240)
    assert run.returncode == 0, run.output
    assert qos_rl("train", *PAIR, "--minutes", 1.5, "--out", "b")[0] == 0
    for robot in ("robot_1", "robot_2"):
        assert saved(f"a/{robot}")["extensions"]["share"]["received"] > 5
        logs = [Path(folder, robot, "decisions.csv").read_text() for folder in "ab"]
        assert logs[0] == logs[1]


def test_a_killed_forager_stops_and_then_resumes_with_what_it_had_learned(graph):
    decisions = [graph.listen(Decision, f"robot_{n}/sim/qos_rl/decisions") for n in (1, 2)]
    motion = graph.listen(Odometry, "robot_1/sim/odom")
    speed = lambda: abs(motion[-1].twist.twist.linear.x)  # noqa: E731
    run = graph.qos_rl("run", *PAIR, "--minutes", 999, "--out", "a")
    graph.wait_for(lambda: len(decisions[0]) > 20 and motion and speed() > 0.3, timeout=240)
    graph.wait_for(lambda: saved(graph.folder / "a/robot_1")["decisions_done"] > 10)
    run.send_signal(signal.SIGSTOP)  # So that nothing is restarted yet.
    try:
        for pid, words in run.children().items():
            if "__ns:=/robot_1" in words:
                os.kill(pid, signal.SIGKILL)
        graph.spin(0.5)
        ticks, counts = len(motion), list(map(len, decisions))
        graph.wait_for(lambda: len(motion) > ticks + 10 and len(decisions[1]) > counts[1])
        assert speed() == 0
    finally:
        run.send_signal(signal.SIGCONT)
    graph.wait_for(lambda: len(decisions[0]) > counts[0] + 5 and speed() > 0.3, timeout=240)
    assert decisions[0][counts[0]].id > 10
    assert run.stop() == 0
    one, two = (saved(graph.folder / f"a/robot_{n}") for n in (1, 2))
    made = two["decisions_done"]
    assert made - 5 <= one["extensions"]["share"]["received"] <= made


def test_foragers_carry_pucks_home_in_gazebo(gazebo):
    from qos_rl_nodes.sim.foraging.team import greedy, play, shipped_settings

    arena = {"engine": "qos_rl_nodes.gazebo.engine:GazeboEngine", "size": 4.2, "pucks": 30}
    arena["engine_options"] = {"physics_step": 0.04, "ranges": "cast"}
    tally = play(shipped_settings({"robots": 2, "simulator": arena}), 0, greedy, 0.35)
    assert tally.deliveries


@pytest.mark.skipif(not shutil.which("ros2"), reason="ros2 launch is not installed")
def test_the_launch_file_takes_the_tasks_options(graph):
    words = ("robots:=2", "reward:=heterogeneous", "minutes:=0.5", "speed:=max", "out:=a")
    launched = graph.start("ros2", "launch", "qos_rl_nodes", "foraging.launch.py", *words)
    assert launched.wait(240) == 0, launched.output
    assert json.loads((graph.folder / "a/summary.json").read_text())["reward"] == "heterogeneous"


def test_a_team_runs_on_stand_in_hardware(graph, stand_ins):
    bases, senses, grippers = (
        [stand_ins(kind, namespace=f"robot_{n}") for n in (1, 2)]
        for kind in (TurtleBot3, Senses, Gripper)
    )
    batches = graph.listen(SampleBatch, "robot_1/qos_rl/assessments", 10)
    decisions = graph.listen(Decision, "robot_1/qos_rl/decisions")
    run = graph.qos_rl("run", *PAIR, "--robot", "hardware", "--out", "a")

    def put(robot, x, y):
        pose = {"position": {"x": x, "y": y}, "orientation": {"w": 1.0}}
        bases[robot].fields["odom"] = {"pose": {"pose": pose}}

    def wait_for_decision(*state):
        """Flick an intruder in and out, until a decision in this state has been scored."""
        wanted, seen = [str(value).lower() for value in state], len(decisions)

        def found():
            # Robot 2's frame is turned a quarter. The first place is half a metre from robot 1.
            put(1, *((-1.0, -1.5) if time.monotonic() % 1.4 < 0.7 else (3.0, 0.0)))
            return any(each.state == wanted and not each.unscored for each in decisions[seen:])

        graph.wait_for(found, f"a decision in {wanted}")

    graph.wait_for(lambda: batches, timeout=240)
    assert not grippers[0].goals, "the gate holds the gripper too"
    for n in (1, 2):
        assert graph.call(SetBool, f"robot_{n}/safety_gate/enable", data=True).success
    wait_for_decision(False, False, True, False)
    graph.wait_for(lambda: bases[0].has_moved or wait_for_decision(False, False, True, False))

    def deliver():
        """Tell whether it was rewarded. On a busy machine, a late message can leave it unscored."""
        grippers[0].goals.clear()
        put(0, 0.0, 0.0)
        senses[0].fields["gripper/beam"] = {"data": True}
        graph.wait_for(lambda: [0.0] in grippers[0].goals, "the grasp")
        senses[0].finger, senses[0].fields["gripper/beam"] = 0.02, {}
        wait_for_decision(True, False, True, False)
        grippers[0].goals.clear()
        put(0, -1.5, 0.0)
        graph.wait_for(lambda: [0.04] in grippers[0].goals, "the drop")
        senses[0].finger, seen = 0.04, len(decisions)
        graph.wait_for(lambda: len(decisions) > seen, "the decision's end")
        return any(each.reward > 2.4 for each in decisions)

    graph.wait_for(deliver, "a delivery's reward", timeout=180)
    assert run.stop() == 0, run.output
    assert json.loads((graph.folder / "a/summary.json").read_text())["pucks_delivered"] >= 1
    assert saved(graph.folder / "a/robot_2")["extensions"]["share"]["received"] > 0
