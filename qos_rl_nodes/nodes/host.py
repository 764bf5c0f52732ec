"""Runs one or more nodes in a process, until a signal or until their work is done."""

from __future__ import annotations

import gc
import os
import pkgutil
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from qos_rl_nodes.common.errors import InputError, Unsaved
from qos_rl_nodes.experiments.options import PARENT_VARIABLE

NODES = {
    "behavior_selector": "BehaviorSelector",
    "context_monitor": "ContextMonitor",
    "handover": "Handover",
    "qos_reasoner": "QosReasoner",
    "safety_gate": "SafetyGate",
    "simulator": "Simulator",
    "supplied_policy": "SuppliedPolicy",
}


def main(node_names: list[str] | None = None) -> int:
    # Before the slow imports, and for good: Ctrl-C under `ros2 launch` can arrive twice.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.append(received))
    parent = int(os.environ.get(PARENT_VARIABLE, 0))

    import rclpy
    from rclpy.signals import SignalHandlerOptions
    from rclpy.utilities import remove_ros_args

    try:
        # rclpy's own handlers would end the context before the nodes' last messages were sent.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        hint = "; set ROS_LOG_DIR to a writable folder" if "logging" in str(error) else ""
        print(f"ROS cannot start: {str(error).split(', at /')[0]}{hint}", file=sys.stderr)
        return 1
    names = node_names or remove_ros_args()[1:]
    try:
        _serve(names, lambda: bool(signals) or bool(parent and os.getppid() != parent))
    except InputError as error:
        print(f"{' and '.join(names) or 'node_host'}: {error}", file=sys.stderr)
        return Unsaved.EXIT_CODE if isinstance(error, Unsaved) else 1
    finally:
        rclpy.try_shutdown()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)  # Python drops its handlers as it exits.
    return 0


def _serve(names: list[str], stopping: Callable[[], bool]) -> None:
    if not names:
        raise InputError(f"name the nodes to run, such as {', '.join(NODES)}")
    nodes = [_make_node(name) for name in names]
    executor = make_executor()
    for node in nodes:
        executor.add_node(node)
    if all(n.run and not n.run.simulated and n.role in n.run.method.passive for n in nodes):
        _give_way()
    gc.freeze()  # Sweeping all that the imports made would stall a small computer past a deadline.
    try:
        # With a time-out: the events executor ignores signals, or hangs, without one.
        while not (stopping() or any(node.finished for node in nodes)):
            executor.spin_once(timeout_sec=0.1)
        with ExitStack() as closing:  # Each gets its turn, even after one that fails.
            for node in reversed(nodes):
                closing.callback(node.close)
    finally:
        executor.shutdown()
        for node in nodes:
            node.destroy_node()


def _give_way() -> None:
    """A fit has no deadline, and must not keep a robot's small computer from those that have."""
    os.nice(10)
    if sys.platform == "linux":  # In case the graph was started with real-time priority.
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


def _make_node(name: str) -> Any:
    if name in NODES:
        return pkgutil.resolve_name(f"{__package__}.{name}:{NODES[name]}")()
    from qos_rl_nodes.nodes.behavior import Behavior

    return Behavior(name)


def make_executor() -> Any:
    """Return the events executor, which is several times as quick, where rclpy has it."""
    try:
        from rclpy.experimental import EventsExecutor as Executor
    except ImportError:
        from rclpy.executors import SingleThreadedExecutor as Executor
    return Executor()


if __name__ == "__main__":
    sys.exit(main())
