"""Heat maps of states by actions, as HTML tables whose cells show their value on hover."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from qos_rl_nodes.learning.learner import State

MAX_LABEL = 24
SHADES = 32
# Up to this many states and actions, there is room to write each value in its cell.
ROOMY_STATES, ROOMY_ACTIONS = 24, 6

_COLOURS = [to_hex(colormaps["GnBu"](level)) for level in np.linspace(0, 1, SHADES)]
STYLE = "".join(f".s{shade}{{background:{colour}}}" for shade, colour in enumerate(_COLOURS))
STYLE += ",".join(f".s{shade}" for shade in range(SHADES * 2 // 3, SHADES)) + "{color:#fff}"
STYLE += f".scale i{{background:linear-gradient(90deg,{','.join(_COLOURS)})}}"


@dataclass(frozen=True)
class Panel:
    title: str
    rows: Mapping[State, Sequence[float]]  # A value for each of the task's actions.
    scale: tuple[float, float]
    number_format: str


@dataclass(frozen=True)
class Grid:
    """The states and actions on show, which all panels share."""

    features: Sequence[str]
    states: Sequence[State]
    actions: Mapping[int, str]  # By their place among the task's.
    best: Mapping[State, int]  # The truly best action, where it is known.

    def render(self, panels: Sequence[Panel]) -> str:
        gap = '<td class="gap">'
        lead = f'<td colspan="{len(self.features)}">'
        span = f'colspan="{len(self.actions)}"'
        titles = "".join(f'{gap}<th class="panel" {span}>{panel.title}' for panel in panels)
        actions = "".join(f'<th class="action">{_name(name)}' for name in self.actions.values())
        features = "".join(f'<th class="feature">{_name(name)}' for name in self.features)
        lines = [lead + titles, features + (gap + actions) * len(panels)]
        for above, state in zip([(), *self.states], self.states, strict=False):
            # A label that only repeats the row above is left out, so that groups stand out.
            labels = "".join(
                "<th>" if state[:end] == above[:end] else f"<th>{_name(label)}"
                for end, label in enumerate(state, 1)
            )
            lines.append(labels + "".join(gap + self._cells(panel, state) for panel in panels))
        scales = "".join(f'{gap}<td class="scale" {span}>{_scale(panel)}' for panel in panels)
        rows = "".join(f"<tr>{line}\n" for line in (*lines, lead + scales))
        kind = "heat roomy" if self.roomy else "heat"
        return f'<div class="wide"><table class="{kind}">{rows}</table></div>'

    @property
    def roomy(self) -> bool:
        return len(self.states) <= ROOMY_STATES and len(self.actions) <= ROOMY_ACTIONS

    def _cells(self, panel: Panel, state: State) -> str:
        row, (low, high) = panel.rows.get(state), panel.scale
        cells = []
        for action in self.actions:
            mark = " best" if self.best.get(state) == action else ""
            if row is None:
                cells.append(f'<td class="none{mark}">')
                continue
            shade = round((SHADES - 1) * (row[action] - low) / ((high - low) or 1))
            text = shown = f"{row[action]:{panel.number_format}}"
            if row[action] == max(row) > min(row):
                shown = f"<b>{text}</b>"
            cells.append(f'<td class="s{shade}{mark}" title="{text}">{shown * self.roomy}')
        return "".join(cells)


def _name(name: str) -> str:
    short = name if len(name) <= MAX_LABEL else name[: MAX_LABEL - 1] + "…"
    return f"<span>{escape(short)}</span>"


def _scale(panel: Panel) -> str:
    low, high = (f"{end:{panel.number_format}}" for end in panel.scale)
    return f"{low}<i></i>{high}"
