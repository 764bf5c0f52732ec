"""What Linux says about a process."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

QOS_RL = [sys.executable, "-m", "qos_rl_nodes.cli.main"]
_MAPPING = r"(\S*) *\nSize:.*?\nRss: +(\d+).*?\nAnonymous: +(\d+)"


def cost(command):
    """Return the CPU seconds of a command and its children, and the largest's peak megabytes."""
    with tempfile.TemporaryFile("w+") as log:
        with subprocess.Popen(
            list(map(str, command)), stdout=subprocess.DEVNULL, stderr=log
        ) as run:
            _, status, usage = os.wait4(run.pid, 0)
        log.seek(0)
        assert status == 0, (command, log.read())
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def descendants(pid):
    """Map each one's id to its command line."""
    found = {}
    with suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in map(int, listing.read_text().split()):
                found[child] = Path(f"/proc/{child}/cmdline").read_text().split("\0")
                found |= descendants(child)
    return found


def megabytes(pid, table, field):
    """Read a size from one of its tables, such as `status`. One that has ended has none."""
    with suppress(OSError, IndexError):
        text = Path(f"/proc/{pid}/{table}").read_text()
        return int(text.split(f"\n{field}:")[1].split()[0]) * 1024 / 1e6
    return 0.0


def megabytes_alone(pids):
    """Count each file once and in full. PSS leaves out the share of other processes that use it."""
    files, private = Counter(), 0
    for pid in pids:
        own, text = Counter(), Path(f"/proc/{pid}/smaps").read_text()
        for name, rss, anonymous in re.findall(_MAPPING, text, re.DOTALL):
            own[name] += int(rss) - int(anonymous)
            private += int(anonymous)
        files |= own
    return (private + files.total()) * 1024 / 1e6


def cpu_seconds(pid):
    """Count all its threads, by the clock that clock_getcpuclockid(3) names."""
    return time.clock_gettime(~pid << 3 | 2)
