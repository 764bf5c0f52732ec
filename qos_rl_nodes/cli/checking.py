"""`qos-rl check` on a task: all that a run checks as it starts, and the ROS types too."""

from __future__ import annotations

import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from qos_rl_nodes.cli.ros import has_ros
from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.ring import Ring
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.experiments.checking import check_stages
from qos_rl_nodes.experiments.hardware import require_bindings
from qos_rl_nodes.experiments.resolving import resolve
from qos_rl_nodes.experiments.run_config import Run
from qos_rl_nodes.experiments.stages import build_keeper
from qos_rl_nodes.experiments.training import loose_ends
from qos_rl_nodes.qos.wiring import binding_warnings


def check_task(arguments: Namespace) -> None:
    if arguments.bindings:
        raise InputError("is for a model; a task takes --robot", "--bindings")
    options = Setting.of({"robot": arguments.robot, "learner": arguments.learner}, "options")
    with tempfile.TemporaryDirectory() as scratch:
        run = Run(Path(scratch), resolve(arguments.model, options), saved=False)
        require_bindings(run)
        stages, warnings = check_stages(run)
        stages[run.method.keeper] = build_keeper(run.members[0])
    warnings += run.model.warnings + binding_warnings(run.model, run.settings)
    if run.simulated and not run.robots:
        ours = list(stages.values())
        warnings += [f"warning: {text}" for text in loose_ends(run, Ring(ours), ours)]
    if has_ros():
        from qos_rl_nodes.nodes.typecheck import check_types

        lacking = sorted(check_types(stages))
        warnings += [f"warning: the ROS package {name} is not installed here" for name in lacking]
    else:
        warnings.append("warning: without ROS, message types and their fields are not checked")
    choices, robot = run.task.choices, run.settings["run"]["robot"].text()
    print(f"{run.name}: a valid task for the {'simulated ' * run.simulated}robot '{robot}'")
    facts = {"State": choices.features, "Actions": choices.actions, "Reward": choices.terms}
    learner = [run.learner if run.method.discrete else "handover"]
    for title, names in (facts | {"Learner": learner, "Nodes": sorted(stages)}).items():
        print(f"  {title:8} {', '.join(names)}", flush=True)
    for warning in warnings:
        print(warning, file=sys.stderr)
