"""The last step of any run: its report, and a few lines on how it went."""

from __future__ import annotations

from pathlib import Path

from qos_rl_nodes.common.errors import InputError, Unwritable
from qos_rl_nodes.experiments.methods import keeps_run
from qos_rl_nodes.experiments.run_config import load_run


def close_run(folder: Path) -> str:
    from qos_rl_nodes.experiments.report import write_report

    if not keeps_run(load_run(folder).settings):
        return "The logs and the report are on the other computer."
    try:
        summary = write_report(folder)
    except Unwritable as error:
        cause = f"{error.cause}; put that right, and 'qos-rl report' writes the report"
        raise InputError(cause, error.place) from None
    lines = [f"Episodes: {summary['episodes']} ({summary['decisions']} decisions)"]
    if summary["unscored"]:
        lines.append(f"Unscored decisions: {summary['unscored']}")
    if "lines" in summary:
        lines += summary["lines"]
    elif summary.get("score") is not None:
        ceiling = summary.get("ceiling")
        best = f" (the best possible from what the robot sees: {ceiling:.1%})" if ceiling else ""
        lines.append(f"Score: {summary['score']:.1%} of the optimum{best}")
    elif summary["mean_reward"] is not None:
        lines.append(f"Mean reward: {summary['mean_reward']:.4g}")
    return "\n".join([*lines, f"Report: {folder / 'report.html'}"])
