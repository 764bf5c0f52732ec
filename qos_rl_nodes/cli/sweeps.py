"""The commands on many runs: sweep and report."""

from __future__ import annotations

import logging
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from tqdm import tqdm

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.files import locked
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.experiments import sweep as sweeping
from qos_rl_nodes.experiments.closing import close_run
from qos_rl_nodes.experiments.report.comparison import compare
from qos_rl_nodes.experiments.report.groups import find_runs
from qos_rl_nodes.experiments.sweep_worker import STOPPING


def sweep(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in arguments.options}
    seeds = sweeping.read_seeds(arguments.seeds)
    variants = sweeping.read_grid(options, arguments.vary, seeds)
    folder = _made(arguments.out)
    with locked(folder):
        jobs = sweeping.plan_jobs(arguments.task, variants, seeds, folder)
        due = [job for job in jobs if not job.folder.exists()]
        with (
            _stoppable(),
            _executor(arguments) as executor,
            closing(sweeping.sweep(arguments.task, due, executor)) as ends,
        ):
            done = len(jobs) - len(due)
            shown = tqdm(ends, total=len(jobs), initial=done, unit=" runs", disable=None)
            failures = list(filter(None, shown))
    if failures:
        count = f"{len(failures)} of {len(jobs)} runs failed; the same command tries them again"
        raise InputError(f"{count}. The first was {failures[0]}")
    print(compare([job.folder for job in jobs], folder))


def report(arguments: Namespace) -> None:
    folders = [folder.absolute() for folder in arguments.folders]
    runs: dict[Path, None] = {}
    for folder in folders:
        if not (found := find_runs(folder)):
            raise InputError("holds no run", folder)
        runs |= dict.fromkeys(map(Path.resolve, found))
    if list(runs) == [folders[0].resolve()] and not arguments.out:
        print(close_run(folders[0]))
    else:
        print(compare(list(runs), _made(arguments.out or (Path() if folders[1:] else folders[0]))))


def _made(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot be made: {error.strerror}", folder) from None
    return folder.absolute()


@contextmanager
def _stoppable() -> Iterator[None]:
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        print("Stopped. The finished runs are kept; the same command goes on.", file=sys.stderr)
        raise
    finally:
        signal.signal(signal.SIGTERM, handler)


def _executor(arguments: Namespace) -> AbstractContextManager[Executor]:
    workers = Setting.of(arguments.workers, "options", "workers")
    if not arguments.scheduler:
        return _pool(workers.integer(os.cpu_count() or 1, least=1))
    if workers:
        print("warning: --workers has no effect on a cluster", file=sys.stderr)
    return _cluster(arguments.scheduler)


@contextmanager
def _pool(workers: int) -> Iterator[Executor]:
    STOPPING.clear()
    with ThreadPoolExecutor(workers) as pool:
        try:
            yield pool
        finally:
            STOPPING.set()


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a cluster needs Dask: pip install distributed") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # Its failures reach us anyway.
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be reached: {error}", address) from None
    with client:
        if not client.nthreads():
            print(f"Waiting for a worker: dask worker {address}", file=sys.stderr, flush=True)
        try:
            yield client.get_executor(pure=False)
        except Exception:
            if client.status == "running":
                raise
            raise InputError("was lost; the same command goes on", address) from None
