"""Runs a task through ROS at full speed, and samples its memory, logs and folder.

./run exec python benchmarks/soak.py TASK [--minutes 20] [OPTION...]

Other options are those of `qos-rl run`. To run several at once, give each its own ROS_DOMAIN_ID.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

SAMPLES = 20
QOS_RL = (sys.executable, "-m", "qos_rl_nodes.cli.main")


def megabytes_of(folder):
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # A checkpoint is being replaced.
            total += path.stat().st_size
    return total / 1e6


def resident(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def memory(supervisor):
    """Return the resident megabytes of each process, by its robot, first node and id."""
    found = {"qos-rl": resident(supervisor)}
    for pid in Path(f"/proc/{supervisor}/task/{supervisor}/children").read_text().split():
        with suppress(OSError, StopIteration):
            words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
            namespace = next(word[7:] for word in words if word.startswith("__ns:="))
            found[f"{namespace}/{words[3]} ({pid})".lstrip("/")] = resident(pid)
    return found


def soak(task, minutes, options, scratch):
    folder, console = scratch / "run", scratch / "console.log"
    with console.open("w") as output:
        run = subprocess.Popen(
            [*QOS_RL, "run", task, "--episodes", str(10**9), "--out", folder, *options],
            cwd=scratch,
            env=os.environ | {"ROS_HOME": str(scratch / "ros")},
            stdout=output,
            stderr=output,
        )
    started, samples = time.monotonic(), []
    try:
        for number in range(1, SAMPLES + 1):
            time.sleep(max(0, started + 60 * minutes * number / SAMPLES - time.monotonic()))
            if run.poll() is not None:
                sys.exit(f"the run ended early:\n{console.read_text()[-2000:]}")
            samples.append(memory(run.pid))
            print(
                f"minute {minutes * number / SAMPLES:5.2f}: memory {sum(samples[-1].values()):.1f}"
                f" MB, folder {megabytes_of(folder):.1f} MB,"
                f" console {console.stat().st_size / 1e3:.1f} kB,"
                f" ROS logs {megabytes_of(scratch / 'ros') * 1e3:.1f} kB",
                flush=True,
            )
    finally:
        run.send_signal(signal.SIGINT)
        code = run.wait()
    print(f"exit code {code}; MB a tenth of the way, half way and at the end:")
    moments = samples[SAMPLES // 10 - 1], samples[SAMPLES // 2 - 1], samples[-1]
    for name in samples[-1]:
        print(f"  {name:45}", *(f"{moment.get(name, float('nan')):6.1f}" for moment in moments))
    return folder


def describe(folder):
    summary = json.loads((folder / "summary.json").read_text())
    seconds = json.loads(next(folder.rglob("checkpoint.json")).read_text())["time"]
    print(
        f"{summary['episodes']:,} episodes, {summary['decisions']:,} decisions"
        f" ({summary['unscored']:,} unscored), {seconds / 3600:.2f} simulated hours"
    )
    names = {path.name for path in folder.rglob("*.*")}
    sizes = {name: sum(path.stat().st_size for path in folder.rglob(name)) for name in names}
    largest = sorted(sizes, key=sizes.get, reverse=True)[:5]
    print("largest:", ", ".join(f"{name} {sizes[name] / 1e6:.2f} MB" for name in largest))
    report = subprocess.Popen([*QOS_RL, "report", folder], cwd=folder, stdout=subprocess.DEVNULL)
    _, _, usage = os.wait4(report.pid, 0)
    cpu = usage.ru_utime + usage.ru_stime
    print(f"report: {cpu:.1f} CPU-seconds, {usage.ru_maxrss * 1024 / 1e6:.0f} MB at most")


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("task")
    parser.add_argument("--minutes", type=float, default=20, help="of wall time")
    parser.add_argument("--keep", type=Path, help="a new folder for the run and its logs")
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (arguments.keep or Path(temporary)).absolute()
        scratch.mkdir(parents=True, exist_ok=True)
        describe(soak(arguments.task, arguments.minutes, options, scratch))


if __name__ == "__main__":
    main()
