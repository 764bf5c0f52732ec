"""What the hose adds to a report: success, violations, the vetoes, a replay, and paths.json."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Sequence
from html import escape
from pathlib import Path
from statistics import fmean, median
from typing import Any

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.files import write_atomically
from qos_rl_nodes.common.world import world_class
from qos_rl_nodes.experiments.report.extras import Extras
from qos_rl_nodes.experiments.report.history import History
from qos_rl_nodes.experiments.run_config import Run, load_run
from qos_rl_nodes.sim.hose.game import LOG, Record, logged
from qos_rl_nodes.sim.physics.scene import team_color
from qos_rl_nodes.tasks.hose.board import Board

PATHS = "paths.json"
WINDOW = 500

_MOVE_SECONDS = 0.12
_PAUSE_MOVES = 10  # At the end of a replay.
_REPLAY_AMONG = 20


def extras(history: History, page: bool) -> Extras:
    run = history.run
    simulator = run.settings["simulator"]
    cases = world_class(simulator).episodes(simulator) if run.simulated else None
    last = max(run.episodes, history.episodes_saved) if run.episodes else math.inf
    records = _read(history.folder, cases or 0, last)
    if not records:
        return Extras()
    if cases:
        paths = ",\n".join(json.dumps(path(record)) for record in records[:cases])
        write_atomically(history.folder / PATHS, f"[\n{paths}\n]\n")
    judged = records if run.frozen else records[-WINDOW:]
    episodes = max(records[-1].episode, history.episodes_saved)
    summary: dict[str, Any] = {"episodes": episodes} | _summary(records, judged)
    success, rounds = f"{summary['success']:.1%}", summary["median_rounds"]
    scope = f"{'all' if len(judged) == len(records) else 'the last'} {len(judged):,} episodes"
    by_rule = ", ".join(f"{rule} {n:,}" for rule, n in summary["violations_by_rule"].items())
    found = Extras(summary)
    if lost := episodes - len(records):
        scope += f" that {LOG} holds; it has lost {lost:,}"
    found.lines = [f"Success: {success} of {scope}", f"Violations: {summary['violations']}"]
    found.cards = [
        ("Success", success, f"Of {scope}."),
        ("Violations", f"{summary['violations']:,}", escape(by_rule) or "In the whole run."),
        ("Rounds", "n/a" if rounds is None else f"{rounds:g}", "The median of those successes."),
    ]
    if page:
        found.sections = [_curves(run, records, found.lines), _replay(run, records)]
    return found


def _read(folder: Path, cases: int = 0, last: float = math.inf) -> list[Record]:
    """Keep the moves of only the first `cases` and the latest, so that a long run stays small."""
    records: list[Record] = []
    for record, _ in logged(folder / LOG):
        if record.episode <= last:
            records.append(record)
            if (old := len(records) - _REPLAY_AMONG - 1) >= cases:
                records[old] = records[old]._replace(start=(), goal=(), moves="")
    return records


def path(record: Record) -> list[Sequence[Sequence[int]]]:
    """Return the robots' cells at the start, and after each round."""
    boards = record.boards()
    return [b.hose[1:] for b in boards if b.turn % b.robots == 0 or b is boards[-1]]


def success_curve(successes: Sequence[bool]) -> list[float]:
    """Return, for each episode, the share of successes in the window that ends there."""
    shares, total = [], 0
    for place, success in enumerate(successes):
        total += success - (place >= WINDOW and successes[place - WINDOW])
        shares.append(total / min(place + 1, WINDOW))
    return shares


def _summary(records: Sequence[Record], judged: Sequence[Record]) -> dict[str, Any]:
    rounds = [record.rounds for record in judged if record.success]
    return {
        "success": fmean(record.success for record in judged),
        "median_rounds": median(rounds) if rounds else None,
        "violations": sum(bool(record.broken) for record in records),
        "violations_by_rule": dict(Counter(rule for each in records for rule in each.broken)),
    }


def _curves(run: Run, records: Sequence[Record], lines: list[str]) -> tuple[str, str, str]:
    from qos_rl_nodes.experiments.report.curves import share_curves

    runs = {f"This run ({_method(run)})": records}
    note = f"The share of the last {WINDOW} episodes in which all robots reached their goals."
    if other := run.settings["run"]["options"]["versus"]:
        folder = Path(other.text())
        try:
            runs[f"The other run ({_method(load_run(folder))})"] = _read(folder)
        except InputError as error:  # The run stands without it.
            lines.append(f"The other run is left out: {error}")
            note += f" {escape(lines[-1])}."
    curves = {name: success_curve([r.success for r in each]) for name, each in runs.items()}
    return "Success", note, share_curves(curves)


def _method(run: Run) -> str:
    return run.settings["run"]["options"]["method"].text("default")


def _replay(run: Run, records: Sequence[Record]) -> tuple[str, str, str]:
    recent = records[-_REPLAY_AMONG:]
    successes = sorted((each for each in recent if each.success), key=lambda each: each.rounds)
    record = successes[len(successes) * 3 // 4] if successes else recent[-1]
    ending = "success" if record.success else ", ".join(record.broken) or "out of time"
    note = f"Rings are the goals. It ends in round {record.rounds}: {escape(ending)}."
    grid = run.settings["simulator"]["grid"].integer()
    return f"Episode {record.episode:,}, move by move", note, _animation(record.boards(), grid)


def _animation(boards: list[Board], grid: int) -> str:
    """SVG animates the hose by itself, so that the page still runs no script."""
    frames = [board.hose for board in boards] + [boards[-1].hose] * _PAUSE_MOVES
    timing = f'dur="{len(frames) * _MOVE_SECONDS:g}s" repeatCount="indefinite"'

    def animate(name: str, values: Sequence[object]) -> str:
        return f'<animate attributeName="{name}" values="{";".join(map(str, values))}" {timing}/>'

    def points(hose: Sequence[Sequence[int]]) -> str:
        return " ".join(f"{x},{y}" for x, y in hose)

    goal, (x, y) = boards[0].goal, frames[0][0]
    lines = "".join(f"M{n - 0.5} -.5v{grid}M-.5 {n - 0.5}h{grid}" for n in range(grid + 1))
    parts = [
        f'<path d="{lines}" stroke="#e1e6ec" stroke-width=".04"/>',
        f'<polyline points="{points(goal)}" stroke="#b8c0cc" stroke-width=".07" '
        'stroke-dasharray=".2 .2"/>',
        f'<polyline points="{points(frames[0])}" stroke="#1c2633" stroke-width=".14">'
        f"{animate('points', list(map(points, frames)))}</polyline>",
        f'<rect x="{x - 0.35}" y="{y - 0.35}" width=".7" height=".7" fill="#1c2633"/>',
    ]
    for robot in range(1, len(goal)):
        color = f"rgb({','.join(str(round(255 * part)) for part in team_color(robot - 1))})"
        xs, ys = zip(*(hose[robot] for hose in frames), strict=True)
        parts += [
            f'<circle cx="{goal[robot][0]}" cy="{goal[robot][1]}" r=".44" stroke="{color}" '
            'stroke-width=".09"/>',
            f'<circle cx="{xs[0]}" cy="{ys[0]}" r=".3" fill="{color}"><title>robot_{robot}</title>'
            f"{animate('cx', xs)}{animate('cy', ys)}</circle>",
        ]
    return (
        f'<svg class="plan" role="img" aria-label="A replay of the episode" '
        f'viewBox="-1.5 {-grid - 0.5} {grid + 2} {grid + 2}">'
        f'<g transform="scale(1,-1)" fill="none" stroke-linejoin="round">{"".join(parts)}</g></svg>'
    )
