"""The robot and its learners in two network namespaces, joined by a cable that gets pulled."""

import csv
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from conftest import Graph, wait_for
from fixtures.robot_readings import as_ros
from fixtures.stand_ins import LATCHED, TurtleBot3, starter
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import String
from std_srvs.srv import SetBool

from qos_rl_nodes.learning.handover.experience import EXPERIENCE, WANTED
from qos_rl_nodes.learning.handover.policy import POLICY

INSIDE = "QOS_RL_TEST_OWN_NETWORK"
PRIVATE = ("unshare", "--map-root-user", "--net")
# Its own shared memory too, so that the cable is the only way across.
FAR_END = """mount -t tmpfs none /dev/shm; ip link set lo up; touch waiting
until ip address add 10.9.0.2/24 dev far 2>/dev/null; do sleep 0.1; done
ip link set far up; touch plugged; exec "$@"
"""
CREEPING = """
include: robots/turtlebot3.yaml
model: creep.roqme
state: [moving]
actions: [creep, walk]
decision: {starts: moving, timeout: 0.05}
episode: {decisions: 100}
reward: {progress: {metric: progress}}
learner: q_learning
contexts:
  moving: {topic: odom, type: nav_msgs/msg/Odometry, field: twist.twist.linear.x, above: 0.01}
action:
  topic: cmd_vel_auto
  type: geometry_msgs/msg/Twist
  messages: {creep: {linear: {x: 0.05}}, walk: {linear: {x: 0.1}}}
"""


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


def moves(base):
    return sum(command.twist.linear.x > 0 for command in list(base.commands))


def lay_cable():
    """Before any node starts, since a node uses only the interfaces that it found then."""
    ip("link add near type veth peer name far")
    ip("address add 10.9.0.1/24 dev near")
    ip("link set near up")
    ip("link set far up")
    wait_for(lambda: b"state UP" in subprocess.check_output(["ip", "link", "show", "near"]))


def split(graph, *run):
    """Start the robot's nodes here and the learners on the far side."""
    command = (sys.executable, "-m", "qos_rl_nodes.cli.main", "run", *run, "--only")
    far = ("unshare", "--net", "--mount", "sh", "-ec", FAR_END, "sh")
    learners = graph.start(*far, *command, "learners", "--out", "learners")
    wait_for((graph.folder / "waiting").exists)
    ip(f"link set far netns {learners.pid}")
    wait_for((graph.folder / "plugged").exists)
    return graph.start(*command, "robot", "--out", "robot"), learners


def passive_learners_catch_up(graph, base):
    lessons, policies = graph.listen(String, EXPERIENCE), graph.listen(String, POLICY, LATCHED)
    requests = graph.listen(String, WANTED)
    processes = split(graph, "navigation", "--robot", "turtlebot3")
    # A request names its source once the robot has answered. It is repeated, and that answer isn't.
    graph.wait_for(lambda: any(len(each.data.split()) == 2 for each in requests), "the learners")
    ip("link set near down")

    assert graph.call(SetBool, "safety_gate/enable", data=True).success
    goal = {"pose": {"position": {"x": 2.0}}}
    goals = graph.publisher(PoseStamped, "goal_pose")
    graph.node.create_timer(0.5, lambda: goals.publish(as_ros("geometry_msgs/PoseStamped", goal)))
    graph.wait_for(lambda: moves(base) > 60, "driving")
    base.fields["odom"]["pose"]["pose"] |= goal["pose"]
    graph.wait_for(lambda: lessons and '"count": 0' not in lessons[-1].data, "a lesson")
    assert not policies

    ip("link set near up")
    graph.wait_for(lambda: policies, "a policy from that lesson")
    return processes


def a_selector_resumes(graph, base):
    model = "context moving : boolean property progress observation o : moving reinforces progress"
    (graph.folder / "creep.roqme").write_text(model)
    (graph.folder / "creep.yaml").write_text(CREEPING)
    processes = split(graph, "creep.yaml", "--robot", "creep.yaml")
    assert graph.call(SetBool, "safety_gate/enable", data=True).success
    graph.wait_for(lambda: moves(base) > 30, "driving")

    ip("link set near down")
    graph.wait_for(lambda: base.velocity == (0, 0), "a stop")
    graph.spin(0.5)
    before = moves(base)
    graph.spin(3)
    assert moves(base) == before

    ip("link set near up")
    graph.wait_for(lambda: moves(base) > before + 30, "driving again")
    assert processes[1].stop() == 0
    with (graph.folder / "learners/decisions.csv").open() as file:
        times = [float(row["time"]) for row in csv.DictReader(file) if not row["unscored"]]
    # Nothing was learned from the time without a link, and something was afterwards.
    assert max(map(float.__sub__, times[1:], times)) > 2.5
    return processes


@pytest.mark.hardware
@pytest.mark.parametrize("case", [passive_learners_catch_up, a_selector_resumes])
def test_a_dropped_link(case, request, tmp_path):
    if INSIDE in os.environ:
        lay_cable()
        with closing(Graph(tmp_path)) as graph, starter() as start:
            for process in case(graph, start(TurtleBot3)):
                assert process.stop() == 0
        return
    if (
        not shutil.which("unshare")
        or subprocess.run([*PRIVATE, "ip", "link", "add", "type", "veth"]).returncode
    ):
        pytest.skip("needs network namespaces")
    loopback = 'ip link set lo up; ip route add 224.0.0.0/4 dev lo; exec "$@"'
    test = f"{Path(__file__)}::{request.node.name}"
    inner = [*PRIVATE, "sh", "-ec", loopback, "sh", sys.executable, "-m", "pytest", "-q", test]
    own = {INSIDE: "1", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "ROS_HOME": str(tmp_path)}
    code = subprocess.run([*inner, "--tb=short"], env=os.environ | own).returncode
    assert code == 0
