"""Builds the launch files' descriptions from the same graph that `qos-rl run` starts."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    LogInfo,
    OpaqueFunction,
    Shutdown,
)
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from qos_rl_nodes.common.errors import InputError, one_slip_from
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.experiments.closing import close_run
from qos_rl_nodes.experiments.graph import (
    Graph,
    Process,
    describe,
    node_environment,
    read_namespace,
    read_speed,
    sole_use_of,
)
from qos_rl_nodes.experiments.resolving import options_of
from qos_rl_nodes.experiments.run_folder import open_run
from qos_rl_nodes.nodes.host import NODES
from qos_rl_nodes.nodes.typecheck import check_types

PACKAGE = "qos_rl_nodes"


def task_description(task: str = "") -> LaunchDescription:
    """Describe a task's graph, with an argument for each option of `qos-rl run`."""
    arguments = [] if task else [DeclareLaunchArgument("task", description="the task file")]
    arguments += [
        DeclareLaunchArgument(o.name, default_value="" if o.value else "false", description=o.help)
        for o in options_of(task)
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_start, args=[task])])


def monitor_description() -> LaunchDescription:
    """Describe the monitor and the reasoner alone."""
    arguments = [
        DeclareLaunchArgument("model", description="the .roqme file"),
        DeclareLaunchArgument("bindings", description="the YAML file that binds its contexts"),
        DeclareLaunchArgument("log", default_value="", description="a new CSV file for contexts"),
        DeclareLaunchArgument("namespace", default_value="", description="the ROS namespace"),
        DeclareLaunchArgument("use_sim_time", default_value="false", description="follow /clock"),
    ]
    return checked_description(arguments, _start_monitor)


def checked_description(
    arguments: list[DeclareLaunchArgument], start: Callable[[LaunchContext], list[Any]]
) -> LaunchDescription:
    check = OpaqueFunction(function=_refuse_slips, args=[[each.name for each in arguments]])
    return LaunchDescription([check, *arguments, OpaqueFunction(function=start)])


def _refuse_slips(context: LaunchContext, known: Collection[str]) -> None:
    """`ros2 launch` ignores a misspelt argument. In an included file, it may be the parent's."""
    launched = Path(context.get_locals_as_dict().get("current_launch_file_path", "")).name
    if launched not in (Path(word).name for word in sys.argv):
        return
    for name in (word.partition(":=")[0] for word in context.argv):
        if name not in known and (meant := one_slip_from(name, known)):
            raise InputError(f"unknown argument '{name}'; did you mean '{meant}'?")


def _start_monitor(context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    options = Setting.of(dict(given), "launch arguments")
    # A path is text, whatever it looks like to YAML.
    files = {
        key: ParameterValue(given[key], value_type=str) for key in ("model", "bindings", "log")
    }
    node = Node(
        package=PACKAGE,
        executable="node_host",
        arguments=["context_monitor", "qos_reasoner"],
        exec_name="context_monitor+qos_reasoner",
        namespace=read_namespace(options, given.get("ros_namespace", "")),
        parameters=[files | {"use_sim_time": options["use_sim_time"].flag()}],
        additional_env=node_environment(),
        output="screen",
    )
    return [node]


def _start(context: LaunchContext, task: str) -> list[Any]:
    given = context.launch_configurations
    task = task or given["task"]
    values = {option.name: given.get(option.name) or None for option in options_of(task)}
    _refuse_slips(context, values)
    options = Setting.of(values, "launch arguments")
    # Inside a parent launch file's PushRosNamespace, the graph belongs in that namespace.
    namespace = read_namespace(options, given.get("ros_namespace", ""))
    options = options.overlaid(Setting.of({"namespace": namespace}))
    speed = read_speed(options, "1")
    with ExitStack() as stack:
        stack.enter_context(sole_use_of(namespace))
        run = stack.enter_context(open_run(task, options, check_types=check_types))
        graph = describe(run, namespace, speed)
        claims = stack.pop_all()

    stopped: set[Process] = set()

    def on_exit(process: Process, event: Any, context: LaunchContext) -> list[Any]:
        if not (process.ends_run(event.returncode) or context.is_shutdown):
            return []
        stopped.add(process)
        if any(run.method.keeper in each.nodes for each in set(graph.processes) - stopped):
            return [] if context.is_shutdown else [Shutdown(reason=f"{process.nodes[0]} has ended")]
        stopped.clear()  # So that the report is written once.
        with claims:
            try:
                text = close_run(run.folder)
            except InputError as error:
                text = str(error)
        return [LogInfo(msg=text), Shutdown(reason="the run has ended")]

    nodes = [_node(graph, process, partial(on_exit, process)) for process in graph.processes]
    return [LogInfo(msg=f"Run folder: {run.folder}"), *nodes]


def _node(graph: Graph, process: Process, on_exit: Callable[..., list[Any]]) -> Node:
    shared = len(process.nodes) > 1 or process.nodes[0] not in NODES
    return Node(
        package=PACKAGE,
        executable="node_host" if shared else process.nodes[0],
        arguments=list(process.nodes) if shared else None,
        exec_name="+".join(process.nodes),
        namespace=process.namespace,
        parameters=[str(graph.parameters_file)],
        additional_env=graph.environment,
        output="screen",
        respawn=process.respawn,
        respawn_delay=0.1,  # Time for a shutdown to forestall it.
        on_exit=on_exit,
    )
