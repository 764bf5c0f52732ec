"""What every shipped learner promises, and how learners are found by name."""

import copy
import json
import os
import subprocess
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from learner_rig import Bandit, Chain, build, choices_of, step

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.learning import registry
from qos_rl_nodes.learning.contract import check_learner, wander
from qos_rl_nodes.learning.learner import best_action

every_learner = pytest.mark.parametrize("name", registry.LEARNERS)


def through_json(learner):
    return json.loads(json.dumps(learner.snapshot(), allow_nan=False))


@every_learner
@pytest.mark.parametrize(("features", "discount"), [(0, 0), (1, 0.9), (2, 0), (4, 1), (8, 0)])
def test_it_keeps_to_what_is_allowed_and_resuming_changes_no_bit(name, features, discount):
    choices, labels = choices_of(features, 3, discount), ["0123"] * features
    made = partial(build, name, choices)
    assert check_learner(Setting.of(name), made, choices, labels, decisions=130) == []


def damaged(data):
    """Yield copies of JSON data with one part replaced or removed."""
    yield from (None, "text", float("nan"), float("inf"), -1e200, [[1], 2])
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(min(len(data), 5)):
            shorter = copy.copy(data)
            del shorter[key]
            yield shorter
            for part in damaged(data[key]):
                changed = copy.copy(data)
                changed[key] = part
                yield changed
    else:
        yield from (-1, 0, 10**6)


@every_learner
def test_a_damaged_snapshot_is_refused_or_still_usable(name):
    choices = choices_of(2, 3, 0.9)
    learner = build(name, choices)
    *earlier, last = wander(choices, ["0123"] * 2, 13, stocked=True)
    for transition in earlier:
        learner.learn(transition)
    good, refused = through_json(learner), 0
    for data in damaged(good):
        try:
            learner.restore(data)
        except (ValueError, KeyError, TypeError):
            refused += 1
            continue
        learner.learn(last)
        assert np.isfinite(learner.values(last.state)).all()
    assert refused > 100


@every_learner
def test_a_snapshot_of_another_task_is_refused_and_changes_nothing(name):
    learner, other = build(name, choices_of(1, 2)), build(name, choices_of(2, 2))
    learner.learn(step(("a",), 0, 1.0))
    other.learn(step(("a", "b"), 0, 1.0))
    before = learner.snapshot()
    with pytest.raises(ValueError, match="labels"):
        learner.restore(other.snapshot())
    assert learner.snapshot() == before


def decisions_of_both_tasks():
    rng, bandit = np.random.default_rng(0), Bandit.additive((30, 30, 3), 4, 0)
    learners = build("bayesian", bandit.choices), build("bayesian", Chain.choices)
    actions = bandit.play(learners[0], rng, 300)[0], Chain(5, 0.2).play(learners[1], rng, 10)[0]
    return json.dumps([actions, [learner.snapshot() for learner in learners]])


def test_another_process_decides_the_same():
    here = Path(__file__).parent
    code = f"import {Path(__file__).stem} as t; print(t.decisions_of_both_tasks(), end='')"
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(here), *sys.path]),
        "PYTHONHASHSEED": "7",
        "OMP_NUM_THREADS": "4",
        "OPENBLAS_NUM_THREADS": "4",
    }
    there = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert there == decisions_of_both_tasks()


@pytest.mark.parametrize("allowed", [range(12), [0, 1, 2, 3, 9]])
@pytest.mark.parametrize("ties", [2, 4])
def test_ties_break_evenly(allowed, ties):
    rng, values = np.random.default_rng(0), [1.0] * ties + [0.0] * (12 - ties)
    picks = Counter(best_action(values, allowed, rng, None) for _ in range(2000))
    assert sorted(picks) == list(range(ties))
    assert min(picks.values()) > 0.85 * 2000 / ties


def test_costs_come_off_values():
    assert best_action([3.0, 2.0], (0, 1), np.random.default_rng(0), [1.5, 0.0]) == 1


def test_learners_are_found_by_name_or_import_path():
    assert registry.resolve("default") == registry.DEFAULT_LEARNER
    own = build("qos_rl_nodes.learning.q_learning:QLearning", choices_of(1, 2))
    assert own.values(("a",)) == (0, 0)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("qlearning", {}, "did you mean 'q_learning'"),
        ("no_such_module:Learner", {}, "no_such_module:Learner: cannot be imported"),
        ("collections:Counter", {}, "not a learner: it lacks choose"),
        ("q_learning", {"learning_rate": 2}, "at most 1"),
        ("bayesian", {"epsilon": 1}, "unknown key 'epsilon'"),
    ],
)
def test_a_bad_name_or_setting_gets_a_message(name, settings, message):
    with pytest.raises(InputError, match=message):
        build(name, choices_of(1, 2), **settings)
