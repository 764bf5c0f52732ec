"""The parts of the handover that need no simulator."""

import json
import math

import numpy as np
import pytest
from scipy.special import stdtrit

from qos_rl_nodes.common.samples import ASSESSMENTS, BatchSender
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.learning.handover import experience
from qos_rl_nodes.learning.handover.experience import Archive, Follower, Lesson
from qos_rl_nodes.learning.handover.grid import Axis, Grid
from qos_rl_nodes.learning.handover.model import MAX_STRETCHES, Memory
from qos_rl_nodes.learning.handover.policy import Policy, policy_text
from qos_rl_nodes.learning.handover.referee import (
    LEARNED,
    TEACHING,
    TRIAL,
    Referee,
    Tally,
    students_t,
)
from qos_rl_nodes.learning.handover.regression import robust_fit
from qos_rl_nodes.learning.handover.spaces import Spaces, Support
from qos_rl_nodes.learning.handover.supplied import SuppliedPolicy
from qos_rl_nodes.learning.handover.values import regrets

GRID = Grid([Axis("a", (0, 1, 3, 7)), Axis("b", (-3, -1, 0, 2), True), Axis("c", (-1, 1))])
EVIDENCE = Setting.of({"margin": 0.05})
HOMING = {
    "state": ["way", "bearing"],
    "actions": ["speed", "turn"],
    "handover": {
        "grid": {"way": {"knots": [0, 0.5, 1, 2, 3, 4, 5, 6]}, "bearing": {"sectors": 16}}
    },
}


def test_interpolation_averages_and_is_exact_for_linear_functions():
    points = np.random.default_rng(0).uniform((0, -10, -1), (7, 10, 1), (300, 3))
    nodes, weights = GRID.corners(points)
    assert weights.min() >= 0
    mixed = (GRID.nodes()[nodes] * weights[:, :, None]).sum(axis=1)
    assert mixed[:, ::2] == pytest.approx(points[:, ::2], abs=1e-5)
    for point, own_nodes, own_weights in zip(points, nodes, weights, strict=True):
        assert GRID.simplex(point) == (list(own_nodes), pytest.approx(own_weights, abs=1e-6))


def test_distances_agree_with_brute_force():
    marked = np.random.default_rng(1).random(GRID.size) < 0.1
    places = GRID.places(GRID.nodes())
    apart = np.abs(places[:, None] - places[marked])
    apart[..., 1] = np.minimum(apart[..., 1], 4 - apart[..., 1])
    assert GRID.distances(marked) == pytest.approx(np.linalg.norm(apart, axis=2).min(axis=1) / 2)


def test_a_fit_finds_the_true_terms_among_jumps():
    rng = np.random.default_rng(2)
    terms = rng.uniform(-1, 1, (400, 60))
    targets = 2 * terms[:, 3] - terms[:, 40] + rng.normal(0, 0.05, 400)
    targets[::7] += rng.choice([-9, 9], 58)
    weights = robust_fit(terms, targets, np.ones(60))
    assert list(np.flatnonzero(weights)) == [3, 40]
    assert weights[[3, 40]] == pytest.approx([2, -1], abs=0.03)


def wandering(rng):
    """Random driving within 3 m of a goal, at a cost of 1 a second."""
    rows, way, bearing = [], 2.0, rng.uniform(-3, 3)
    while 0.5 < way < 3 and len(rows) < 400:
        if len(rows) % 6 == 0:
            speed, turn = rng.uniform(0, 1), rng.uniform(-1, 1) + 0.3 * bearing
        swing = speed * math.sin(bearing) / way - turn
        after = (
            way - 0.1 * speed * math.cos(bearing),
            math.remainder(bearing + 0.1 * swing, math.tau),
        )
        rows.append((way, bearing, *after, speed, turn, -0.1, 0.1, 1, 0, after[0] <= 0.5))
        way, bearing = after
    return Lesson.read(next(experience.lesson_texts(rows)), 2, 1)


def test_values_lead_to_the_goal_and_know_where_they_have_no_data():
    spaces, rng = Spaces(Setting.of(HOMING), 1.0, 2.0), np.random.default_rng(3)
    memory, support = Memory(spaces), Support(spaces)
    for _ in range(30):
        memory.add(lesson := wandering(rng))
        support.add(lesson.states, lesson.actions)
    table = regrets(spaces, memory.model(), support.novelty(), 0.4, 0.99, 0.3)
    text = policy_text(spaces.states, spaces.actions, table, support.familiar(), True)
    policy = Policy(text, HOMING["state"])
    assert policy.act((2, 0)) == pytest.approx((1, 0), abs=0.3)
    assert policy.act((2, 1))[1] > 0.8 > -0.8 > policy.act((2, -1))[1]
    assert policy.best_of((2, 1), [(1, -1), (1, 1), (0, 0)]) == 1
    assert policy.act((5.5, 0)) is policy.act((60, 0)) is None
    with pytest.raises(ValueError, match="not one for"):
        Policy(text, ["way", "other"])
    for _ in range(200):
        memory.add(lesson)
    assert len(memory._stretches) <= MAX_STRETCHES


def test_a_learner_gets_each_lesson_once_over_a_bad_link():
    rng, archive, follower, got = np.random.default_rng(4), Archive(), Follower(), []
    lessons = [f"{n} " + "x" * 20_000 for n in range(40)]
    for now in range(400):
        offers = []
        if now < len(lessons):
            archive.add(lessons[now])
            offers.append(archive.offer(now))
        offers += [out for _, asked in follower.ask(now) for out in archive.answer(asked.data)]
        for _, offer in offers * 2:
            if not 10 < now < 60 and rng.random() < 0.5:
                got += follower.take(offer.data)
    assert got == lessons
    assert follower.caught_up


def test_the_archive_is_bounded_and_keeps_the_first_and_the_latest():
    archive = Archive()
    for number in range(2000):
        archive.add(f"{number:010000}")
    assert sum(map(len, archive.lessons.values())) <= experience.MAX_ARCHIVE_BYTES
    assert {0, 49, 1999} <= archive.lessons.keys()


def refereed(seed, learner_mean, runs=25, referee=None, **flags):
    rng, referee, phases = np.random.default_rng(seed), referee or Referee(EVIDENCE), []
    for episode in range(1, runs + 1):
        referee.begin(has_policy=True)
        phases.append(referee.phase)
        own = referee.phase != TEACHING
        tally = Tally(**flags)
        tally.add(rng.normal(learner_mean if own else -100, 8), own)
        referee.finish(tally, episode)
    return referee, phases


@pytest.mark.parametrize(("mean", "least", "most"), [(-70, 200, 200), (-105, 0, 20), (-125, 0, 0)])
def test_control_passes_on_evidence(mean, least, most):
    """At -105, which is the margin, each of a run's few candidates has a 5% chance at most."""
    assert least <= sum(bool(refereed(s, mean)[0].handover_episode) for s in range(200)) <= most


def test_control_goes_back_when_performance_drops_even_after_a_restart():
    before, phases = refereed(0, -40, 10)
    assert phases == [TEACHING] * 3 + [TRIAL] * 3 + [LEARNED] * 4
    after = Referee(EVIDENCE)
    after.restore(json.loads(json.dumps(before.snapshot())))
    assert (after.phase, after.reason) == (LEARNED, before.reason)
    assert refereed(1, -150, 4, after)[1][-1] == TEACHING
    assert "performance dropped" in after.reason


@pytest.mark.parametrize("how", ["overruled", "stranded"])
def test_a_trial_that_was_broken_off_counts_against_the_learner(how):
    assert not refereed(0, -40, **{how: True})[0].handover_episode


def test_control_goes_back_from_a_policy_that_strands_the_robot():
    referee, _ = refereed(0, -40, 6)
    assert refereed(1, -40, 4, referee, stranded=True)[1] == [LEARNED] * 3 + [TEACHING]


def test_a_slow_teacher_skips_states_that_have_piled_up():
    teachers = {"mine": {"callable": "handover_rig:circling"}}
    task = {"handover": {"teachers": teachers}, "decision": {"starts": "way", "ends": "way"}}
    stage, sender = SuppliedPolicy(Setting.of(task)), BatchSender()
    now, ages = 50.0, []
    for tick in range(100):
        now = max(now, 50 + tick / 10)
        if stage.step(now, [(ASSESSMENTS, sender.batch(tick / 10, [("way", 1.0)]))]):
            ages.append(now - 50 - tick / 10)
            now += 0.15
    assert len(ages) > 60
    assert max(ages) < 0.25


@pytest.mark.parametrize("freedom", [2, 2.4, 7.5, 26])
def test_students_t_agrees_with_scipy(freedom):
    for risk in (0.5, 0.05, 0.01, 3e-5):
        assert students_t(freedom, risk) == pytest.approx(stdtrit(freedom, 1 - risk), 1e-4, 1e-9)
