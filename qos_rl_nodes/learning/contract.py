"""Tries a learner on made-up decisions, to see that it keeps the promises of `Learner`."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from qos_rl_nodes.common.plugins import blamed
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.learning.checkpoint import holds_nan
from qos_rl_nodes.learning.learner import Choices, Learner, State, Transition, chosen_action

UNREPEATABLE = (
    "runs will not repeat: take chance only from `rng`, change nothing in choose() or values(), "
    "and keep everything in snapshot()"
)


def wander(
    choices: Choices, labels: Sequence[Sequence[str]], count: int, stocked: bool, seed: int = 0
) -> Iterator[Transition]:
    """Yield transitions in which states and endings vary, and with a stock what is allowed."""
    rng, actions = np.random.default_rng(seed), len(choices.actions)
    states = [tuple(own[int(rng.integers(len(own)))] for own in labels) for _ in range(count + 1)]
    for number in range(count):
        allowed = np.flatnonzero(rng.random(actions) < (0.7 if stocked else 1)).tolist()
        rewards = {term: rng.normal() * (number > 4) for term in choices.terms or ["reward"]}
        state, following = states[number : number + 2]
        action, ended = int(rng.integers(actions)), rng.random() < 0.1
        yield Transition(number + 1, state, action, rewards, 1.0, following, allowed, ended, False)


def check_learner(
    named: Setting,
    build: Callable[[], Learner],
    choices: Choices,
    labels: Sequence[Sequence[str]],
    stocked: bool = True,
    decisions: int = 20,
) -> list[str]:
    """Refuse what would stop a run or lose its learning. Return warnings of the rest.

    `labels` has some for each feature. One learner runs on while its twin keeps being resumed.
    """
    steady, resumed = (_Trial(named, build, choices) for _ in range(2))
    everything, repeats = range(len(choices.actions)), True
    for number, transition in enumerate(wander(choices, labels, decisions, stocked)):
        state, rng = transition.state, np.random.default_rng(number)
        if number < 15 or number % 4 == 0:
            resumed = resumed.resumed(transition.state)
        # Only one is asked these, as by a checkpoint or a decision cut short.
        steady.values(transition.next_state)
        some = np.flatnonzero(rng.random(len(everything)) < 0.5).tolist() or [everything[-1]]
        steady.choose(
            state, some, number, rng.random(len(everything)).tolist() if stocked else None
        )
        one, other = (
            (twin.choose(state, everything, number), twin.values(state))
            for twin in (steady, resumed)
        )
        repeats &= one == other
        steady.learn(transition)
        resumed.learn(transition)
    repeats &= steady.snapshot() == resumed.snapshot()
    return [] if repeats else [str(named.error(f"warning: {UNREPEATABLE}"))]


class _Trial:
    """A learner, each of whose answers is checked."""

    def __init__(self, named: Setting, build: Callable[[], Learner], choices: Choices) -> None:
        self._named, self._build, self._choices = named, build, choices
        self._learner = build()

    def choose(
        self, state: State, allowed: Sequence[int], seed: int, costs: Sequence[float] | None = None
    ) -> int:
        with blamed(self._named, "choose(state, allowed, rng, costs)"):
            choice = self._learner.choose(state, allowed, np.random.default_rng(seed), costs)
        return chosen_action(choice, allowed, self._named)

    def values(self, state: State) -> list[float]:
        with blamed(self._named, "values(state)"):
            values = self._learner.values(state)
        count = len(self._choices.actions)
        listed = isinstance(values, Sequence) or getattr(values, "ndim", 0) == 1
        if not (listed and len(values) == count and all(hasattr(v, "__float__") for v in values)):
            raise self._named.error(f"values() must return {count} numbers, not {values!r:.80}")
        if not np.isfinite(numbers := list(map(float, values))).all():
            raise self._named.error(f"values() must return finite numbers, not {values!r:.80}")
        return numbers

    def learn(self, transition: Transition) -> None:
        with blamed(self._named, "learn(transition)"):
            self._learner.learn(transition)
        with blamed(self._named, "end_episode()"):
            self._learner.end_episode()

    def snapshot(self) -> dict[str, Any]:
        with blamed(self._named, "snapshot()"):
            snapshot = self._learner.snapshot()
        try:
            text = json.dumps(snapshot)
        except (TypeError, ValueError) as error:
            raise self._named.error(f"snapshot() must return JSON data: {error}") from None
        if not isinstance(snapshot, dict) or holds_nan(text):
            raise self._named.error(f"snapshot() must return a dict with no NaN, not {text:.80}")
        return dict(json.loads(text))

    def resumed(self, state: State) -> _Trial:
        """Return a new learner that has been given this one's snapshot."""
        saved, new = self.snapshot(), _Trial(self._named, self._build, self._choices)
        with blamed(self._named, "restore(snapshot)"):
            new._learner.restore(saved)
        if not np.allclose(new.values(state), self.values(state)):
            raise self._named.error(
                "values() differ after restore(snapshot()), so a resumed run would lose what it "
                "has learned; JSON turns keys into text, and tuples into lists"
            )
        return new
