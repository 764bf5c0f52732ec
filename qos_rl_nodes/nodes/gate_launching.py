"""Describes the safety gate alone, for a robot that is driven by Nav2 or by a person."""

from __future__ import annotations

from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.experiments.graph import node_environment, read_namespace
from qos_rl_nodes.experiments.resolving import load_robot
from qos_rl_nodes.nodes.launching import PACKAGE, checked_description
from qos_rl_nodes.nodes.messages import interface
from qos_rl_nodes.safety.base import read_base


def gate_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument("robot", description="a shipped robot's name, or a robot file"),
        DeclareLaunchArgument("namespace", default_value="", description="the ROS namespace"),
        DeclareLaunchArgument(
            "observe_only", default_value="false", description="send no velocity"
        ),
    ]
    return checked_description(arguments, _start)


def _start(context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    options = Setting.of(dict(given), "launch arguments")
    # Once, here, as a gate that refused the file would be respawned without end.
    base = read_base(load_robot(given["robot"])["base"])
    for sensors in (base.ranges, base.bumps, base.cliffs):
        for sensor in sensors:
            interface(sensor.type)
    parameters = {
        "robot": ParameterValue(given["robot"], value_type=str),
        "observe_only": options["observe_only"].flag(),
    }
    node = Node(
        package=PACKAGE,
        executable="safety_gate",
        namespace=read_namespace(options, given.get("ros_namespace", "")),
        parameters=[parameters],
        additional_env=node_environment(),
        output="screen",
        respawn=True,
    )
    return [node]
