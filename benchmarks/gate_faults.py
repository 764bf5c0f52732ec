"""Time from a fault to zero velocity, while Santa Bot drives without lockstep.

    ./run exec python benchmarks/gate_faults.py [--robot gazebo] [--repeats 3]

Zero counts only once it lasts. Each run also ends with a check for processes left behind.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path

import rclpy
from geometry_msgs.msg import Twist
from processes import descendants

WATCH = 0.8  # Seconds for which the velocity is followed after a fault.
NODES = ("courier", "behavior_selector", "context_monitor", "simulator", "safety_gate")


def running(pid):
    with suppress(OSError):
        return bool(Path(f"/proc/{pid}/cmdline").read_text())
    return False


class Bench:
    def __init__(self, robot):
        self.robot, self.heard, self.left_behind = robot, [], 0
        self.delays = defaultdict(list)
        self.namespace = f"faults_{os.getpid()}"
        self.node = rclpy.create_node("stopwatch", namespace=self.namespace)
        self.node.create_subscription(Twist, "sim/cmd_vel", self._hear, 100)

    def _hear(self, message):
        self.heard.append((time.monotonic(), message.linear.x, message.angular.z))

    def spin_until(self, condition, seconds):
        end = time.monotonic() + seconds
        while not condition() and time.monotonic() < end:
            rclpy.spin_once(self.node, timeout_sec=0.01)
        return condition()

    @contextmanager
    def run(self):
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "qos_rl_nodes.cli.main", "run", "santabot"]
            command += ["--robot", self.robot, "--free-running", "--namespace", self.namespace]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            self.parent, self.family = subprocess.Popen(command, cwd=folder, **quiet), {}
            try:
                yield
            finally:
                self.parent.terminate()
                self.parent.wait()
                self.spin_until(lambda: not any(map(running, self.family)), 15)
                self.left_behind += sum(map(running, self.family))

    def strike(self, name, number):
        self.heard.clear()
        if not self.spin_until(lambda: self.heard and abs(self.heard[-1][1]) > 0.3, 90):
            sys.exit("the robot does not drive")
        family = descendants(self.parent.pid)
        self.family |= family
        pid = next((pid for pid, words in family.items() if name in words), self.parent.pid)
        self.heard.clear()
        began = time.monotonic()
        os.kill(pid, number)
        self.spin_until(lambda: False, WATCH)
        stopped = float("inf")
        for moment, speed, turn in reversed(self.heard):
            if speed or turn:
                break
            stopped = moment
        self.delays[name, number.name].append(stopped - began)
        if number == signal.SIGSTOP:
            os.kill(pid, signal.SIGCONT)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robot", default="sim2d")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=(*NODES, "parent"), help="default: all")
    given = parser.parse_args()
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    rclpy.init()
    bench = Bench(given.robot)
    endings = [(name, signal.SIGKILL) for name in (*NODES, "parent")]
    endings += [("parent", signal.SIGINT), ("parent", signal.SIGTERM)]
    endings = [ending for ending in endings if not given.only or ending[0] in given.only]
    for _ in range(given.repeats):
        for name, number in endings:
            with bench.run():
                if name in NODES:
                    bench.strike(name, signal.SIGSTOP)
                bench.strike(name, number)
    print("process            signal   median (s)  worst (s)")
    for (name, number), delays in bench.delays.items():
        print(
            f"{name:17}  {number:7}  {sorted(delays)[len(delays) // 2]:10.3f}  {max(delays):9.3f}"
        )
    print(f"Processes left behind: {bench.left_behind}")


if __name__ == "__main__":
    main()
