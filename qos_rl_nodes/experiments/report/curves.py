"""Learning curves, as SVG."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, style
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

MAX_POINTS = 1000
MAX_STRETCHES = 100

_INK, _LINE, _GOAL = "#5b6675", "#14697a", "#c2571a"
_GROUP_COLOURS = (_LINE, _GOAL, "#7b52ab", "#4c9a2a", "#d23c77", "#2f7ed8", "#b8960c", _INK)
_STYLE = {
    "text.parse_math": False,
    "axes.axisbelow": True,
    "svg.fonttype": "none",
    "svg.hashsalt": "report",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.edgecolor": "#c5ccd6",
    "axes.labelcolor": _INK,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#e8ecf1",
    "xtick.color": _INK,
    "ytick.color": _INK,
    "ytick.major.size": 0,
}


def curve(
    values: Sequence[float | None], width: float, goals: Mapping[str, float] | None = None
) -> str:
    """Plot a value for each episode. With `goals`, which are level lines, values are shares."""
    points = np.ma.masked_invalid(np.array(values, dtype=float))
    episodes = np.arange(1, len(points) + 1)
    group = -(-len(points) // MAX_POINTS)
    # Whatever the user's matplotlibrc says, such as to typeset with LaTeX, does not apply.
    with style.context(_STYLE, after_reset=True):
        axes = _axes(width)
        shown = slice(None, None, group)
        axes.plot(episodes[shown], points[shown], ".", color=_LINE, alpha=0.3, ms=5, mew=0)
        axes.plot(episodes[shown], _trend(points)[shown], color=_LINE, lw=1.8)
        for name, level in (goals or {}).items():
            axes.axhline(level, color=_GOAL, lw=1.2, ls=(0, (5, 3)), label=name)
        if goals:
            axes.legend(loc="lower right", frameon=False, labelcolor=_GOAL)
        return _finished(axes, len(points), shares=goals is not None)


def share_curves(
    curves: Mapping[str, Sequence[float]],
    width: float = 11.0,
    unit: str = "Episode",
    step: float = 1,
) -> str:
    """Plot several named lines, each with a share for every `step` of the `unit`."""
    with style.context(_STYLE, after_reset=True):
        axes = _axes(width)
        axes.set_prop_cycle(color=[_LINE, _GOAL, _INK])
        for name, shares in curves.items():
            shown = slice(None, None, 1 + len(shares) // MAX_POINTS)
            places = step * np.arange(1, len(shares) + 1)
            axes.plot(places[shown], shares[shown], lw=1.8, label=name)
        axes.legend(loc="center right", frameon=False)
        return _finished(axes, step * max(map(len, curves.values())), True, unit)


def interval(samples: ArrayLike) -> tuple[Any, Any]:
    """Return the mean along the first axis and its 95% t interval's half width, or NaN for one."""
    from scipy.special import stdtrit

    values = np.asarray(samples, dtype=float)
    count, mean = len(values), values.mean(axis=0)
    if count == 1:
        return mean, mean * np.nan
    return mean, stdtrit(count - 1, 0.975) * values.std(axis=0, ddof=1) / count**0.5


def group_colours(count: int) -> list[str]:
    if count <= len(_GROUP_COLOURS):
        return list(_GROUP_COLOURS[:count])
    return [to_hex(colormaps["turbo"](level)) for level in np.linspace(0.05, 0.95, count)]


def band_curves(groups: Mapping[str, Sequence[Sequence[float]]], shares: bool) -> str:
    """Plot the mean of each colour's runs, as far as all of them go, with its interval."""
    with style.context(_STYLE, after_reset=True):
        axes, end = _axes(11.0), 1
        for colour, runs in groups.items():
            if not (length := min(map(len, runs), default=0)):
                continue
            # Each run is averaged over a stretch first, so the interval is still one over runs.
            stretches = np.array_split(np.arange(length), min(length, MAX_STRETCHES))
            table = np.array([run[:length] for run in runs])
            mean, half = interval(np.transpose([table[:, at].mean(axis=1) for at in stretches]))
            episodes, end = [1 + at.mean() for at in stretches], max(end, length)
            axes.plot(episodes, mean, color=colour, lw=1.8, marker="o" if length == 1 else "")
            axes.fill_between(episodes, mean - half, mean + half, fc=colour, alpha=0.15)
        return _finished(axes, end, shares)


def _axes(width: float) -> Axes:
    return Figure(figsize=(width, 3)).add_axes((0.65 / width, 0.15, 1 - 0.85 / width, 0.8))


def _finished(axes: Axes, end: float, shares: bool, unit: str = "Episode") -> str:
    if shares:
        axes.set_ylim(-0.01, 1.02)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel=unit, xlim=(0, end * 1.01 + min(0.5, end / 4)))
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
    text, figure = io.StringIO(), axes.figure
    assert isinstance(figure, Figure)
    no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    figure.savefig(text, format="svg", transparent=True, metadata=no_metadata)
    return text.getvalue()[text.getvalue().index("<svg") :]


def _trend(points: np.ma.MaskedArray) -> np.ma.MaskedArray:
    """Return centred means. The window starts narrow, so that fast early learning shows."""
    places = np.arange(len(points))
    reach = np.minimum(places // 3, len(points) // 30)
    starts, ends = places - reach, np.minimum(places + reach + 1, len(points))
    sums, counts = (
        np.concatenate([[0], np.cumsum(terms)])
        for terms in (points.filled(0), ~np.ma.getmaskarray(points))
    )
    return np.ma.masked_array(
        np.ma.divide(sums[ends] - sums[starts], counts[ends] - counts[starts])
    )
