"""The robots of footprint.py. Each starts its drivers, and returns its options and namespaces."""

import itertools
import math
import tempfile
from functools import cache, partial

from fixtures import stand_ins
from fixtures.robot_readings import as_ros
from fixtures.stand_ins import RELIABLE, ROBOTS, Rolling, RollingTurtleBot3, StandIn
from processes import QOS_RL, cost

DELIVERY = """
include: [robots/turtlebot4.yaml, planning/delivery_site.yaml]
simulator: null
contexts:
  bumped: {topic: hazard_detection, type: irobot_create_msgs/msg/HazardDetectionVector,
           field: "detections[*].type", equal_to: 1, reduce: any}
"""


def rolling(start, robot):
    return start(type("Driven", (Rolling, ROBOTS[robot]), {}))


@cache
def trained(scratch, task, *options):
    """Start with experience, so that checkpoints and fits have their real size."""
    folder = tempfile.mkdtemp(dir=scratch)
    cost([*QOS_RL, "train", task, *options, "--out", folder])
    return task, "--start-from", folder


def santabot(robot, start, folder):
    """A child comes every 5 s, while the robot is driven through the gate."""
    base, stall = start(ROBOTS[robot]), start(stand_ins.Stall)
    base.stream("cmd_vel_auto", "geometry_msgs/Twist", 20, RELIABLE, {"linear": {"x": 0.1}})

    def children():
        for age in itertools.cycle((2, 5, 8, 15)):
            count = len(stall.announced)
            stall.step_up(age)
            while len(stall.announced) == count:
                yield
            stall.hand_over("happy")
            yield from range(3)
            stall.leave()
            yield from range(2)  # Any sooner, and the next child passes for the same one.

    stall.node.create_timer(0.5, partial(next, children()))
    return (
        *trained(folder.parent, "santabot", "--episodes=100"),
        "--robot",
        robot,
        "--stock",
        1000,
    ), [""]


def navigation(robot, start, folder):
    """It goes to and fro between two goals."""
    base = rolling(start, robot)
    kind, goals = "geometry_msgs/PoseStamped", itertools.cycle(((1.0, 0.0), (0.0, 0.0)))
    publisher = base.node.create_publisher(type(as_ros(kind)), "goal_pose", RELIABLE)
    goal = next(goals)

    def lead():
        nonlocal goal
        if base.velocity == (0, 0):
            goal = next(goals) if math.dist(goal, base.pose[:2]) < 0.3 else goal
            position = dict(zip("xy", goal, strict=True))
            publisher.publish(as_ros(kind, {"pose": {"position": position}}))

    base.node.create_timer(0.5, lead)
    fresh = robot == "turtlebot3"  # With little experience, the learners fit after each run.
    task = ["navigation"] if fresh else trained(folder.parent, "navigation", "--episodes=30")
    return (*task, "--robot", robot), [""]


def foraging(start, folder):
    """A puck comes between the fingers every few seconds, and is lost again."""
    robots = ["/robot_1", "/robot_2"]
    for robot in robots:
        start(RollingTurtleBot3, robot)
        start(stand_ins.Gripper, robot)
        senses, fingers = start(stand_ins.Senses, robot), itertools.cycle((0.02, 0.04))
        senses.node.create_timer(2, lambda s=senses, f=fingers: setattr(s, "finger", next(f)))
    task = trained(folder.parent, "foraging", "--robots=2", "--minutes=15")
    return (*task, "--robot", "hardware", "--robots", 2), robots


def hose(start, folder):
    robots = ["/robot_1", "/robot_2"]
    for robot in robots:
        start(RollingTurtleBot3, robot)
    task = trained(folder.parent, "hose", "--robots=2", "--grid=7", "--segment=3", "--episodes=500")
    return (*task, "--robot", "hardware", "--robots", 2), robots


class Site(StandIn):
    """Open doors, two boxes that stay where they are, and fingers that close on nothing."""

    name = "site"

    def __init__(self, node):
        super().__init__(node)
        for side in ("south", "east", "north", "west"):
            self.stream(f"doors/{side}_door", "std_msgs/Bool", 1, RELIABLE, {"data": True})
        for box, (x, y) in {"box_1": (0.4, 0.9), "box_2": (0.9, 0.4)}.items():
            place = {"point": {"x": x, "y": y}}
            self.stream(f"tracker/{box}", "geometry_msgs/PointStamped", 10, RELIABLE, place)
        self._closings = self.listen("gripper/close", "std_msgs/Bool")
        self.stream("joint_states", "sensor_msgs/JointState", 20, RELIABLE, self._fingers)

    def _fingers(self):
        closed = self._closings and self._closings[-1].data
        return {"name": ["gripper_joint"], "position": [0.0 if closed else 0.15]}


def delivery(start, folder):
    base = rolling(start, "turtlebot4")
    base.pose = base.pose._replace(x=1.0, y=1.0)
    start(Site)
    (folder / "porter.yaml").write_text(DELIVERY)
    return ("delivery", "--robot", "porter.yaml"), [""]


CASES = {
    **{f"santabot-{robot}": partial(santabot, robot) for robot in ROBOTS},
    **{f"navigation-{r}": partial(navigation, r) for r in ("turtlebot3", "turtlebot4")},
    "foraging": foraging,
    "hose": hose,
    "delivery": delivery,
}
