"""Starts and stops a graph's processes, where `ros2 launch` isn't used."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable

from qos_rl_nodes.common.errors import InputError, Unsaved
from qos_rl_nodes.experiments.graph import Graph, Process

POLL_SECONDS = 0.05
STOP_SECONDS = 10.0
RESPAWN_SECONDS = 1.0  # The least time between two starts of one process.


def supervise(graph: Graph, carry_on: Callable[[], bool]) -> None:
    """Run the graph until a process ends the run, or `carry_on` says no."""
    running: dict[Process, subprocess.Popen[bytes]] = {}
    started: dict[Process, float] = {}
    try:
        while carry_on():
            for process in graph.processes:
                child = running.get(process)
                if child and child.poll() is None:
                    continue
                if child and process.ends_run(child.returncode):
                    _require_success(process, child.returncode)
                    return
                if not child or time.monotonic() - started[process] > RESPAWN_SECONDS:
                    running[process], started[process] = _start(graph, process), time.monotonic()
            time.sleep(POLL_SECONDS)
    finally:
        _stop(list(running.values()))
        if any(child.returncode == Unsaved.EXIT_CODE for child in running.values()):
            raise InputError("the run's folder lacks its last save; see above before resuming")
    for process, child in running.items():
        # One that was stopped while Python was still starting had nothing to save.
        if child.returncode not in (-signal.SIGTERM, None) and not process.respawn:
            _require_success(process, child.returncode)


def _start(graph: Graph, process: Process) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "qos_rl_nodes.nodes.host", *process.nodes, "--ros-args"]
    command += ["-r", f"__ns:={process.namespace}", "--params-file", str(graph.parameters_file)]
    return subprocess.Popen(
        [*command, "--log-level", "warn"],
        # Away from a checkout, whose sources would hide the generated messages.
        cwd=graph.parameters_file.parent,
        env=os.environ | graph.environment,
        stdin=subprocess.DEVNULL,
        start_new_session=True,  # So that Ctrl-C reaches the nodes once, through `_stop`.
    )


def _stop(children: list[subprocess.Popen[bytes]]) -> None:
    for child in children:
        child.terminate()
        child.send_signal(signal.SIGCONT)
    deadline = time.monotonic() + STOP_SECONDS
    for child in children:
        try:
            child.wait(max(0.0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()


def _require_success(process: Process, code: int) -> None:
    if code:
        how = f"was killed by {signal.Signals(-code).name}" if code < 0 else "failed"
        raise InputError(f"{' and '.join(process.nodes)} {how}; continue the run with --resume")
