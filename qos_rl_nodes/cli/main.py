"""Parses the command line. A command's module is imported only when it runs."""

from __future__ import annotations

import argparse
import os
import pkgutil
import sys
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.experiments.options import DEFAULT_EPISODES, OPTIONS, Option


def main(argv: list[str] | None = None) -> int:
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # Our matrices are too small to gain from more.
    try:
        words = sys.argv[1:] if argv is None else argv
        arguments = build_parser(_run_options(words)).parse_args(words)
        return int(pkgutil.resolve_name(f"qos_rl_nodes.cli.{arguments.handler}")(arguments) or 0)
    except InputError as error:
        print(f"qos-rl: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has had enough. Python must not try to flush the rest on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"qos-rl: {error}", file=sys.stderr)
        return 1


def _run_options(words: list[str]) -> Sequence[Option]:
    """Find the task among the words, since it may have options of its own."""
    if words[:1] not in (["run"], ["train"], ["eval"], ["sweep"]):
        return OPTIONS
    from qos_rl_nodes.experiments.resolving import options_of

    switches = ["-h", "--help", *(_flag(option) for option in OPTIONS if not option.value)]
    for before, word in pairwise(words):
        is_value = before.startswith("-") and before not in switches and "=" not in before
        if not (is_value or word.startswith("-")):
            return options_of(word)
    return OPTIONS


def _flag(option: Option) -> str:
    return f"--{option.name.replace('_', '-')}"


def build_parser(options: Sequence[Option] = OPTIONS) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="qos-rl", description="Robots that learn from a description of good service."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, handler: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(handler=handler)
        return added

    _add_run_options(command("run", "runs:run", "Run a task's ROS graph."), options)
    plain = [option for option in options if not option.graph_only]
    _add_run_options(command("train", "runs:train", "Run a task without ROS, simulated."), plain)
    _add_run_options(command("eval", "runs:evaluate", "Score a trained policy, frozen."), plain)
    sweep = command("sweep", "sweeps:sweep", "Train a task for many seeds and settings.")
    _add_run_options(sweep, [each for each in plain if each.name not in ("seed", "out", "resume")])
    add = sweep.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="a new folder, or one to continue")
    add("--seeds", default="10", metavar="N|A-B", help="how many, or which (default: 10)")
    add("--vary", action="append", default=[], metavar="KEY=A,B", help="an option or a setting")
    add("--workers", metavar="N", help="runs at once on this computer (default: its cores)")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")
    add = command("report", "sweeps:report", "Write a run's report, or compare runs.").add_argument
    add("folders", type=Path, nargs="+", metavar="DIR", help="a run, or a folder of runs")
    add("--out", type=Path, metavar="DIR", help="for a comparison (default: that folder, or here)")
    add = command("new", "new:new", "Write a commented task, model and robot files.").add_argument
    add("name", metavar="NAME")
    _add_model_commands(command)
    doctor = command("doctor", "doctor:doctor", "Check a running robot against its robot file.")
    add = doctor.add_argument
    add("--robot", required=True, metavar="NAME_OR_FILE", help="the robot's YAML")
    add("--task", metavar="TASK", help="also check what this task needs of the robot")
    add("--namespace", metavar="NAME", help="the robot's ROS namespace")
    add("--seconds", metavar="N", help="how long to listen (default: 4)")
    add = command("world", "world:world", "Write or picture a task's Gazebo world.").add_argument
    add("task", metavar="TASK", help="a shipped task's name, or a task file")
    add("--robot", default="gazebo", metavar="NAME_OR_FILE", help="default: gazebo")
    add("--out", type=Path, metavar="DIR", help="for its SDF and bridge table (default: here)")
    add("--picture", type=Path, metavar="FILE", help="render a PNG instead, or as well with --out")
    add("--after", metavar="SECONDS", help="how long the task runs before the picture (default: 1)")
    _add_planning_commands(command)
    return parser


def _add_planning_commands(command: Callable[[str, str, str], argparse.ArgumentParser]) -> None:
    add = command("compile", "planning:compile_pddl", "Compile PDDL for the planner.").add_argument
    add("domain", type=Path, metavar="DOMAIN")
    add("problem", type=Path, metavar="PROBLEM")
    add("--out", type=Path, metavar="FILE", help="default: PROBLEM with .json for its suffix")
    add = command("plan", "planning:plan", "Print a plan for a STRIPS problem.").add_argument
    add("file", type=Path, metavar="FILE", help="a compiled problem, or a PDDL domain")
    add("problem", type=Path, nargs="?", metavar="PROBLEM", help="the PDDL problem, after a domain")
    add("--seconds", metavar="N", help="give up after searching this long (default: 60)")
    add("--improve", metavar="N", help="then look for a shorter plan for this many seconds")


def _add_model_commands(command: Callable[[str, str, str], argparse.ArgumentParser]) -> None:
    check = command("check", "models:check", "Check a model, or a task file, and summarise it.")
    replay = command("replay", "models:replay", "Print the metrics that a model gives for a log.")
    export = command("export", "models:export", "Write and draw a model's belief network.")
    calibrate = command("calibrate", "models:calibrate", "Fit a model's strengths to ratings.")
    for parser in (check, replay, export, calibrate):
        add = parser.add_argument
        add("model", metavar="MODEL", help="a .roqme file, or a shipped model's name")
        add("--bindings", type=Path, metavar="FILE", help="YAML with 'contexts' and 'tuning'")
    check.add_argument("--robot", metavar="NAME_OR_FILE", help="with a task in place of MODEL")
    check.add_argument("--learner", metavar="NAME", help="likewise; as package.module:Class")
    for parser in (replay, calibrate):
        add = parser.add_argument
        add("log", type=Path, metavar="LOG", help="CSV time,context,value; a bag; or a run folder")
        add("--start", type=float, metavar="TIME", help="when a CSV's run and its timers began")
        add("--namespace", default="", metavar="NAME", help="the robot's namespace in a bag")
    replay.add_argument("--plot", type=Path, metavar="FILE", help="also plot: .png, .svg or .pdf")
    add = export.add_argument
    add("--out", type=Path, default=Path(), metavar="DIR", help="where to write (default: here)")
    add("--drawing", choices=("png", "svg", "pdf"), default="png", help="the drawing's format")
    add = calibrate.add_argument
    add("labels", type=Path, metavar="LABELS", help="ratings, as CSV time,property,value")
    scale = ("WORST", "BEST")
    add("--range", type=float, nargs=2, default=(0, 1), metavar=scale, help="default: 0 1")
    add("--out", type=Path, metavar="FILE", help="write the corrected model")


def _add_run_options(parser: argparse.ArgumentParser, options: Sequence[Option]) -> None:
    parser.add_argument("task", metavar="TASK", help="a shipped task's name, or a task file")
    parser.epilog = f"A simulated run lasts {DEFAULT_EPISODES} episodes unless told otherwise."
    parser.set_defaults(options=[option.name for option in options])
    for option in options:
        text = option.help.replace("%", "%%")
        if option.value:
            parser.add_argument(_flag(option), metavar=option.value, help=text)
        else:
            parser.add_argument(_flag(option), action="store_true", help=text)


if __name__ == "__main__":
    sys.exit(main())
