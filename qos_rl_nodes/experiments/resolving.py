"""Turns a task's name and the options into one set of settings."""

from __future__ import annotations

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qos_rl_nodes.common.errors import InputError, suggest
from qos_rl_nodes.common.files import shipped
from qos_rl_nodes.common.plugins import is_own
from qos_rl_nodes.common.settings import Setting, load_settings
from qos_rl_nodes.experiments.options import OPTIONS, Option
from qos_rl_nodes.experiments.run_config import KEYS, allow_imports_beside
from qos_rl_nodes.experiments.task_options import (
    apply_options,
    declared_options,
    nested,
    undoes_a_choice,
)
from qos_rl_nodes.learning import registry

_SUFFIXES = (".yaml", ".yml")


def shipped_tasks() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("config").glob("*.yaml"))}


def options_of(task: str) -> list[Option]:
    """Return the options of every run, and then those of this task."""
    path = _own_file(task) or shipped_tasks().get(task)
    return [*OPTIONS, *(declared_options(load_settings(path)) if path and path.exists() else ())]


def resolve(task: str, options: Setting, earlier: Setting | None = None) -> Setting:
    """Merge the task file, the robot file and the options, each over the last.

    With the `earlier` settings of a run, options keep their values from it. The user's own files
    are read again, so that an edit is never ignored. Shipped ones are not, so that an upgrade
    never changes a run, unless another robot or another choice of an option needs them.
    """
    before = (earlier or Setting(None))["run"]
    task_file = _own_file(task) or _still_there(before["task_file"])
    name = Path(task).stem if _own_file(task) else task
    beside = _robots_beside(task_file)
    robot = options["robot"].text("") or _earlier_robot(before, beside)
    if before and name != before["task"].text():
        raise before["task"].error(f"this is a run of '{before['task'].text()}', not of '{name}'")
    other_robot = bool(options["robot"]) and robot != before["robot"].text(None)
    robot_name = _robot_name(robot, name)
    robot = str(beside.get(robot, robot))
    learner_file = _module_here(options["learner"]) or _still_there(before["learner_file"])
    allow_imports_beside(task_file, _own_file(robot), learner_file)

    own_files = task_file or _still_there(before["robot_file"])
    if earlier and not (own_files or other_robot or undoes_a_choice(earlier, options)):
        settings = earlier
    else:
        settings = load_settings(task_file or _find(task, shipped_tasks(), "task")).only(*KEYS)
        if task_file and robot == "sim" and robot not in _shipped_robots(name):
            cause = f"needs a robot file: {name}_sim.yaml beside it, or --robot FILE"
            raise InputError(cause, task_file)
        robot_file = _own_file(robot) or _find(robot, _shipped_robots(name) | beside, "robot")
        settings = load_settings(robot_file, under=settings).only(*KEYS)

    fresh = settings is not earlier
    settings, own = apply_options(settings, options, before["options"], fresh)
    if options["robots"] and not settings["robots"]:
        raise options["robots"].error(f"'{name}' is a task for one robot")
    if options["only"] and settings["simulator"]:
        raise options["only"].error("is for hardware; a simulated run stays on one computer")
    given = {
        key: options[key].text(before["options"][key].text(None))
        for key in ("learner", "model", "population", "stock", "robots", "set")
    }
    for key in ("model", "population"):
        value = given[key]
        if value and Path(value).exists():
            given[key] = str(Path(value).resolve())
    seed = options["seed"].integer(before["seed"].integer(0), least=0)
    record = {
        "task": name,
        "task_file": task_file and str(task_file),
        "robot": robot_name,
        "robot_file": _own_file(robot) and str(_own_file(robot)),
        "learner_file": learner_file and str(learner_file),
        "options": {key: value for key, value in given.items() if value} | own,
        "only": options["only"].text(None),
        "seed": seed,
        "scenery_seed": before["scenery_seed"].integer(seed),
        "episodes": options["episodes"].integer(None, least=1),
        "frozen": before["frozen"].flag(False),
        "start_from": before["start_from"].text(None),
        "gui": options["gui"].flag(False),
        "free_running": options["free_running"].flag(False),
    }
    already_set = not fresh and given["set"] == before["options"]["set"].text(None)
    for layer in _layers(settings, given, options, earlier):
        settings = settings.overlaid(layer, checked=not already_set)
    return settings.overlaid(Setting.of({"run": record}, "options"))


def _robots_beside(task_file: Path | None) -> dict[str, Path]:
    if not task_file:
        return {}
    prefix = f"{task_file.stem}_"
    files = sorted(task_file.parent.glob(f"{glob.escape(prefix)}*.yaml"))
    return {path.stem.removeprefix(prefix): path for path in files}


def _earlier_robot(before: Setting, beside: dict[str, Path]) -> str:
    """A robot file that lay beside its task follows it, when their folder is moved or copied."""
    name = before["robot"].text("sim")
    file = before["robot_file"].text(name)
    old_folder = Path(before["task_file"].text("")).parent
    return name if name in beside and Path(file) == old_folder / beside[name].name else file


def _robot_name(robot: str, task: str) -> str:
    return Path(robot).stem.removeprefix(f"{task}_") if _own_file(robot) else robot


def load_robot(robot: str) -> Setting:
    """Read a robot file that serves no one task, by its shipped name or its path."""
    return load_settings(_own_file(robot) or _find(robot, _shipped_robots(""), "robot")).only(*KEYS)


def _layers(
    settings: Setting, given: dict[str, str | None], options: Setting, earlier: Setting | None
) -> list[Setting]:
    learner = settings["learner"]
    named = learner.refuse_slips_of("name")["name"] if learner.is_mapping else learner
    in_file = named.text("default")
    name = registry.resolve(given["learner"] or in_file)
    layers: list[Any] = []
    if not learner.is_mapping or name != registry.resolve(in_file):
        layers.append({"learner": None})  # One learner's settings mean nothing to another.
    layers.append({"learner": {"name": name}})
    if given["stock"]:
        layers.append({"stock": Setting.of(given["stock"], "options", "stock").integer(least=1)})
    if given["robots"]:
        layers.append(Setting({"robots": Setting.of(given["robots"], "options", "robots")}))
    if options["minutes"] or options["episodes"]:
        layers.append(Setting({"minutes": options["minutes"]}))
    if model := given["model"]:
        gone = earlier and not options["model"] and not Path(model).exists()
        layers.append({"model": str(earlier["model"].path()) if earlier and gone else model})
    if population := given["population"]:
        if settings["simulator"] and earlier and not options["population"]:
            layers.append(Setting({"simulator": _only(earlier["simulator"], "population")}))
        elif settings["simulator"]:
            layers.append({"simulator": {"population": population}})
        elif options["population"]:
            raise options["population"].error("only a simulator has one; this robot is hardware")
    layers += _assignments(given["set"]) if given["set"] else []
    return [
        layer if isinstance(layer, Setting) else Setting.of(layer, "options") for layer in layers
    ]


def _assignments(text: str) -> Iterator[Setting]:
    for assignment in text.split(","):
        path, _, value = (part.strip() for part in assignment.partition("="))
        if not (path and value):
            raise InputError(f"expected KEY=VALUE, not '{assignment}'", "options: set")
        layer = nested(path, Setting(None if value == "null" else value, ("options",), path))
        yield layer.only(*KEYS)


def _only(setting: Setting, key: str) -> Setting:
    return Setting({key: setting[key]})


def _own_file(name: str) -> Path | None:
    """Return the path if the user means a file of their own, and not a shipped name."""
    is_path = name.lower().endswith(_SUFFIXES) or "/" in name
    return Path(name).expanduser().resolve() if is_path else None


def _module_here(learner: Setting) -> Path | None:
    """Find the module of `--learner module:Class` in the working directory."""
    top = learner.text("").partition(":")[0].partition(".")[0]
    places = (Path.cwd() / f"{top}.py", Path.cwd() / top) if is_own(learner.text("")) else ()
    return next(filter(Path.exists, places), None)


def _still_there(setting: Setting) -> Path | None:
    return setting.path() if setting and setting.path().exists() else None


def _shipped_robots(task: str) -> dict[str, Path]:
    """A file named TASK_ROBOT.yaml is ROBOT for that task, and nothing for the others."""
    others = tuple(f"{name}_" for name in shipped_tasks() if name != task)
    files = [p for p in shipped("config").glob("robots/*.yaml") if not p.stem.startswith(others)]
    files.sort(key=lambda path: (path.stem.startswith(f"{task}_"), path))
    return {path.stem.removeprefix(f"{task}_"): path for path in files}


def _find(name: str, known: dict[str, Path], kind: str) -> Path:
    if name not in known:
        file = f"{Path(name).stem}.yaml"
        hint = f"; did you mean '{file}'?" if Path(file).is_file() else suggest(name, known)
        raise InputError(f"no shipped {kind} is called '{name}'{hint}")
    return known[name]
