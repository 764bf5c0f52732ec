"""Starts or reopens a run's folder. Everything is checked before anything is written."""

from __future__ import annotations

import itertools
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from qos_rl_nodes.common.errors import InputError, Unwritable
from qos_rl_nodes.common.files import locked, write_atomically
from qos_rl_nodes.common.keeper import Keeper
from qos_rl_nodes.common.names import robot_names
from qos_rl_nodes.common.settings import Setting, load_settings
from qos_rl_nodes.common.stage import Stage
from qos_rl_nodes.common.world import world_class
from qos_rl_nodes.experiments.changes import changed_bindings, changed_options
from qos_rl_nodes.experiments.checking import check_stages
from qos_rl_nodes.experiments.hardware import require_bindings
from qos_rl_nodes.experiments.methods import keeps_run
from qos_rl_nodes.experiments.planner_stage import store_problem
from qos_rl_nodes.experiments.rescoring import finish_rescoring, rescore
from qos_rl_nodes.experiments.resolving import resolve
from qos_rl_nodes.experiments.run_config import CONFIG, INPUTS, MAX_ROBOTS, Run, load_run
from qos_rl_nodes.experiments.stages import build_keeper, build_world
from qos_rl_nodes.learning import checkpoint, journal, logbook
from qos_rl_nodes.learning.checkpoint import Checkpoint

_OURS = (
    *(CONFIG, INPUTS, checkpoint.NAME, checkpoint.PREVIOUS),
    *(logbook.DECISIONS_CSV, logbook.CONTEXTS_CSV, journal.VALUES_JSONL),
    *("runs.csv", "lessons.txt", "episodes.csv", "summary.json", "report.html"),
)
TypeCheck = Callable[[Mapping[str, Stage]], object]


@contextmanager
def open_run(
    task: str,
    options: Setting,
    default_episodes: int | None = None,
    simulated_only: bool = False,
    check_types: TypeCheck = lambda stages: None,
) -> Iterator[Run]:
    """Give the run that the options ask for, saved in its folder and locked against others.

    `default_episodes` applies to a simulated run that is given no number. `check_types` is for a
    caller that has ROS, and refuses stages that do not fit its types.
    """
    if options["resume"].flag(False):
        if not options["out"]:
            raise options["resume"].error("needs the folder to continue, given as 'out'")
        for key in ("checkpoint", "start_from"):
            if options[key]:
                raise options[key].error("is for a new run; a resumed one has its own policy")
        folder = options["out"].path().absolute()
        with _reopened(folder, task, options, default_episodes, check_types) as run:
            yield run
        return

    parent, settings = _new_settings(task, options)
    settings = _with_episodes(settings, default_episodes)
    wanted = options["out"].path() if options["out"] else _default_folder(settings, options)
    run = Run(wanted.absolute(), settings, saved=False)
    if simulated_only:
        build_world(run)
    require_bindings(run)
    if _continues_daily(run):
        with _reopened(run.folder, task, options, None, check_types) as run:
            yield run
        return
    if parent and not run.frozen:
        _require_same_meaning(run, parent, "start a run without it")
    while True:
        keepers = _checked_keepers(run, check_types, parent)
        if _make_folder(run.folder, must_be_new=not options["out"] and _is_dated(settings)):
            break
        # Another run began in the same second.
        run = Run(_default_folder(settings, options).absolute(), settings, saved=False)
    with locked(run.folder):
        if taken := next(
            (name for name in (*_OURS, *run.robots) if (run.folder / name).exists()), None
        ):
            cause = f"already holds a run ({taken}); continue it with --resume, or pick another"
            raise InputError(cause, run.folder)
        with _all_or_nothing(run):
            _store(run)
            for member, keeper in zip(run.members, keepers, strict=True):
                with _writing(member.home):
                    member.home.mkdir(exist_ok=True)
                keeper.save()
        yield load_run(run.folder)


def _make_folder(folder: Path, must_be_new: bool) -> bool:
    with _writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            folder.mkdir(exist_ok=not must_be_new)
        except FileExistsError:
            if must_be_new and folder.exists():
                return False
            raise
    return True


@contextmanager
def _all_or_nothing(run: Run) -> Iterator[None]:
    """Half a new run could be neither resumed nor begun again."""
    try:
        yield
    except BaseException:
        for name in (*_OURS, *run.robots):
            shutil.rmtree(run.folder / name, ignore_errors=True)
            with suppress(OSError):
                (run.folder / name).unlink()
        raise


def _new_settings(task: str, options: Setting) -> tuple[Checkpoint | None, Setting]:
    if options["checkpoint"] and options["start_from"]:
        raise options["start_from"].error("cannot go with 'checkpoint', which freezes the policy")
    source = options["checkpoint"] or options["start_from"]
    if not source:
        return None, resolve(task, options)
    parent = Checkpoint(source.path())
    config = parent.path.absolute().with_name(CONFIG)
    if not config.exists() and config.parent.name in robot_names(MAX_ROBOTS):
        config = config.parent.with_name(CONFIG)
    earlier = load_settings(config) if config.exists() else None
    settings = resolve(task, options, earlier)
    _warn(changed_options(settings, earlier) if earlier else [])
    record: dict[str, object] = {
        "frozen": bool(options["checkpoint"]),
        "start_from": str(source.path().resolve()),
    }
    if earlier and not options["seed"]:
        # The same scenery, but none of the episodes that it was trained on.
        record["seed"] = earlier["run"]["seed"].integer() + 1
    return parent, settings.overlaid(Setting.of({"run": record}, "options"))


def _own(parent: Checkpoint | None, member: Run) -> Checkpoint | None:
    """A robot takes after its namesake in the parent's team, if it had one."""
    if parent and member.robot and parent.path.parent.name == member.robots[0]:
        namesake = parent.path.parent.with_name(member.robot)
        return Checkpoint(namesake) if namesake.is_dir() else parent
    return parent


def _with_episodes(settings: Setting, default: int | None) -> Setting:
    if settings["run"]["episodes"] or settings["minutes"] or not settings["simulator"]:
        return settings
    simulator = settings["simulator"]
    default = world_class(simulator).episodes(simulator) or default
    return settings.overlaid(Setting.of({"run": {"episodes": default}}, "options"))


def _is_dated(settings: Setting) -> bool:
    return bool(settings["simulator"]) or settings["run"]["frozen"].flag()


def _default_folder(settings: Setting, options: Setting) -> Path:
    record = settings["run"]
    task = record["task"].text()
    if _is_dated(settings):
        stem = f"{task}-{time.strftime('%Y%m%d-%H%M%S')}"
        names = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
        return next(Path("runs", name) for name in names if not Path("runs", name).exists())
    # A real robot's experience must be found again, from whatever folder it is started in.
    # Moving the learners to another computer must not start the robot's experience afresh.
    apart = settings["robots"] or not keeps_run(settings)
    words = (options["namespace"].text(""), options["only"].text("") if apart else "")
    namespace = " ".join(words).replace("/", " ").split()
    home = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser()
    return home / "qos_rl_nodes" / "-".join([task, record["robot"].text(), *namespace])


def _continues_daily(run: Run) -> bool:
    """On hardware, the command that began a run also continues it."""
    if run.simulated or run.frozen or not (run.folder / CONFIG).exists():
        return False
    with _own_copy(run.folder, CONFIG):
        stored = load_run(run.folder)
    began = [each.settings["run"]["start_from"].text(None) for each in (run, stored)]
    return not (stored.simulated or stored.frozen) and began[0] in (None, began[1])


@contextmanager
def _reopened(
    folder: Path, task: str, options: Setting, default_episodes: int | None, check_types: TypeCheck
) -> Iterator[Run]:
    if not (folder / CONFIG).exists():
        raise InputError("holds no run to resume", folder)
    with locked(folder):
        with ExitStack() as writers:
            for lock in (folder / INPUTS, *sorted(folder.glob("robot_*/"))):
                writers.enter_context(locked(lock))
            with _own_copy(folder, INPUTS):
                _reopen(folder, task, options, default_episodes, check_types)
        yield load_run(folder)


@contextmanager
def _own_copy(folder: Path, name: str) -> Iterator[None]:
    """Say what can be done about damage to the settings and input files that a run keeps."""
    try:
        yield
    except InputError as error:
        if isinstance(error, Unwritable) or not error.place.startswith(str(folder / name)):
            raise
        remedy = f"remove {CONFIG} and carry the policy into a new folder with --start-from"
        cause = f"{error.cause}; put that right, or {remedy} {folder}"
        raise InputError(cause, error.place) from None


def _reopen(
    folder: Path, task: str, options: Setting, default_episodes: int | None, check_types: TypeCheck
) -> None:
    with _writing(folder):
        finish_rescoring(folder)
    with _own_copy(folder, CONFIG):
        stored = load_run(folder)
    settings = resolve(task, options, stored.settings)
    run = Run(
        folder, _with_episodes(settings, default_episodes and (stored.episodes or default_episodes))
    )
    _require_same_world(run, stored)
    check_and_store = partial(_check_and_store, check_types=check_types)
    if run.method.discrete and not run.robots:
        rescore(run, stored, check_and_store)
    _require_same_meaning(run, Checkpoint(folder), "start a new run with --out DIR")
    check_and_store(run)
    _warn(changed_options(settings, stored.settings) + changed_bindings(settings, stored.settings))


def _warn(warnings: list[str]) -> None:
    for text in warnings:
        print(text, file=sys.stderr)


def _check_and_store(run: Run, check_types: TypeCheck) -> None:
    _checked_keepers(run, check_types)
    _store(run)


def _checked_keepers(
    run: Run, check_types: TypeCheck, parent: Checkpoint | None = None
) -> list[Keeper]:
    stages, _ = check_stages(run)
    keepers = [build_keeper(member, _own(parent, member)) for member in run.members]
    check_types(stages | {run.method.keeper: keepers[0]})
    return keepers


def _require_same_meaning(run: Run, saved: Checkpoint, remedy: str) -> None:
    with saved.reading() as data:
        changed = [key for key, value in run.meaning.items() if data["meaning"][key] != value]
        if not run.frozen and data["learner_state"] is None:
            raise InputError("holds a frozen policy, which cannot learn on", saved.path)
    if changed:
        raise InputError(
            f"was learned with another '{changed[0]}', and experience of the two must not mix; "
            f"put it back as it was, or {remedy}",
            saved.path,
        )


def _require_same_world(run: Run, stored: Run) -> None:
    """The report judges every row of a folder by one simulator and one seed."""

    def world(of: Run) -> object:
        simulator = of.settings["simulator"]
        files = world_class(simulator).files(simulator) if of.simulated else {}
        with _writing(of.folder):
            contents = {key: path.read_bytes() for key, path in files.items()}
        return simulator.plain() and simulator.plain() | contents

    run.make_world()
    for name, same in (
        ("seed", run.seed == stored.seed),
        ("number of robots", run.robots == stored.robots),
        ("stock", run.task.stock == stored.task.stock or not run.simulated),
        ("simulator or population", world(run) == world(stored)),
    ):
        if not same:
            raise InputError(
                f"this run has another {name}; leave that as it was, or carry the policy into "
                f"a new folder with --start-from {run.folder}",
                run.folder / CONFIG,
            )


def _store(run: Run) -> None:
    """Save the settings with copies of their input files, so that the folder stands alone."""
    inputs = run.folder / INPUTS
    with _writing(inputs):
        inputs.mkdir(exist_ok=True)
        copies: dict[str, object] = {"model": str(run.model.save(inputs).relative_to(run.folder))}
        if run.settings["planner"]:
            copies["planner"] = {"problem": store_problem(run)}
        if run.simulated:
            names, simulator = {}, run.settings["simulator"]
            for key, path in world_class(simulator).files(simulator).items():
                names[key] = f"{INPUTS}/{key}{path.suffix}"
                if not (run.folder / names[key]).exists():
                    (run.folder / names[key]).write_bytes(path.read_bytes())
            copies["simulator"] = names
    write_atomically(run.folder / CONFIG, run.settings.overlaid(Setting.of(copies)).to_yaml())


@contextmanager
def _writing(place: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot be used: {error.strerror}", error.filename or place) from None
