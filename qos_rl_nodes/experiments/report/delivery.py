"""What delivery adds to a run's report: how often the simulator found the order completed."""

from __future__ import annotations

from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from qos_rl_nodes.common.tables import open_table
from qos_rl_nodes.experiments.report import planning
from qos_rl_nodes.experiments.report.extras import Extras
from qos_rl_nodes.experiments.report.history import History
from qos_rl_nodes.learning.logbook import CONTEXTS_CSV

WINDOW, TARGET = 20, 0.95


class Order(NamedTuple):
    completed: bool
    ended: float  # On the run's clock.
    disturbances: list[str]


def read_orders(folder: Path) -> list[Order]:
    orders: list[Order] = []
    disturbances: list[str] = []
    with open_table(folder / CONTEXTS_CSV, ("time", "context", "value"), growing=True) as table:
        time, context, value = map(table.index, ("time", "context", "value"))
        for row in table:
            if row[context] == "disturbance":
                disturbances.append(row[value])
            elif row[context] in ("completed", "overdue"):
                orders.append(
                    Order(row[context] == "completed", table.number(row, time), disturbances)
                )
                disturbances = []
    return orders


def episodes_to_target(orders: list[Order]) -> int | None:
    """Count the episodes before the first window in which enough were completed."""
    windows = range(WINDOW, len(orders) + 1)
    shares = ((end, fmean(o.completed for o in orders[end - WINDOW : end])) for end in windows)
    return next((end - WINDOW for end, share in shares if share >= TARGET), None)


def extras(history: History, page: bool) -> Extras:
    added = planning.extras(history, page) if history.run.settings["planner"] else Extras()
    orders = read_orders(history.folder)[: history.finished] if history.finished else []
    if not orders:
        return added
    share, reached = fmean(order.completed for order in orders), episodes_to_target(orders)
    added.summary |= {
        "success": share,
        "episodes_to_95": reached,
        "minutes_to_95": reached and orders[reached - 1].ended / 60,
        "seconds_per_episode": orders[-1].ended / len(orders),
    }
    note = (
        f"Of {len(orders):,} orders, {sum(bool(o.disturbances) for o in orders):,} were disturbed."
    )
    added.cards.insert(0, ("Completed in time", f"{share:.1%}", note))
    added.lines.insert(0, f"Completed in time: {share:.1%}")
    return added
