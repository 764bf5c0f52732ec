"""The learners for behaviours that run until an event."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from learner_rig import build, choices_of, step

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.learning.contract import wander

TIMED = replace(choices_of(1, 2, 0.9), timed=True)
A, B = ("a",), ("b",)


def lasting(seconds, *arguments, **options):
    return replace(step(*arguments, **options), duration=seconds)


def test_summing_tries_everything_once_and_then_takes_the_largest_sum():
    learner, rng = build("summing", choices_of(1, 3)), np.random.default_rng(0)
    for _ in range(3):
        action = learner.choose(A, (0, 1, 2), rng)
        learner.learn(step(A, action, (1, 5, 2)[action]))
    assert learner.values(A) == (1, 5, 2)
    learner.learn(step(A, 1, -3.5))
    assert learner.choose(A, (0, 1, 2), rng) == 2


@pytest.mark.parametrize(
    ("name", "settings"), [("default", {}), ("q_learning", {"learning_rate": 1})]
)
def test_values_are_discounted_by_the_second(name, settings):
    learner = build(name, TIMED, **settings)
    for _ in range(60):
        learner.learn(lasting(2, A, 0, 1.0))
        learner.learn(lasting(10, A, 1, 3.0))  # More for each decision, and less for each second.
    best = 0.5 / -math.log(0.9)
    other = (0.3 / -math.log(0.9)) * (1 - 0.9**10) + 0.9**10 * best
    assert learner.values(A) == pytest.approx((best, other), rel=0.04)


def test_no_action_gets_the_credit_for_the_weather():
    """A windfall comes at random, whatever is done. Action 0 earns a little more meanwhile."""
    right = 0
    for seed in range(10):
        learner, rng = (
            build("default", replace(TIMED, features=("f", "g"))),
            np.random.default_rng(seed),
        )
        place, weather = 0, 0
        for _ in range(150):
            state, action, seconds = (
                (str(place), str(weather)),
                int(rng.integers(2)),
                rng.exponential(1),
            )
            turns = rng.random() < 0.2
            place, weather = (place, 1 - weather) if turns else (1 - place, weather)
            reward = 10.0 * turns + seconds * (action == 0)
            learner.learn(lasting(seconds, state, action, reward, (str(place), str(weather))))
        right += sum(np.argmax(learner.values((p, w))) == 0 for p in "01" for w in "01")
    assert right >= 37


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_it_explores_to_the_end_of_a_chain_at_any_scale(scale):
    learner, rng, link = build("default", TIMED), np.random.default_rng(1), 0
    for _ in range(300):
        state = (str(link),)
        action = learner.choose(state, (0, 1), rng)
        link = link + 1 if action == link % 2 else 0
        learner.learn(lasting(0.5, state, action, scale * (link == 8), (str(link % 8),)))
        link %= 8
    assert [np.argmax(learner.values((str(n),))) for n in range(8)] == [0, 1] * 4


def advised(seconds, state, action, pay, progress, following):
    rewards = {"pay": pay, "progress": progress}
    return replace(lasting(seconds, state, action, 0, following), rewards=rewards)


@pytest.mark.parametrize(("advice", "best_at_a"), [((), 1), (("progress",), 0)])
def test_advice_is_no_reason_to_go_where_it_is_given(advice, best_at_a):
    """Straying from A to B earns nothing, but coming back is progress."""
    learner = build("default", replace(TIMED, advice=advice))
    for _ in range(50):
        learner.learn(advised(1, A, 0, 1.0, 0.0, A))
        learner.learn(advised(1, A, 1, 0.0, 0.0, B))
        learner.learn(advised(1, B, 0, 0.0, 0.0, A))
        learner.learn(advised(1, B, 1, 0.0, 9.0, A))
    assert [np.argmax(learner.values(state)) for state in (A, B)] == [best_at_a, 1]


def test_advice_that_varies_does_not_seep_into_earlier_choices():
    """Only B has advice, and it changes from plan to plan. Its size must not show at A."""

    def values_at_a(scale):
        learner = build("default", replace(TIMED, advice=("progress",)))
        rng, values = np.random.default_rng(0), []
        for _ in range(60):
            learner.learn(advised(0.2, A, 0, 0.02, 0.0, A))
            learner.learn(advised(0.2, A, 1, 0.0, 0.0, B))
            for action in (0, 1):
                learner.learn(advised(0.2, B, action, 0.0, scale * rng.normal(), B))
            values += learner.values(A)
        return values

    assert values_at_a(100) == pytest.approx(values_at_a(1))


def test_with_nothing_but_advice_its_scale_changes_no_choice():
    def choices(scale):
        learner = build("default", replace(TIMED, advice=("progress",)))
        rng, made = np.random.default_rng(0), []
        for state in (A, B) * 40:
            made.append(learner.choose(state, (0, 1), rng))
            progress = scale * rng.normal(made[-1])
            learner.learn(advised(1, state, made[-1], 0.0, progress, A if state == B else B))
        return made

    assert choices(2**-10) == choices(1) == choices(2**10)


def test_one_unlucky_try_does_not_rule_out_what_advice_favours_elsewhere():
    learner, rng = build("default", replace(TIMED, advice=("progress",))), np.random.default_rng(0)
    for _ in range(20):
        learner.learn(advised(2, A, 0, 0.0, 0.0, A))
        learner.learn(advised(2, A, 1, 0.0, 2.0, A))
    learner.learn(advised(2, B, 1, 0.0, -3.0, B))
    for _ in range(10):
        action = learner.choose(B, (0, 1), rng)
        learner.learn(advised(2, B, action, 0.0, 2.0 * action, B))
    assert np.argmax(learner.values(B)) == 1


def test_a_checkpoint_of_a_task_without_advice_opens():
    learner, resumed = build("default", TIMED), build("default", TIMED)
    learner.learn(lasting(2, A, 0, 1.0))
    saved = learner.snapshot()
    del saved["seen"]["advice"], saved["worth"]
    resumed.restore(saved)
    assert resumed.snapshot() == learner.snapshot()


@pytest.mark.parametrize("advised_too", [False, True])
def test_the_timed_default_resumes_bit_for_bit(advised_too):
    choices = replace(choices_of(2, 3, 0.9), timed=True, advice=("progress",) * advised_too)
    steady, resumed = build("default", choices), build("default", choices)
    for number, transition in enumerate(wander(choices, ("ab", "xyz"), 80, stocked=True)):
        saved, resumed = json.dumps(resumed.snapshot(), allow_nan=False), build("default", choices)
        resumed.restore(json.loads(saved))
        for learner in (steady, resumed):
            rewards = transition.rewards | {"progress": number % 3 - 1.0}
            learner.learn(replace(transition, duration=number % 5, rewards=rewards))
        assert steady.snapshot() == resumed.snapshot()


def test_the_goal_with_most_to_lose_leads():
    choices = replace(choices_of(1, 2), terms=("food", "harm"))
    learner, rng = build("w_learning", choices, learning_rate=0.3), np.random.default_rng(0)
    for _ in range(200):
        for state, harm in ((A, 5.0), (B, 0.2)):
            eats = learner.choose(state, (0, 1), rng)
            rewards = {"food": 1.0 * eats, "harm": -harm * eats}
            learner.learn(replace(step(state, eats, 0), rewards=rewards))
    assert learner.values(A) == pytest.approx((0, -5))
    assert learner.values(B) == pytest.approx((0, 1))
    with pytest.raises(InputError, match="did you mean 'food'"):
        build("w_learning", choices, goals={"eat": ["fod"]})
