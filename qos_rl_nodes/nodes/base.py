"""What every node has: checked parameters, steady timers and `/diagnostics`."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from std_msgs.msg import String

from qos_rl_nodes.common.driving import HEARTBEAT, HEARTBEAT_PERIOD, VITAL_NODES
from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.names import run_name
from qos_rl_nodes.common.stage import Problem
from qos_rl_nodes.experiments.run_config import Run, load_run
from qos_rl_nodes.learning.journal import SAVE_PERIOD

_Value = TypeVar("_Value", str, float, bool)
MAX_PROBLEMS = 50
_REMEMBERED = 1000


class BaseNode(Node):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.finished = False
        self.role = name  # Unlike the node's name, it can't be remapped.
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._logged: set[Problem] = set()
        self._repeats: dict[str, int] = {}
        self._save_problems: list[Problem] = []
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.every(1.0, self._diagnose)
        folder = self.parameter("run_folder", "", "The run's folder, as a launch file makes it.")
        self.robot = self.parameter("member", "", "In a team, this robot's name, as in robot_1.")
        self.run = run = load_run(Path(folder)).member(self.robot) if folder else None
        self.lockstep = bool(run and run.lockstep)
        self._simulated = bool(run and run.simulated)
        if run and run.settings["base"] and not run.lockstep and name in VITAL_NODES:
            heartbeats = self.create_publisher(String, self.graph_name(HEARTBEAT), 1)
            self.every(HEARTBEAT_PERIOD, partial(heartbeats.publish, String(data=name)))

    def parameter(
        self,
        name: str,
        default: _Value,
        description: str,
        bounds: tuple[float, float] | None = None,
    ) -> _Value:
        """Declare a parameter that is fixed at start-up, and return its value."""
        # `-p speed:=2` arrives as an integer, which a declared double would refuse.
        numeric = isinstance(default, float)
        descriptor = ParameterDescriptor(
            description=description, read_only=True, dynamic_typing=numeric
        )
        if bounds:
            limits = FloatingPointRange(from_value=float(bounds[0]), to_value=float(bounds[1]))
            descriptor.floating_point_range = [limits]
        try:
            value: Any = self.declare_parameter(name, default, descriptor).value
        except ParameterException as error:
            raise InputError(str(error.args[0]), f"parameter {name}") from None
        if numeric and type(value) not in (int, float):
            raise InputError(f"expected a number, not '{value}'", f"parameter {name}")
        if bounds and not bounds[0] <= value <= bounds[1]:
            cause = f"must be from {bounds[0]:g} to {bounds[1]:g}, not {value}"
            raise InputError(cause, f"parameter {name}")
        return type(default)(value)

    def run_name(self, name: str) -> str:
        return run_name(name, self.robot, self._simulated)

    def graph_name(self, name: str) -> str:
        """Return the name that a stage's topic or service has in ROS."""
        name = self.run_name(name)
        if not self.robot or name.startswith("/"):
            return name
        return f"{self.get_namespace().removesuffix(self.robot)}{name}"

    def required_run(self) -> Run:
        if self.run:
            return self.run
        raise InputError("is required; a launch file or 'qos-rl run' makes one", "run_folder")

    def every(self, seconds: float, callback: Callable[[], object]) -> Any:
        """Make a timer that neither simulated time nor a jump of the clock can stop."""
        return self.create_timer(seconds, callback, clock=self._steady)

    def keep_saving(self, save: Callable[[], None]) -> None:
        """Call `save` regularly. A full disk is a problem to report, and to try again after."""

        def attempt() -> None:
            try:
                save()
                self._save_problems = []
            except InputError as error:
                self._save_problems = [Problem(error.place, error.cause)]

        self.every(SAVE_PERIOD, attempt)

    def problems(self) -> list[Problem]:
        return self._save_problems

    def close(self) -> None:
        """Finish, while messages can still be sent."""

    def _warn(self, text: str) -> None:
        """A simulation repeats its setbacks for ever, so each is logged ever more rarely."""
        count = 1
        if self.lockstep:
            kind = re.sub(r"\b\d+", "", text)  # Figures vary, but robot_1 is not robot_2.
            count = self._repeats[kind] = self._repeats.pop(kind, 0) + 1
            if len(self._repeats) > _REMEMBERED:
                del self._repeats[next(iter(self._repeats))]
        if count == 1:
            self.get_logger().warning(text)
        elif count.bit_count() == 1:
            self.get_logger().warning(f"{text} ({count:,} times so far)")

    def _diagnose(self) -> None:
        problems = self.problems()[:MAX_PROBLEMS]
        for problem in problems:
            if problem not in self._logged:
                self._warn(f"{problem.subject}: {problem.text}")
        self._logged = set(problems)
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if problems else DiagnosticStatus.OK,
            name=self.get_fully_qualified_name(),
            message="; ".join(f"{subject}: {text}" for subject, text in problems) or "OK",
            hardware_id=self.get_namespace(),
            values=[KeyValue(key=subject, value=text) for subject, text in problems],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)
