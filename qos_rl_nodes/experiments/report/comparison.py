"""Compares groups of runs, by the means of their figures and the intervals of those."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Sequence
from html import escape
from pathlib import Path

from qos_rl_nodes.common.files import write_atomically
from qos_rl_nodes.common.tables import cell
from qos_rl_nodes.experiments.report.curves import band_curves, group_colours, interval
from qos_rl_nodes.experiments.report.groups import Group, group_runs
from qos_rl_nodes.experiments.report.page import document, section

_CURVES = {"score": "An episode's score", "reward": "An episode's total reward"}
_STYLE = """<style>
.figures{border-collapse:collapse;font-variant-numeric:tabular-nums}
.figures :is(td,th){padding:4px 14px;text-align:right;white-space:nowrap}
.figures tr+tr{border-top:1px solid #e8ecf1}
.figures th{font-size:13px;vertical-align:bottom}
.figures td:first-child{text-align:left;padding-left:0;color:#5b6675}
.swatch{display:inline-block;width:16px;height:5px;margin:0 6px 3px 0;border-radius:3px}
.key{display:flex;flex-wrap:wrap;gap:2px 24px;font-size:13px;overflow-wrap:anywhere}
</style>"""


def compare(runs: Sequence[Path], out: Path) -> str:
    """Write comparison.csv and comparison.html, and return the table as text."""
    groups, notes = group_runs(runs)
    names = list(dict.fromkeys(name for group in groups for name in group.figures))
    rows = [["runs", *(str(group.runs) for group in groups)]]
    rows += [[name, *(_spell(group, name) for group in groups)] for name in names]
    write_atomically(out / "comparison.csv", _table(groups, names))
    write_atomically(out / "comparison.html", _page(groups, notes, rows))
    key = [f"{number}: {group.label}" for number, group in enumerate(groups, 1)]
    rows.insert(0, ["", *(str(number) for number in range(1, len(groups) + 1))])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    report = f"Report: {out / 'comparison.html'}"
    return "\n".join([*key, "", "Means, with 95% intervals", *lines, "", *notes, report])


def _spell(group: Group, name: str) -> str:
    if not (figures := group.figures[name]):
        return "n/a"
    mean, half = interval(figures)
    text = _number(mean, 4) + (f" ± {_number(half, 2)}" if len(set(figures)) > 1 else "")
    return text if len(figures) == group.runs else f"{text} (in {len(figures)} of the runs)"


def _number(value: float, digits: int) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


def _table(groups: Sequence[Group], names: Sequence[str]) -> str:
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["group", "figure", "runs", "mean", "low", "high"])
    for group in groups:
        for name in filter(group.figures.get, names):
            mean, half = interval(group.figures[name])
            ends = ["", ""] if math.isnan(half) else [mean - half, mean + half]
            table.writerow([cell(group.label), cell(name), len(group.figures[name]), mean, *ends])
    return text.getvalue()


def _page(groups: Sequence[Group], notes: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    colours = group_colours(len(groups))

    def titles(gap: str) -> list[str]:
        return [
            f'<i class="swatch" style="background:{colour}"></i>{gap.join(map(escape, own.words))}'
            for own, colour in zip(groups, colours, strict=True)
        ]

    count = f"{sum(group.runs for group in groups):,} runs"
    parts = [
        f"{_STYLE}<header><h1>Comparison</h1>",
        f"<p>{count}. Those that differ only in their seed form a group.</p></header>",
    ]
    if notes:
        parts.append(f'<section class="warning">{"<br>".join(map(escape, notes))}</section>')
    key = f'<div class="key"><span>{"</span><span>".join(titles(" "))}</span></div>'
    for name, meaning in _CURVES.items():
        runs = {colour: own.curves[name] for own, colour in zip(groups, colours, strict=True)}
        if any(runs.values()):
            note = f"{meaning}: each group's mean, and its 95% interval."
            parts.append(section(name.title(), note, band_curves(runs, name == "score") + key))
    cells = "".join("<tr>" + "".join(f"<td>{escape(text)}" for text in row) for row in rows)
    table = f'<table class="figures"><tr><td><th>{"<th>".join(titles("<br>"))}{cells}</table>'
    note = "Means over each group's runs, with 95% t intervals where the runs differ."
    parts.append(section("Figures", note, f'<div class="wide">{table}</div>'))
    return document("Comparison of runs", parts)
