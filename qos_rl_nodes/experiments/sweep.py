"""Trains a task for many seeds and settings. A run's folder appears only once it is whole."""

from __future__ import annotations

import itertools
import json
import re
import shutil
import tempfile
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.experiments.options import DEFAULT_EPISODES
from qos_rl_nodes.experiments.report.groups import distinctions
from qos_rl_nodes.experiments.run_folder import open_run
from qos_rl_nodes.experiments.sweep_worker import pack, train_packed, unpack

MAX_RUNS = 10_000


class Job(NamedTuple):
    folder: Path
    options: dict[str, object]


def read_seeds(text: str) -> range:
    """`10` is the seeds 0 to 9, and `5-9` those five."""
    if found := re.fullmatch(r"\s*(\d{1,18})\s*(?:-\s*(\d{1,18})\s*)?", text):
        first, last = found.groups()
        if seeds := range(int(first), int(last) + 1) if last else range(int(first)):
            return seeds
    raise InputError(f"expected a count such as 10, or a range such as 5-9, not '{text}'", "seeds")


def read_grid(
    options: Mapping[str, object], varied: Sequence[str], seeds: range
) -> list[dict[str, object]]:
    """Return each variant's options.

    `varied` has a `KEY=A,B` for each axis. A key is one of `options`, or a setting's path.
    """
    axes: dict[str, list[str]] = {}
    for axis in varied:
        key, _, text = (part.strip() for part in axis.partition("="))
        if (option := key.replace("-", "_")) in options:
            key = option
        values = [value.strip() for value in text.split(",")]
        if not (key and all(values)) or key in axes or len(set(values)) < len(values):
            raise InputError(f"expected KEY=A,B with no key or value twice, not '{axis}'", "vary")
        if key in ("seed", "out", "resume", "set"):
            raise InputError(f"'{key}' cannot be varied; for seeds, use --seeds", "vary")
        axes[key] = values
    grid = list(itertools.islice(itertools.product(*axes.values()), MAX_RUNS + 1))
    if len(grid) * len(seeds) > MAX_RUNS:
        raise InputError(f"a sweep can have at most {MAX_RUNS:,} runs")
    variants = []
    for point in grid:
        chosen = dict(zip(axes, point, strict=True))
        own = dict(options) | {key: value for key, value in chosen.items() if key in options}
        keys = [f"{key}={value}" for key, value in chosen.items() if key not in options]
        variants.append(
            own | {"set": ",".join(filter(None, [str(own["set"] or ""), *keys])) or None}
        )
    return variants


def plan_jobs(
    task: str, variants: Sequence[dict[str, object]], seeds: range, folder: Path
) -> list[Job]:
    """Check every variant, and give it the folder that holds its runs, or else a new one."""
    held = {run: _identity(run) for run in sorted(folder.glob("variant_*/seed_*/"))}
    homes = {identity: run.parent for run, identity in reversed(held.items())}
    wanted = {}
    for options in variants:
        with _prepared(task, options | {"seed": seeds[0]}) as run:
            wanted[_identity(run)] = options
    names = (folder / f"variant_{number}" for number in itertools.count(1))
    free = (home for home in names if not any(home.glob("seed_*")))
    places = {identity: homes.get(identity) or next(free) for identity in wanted}
    # Seed by seed, so that a stopped sweep is balanced.
    jobs = [
        (Job(places[identity] / f"seed_{seed}", options | {"seed": seed}), identity)
        for seed in seeds
        for identity, options in wanted.items()
    ]
    others = [job.folder for job, identity in jobs if held.get(job.folder, identity) != identity]
    if others := others or ([] if homes.keys() & wanted.keys() else list(held)):
        cause = "was run with other settings or input files; put them back, or use a new folder"
        raise InputError(cause, others[0])
    return [job for job, _ in jobs]


def sweep(task: str, jobs: Sequence[Job], executor: Executor) -> Generator[str, None, None]:
    """Yield a line for each job as it ends: why it failed, or nothing."""
    running: dict[Future[bytes], Job] = {}
    ended: SimpleQueue[Future[bytes]] = SimpleQueue()

    def collect() -> str:
        job = running.pop(future := ended.get())
        if error := "the cluster dropped it" if future.cancelled() else future.exception():
            return f"{job.folder}: {error}"
        _keep(future.result(), job.folder)
        return ""

    # Ctrl-C can come while a job's own folder is being removed.
    scratch = tempfile.TemporaryDirectory()
    try:
        for job in jobs:
            with _prepared(task, job.options, scratch.name) as run:
                future = executor.submit(train_packed, pack(run))
            running[future] = job
            future.add_done_callback(ended.put)
            while not ended.empty():
                yield collect()
        while running:
            yield collect()
    finally:
        for future in running:
            future.cancel()
        scratch.cleanup()


@contextmanager
def _prepared(task: str, options: dict[str, object], within: str | None = None) -> Iterator[Path]:
    """Give a run's folder as it starts out."""
    with tempfile.TemporaryDirectory(dir=within) as scratch:
        given = Setting.of(options | {"out": Path(scratch, "run")}, "options")
        with open_run(task, given, DEFAULT_EPISODES, simulated_only=True) as run:
            yield run.folder


def _identity(run: Path) -> str:
    return json.dumps(distinctions(run), sort_keys=True)


def _keep(packed: bytes, destination: Path) -> None:
    partial = destination.with_name(f".{destination.name}.partial")
    try:
        shutil.rmtree(partial, ignore_errors=True)
        unpack(packed, partial)
        partial.rename(destination)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", destination) from None
