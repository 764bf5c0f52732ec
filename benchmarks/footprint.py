"""One robot's hardware graph on a quarter of one core, against the stand-in drivers.

    chrt -r 5 ./run exec python benchmarks/footprint.py [CASE...] [--seconds 30] [--share 0.25]

The graph is pinned to one core, which a real-time hog takes for the rest of every 10 ms. The
drivers and a team's other robots run on the other cores. It needs the right to real-time priority,
and exits with 1 if a deadline or a limit on memory is missed. See docs/performance.md.
"""

import argparse
import csv
import gc
import itertools
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path

import rclpy
from processes import QOS_RL, cpu_seconds, descendants, megabytes, megabytes_alone
from qos_rl_nodes.msg import SafetyStatus
from rcl_interfaces.srv import ListParameters
from std_srvs.srv import SetBool

sys.path.append(str(Path(__file__).parents[1] / "test"))
from fixtures.foreign_messages import foreign_packages
from fixtures.stand_ins import RELIABLE, starter
from footprint_cases import CASES

from qos_rl_nodes.nodes.gate_watchdog import STALL
from qos_rl_nodes.nodes.host import make_executor

PERIOD, PATIENCE = 0.01, 90
PROCESS_MB, GRAPH_MB = 120, 400
HOLDS = ("no_watchdog", "stale_sensor", "stale_command", "silent_node", "disabled")
# The other reasons, such as a run's first step, come from the task and not from lateness.
LATE = ("gap", "stale", "paused", "no command")
*OTHER_CORES, CORE = sorted(os.sched_getaffinity(0))


def hog(core, share, parent):
    os.sched_setaffinity(0, [core])
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(50))
    while os.getppid() == parent:
        while (phase := time.monotonic() % PERIOD) < PERIOD * (1 - share):
            pass
        time.sleep(PERIOD - phase)


@contextmanager
def limited(command, folder, share):
    taker = multiprocessing.Process(target=hog, args=(CORE, share, os.getpid()))
    taker.start()
    with (folder / "output.txt").open("w") as log:
        words = ["taskset", "-c", CORE, *QOS_RL, *command]
        graph = subprocess.Popen(list(map(str, words)), cwd=folder, stdout=log, stderr=log)
    try:
        yield graph
        assert taker.is_alive(), "the hog needs the right to real-time priority"
        assert graph.returncode == 0
    except AssertionError:
        print((folder / "output.txt").read_text())
        raise
    finally:
        taker.kill()
        graph.terminate()
        graph.wait()


class Watch:
    """Follows the first robot's processes and its gate."""

    def __init__(self, graph, robots):
        self.graph, self.robots = graph, robots
        self.node = rclpy.create_node("stopwatch")
        self.executor = make_executor()
        self.executor.add_node(self.node)
        self.statuses, self.waits = [], [0.0]
        self.names, self.peaks, self.totals = {}, defaultdict(float), defaultdict(float)
        self._clients = []
        self.node.create_subscription(
            SafetyStatus,
            f"{robots[0]}/qos_rl/safety",
            self.statuses.append,
            RELIABLE,
        )
        self.node.create_timer(0.25, self._survey)

    def until(self, condition, seconds=0):
        deadline = time.monotonic() + PATIENCE + seconds
        while not condition():
            assert time.monotonic() < deadline, "timed out"
            assert self.graph.returncode is None, "the run has ended"
            self.executor.spin_once(0.02)
            self.graph.poll()

    def wait(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end, seconds)

    def await_nodes(self):
        """Wait until each node answers, and the gate has its watchdog."""
        self.until(lambda: len(self.names) > 1 and self.statuses)
        nodes = {node for name in self.names.values() for node in name.split("+")}
        self._clients = [
            self.node.create_client(ListParameters, f"{self.robots[0]}/{node}/list_parameters")
            for node in nodes - {"qos-rl", "watchdog"}
        ]
        for client in self._clients:
            self.call(client, ListParameters.Request())
        for robot in self.robots:
            client = self.node.create_client(SetBool, f"{robot}/safety_gate/enable")
            self.call(client, SetBool.Request(data=True))
        self.until(lambda: self.statuses[-1].rule not in HOLDS)

    def call(self, client, request):
        """Ask again and again, since DDS can lose an answer to a client that is new."""
        answers = []
        asking = self.node.create_timer(0.25, lambda: answers.append(client.call_async(request)))
        self.until(lambda: any(answer.done() for answer in answers))
        self.node.destroy_timer(asking)

    def probe_queues(self):
        """A request waits behind whatever its node has yet to do, so it measures the backlog."""
        clients = itertools.cycle(c for c in self._clients if "_learner" not in c.srv_name)

        def probe():
            sent, answer = time.monotonic(), next(clients).call_async(ListParameters.Request())
            answer.add_done_callback(lambda _: self.waits.append(time.monotonic() - sent))

        return self.node.create_timer(0.23, probe)

    def cpu(self):
        return {name: cpu_seconds(pid) for pid, name in self.names.items()}

    def _survey(self):
        self.names = {self.graph.pid: "qos-rl"}
        for pid, words in descendants(self.graph.pid).items():
            if any(word.removeprefix("__ns:=") in self.robots[1:] for word in words):
                with suppress(OSError):
                    for thread in Path(f"/proc/{pid}/task").iterdir():
                        os.sched_setaffinity(int(thread.name), OTHER_CORES)
            elif "--ros-args" in words:
                self.names[pid] = "+".join(words[3 : words.index("--ros-args")])
            elif any("gate_watchdog" in word for word in words):
                self.names[pid] = "watchdog"
        for pid, name in self.names.items():
            self.peaks[name] = max(self.peaks[name], megabytes(pid, "status", "VmHWM"))
        for field in ("Rss", "Pss"):
            total = sum(megabytes(pid, "smaps_rollup", field) for pid in self.names)
            self.totals[field] = max(self.totals[field], total)


def measure(case, folder, seconds, share):
    with starter() as start:
        command, robots = case(start, folder)
        began = time.monotonic()
        with limited(["run", *command, "--out", "run"], folder, share) as graph:
            watch = Watch(graph, robots)
            watch.await_nodes()
            ready, at_start = time.monotonic() - began, watch.cpu()
            watch.statuses.clear()
            probe = watch.probe_queues()
            watch.wait(seconds)
            probe.cancel()
            statuses, at_end = list(watch.statuses), watch.cpu()
            alone, ending = megabytes_alone(watch.names), time.monotonic()
            graph.terminate()
            watch.until(lambda: graph.poll() is not None)
            ending = time.monotonic() - ending
            watch.executor.shutdown()
            watch.node.destroy_node()

    print(f"{'Process':72}Start, CPU s  % of a core  Peak RSS, MB")
    shares = {name: 100 * (at_end[name] - at_start[name]) / seconds for name in at_end}
    for name, used in shares.items():
        print(f"{name:72}{at_start[name]:12.2f}{used:13.1f}{watch.peaks[name]:14.0f}")
    total = f"All (PSS {watch.totals['Pss']:.0f} MB; {alone:.0f} with no library shared)"
    print(f"{total:72}{sum(at_start.values()):12.2f}{sum(shares.values()):13.1f}", end="")
    print(f"{watch.totals['Rss']:14.0f}")
    print(f"Ready after {ready:.1f} s; stopped and reported in {ending:.1f} s")
    small = max(watch.peaks.values()) < PROCESS_MB and max(watch.totals["Pss"], alone) < GRAPH_MB
    return punctual(statuses, watch.waits, folder / "run" / robots[0].lstrip("/")) and small


def punctual(statuses, waits, home):
    rules = [rule for rule, _ in itertools.groupby(status.rule for status in statuses)]
    holds = Counter(rule for rule in rules if rule in HOLDS)
    times = [status.header.stamp.sec + status.header.stamp.nanosec / 1e9 for status in statuses]
    gap = max(later - sooner for sooner, later in itertools.pairwise(times))
    moving = sum(bool(status.speed or status.turn) for status in statuses) / len(statuses)
    print(f"Gate: holds {dict(holds)}, {moving:.0%} moving, longest gap {gap * 1e3:.0f} ms")
    print(f"Longest wait in a node's queue: {max(waits) * 1e3:.0f} ms")
    with (home / "decisions.csv").open() as file:
        # Those before the first score date from before the gate was enabled.
        reasons = Counter(itertools.dropwhile(bool, (r["unscored"] for r in csv.DictReader(file))))
    scored = reasons.pop("", 0)
    print(f"Decisions: {scored} scored, unscored {dict(reasons)}\n", flush=True)
    late = any(word in reason for reason in reasons for word in LATE)
    return scored and not (holds or late) and gap < STALL


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--share", type=float, default=0.25)
    given, missed = parser.parse_args(), []
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    os.sched_setaffinity(0, OTHER_CORES)
    with foreign_packages(os.environ["QOS_RL_ENV"]), tempfile.TemporaryDirectory() as scratch:
        os.environ["ROS_HOME"] = scratch
        multiprocessing.set_start_method("spawn")
        rclpy.init()
        gc.freeze()  # A sweep here would hold up the drivers.
        for name in given.cases or CASES:
            print(f"== {name}")
            (folder := Path(scratch, name)).mkdir()
            if not measure(CASES[name], folder, given.seconds, given.share):
                missed.append(name)
                print((folder / "output.txt").read_text())
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
