"""For timed decisions: how long each action ran in each state, what it earned, how it ended."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from qos_rl_nodes.learning.bayesian.tallies import saved_indices, with_room
from qos_rl_nodes.learning.learner import Choices, State, Transition, saved_numbers, saved_states

SHORTEST = 1e-3  # Seconds. A decision of no length would have infinite rates.
SECONDS, REWARD, SQUARES, ENDINGS = range(4)


class Exposures:
    """A change is from one state to another. Row 0 of the states is the end of an episode.

    `sums` is by change, action and the four columns above. All are discounted to the start of
    their decision, so that the rates which follow from them give exact values. Terms that are
    advice are left out of them, and summed in `advice`.
    """

    def __init__(self, choices: Choices) -> None:
        self._choices = choices
        self.decay = -math.log(choices.discount)  # For each second.
        self.states: list[State] = [("",) * len(choices.features)]
        self.rows: dict[State, int] = {}
        self._changes: dict[tuple[int, int], int] = {}
        self._kinds: dict[tuple[bool, ...], int] = {}
        self._table = np.zeros((0, 3), np.intp)  # By change: from, to, which features it alters.
        self._sums = np.zeros((0, len(choices.actions), 4))
        self.seconds = np.zeros((1, len(choices.actions)))  # By row and action, with spare rows.
        self.barred = np.zeros((1, len(choices.actions)), bool)
        self.advice = np.zeros((1, len(choices.actions), 2))  # Likewise: sums and sums of squares.

    @property
    def table(self) -> Any:
        return self._table[: len(self._changes)].T

    @property
    def sums(self) -> Any:
        return self._sums[: len(self._changes)].transpose(2, 0, 1)

    def add(self, transition: Transition) -> float:
        """Count a decision, and return its discounted seconds."""
        if not math.isfinite(transition.reward):
            raise ValueError(f"a reward must be finite, not {transition.reward}")
        start, end = self._enter(transition.state), 0
        if len(transition.next_allowed) and not transition.terminated:
            end = self._enter(transition.next_state)
            self.barred[end] = len(transition.next_allowed) < self.barred.shape[1]
            if self.barred[end, 0]:
                self.barred[end, list(transition.next_allowed)] = False
        duration = max(transition.duration, SHORTEST)
        share, discount = self._choices.discounts(duration)
        advice = share * sum(transition.rewards.get(name, 0.0) for name in self._choices.advice)
        seconds, reward = share * duration, share * transition.reward - advice
        self.advice[start, transition.action] += advice, advice * advice
        change = self._change(start, end)
        self._sums[change, transition.action] += seconds, reward, reward * reward, discount
        self.seconds[start, transition.action] += seconds
        return seconds

    def snapshot(self) -> dict[str, Any]:
        rows = len(self.states)
        return {
            "states": list(map(list, self.states[1:])),
            "changes": self.table[:2].tolist(),
            "sums": self._sums[: len(self._changes)].tolist(),
            "seconds": self.seconds[:rows].tolist(),
            "advice": self.advice[:rows].tolist(),
            "barred": np.flatnonzero(self.barred).tolist(),
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Fill a new object."""
        for state in saved_states(snapshot["states"], self._choices):
            self._enter(state)
        shape = len(self.states), len(self._choices.actions)
        starts, ends = (saved_indices(rows, 0, shape[0]).tolist() for rows in snapshot["changes"])
        for start, end in zip(starts, ends, strict=True):
            self._change(start, end)
        self._sums = saved_numbers(snapshot["sums"], len(self._changes), shape[1], 4)
        if (self._sums[..., [SECONDS, SQUARES, ENDINGS]] < 0).any():
            raise ValueError("a number is out of range")
        self.seconds = saved_numbers(snapshot["seconds"], *shape, least=0)
        self.advice = saved_numbers(snapshot.get("advice", np.zeros((*shape, 2))), *shape, 2)
        saved_numbers(self.advice[..., 1], *shape, least=0)
        self.barred = np.zeros(shape, bool)
        self.barred.flat[saved_indices(snapshot["barred"], 0, self.barred.size)] = True

    def _enter(self, state: State) -> int:
        if state not in self.rows:
            self.rows[state] = len(self.states)
            self.states.append(state)
            self.seconds = with_room(self.seconds, len(self.states))
            self.barred = with_room(self.barred, len(self.states))
            self.advice = with_room(self.advice, len(self.states))
        return self.rows[state]

    def _change(self, start: int, end: int) -> int:
        if (start, end) not in self._changes:
            change = self._changes[start, end] = len(self._changes)
            altered = tuple(map(str.__ne__, self.states[start], self.states[end])) if end else ()
            self._table, self._sums = (
                with_room(self._table, change + 1),
                with_room(self._sums, change + 1),
            )
            self._table[change] = start, end, self._kinds.setdefault(altered, len(self._kinds))
        return self._changes[start, end]
