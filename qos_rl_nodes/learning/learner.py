"""What a learner is given, and what it must do."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from qos_rl_nodes.common.settings import Setting

# One label for each feature. Labels are not known in advance.
State = tuple[str, ...]
Array = NDArray[np.float64]

# A saved number beyond this is damage: its square would soon overflow.
LARGEST = 1e150


@dataclass(frozen=True)
class Choices:
    """The shape of a task. Learners refer to an action by its place in `actions`."""

    features: tuple[str, ...]
    actions: tuple[str, ...]
    discount: float  # For each decision; 0 when a choice has no bearing on later ones.
    timed: bool = False  # Then `discount` is for each second that a decision lasts.
    terms: tuple[str, ...] = ()  # The names of the reward's terms.
    advice: tuple[str, ...] = ()  # Those that judge the action in hand, and not where it leads.

    def discounts(self, duration: float) -> tuple[float, float]:
        """Return what a decision's own reward and all that follows it count for, at its start."""
        if not self.timed:
            return 1.0, self.discount
        # The reward is taken to have come evenly over the decision.
        decay = duration * math.log(self.discount)
        return math.expm1(decay) / decay if decay else 1.0, math.exp(decay)


@dataclass(slots=True)
class Transition:
    """One scored decision."""

    id: int
    state: State
    action: int  # What was executed, which may not be what was chosen.
    rewards: dict[str, float]
    duration: float
    next_state: State
    next_allowed: Sequence[int]
    terminated: bool  # Nothing follows `next_state`.
    truncated: bool  # The episode was cut short, so `next_state` still has its value.

    @property
    def reward(self) -> float:
        return sum(self.rewards.values())


class Learner(Protocol):
    """Built as `Learner(choices, settings)`.

    Only `learn`, `end_episode` and `restore` may change what it will do next. That lets a
    checkpoint taken in the middle of a decision stand for the boundary before it.
    """

    def choose(
        self,
        state: State,
        allowed: Sequence[int],
        rng: np.random.Generator,
        costs: Sequence[float] | None = None,
    ) -> int:
        """Pick one of `allowed`. `costs`, one for each action, come off the actions' values."""

    def values(self, state: State) -> Sequence[float]:
        """Return the expected value of each action, without any bonus for exploring."""

    def learn(self, transition: Transition) -> None: ...

    def end_episode(self) -> None: ...

    def snapshot(self) -> dict[str, Any]:
        """Return everything learned, as data that survives JSON exactly."""

    def restore(self, snapshot: dict[str, Any]) -> None: ...


def chosen_action(choice: Any, allowed: Sequence[int], learner: Setting) -> int:
    """Refuse an action that is vetoed, out of stock or no action at all."""
    if not (isinstance(choice, int | np.integer) and choice in allowed):
        wanted = f"one of the action numbers in `allowed`, {list(allowed)!r:.80}"
        raise learner.error(f"choose() must return {wanted}, not {choice!r:.80}")
    return int(choice)


def saved_states(data: Any, choices: Choices) -> list[State]:
    """Read a snapshot's list of states."""
    width = len(choices.features)
    for labels in data:
        if not isinstance(labels, list | tuple) or list(map(type, labels)) != [str] * width:
            raise ValueError(f"expected a state of {width} labels, not {labels!r:.60}")
    return [tuple(labels) for labels in data]


def saved_numbers(data: Any, *shape: int, least: float = -LARGEST) -> Array:
    """Read a snapshot's number, or its nested lists of numbers."""
    numbers = np.array(data)
    if numbers.size == 0 and 0 in shape:
        return np.zeros(shape)
    if numbers.shape != shape or numbers.dtype.kind not in "iuf":
        size = " by ".join(map(str, shape))
        raise ValueError(f"expected {size} numbers" if shape else "expected a number")
    numbers = numbers.astype(float)
    if not ((numbers >= least) & (numbers <= LARGEST)).all():
        raise ValueError("a number is out of range")
    return numbers


def best_action(
    values: Sequence[float],
    allowed: Sequence[int],
    rng: np.random.Generator,
    costs: Sequence[float] | None,
) -> int:
    """Return the allowed action of highest value after costs. Ties break at random."""
    if costs is not None:
        values = list(map(operator.sub, values, costs))
    if len(allowed) == len(values):
        best = max(values)
        ties = values.count(best)
        if ties == 1:
            return values.index(best)
        while 4 * ties > len(values):  # Then drawing until one is hit beats listing them.
            if values[action := any_action(allowed, rng)] == best:
                return action
    else:
        best = max([values[action] for action in allowed])
    return any_action([action for action in allowed if values[action] == best], rng)


def any_action(actions: Sequence[int], rng: np.random.Generator) -> int:
    # Several times quicker than rng.choice or rng.integers.
    return actions[int(rng.random() * len(actions))]
