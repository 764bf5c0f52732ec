"""The commands that run a task: run, train and eval."""

from __future__ import annotations

import signal
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

from qos_rl_nodes.cli.ros import check_types_apart, require_ros
from qos_rl_nodes.common.errors import InputError, Unwritable
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.experiments import training
from qos_rl_nodes.experiments.closing import close_run
from qos_rl_nodes.experiments.graph import describe, read_namespace, read_speed, sole_use_of
from qos_rl_nodes.experiments.options import DEFAULT_EPISODES
from qos_rl_nodes.experiments.run_config import Run
from qos_rl_nodes.experiments.run_folder import open_run
from qos_rl_nodes.experiments.supervisor import supervise
from qos_rl_nodes.learning.checkpoint import episodes_saved
from qos_rl_nodes.qos.wiring import binding_warnings


def run(arguments: Namespace) -> None:
    options = _options(arguments)
    namespace, speed = read_namespace(options), read_speed(options, "max")
    require_ros("run")
    with (
        sole_use_of(namespace),
        open_run(
            arguments.task, options, DEFAULT_EPISODES, check_types=check_types_apart
        ) as opened,
    ):
        graph, home = describe(opened, namespace, speed), opened.present[-1].home
        with _progress(opened) as carry_on:
            supervise(graph, lambda: carry_on(episodes_saved(home)))
        print(close_run(opened.folder))


def train(arguments: Namespace) -> None:
    options = _options(arguments)
    with open_run(arguments.task, options, DEFAULT_EPISODES, simulated_only=True) as opened:
        for warning in opened.model.warnings + binding_warnings(opened.model, opened.settings):
            _warn(warning)
        with _progress(opened) as carry_on:
            training.train(opened, carry_on, _warn)
        print(close_run(opened.folder))


def evaluate(arguments: Namespace) -> None:
    if not (arguments.checkpoint or arguments.resume):
        raise InputError("'eval' needs the trained run: --checkpoint DIR")
    train(arguments)


def _warn(text: str) -> None:
    tqdm.write(text, file=sys.stderr)


def _options(arguments: Namespace) -> Setting:
    return Setting.of({name: getattr(arguments, name) for name in arguments.options}, "options")


@contextmanager
def _progress(opened: Run) -> Iterator[Callable[[int], bool]]:
    """Give a function that shows the episodes done, and says no once a signal asks to stop."""
    home = opened.present[-1].home
    done = episodes_saved(home)
    if opened.episodes and done >= opened.episodes:
        print(f"The run has {done} episodes; --episodes sets a higher total.", file=sys.stderr)
    stop: list[int] = []
    signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    handlers = [signal.signal(number, lambda got, _: stop.append(got)) for number in signals]
    interval = 0.1 if sys.stderr.isatty() else 5.0
    total = opened.episodes and max(opened.episodes, done)
    bar = tqdm(desc=opened.name, total=total, initial=done, unit=" episodes", mininterval=interval)

    def carry_on(episodes_done: int) -> bool:
        if episodes_done > bar.n:
            bar.update(episodes_done - bar.n)
        return not stop

    try:
        yield carry_on
        carry_on(episodes_saved(home))
    except Unwritable as error:
        cause = f"{error.cause}; put that right, and --resume goes on from the last save"
        raise InputError(cause, error.place) from None
    finally:
        bar.close()
        for number, handler in zip(signals, handlers, strict=True):
            signal.signal(number, handler)
