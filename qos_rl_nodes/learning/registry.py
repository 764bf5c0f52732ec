"""Learners by name. A learner's module is imported only when it is asked for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qos_rl_nodes.common.errors import InputError, suggest
from qos_rl_nodes.common.plugins import blamed
from qos_rl_nodes.common.settings import Setting

if TYPE_CHECKING:
    from qos_rl_nodes.learning.learner import Choices, Learner

DEFAULT_LEARNER = "bayesian"
LEARNERS = {
    "bayesian": "qos_rl_nodes.learning.bayesian.learner:Bayesian",
    "q_learning": "qos_rl_nodes.learning.q_learning:QLearning",
    "summing": "qos_rl_nodes.learning.summing:Summing",
    "w_learning": "qos_rl_nodes.learning.w_learning:WLearning",
    "dyna": "qos_rl_nodes.planning.models.learners:Dyna",
    "mcts": "qos_rl_nodes.planning.models.learners:Mcts",
}
_TIMED_DEFAULT = "qos_rl_nodes.learning.bayesian.timed:TimedBayesian"
_METHODS = ("choose", "values", "learn", "end_episode", "snapshot", "restore")


def resolve(name: str) -> str:
    """Return the name under which a run records its learner."""
    if name == "default":
        return DEFAULT_LEARNER
    if name in LEARNERS or ":" in name:
        return name
    hint = suggest(name, ["default", *LEARNERS])
    raise InputError(f"unknown learner '{name}'{hint} (name your own as package.module:Class)")


def make_learner(name: str, choices: Choices, settings: Setting) -> Learner:
    """Build a shipped learner, or a user's own from its import path."""
    timed_default = choices.timed and resolve(name) == DEFAULT_LEARNER
    path = _TIMED_DEFAULT if timed_default else LEARNERS.get(resolve(name), name)
    named = Setting.of(path, "learner", name)
    kind = named.imported()
    if missing := [method for method in _METHODS if not callable(getattr(kind, method, None))]:
        raise InputError(f"'{name}' is not a learner: it lacks {', '.join(missing)}")
    with blamed(named, f"{path.rpartition(':')[2]}(choices, settings)"):
        learner: Learner = kind(choices, settings)
    return learner
