"""The default learner where decisions last until an event, and are discounted by the second.

Its Q-values are those of semi-Markov Q-learning (Bradtke and Duff, 1994) with every decision
replayed until they settle. Evidence is counted in seconds and not in tries, since a decision that
an event cuts short says little. Events that no action brings about, such as nightfall, are found
by empirical Bayes and given one rate for all actions, so that none gets the credit for them.

Advice counts towards the choice that earned it, and is not passed back to earlier ones. Otherwise
a state with much progress still to make would look good, and so would the way into it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.learning.bayesian.exposures import Exposures
from qos_rl_nodes.learning.bayesian.tallies import Indices
from qos_rl_nodes.learning.learner import (
    Array,
    Choices,
    State,
    Transition,
    any_action,
    best_action,
    saved_numbers,
)

OPTIMISM = 1.0  # Standard errors. It grows slowly with the time spent in a state.
# It plans again once all the seconds, or those of one action in one state, have grown by a share.
STALE_OVERALL, STALE_ACTION = 0.04, 1.0
FIRST_TRY = 0.2  # A share of the horizon, in which the discount falls by a factor of e.
IMPROVEMENTS, SWEEPS = 2, 15  # A plan starts from the last one, so it need not converge.
_TINY = 1e-12


class TimedBayesian:
    def __init__(self, choices: Choices, settings: Setting) -> None:
        settings.only()
        self._choices = choices
        self._seen = Exposures(choices)
        # By row and action, as of the last plan: expected values, hoped values, seconds.
        self._plan = np.zeros((3, 1, len(choices.actions)))
        self._worth = np.zeros((2, 1))  # Each row's expected and hoped value, without advice.
        self._planned_seconds = self._new_seconds = 0.0

    def choose(
        self,
        state: State,
        allowed: Sequence[int],
        rng: np.random.Generator,
        costs: Sequence[float] | None = None,
    ) -> int:
        _, hoped, seconds = self._row(state).tolist()
        if untried := [action for action in allowed if not seconds[action]]:
            return any_action(untried, rng)
        return best_action(hoped, allowed, rng, costs)

    def patience(self, state: State, action: int) -> float:
        """Return the seconds after which to think again, where a decision can be interrupted.

        A try may double the evidence. So an action that leads nowhere, and brings no event to end
        it, wastes little time, while one that has proved itself is never interrupted.
        """
        return max(float(self._row(state)[2, action]), FIRST_TRY / self._seen.decay)

    def values(self, state: State) -> Sequence[float]:
        return tuple(self._row(state)[0].tolist())

    def learn(self, transition: Transition) -> None:
        seen, action = self._seen, transition.action
        self._new_seconds += seen.add(transition)
        seconds = seen.seconds[seen.rows[transition.state], action]
        planned = self._row(transition.state)[2, action]
        if (
            not planned
            or seconds - planned > max(STALE_ACTION * planned, 0.05 / seen.decay)
            or self._new_seconds > STALE_OVERALL * self._planned_seconds
        ):
            self._plan, self._worth = _Model(seen).plan(self._worth)
            self._planned_seconds, self._new_seconds = float(self._plan[2].sum()), 0.0

    def end_episode(self) -> None:
        pass

    def snapshot(self) -> dict[str, Any]:
        return {
            "seen": self._seen.snapshot(),
            "plan": self._plan.tolist(),
            "worth": self._worth.tolist(),
            "new_seconds": self._new_seconds,
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        seen = Exposures(self._choices)
        seen.restore(snapshot["seen"])
        rows = min(max(len(snapshot["plan"][0]), 1), len(seen.states))
        plan = saved_numbers(snapshot["plan"], 3, rows, len(self._choices.actions))
        worth = saved_numbers(snapshot.get("worth", plan[:2].max(axis=2)), 2, rows)
        self._new_seconds = float(saved_numbers(snapshot["new_seconds"], least=0))
        self._seen, self._plan, self._worth = seen, plan, worth
        self._planned_seconds = float(plan[2].sum())

    def _row(self, state: State) -> Array:
        row = self._seen.rows.get(state, 0)
        return self._plan[:, row if row < self._plan.shape[1] else 0]


class _Model:
    """Rates, for each second, of reward and of every change of state. Arrays end in the action."""

    def __init__(self, seen: Exposures) -> None:
        rows = len(seen.states)
        self._start, self._end, kind = seen.table
        self._seconds, self._barred = seen.seconds[:rows], seen.barred[:rows]
        self._cells = np.arange(self._seconds.size).reshape(rows, -1)[self._start].ravel()
        _, rewards, self._squares, endings = seen.sums
        self._total = self._seconds.sum(axis=1) + _TINY
        self._count = endings.sum(axis=1) + _TINY
        self._typical = rewards.sum(axis=1) / self._count  # The reward that a change comes with.
        shares = (self._seconds / self._total[:, None])[self._start]
        by_chance = self._count[:, None] * shares
        spread = _spread(endings, by_chance, shares, kind)[:, None]
        likely = by_chance * (1 + spread * endings) / (1 + spread * by_chance)
        self._swayed = spread[:, 0] / (1 + spread[:, 0])
        rewards = rewards + (likely - endings) * self._typical[:, None]
        # Over an action's seconds, these are the numerator and denominator of its Q.
        self._likely, self._rewards = likely, self._by_cell(rewards)
        self._weights = seen.decay * self._seconds + self._by_cell(likely) + _TINY
        self._horizon = 1 / seen.decay
        self._growth = np.log(np.e + self._total / self._horizon)[:, None]
        self._advice_squares = seen.advice[:rows, :, 1].sum()
        self._advice = self._weigh_advice(*seen.advice[:rows].transpose(2, 0, 1))

    def plan(self, worth: Array) -> tuple[Array, Array]:
        """Return the plan and each row's worth, starting from the worth in the last plan."""
        start, advice = np.zeros((2, len(self._seconds))), self._advice
        start[:, : worth.shape[1]] = worth
        expected = self._iterate(self._rewards, advice[0], start[0], hopeful=False)
        bonus = self._bonus(_at(expected - advice[0], expected.argmax(axis=1)))
        hoped = self._iterate(self._rewards + bonus, advice[1], start[1], hopeful=True)
        plan = np.array([expected, hoped, self._seconds])
        return plan, _at(plan[:2] - advice, plan[:2].argmax(axis=2))

    def _iterate(self, rewards: Array, advice: Array, values: Array, hopeful: bool) -> Array:
        """Return Q plus advice, by modified policy iteration. A new state is like the others."""
        tried, rows = self._seconds > 0, np.arange(len(values))
        usable = tried & ~self._barred
        known = usable.sum(axis=1) > 0
        unknown = ~known | (hopeful & ((~tried & ~self._barred).sum(axis=1) > 0))
        start, end, changes = self._start, self._end, np.arange(len(self._start))
        q = self._backup(rewards, values)
        for _ in range(IMPROVEMENTS if known.any() else 0):
            best = np.where(usable, q + advice, -np.inf).argmax(axis=1)
            values, weights = q[rows, best], self._weights[rows, best]
            gains = rewards[rows, best] / weights
            gains[unknown] = values[known].max() if hopeful else values[known].mean()
            gains[0] = values[0] = 0
            chances = self._likely[changes, best[start]] / weights[start] * ~unknown[start]
            for _ in range(SWEEPS):
                values = gains + np.bincount(start, chances * values[end], len(gains))
            q = self._backup(rewards, values)
        q += advice
        # A frozen policy must not prefer a leap in the dark to a known way.
        worst = np.where(tried, q, np.inf).min(axis=1, keepdims=True)
        worst[np.isinf(worst)] = 0
        return np.where(tried, q, worst - np.abs(worst) / 1000)

    def _backup(self, rewards: Array, values: Array) -> Array:
        return (rewards + self._by_cell(self._likely * values[self._end, None])) / self._weights

    def _bonus(self, values: Array) -> Array:
        """Return a bound on the luck in each action's total. Luck grows as the root of time."""
        jumps = self._typical + values[self._end] - values[self._start]
        luck = self._count * np.square(jumps) * self._swayed
        by_state = np.bincount(self._start, luck, len(values))
        squares = by_state.sum() or self._squares.sum() or self._advice_squares
        usual = squares / self._total.sum() or 1.0
        # A state's own variance counts once it has been watched for about a horizon.
        variance = (by_state + usual * self._horizon) / (self._total + self._horizon)
        bonus: Array = OPTIMISM * np.sqrt(variance[:, None] * self._growth * self._seconds)
        return bonus

    def _weigh_advice(self, sums: Array, squares: Array) -> Array:
        """Return the expected and the hoped advice, over a decision of the state's usual length.

        Where an action gets any, what it gets elsewhere counts as one more try.
        """
        advised, prior = squares > 0, FIRST_TRY * self._horizon
        share = advised * prior / ((self._seconds * advised).sum(axis=0) + _TINY)
        seconds = self._seconds + prior
        rate = (sums + share * sums.sum(axis=0)) / seconds
        luck = OPTIMISM * np.sqrt((squares + share * squares.sum(axis=0)) * self._growth) / seconds
        lasts = self._total / self._weights.sum(axis=1)
        advice: Array = lasts[:, None] * np.array([rate, rate + luck])
        return advice

    def _by_cell(self, by_change: Array) -> Array:
        sums = np.bincount(self._cells, by_change.ravel(), self._seconds.size)
        return sums.astype(float).reshape(self._seconds.shape)


def _at(values: Array, actions: Indices) -> Array:
    return np.take_along_axis(values, actions[..., None], -1)[..., 0]


def _spread(endings: Array, by_chance: Array, shares: Array, kind: Indices) -> Array:
    """Return how much the rate of each change differs by action, as a relative variance.

    It is estimated by moments, from all the changes that alter the same features.
    """
    misfit = (np.square(endings - by_chance) / (by_chance + _TINY)).sum(axis=1)
    excess = misfit - ((shares > 0).sum(axis=1) - 1)
    evidence = by_chance.sum(axis=1) * (1 - np.square(shares).sum(axis=1))
    spread = (np.maximum(np.bincount(kind, excess), 0) + 2) / (np.bincount(kind, evidence) + 1)
    by_change: Array = spread[kind]
    return by_change
