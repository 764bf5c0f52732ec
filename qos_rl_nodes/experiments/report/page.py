"""The report as one HTML page that loads nothing and runs no script."""

from __future__ import annotations

from html import escape
from pathlib import Path
from typing import Any

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.files import read_text
from qos_rl_nodes.common.settings import MAX_BYTES
from qos_rl_nodes.experiments.report import animation, heat_maps
from qos_rl_nodes.experiments.report.curves import curve
from qos_rl_nodes.experiments.report.extras import Extras
from qos_rl_nodes.experiments.report.history import History
from qos_rl_nodes.experiments.report.motion import motion_rows
from qos_rl_nodes.experiments.report.policy_maps import PolicyMaps
from qos_rl_nodes.experiments.report.summary import (
    TARGET_SHARE,
    TARGET_WINDOW,
    ceiling_share,
    score,
)
from qos_rl_nodes.experiments.report.vetoes import veto_sections
from qos_rl_nodes.experiments.run_config import CONFIG

MAX_REASONS = 20
MAX_LISTING = 50_000

_FULL_WIDTH, _HALF_WIDTH = 11.0, 5.4
_STYLE = """
*{box-sizing:border-box}
body{margin:0;background:#f3f5f8;color:#1c2633;font:15px/1.5 system-ui,sans-serif}
main{max-width:1180px;margin:auto;padding:36px 20px;display:flex;flex-direction:column;gap:16px}
h1{margin:0;font-size:30px;letter-spacing:-.02em;overflow-wrap:anywhere}
h2{margin:0;font-size:17px}
p{margin:2px 0 12px;color:#5b6675}
header p,.card p{margin:0}
section,.card{background:#fff;border:1px solid #e1e6ec;border-radius:10px;padding:18px 22px}
.row{display:flex;flex-wrap:wrap;gap:16px}
.row section{flex:1 1 420px;min-width:0}
.card{flex:1 1 190px}
.card h2{font-size:13px;color:#5b6675}
.card b{display:block;font-size:32px;line-height:1.3;color:#14697a;letter-spacing:-.02em}
.card p{font-size:13px;line-height:1.35}
.warning{background:#fff4ec;border-color:#e9b796}
svg{width:100%;height:auto;display:block}
svg text{font-family:system-ui,sans-serif!important}
pre{margin:10px 0 0;font:12px/1.5 ui-monospace,monospace;white-space:pre-wrap;
 overflow-wrap:anywhere;max-height:420px;overflow:auto}
.reasons td{padding:3px 28px 3px 0}
.reasons td+td{text-align:right}
.wide{overflow-x:auto}
.heat{border-spacing:1px;font-size:10.5px;line-height:1;print-color-adjust:exact}
.heat td{min-width:13px;height:13px;padding:0}
.heat th{font-weight:400;text-align:left;white-space:nowrap;padding:0 8px 0 0;color:#5b6675}
.heat .gap{min-width:10px}
.heat .panel{font-size:13px;font-weight:600;color:#1c2633;padding:4px 0 8px}
.heat .action,.heat .feature{vertical-align:bottom;padding:0 0 4px}
.heat .feature{font-weight:600;padding-right:8px}
.action span{writing-mode:vertical-rl;rotate:180deg;display:inline-block}
.none{background:#eceef1}
.best{background-image:radial-gradient(circle,#e8590c 2.2px,#fff 2.8px 3.3px,#fff0 3.9px)!important}
.roomy,.roomy .scale{font-size:13px}
.roomy td[title],.roomy .none{min-width:64px;height:28px;text-align:center}
.roomy b{text-decoration:underline;text-underline-offset:3px}
.roomy .best{background-position:-24px 0;background-repeat:no-repeat}
.roomy .gap{min-width:24px}
.roomy .action{text-align:center;padding:0 4px 4px}
.roomy .action span{writing-mode:initial;rotate:none}
.heat .scale{padding-top:10px;color:#5b6675;white-space:nowrap}
.scale i{display:inline-block;width:90px;height:8px;margin:0 6px;border-radius:4px}
"""


def render_page(history: History, summary: dict[str, Any], extras: Extras) -> str:
    parts = [_header(history, summary), _cards(summary, extras), _warning(summary)]
    parts += [section(*own) for own in extras.sections + veto_sections(history)]
    if history.episodes:
        parts += [_curves(history, summary), _maps(history) if history.run.method.discrete else ""]
    parts += [_row(*(section(*one) for one in row)) for row in motion_rows(history.folder)]
    parts += [_reasons(summary), _listings(history)]
    return document(f"{summary['task']}: run report", parts)


def document(title: str, parts: list[str]) -> str:
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width,initial-scale=1">'
        f"<title>{escape(title)}</title>"
        f"<style>{_STYLE}{heat_maps.STYLE}{animation.STYLE}</style>\n"
        f"<main>{''.join(parts)}</main></html>\n"
    )


def _header(history: History, summary: dict[str, Any]) -> str:
    unfinished = " and part of one" if history.finished < len(history.episodes) else ""
    facts = [
        "Frozen policy" if summary["frozen"] else f"Learner: {escape(summary['learner'])}",
        f"seed {summary['seed']}",
        _count(summary["episodes"], "episode") + unfinished,
        _count(summary["decisions"], "decision"),
    ]
    return f"<header><h1>{escape(summary['task'])}</h1><p>{' · '.join(facts)}</p></header>"


def _cards(summary: dict[str, Any], extras: Extras) -> str:
    def show(key: str, form: str = ".1%", missing: str = "n/a") -> str:
        return missing if summary[key] is None else f"{summary[key]:{form}}"

    cards = list(extras.cards)
    if "ceiling" in summary:
        overall = f"Overall {show('mean_score')}, best {show('best_score')}."
        cards += [
            ("Score", show("score"), f"In the last tenth of the run. {overall}"),
            ("Ceiling", show("ceiling"), "No policy does better on average from what it sees."),
            (
                f"Episodes to {TARGET_SHARE:.0%}",
                show("episodes_to_95", ",", "not yet"),
                f"Until {TARGET_WINDOW} episodes' choices came this near the ceiling.",
            ),
        ]
    late = show("late_mean_reward", ".4g")
    cards += [
        ("Mean reward", show("mean_reward", ".4g"), f"For a decision; {late} in the last tenth."),
        ("Unscored", show("unscored", ","), "Decisions that gave no reward to learn from."),
    ]
    return _row(
        *(
            f'<div class="card"><h2>{title}</h2><b>{figure}</b><p>{note}</p></div>'
            for title, figure, note in cards
        )
    )


def _warning(summary: dict[str, Any]) -> str:
    if not summary.get("forbidden"):
        return ""
    return (
        f'<section class="warning">{_count(summary["forbidden"], "action")} broke the '
        "simulator's rules, such as its limits on stock, and counted for nothing.</section>"
    )


def _curves(history: History, summary: dict[str, Any]) -> str:
    totals = [episode.rewards[0] for episode in history.episodes[: history.judged]]
    reward_note = "Each episode's total. The learner sees rewards, never scores."
    if not history.truth:
        return section("Learning curve", "Each episode's total reward.", curve(totals, _FULL_WIDTH))
    truths = history.truth.episodes[: history.judged]
    ceiling = summary["ceiling"]
    goals = {} if ceiling is None else {f"Ceiling, {ceiling:.1%}": ceiling}
    shares = [ceiling_share([truth]) for truth in truths]
    return section(
        "Learning curve",
        "Each episode's score: its worth as a share of the most that a robot could reach if "
        "nothing were hidden. The line is a running mean.",
        curve(list(map(score, truths)), _FULL_WIDTH, goals),
    ) + _row(
        section(
            "Quality of the choices",
            "Their expected worth as a share of the ceiling, free of luck.",
            curve(shares, _HALF_WIDTH, {f"{TARGET_SHARE:.0%} of the ceiling": TARGET_SHARE}),
        ),
        section("Reward", reward_note, curve(totals, _HALF_WIDTH)),
    )


def _maps(history: History) -> str:
    maps = PolicyMaps(history)
    grid, truth, all_actions = maps.grid, maps.truth(), len(history.run.task.choices.actions)
    notes = " A dot marks the truly best action." if truth else ""
    notes += " The highest is underlined." * grid.roomy + " Grey rows had not been met."
    for shown, total, noun in (
        (len(grid.states), maps.all_states, "states"),
        (len(grid.actions), all_actions, "actions"),
    ):
        if shown < total:
            notes += f" These are the {shown} most frequent of {total:,} {noun}."
    sections = (
        ("What it believes", "The value of each action in each state.", maps.values()),
        ("What it did", "Each action's share of the visits to a state.", maps.visits()),
    )
    return "".join(
        section(title, note + notes, grid.render(truth + panels))
        for title, note, panels in sections
        if panels and grid.states
    )


def _reasons(summary: dict[str, Any]) -> str:
    rows = "".join(
        f"<tr><td>{escape(reason)}<td>{count:,}<td>{count / summary['decisions']:.1%}"
        for reason, count in list(summary["unscored_reasons"].items())[:MAX_REASONS]
    )
    note = "Why they were left out, and their share of all decisions."
    return rows and section("Unscored decisions", note, f'<table class="reasons">{rows}</table>')


def _listings(history: History) -> str:
    model = history.run.settings["model"]
    return _row(
        _listing("Model", model.path()) if model else "",
        _listing("Settings", history.folder / CONFIG),
    )


def _listing(title: str, path: Path) -> str:
    try:
        text = read_text(path, MAX_BYTES)
    except InputError as error:  # The figures stand without it.
        text = str(error)
    if len(text) > MAX_LISTING:
        text = f"{text[:MAX_LISTING]}\n… and more, in {path.name}"
    return f"<section><h2>{title}</h2><pre>{escape(text)}</pre></section>\n"


def section(title: str, note: str, body: str) -> str:
    return f"<section><h2>{title}</h2><p>{note}</p>{body}</section>\n"


def _row(*parts: str) -> str:
    return f'<div class="row">{"".join(parts)}</div>\n'


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
