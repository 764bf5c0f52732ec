"""The commands about a model: check, replay, export and calibrate."""

from __future__ import annotations

import math
import os
import sys
from argparse import Namespace
from pathlib import Path

from qos_rl_nodes.analysis.replay import Recording, replay_metrics
from qos_rl_nodes.analysis.summary import summarise
from qos_rl_nodes.common.errors import InputError, suggest
from qos_rl_nodes.common.files import shipped, write_atomically
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.qos.engine import Change, Engine
from qos_rl_nodes.qos.feedback import Feedback
from qos_rl_nodes.qos.model import Model, load_model
from qos_rl_nodes.qos.tuning import Tuning
from qos_rl_nodes.qos.wiring import binding_warnings, check_bindings

_RUN_LOG, _RUN_CONFIG = "contexts.csv", "config.yaml"


def check(arguments: Namespace) -> None:
    if arguments.robot or arguments.learner or arguments.model.lower().endswith((".yaml", ".yml")):
        from qos_rl_nodes.cli.checking import check_task

        check_task(arguments)
        return
    model = _model(arguments.model)
    settings = _bindings(model, arguments.bindings)
    Engine(model, settings["tuning"])
    Feedback(settings, model)
    warnings = list(model.warnings)
    if settings["contexts"]:
        from qos_rl_nodes.context.monitor import Monitor

        Monitor(settings["contexts"])
        warnings += binding_warnings(model, settings)
    print(summarise(model, Tuning(model, settings["tuning"])), flush=True)
    for warning in warnings:
        _warn(warning)


def replay(arguments: Namespace) -> None:
    model = _model(arguments.model)
    recording, plot = _recording(model, arguments), None
    if arguments.plot:
        from qos_rl_nodes.analysis.plots import MetricsPlot, check_format

        check_format(arguments.plot)
        plot = MetricsPlot(model)
    # The header waits for the first row, so that a log which can't be read prints nothing.
    header, write = "time,property,value\n", sys.stdout.write

    def report(change: Change) -> None:
        nonlocal header
        write(f"{header}{change.time!r},{change.property},{change.after!r}\n")
        header = ""
        if plot:
            plot.add(change)

    played = replay_metrics(model, recording, _warn, report)
    print(header, end="", flush=True)
    if plot:
        plot.save(arguments.plot, played.start, played.end)


def export(arguments: Namespace) -> None:
    from qos_rl_nodes.analysis.export import network_texts
    from qos_rl_nodes.analysis.plots import draw_network

    model = _model(arguments.model)
    tuning = _bindings(model, arguments.bindings)["tuning"]
    texts = network_texts(model, tuning)
    folder, stem = arguments.out, next(iter(model.sources)).stem
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot be made a folder: {error.strerror}", folder) from None
    for suffix, text in texts.items():
        write_atomically(folder / f"{stem}{suffix}", text)
        print(folder / f"{stem}{suffix}")
    drawing = folder / f"{stem}.{arguments.drawing}"
    draw_network(model, Tuning(model, tuning), drawing)
    print(drawing)


def calibrate(arguments: Namespace) -> None:
    from qos_rl_nodes.analysis import calibration
    from qos_rl_nodes.analysis.ratings import read_ratings

    worst, best = arguments.range
    if worst == best or not math.isfinite(best - worst):
        raise InputError("needs two different numbers", "--range")
    out: Path | None = arguments.out
    if out and out.exists() and out.suffix != ".roqme":
        raise InputError("exists and is not a .roqme file, so it is not overwritten", out)
    model = _model(arguments.model)
    if _in_run(arguments.log):
        # The run's settings tell which contexts were fed back by the model that is in doubt.
        arguments.log = arguments.log.parent
    recording = _recording(model, arguments)
    ratings = read_ratings(arguments.labels, model, (worst, best))
    result = calibration.calibrate(model, recording, ratings, _warn)
    print(calibration.report(result), flush=True)
    if out:
        result.corrected.save(out.parent, out.name)
        print(f"Corrected model: {out}")
        if strengths := recording.settings["tuning"]["strengths"]:
            _warn(str(strengths.error("warning: these override the corrected model; remove them")))


def _model(name: str) -> Model:
    if os.path.lexists(name) or not name.isidentifier():
        return load_model(Path(name))
    known = {path.stem: path for path in sorted(shipped("config").glob("*.roqme"))}
    if name not in known:
        raise InputError(f"no such file or shipped model{suggest(name, known)}", name)
    return load_model(known[name])


def _bindings(model: Model, path: Path | None) -> Setting:
    if path is None:
        return Setting(None)
    from qos_rl_nodes.experiments.run_config import load_bindings

    settings = load_bindings(path)
    check_bindings(model, settings)
    return settings


def _recording(model: Model, arguments: Namespace) -> Recording:
    path, bindings, is_bag = arguments.log, arguments.bindings, False
    if path.is_dir() and (path / _RUN_CONFIG).exists():
        path, bindings = path / _RUN_LOG, bindings or path / _RUN_CONFIG
    elif path.suffix.lower() != ".csv":
        from qos_rl_nodes.analysis import bags

        is_bag = bags.is_bag(path)
        if path.is_dir() and not is_bag:
            raise InputError("is neither a run's folder nor a rosbag2", path)
    settings = _bindings(model, bindings)
    return Recording(path, settings, is_bag, _in_run(path), arguments.start, arguments.namespace)


def _in_run(log: Path) -> bool:
    return log.name == _RUN_LOG and log.with_name(_RUN_CONFIG).exists()


def _warn(text: str) -> None:
    print(text, file=sys.stderr)
