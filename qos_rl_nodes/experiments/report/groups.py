"""Sorts runs into groups of those that differ only in their seed, and names each group."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.files import read_text
from qos_rl_nodes.common.settings import MAX_BYTES, Setting, load_settings
from qos_rl_nodes.common.tables import open_table
from qos_rl_nodes.experiments.report import write_report
from qos_rl_nodes.experiments.run_config import CONFIG, INPUTS, load_run
from qos_rl_nodes.learning.checkpoint import episodes_saved

# Of `run`, what tells two runs apart. The rest is seeds, paths and how it was watched.
_RECORDS = ("task", "robot", "episodes", "frozen", "free_running", "start_from", "options")


@dataclass
class Group:
    settings: dict[str, str]
    runs: int = 0
    figures: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    # For a column of episodes.csv, each run's values.
    curves: dict[str, list[list[float]]] = field(default_factory=lambda: defaultdict(list))
    words: list[str] = field(default_factory=list)  # What sets it apart from the others.

    @property
    def label(self) -> str:
        return " ".join(self.words)


def find_runs(folder: Path) -> list[Path]:
    """Return the folder if it is a run's, or else the runs up to two levels inside it."""
    if (folder / CONFIG).exists():
        return [folder]
    configs = (path for at in ("[!.]*", "*/[!.]*") for path in folder.glob(f"{at}/{CONFIG}"))
    runs = (path.parent for path in configs if not path.parent.with_name(CONFIG).exists())
    return sorted(runs, key=lambda run: (len(str(run.parent)), run))


def distinctions(folder: Path) -> dict[str, str]:
    """Return all of a run's settings and input files but its seed, by their paths."""
    settings = load_settings(folder / CONFIG)
    record = Setting({key: settings["run"][key] for key in _RECORDS})
    found = dict(_flatten(Setting(settings.entries() | {"run": record}), ""))
    for path in sorted(filter(Path.is_file, (folder / INPUTS).rglob("*"))):
        found[str(path.relative_to(folder))] = hashlib.sha256(path.read_bytes()).hexdigest()[:8]
    return found


def group_runs(runs: Sequence[Path]) -> tuple[list[Group], list[str]]:
    """Return the groups, and what a reader of their figures must be warned of."""
    groups: dict[str, Group] = {}
    seen: dict[str, Path] = {}
    notes = []
    for folder in runs:
        settings, summary = distinctions(folder) | _shortfall(folder), _summary(folder)
        key, curves = json.dumps(settings, sort_keys=True), _curves(folder)
        # A repeat is no new evidence, and would narrow the interval.
        if (first := seen.setdefault(json.dumps([key, summary, curves]), folder)) != folder:
            notes.append(f"{folder} repeats {first}, seed and all, and is left out.")
            continue
        group = groups.setdefault(key, Group(settings))
        group.runs += 1
        for name, figure in summary.items():
            if type(figure) in (int, float) and name != "seed":
                group.figures[name].append(figure)
        for name, curve in curves.items():
            group.curves[name].append(curve)
    found = list(groups.values())
    keys = dict.fromkeys(key for group in found for key in group.settings)
    differing = [key for key in keys if len({group.settings.get(key) for group in found}) > 1]
    if any(key.startswith(("reward.", "tuning.")) or key.endswith(".roqme") for key in differing):
        notes.append("The groups' models or rewards differ, so more reward need not be better.")
    _name(found, differing)
    return found, notes


def _name(groups: Sequence[Group], differing: Sequence[str]) -> None:
    # What the user typed is the shortest name, where it is enough to tell the groups apart.
    typed = [key for key in differing if key.startswith("run.")]
    if len({tuple(map(group.settings.get, typed)) for group in groups}) == len(groups):
        differing = typed or ["run.task"]
    for group in groups:
        for key in filter(group.settings.__contains__, differing):
            word = f"{key}={group.settings[key]}".removeprefix("run.").removeprefix("options.")
            group.words += word[4:].split(",") if word.startswith("set=") else [word]
        group.words = group.words or ["as in the task"]


def _flatten(setting: Setting, prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in setting.entries().items():
        if value.is_mapping:
            yield from _flatten(value, f"{prefix}{key}.")
        elif value:
            yield prefix + key, str(value.plain())


def _shortfall(folder: Path) -> dict[str, str]:
    """A run that was stopped early has learned less, so it belongs with no whole one."""
    run = load_run(folder)
    last = run.present[-1]
    done = episodes_saved(last.home)
    if not (run.episodes or run.minutes) or (run.episodes and done >= run.episodes):
        return {}
    if run.minutes and last.checkpoint and last.checkpoint.time() >= 60 * run.minutes:
        return {}
    return {"run.stopped_after_episode": str(done)}


def _summary(folder: Path) -> dict[str, Any]:
    """A report is written after its run's last save, so an older one is of an unfinished run."""
    saved = max((each.stat().st_mtime for each in folder.glob("**/checkpoint.json")), default=0)
    files = [folder / name for name in ("summary.json", "episodes.csv")]
    if all(path.exists() and path.stat().st_mtime >= saved for path in files):
        with suppress(InputError, ValueError, TypeError):
            return dict(json.loads(read_text(files[0], MAX_BYTES)))
    summary = write_report(folder, page=False)
    summary.pop("lines", None)
    return summary


def _curves(folder: Path) -> dict[str, list[float]]:
    with open_table(folder / "episodes.csv", ("reward", "finished")) as table:
        finished = table.index("finished")
        places = {name: table.index(name) for name in ("score", "reward") if name in table.columns}
        rows = [
            {name: table.number(row, at) for name, at in places.items() if row[at]}
            for row in table
            if row[finished] == "1"
        ]
    whole = (name for name in places if rows and all(name in row for row in rows))
    return {name: [row[name] for row in rows] for name in whole}
