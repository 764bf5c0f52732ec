"""Each node's start-up, memory and cost for a message, on the runs that commands.py has kept.

    ./run exec python benchmarks/nodes.py DIR [TASK...]

A node starts alone, from the run's checkpoint. The costs are those of its stage while a copy of the
run goes on without ROS, for as long again as the short run took. See docs/performance.md.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

from commands import LENGTHS, SCALES
from processes import cost

from qos_rl_nodes.experiments.options import PARENT_VARIABLE


def start_up(name, folder):
    member = ["-p", "member:=robot_1"] * ((folder / "robot_1").exists() and name != "simulator")
    host = [sys.executable, "-m", "qos_rl_nodes.nodes.host", name, "--ros-args"]
    # With another process for its parent, a node ends as soon as it is ready.
    return cost(["env", f"{PARENT_VARIABLE}=1", *host, "-p", f"run_folder:={folder}", *member])


def time_stages(task, folder, scale):
    """Print each stage's microseconds for a message, and its longest step and save in ms."""
    from qos_rl_nodes.common.settings import Setting
    from qos_rl_nodes.experiments import training
    from qos_rl_nodes.experiments.run_folder import open_run

    steps, saves, counts = defaultdict(list), defaultdict(list), defaultdict(int)

    def timed(function, times):
        def call(*arguments):
            began = time.thread_time()
            result = function(*arguments)
            times.append(time.thread_time() - began)
            return result

        return call

    def build(name, run, real=training.build_stage):
        stage = real(name, run)
        step = timed(stage.step, steps[name])

        def counting(now, messages):
            counts[name] += len(messages)
            return step(now, messages)

        stage.step = counting
        if name == run.method.keeper:
            stage.save = timed(stage.save, saves[name])
        return stage

    unit, length = LENGTHS[task]
    options = Setting.of({"out": folder, "resume": True, unit: length * (int(scale) + 1)})
    with (
        open_run(task, options) as run,
        patch.multiple(training, build_stage=build, SAVE_PERIOD=0.1),
        patch.object(training, "build_world", lambda run: build("simulator", run)),
    ):
        training.train(run)
    found = {
        name: (sum(times) / max(counts[name], 1) * 1e6, max(times + saves[name]) * 1e3)
        for name, times in steps.items()
    }
    print(json.dumps(found))


def measure(task, kept, scratch):
    cells = defaultdict(list)
    for scale in SCALES:
        folder = shutil.copytree(kept / f"{task}{scale}", scratch / f"{task}{scale}")
        # In a process of its own, since a child's peak memory counts its parent's.
        timing = [sys.executable, __file__, "stages", task, folder, str(scale)]
        for name, (each, longest) in json.loads(subprocess.check_output(timing)).items():
            seconds, size = start_up(name, folder)
            cells[name].append((f"{seconds:.2f}", f"{size:.0f}", f"{each:.0f}", f"{longest:.1f}"))
    for name, scales in cells.items():
        pairs = (", ".join(pair) for pair in zip(*scales, strict=True))
        print(f"| {task} | `{name}` | {' | '.join(pairs)} |", flush=True)


def main(kept, *tasks):
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    os.environ["OMP_NUM_THREADS"] = "1"
    print("| Task | Node | Start-up, s | MB | A message, µs | Longest step or save, ms |")
    print(f"{'|---' * 6}|")
    with tempfile.TemporaryDirectory() as scratch:
        for task in tasks or LENGTHS:
            measure(task, Path(kept), Path(scratch))


if __name__ == "__main__":
    time_stages(*sys.argv[2:]) if sys.argv[1] == "stages" else main(*sys.argv[1:])
