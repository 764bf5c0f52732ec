"""What foraging adds to a report: pucks delivered, and how much of the policy is right."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from html import escape
from statistics import fmean
from typing import Any

from qos_rl_nodes.common.tables import open_table, uncell
from qos_rl_nodes.experiments.report.extras import Extras
from qos_rl_nodes.experiments.report.history import History
from qos_rl_nodes.learning import policy_samples
from qos_rl_nodes.learning.learner import State
from qos_rl_nodes.learning.logbook import DECISIONS_CSV
from qos_rl_nodes.sim.foraging.reference import TOLERANCE, Reference, load_reference, spell
from qos_rl_nodes.sim.foraging.tally import load_tally
from qos_rl_nodes.tasks.foraging.forager import CONDITIONS

Policy = dict[State, list[str]]  # The behaviours that are held best.


@dataclass
class _Robot:
    policy: Policy
    samples: dict[float, Policy]
    trials: dict[State, list[float]]  # When each decision in a condition ended.
    drops_at_home: int
    minutes: float


def extras(history: History, page: bool) -> Extras:
    run, robots = history.run, list(map(_read_robot, history.members))
    minutes = max(robot.minutes for robot in robots)
    summary: dict[str, Any] = {
        "robots": len(robots),
        "minutes": round(minutes, 3),
        "reward": run.settings["run"]["options"]["reward"].text(None),
        "pucks_delivered": sum(robot.drops_at_home for robot in robots),
    }
    if run.simulated:
        tally = load_tally(history.folder)
        summary |= {
            "pucks_delivered": len(tally.deliveries),
            "home_at_night": tally.home_at_night,
            "objective": tally.objective,
            "crowded": tally.crowded,
            "bumps": int(tally.bumps),
        }
    summary["pucks_per_minute"] = summary["pucks_delivered"] / minutes if minutes else None
    summary |= _judge(history, robots, load_reference())
    found = Extras(summary, lines=[f"Pucks delivered: {summary['pucks_delivered']}"])
    if summary["policy_correct"] is not None:
        found.lines.append(f"Policy right: {summary['policy_correct']:.1%}")
    if page:
        _illustrate(found)
    return found


def _read_robot(history: History) -> _Robot:
    robot = _Robot({}, {}, defaultdict(list), 0, 0.0)
    if not history.checkpoint:
        return robot
    actions = history.run.task.choices.actions
    with history.checkpoint.reading() as saved:
        robot.minutes = saved["time"] / 60
        policy, visited = saved["policy"], list(map(tuple, saved["visited"]))
        for state, values in zip(policy["states"], policy["values"], strict=True):
            best = policy_samples.best_of(values)
            robot.policy[tuple(state)] = [policy["actions"][action] for action in best]
        for time, rows in saved["extensions"].get(policy_samples.KEY, ()):
            named = ([actions[action] for action in best] for best in rows)
            robot.samples[round(time)] = dict(zip(visited, named, strict=False))
    with open_table(history.folder / DECISIONS_CSV, ("time", "duration"), growing=True) as table:
        spans = table.index("time"), table.index("duration")
        for row in table:
            cells = dict(zip(table.columns, map(uncell, row), strict=True))
            end = sum(table.number(row, column) for column in spans)
            robot.trials[tuple(cells.get(name, "") for name in CONDITIONS)].append(end)
            change = [cells.get(name) for name in ("have_puck", "next.have_puck", "next.at_home")]
            robot.drops_at_home += change == ["true", "false", "true"]
    return robot


def _judge(history: History, robots: list[_Robot], reference: Reference) -> dict[str, Any]:
    """Figures are means over the robots, and over the conditions that any of them has met."""
    choices = history.run.task.choices
    met = [each for each in reference.losses if any(robot.trials[each] for robot in robots)]
    alike = choices.features == CONDITIONS and all(
        set(losses) == set(choices.actions) for losses in reference.losses.values()
    )
    if not (alike and met):
        return {"policy_correct": None}
    times = sorted(set.intersection(*(set(robot.samples) for robot in robots)))
    return {
        "policy_correct": fmean(reference.share_right(robot.policy, met) for robot in robots),
        "reference_robots": reference.robots,
        "random_policy_correct": reference.share_right({}, met),
        "policy_correct_by_minute": [
            [time / 60, fmean(reference.share_right(r.samples[time], met) for r in robots)]
            for time in times
        ],
        "conditions": {spell(each): _judge_condition(each, robots, reference) for each in met},
    }


def _judge_condition(
    condition: State, robots: list[_Robot], reference: Reference
) -> dict[str, Any]:
    correct, stable, needed = [], [], []
    for robot in robots:
        policies = {**robot.samples, 60 * robot.minutes: robot.policy}
        marks = [reference.correctness(condition, p.get(condition, ())) for p in policies.values()]
        correct.append(marks[-1])
        if 1 in marks:
            stable.append(fmean(marks[marks.index(1) :]))
        if marks[-1] == 1:
            settled = max((place + 1 for place, mark in enumerate(marks) if mark < 1), default=0)
            needed.append(bisect_right(robot.trials[condition], list(policies)[settled]))
    return {
        "right": reference.right(condition),
        "learned": sorted({name for robot in robots for name in robot.policy.get(condition, ())}),
        "trials": fmean(len(robot.trials[condition]) for robot in robots),
        "trials_needed": fmean(needed) if needed else None,
        "correct": fmean(correct),
        "stability": fmean(stable) if stable else None,
    }


def _illustrate(found: Extras) -> None:
    from qos_rl_nodes.experiments.report.curves import share_curves

    summary = found.summary
    delivered = f"{_show(summary['pucks_per_minute'], '.1f')} a minute, by the whole group."
    found.cards.append(("Pucks delivered", f"{summary['pucks_delivered']:,}", delivered))
    if "crowded" in summary:
        note = f"Of the day, near another robot. {summary['bumps']:,} bumps."
        found.cards += [
            ("Home at night", _show(summary["home_at_night"]), "Of the robots' time in the dark."),
            ("Interference", _show(summary["crowded"]), note),
        ]
    if summary["policy_correct"] is None:
        return
    chance = summary["random_policy_correct"]
    right = ("Policy right", _show(summary["policy_correct"]), f"At random: {chance:.0%}.")
    found.cards.insert(0, right)
    if summary["policy_correct_by_minute"]:
        note = (
            f"A behaviour is right if it comes within {TOLERANCE:.0%} of the best one for the "
            f"shipped arena with {summary['reference_robots']} robots, in pucks delivered times "
            "the share of the night spent at home."
        )
        minutes, shares = zip(*summary["policy_correct_by_minute"], strict=True)
        lines = {"Learned": shares, "At random": [chance] * len(shares)}
        plot = share_curves(lines, unit="Minute", step=minutes[-1] / len(minutes))
        found.sections.append(("Share of the policy that is right", note, plot))
    heads = ("True", "Right", "Learned", "Trials", "Trials needed", "Correct", "Stability")
    rows = [heads] + [
        (
            *(name, ", ".join(row["right"]), ", ".join(row["learned"])),
            *(_show(row[key], ".1f") for key in ("trials", "trials_needed")),
            *(_show(row[key]) for key in ("correct", "stability")),
        )
        for name, row in summary["conditions"].items()
    ]
    table = "".join("<tr>" + "".join(f"<td>{escape(cell)}" for cell in row) for row in rows)
    note = (
        "Means over the robots. Trials needed are a robot's own, until its choice was right for "
        "good. Stability is the share of samples that were right, from the first that was."
    )
    body = f'<div class="wide"><table class="reasons">{table}</table></div>'
    found.sections.append(("Each condition", note, body))


def _show(figure: float | None, form: str = ".0%") -> str:
    return "n/a" if figure is None else format(figure, form)
