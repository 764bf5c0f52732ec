"""Progress estimators, conditional events and decisions that outlast their end."""

import pytest
from test_selector import Bench

from qos_rl_nodes.common.errors import InputError

BY_EVENTS = {"starts": "size", "ends": "size"}
NEARER = {"progress": "gap", "towards": "lower", "scale": 2}


def bench(folder, decision=BY_EVENTS, **terms):
    return Bench(folder, decision=decision, reward={"good": None, **terms})


def test_progress_pays_for_the_net_change_during_its_action(tmp_path):
    b = bench(tmp_path, left=NEARER | {"during": "left"}, right=NEARER | {"during": "right"})
    b.feed(gap=9.0)
    b.feed(size="S", gap=5.0)
    for gap in (4.0, 4.5):
        b.feed(gap=gap)
    b.feed(size="M", gap=3.5)
    assert b.lessons[0].rewards == {"left": 3.0, "right": 0.0}


def test_progress_counts_only_while_its_condition_holds(tmp_path):
    b = bench(tmp_path, near=NEARER | {"while": {"loaded": True}, "patience": 1})
    b.feed(size="S", gap=5.0, loaded=False)
    b.feed(gap=4.0, loaded=True, after=9)
    b.feed(gap=3.75, loaded=False)
    b.feed(gap=1.0, after=9)
    b.feed(size="M")
    assert [lesson.reward for lesson in b.lessons] == [0.5]


def test_a_behaviour_that_gets_nowhere_is_ended_and_another_chosen(tmp_path):
    b = bench(tmp_path, near=NEARER | {"patience": 2, "step": 0.5, "stalled": -7})
    b.feed(size="S", gap=5.0)
    for gap in (4.0, 3.0, 3.25, 2.75):  # The last two are no real progress.
        assert not b.lessons
        b.feed(gap=gap, after=1)
    assert [(lesson.reward, lesson.duration) for lesson in b.lessons] == [(-2.5, pytest.approx(4))]
    assert b.sent == ["go left"] * 2


def test_progress_that_was_not_seen_is_not_scored(tmp_path):
    b = bench(tmp_path, near=NEARER)
    for samples in ({"size": "S", "gap": 5.0}, {"gap": None}, {"gap": 1.0}, {"size": "M"}):
        b.feed(**samples)
    b.feed(size="L", gap=0.5)
    assert b.unscored == ["no value for a reward term", ""]


def test_an_event_is_judged_by_the_whole_of_its_batch(tmp_path):
    drop = {"event": {"held": False}}
    b = bench(
        tmp_path, home=drop | {"while": {"home": True}}, away=drop | {"while": {"home": False}}
    )
    b.feed(size="S", held=True, home=False)
    b.feed(held=False, home=True, size="M")
    assert b.lessons[0].rewards == {"home": 1, "away": 0}


def test_an_integral_counts_while_all_of_one_alternative_holds(tmp_path):
    quiet_hours = [{"night": True, "home": True}, {"guests": True}]
    b = bench(tmp_path, noise={"metric": "loud", "by": "integral", "while": quiet_hours})
    b.feed(size="S", loud=True, night=True, home=False, guests=False)
    b.feed(home=True, after=8)
    b.feed(night=False, after=2)
    b.feed(guests=True, after=16)
    b.feed(size="M", after=1)
    assert b.lessons[0].reward == pytest.approx(3)
    with pytest.raises(InputError, match="needs 'by: integral'"):
        bench(tmp_path / "other", noise={"metric": "loud", "while": quiet_hours})


@pytest.mark.parametrize(("night", "unscored"), [(True, "no value for a reward term"), (False, "")])
def test_an_integral_needs_a_value_for_the_seconds_that_count(tmp_path, night, unscored):
    b = bench(tmp_path, noise={"metric": "loud", "by": "integral", "while": {"night": True}})
    b.feed(size="S", loud=True, night=night)
    b.feed(loud=None)
    b.feed(loud=True, after=9)
    b.feed(size="M")
    b.feed(size="S")
    assert b.unscored == [unscored, ""]


def test_a_decision_lasts_while_a_reflex_finishes(tmp_path):
    b = bench(tmp_path, BY_EVENTS | {"lasts_while": {"unloading": True}}, done={"event": "done"})
    b.feed(size="S", unloading=False)
    b.feed(size="M", unloading=True)
    b.feed(size="L")
    assert not b.lessons
    b.feed(done=True, unloading=False)
    assert [(each.state, each.reward, each.next_state) for each in b.lessons] == [
        (("S",), 1, ("L",))
    ]
    assert len(b.sent) == 2


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"during": "lefty"}, "did you mean 'left'"),
        ({"towards": None}, "towards: is required"),
        ({"stalled": -1}, "needs 'patience'"),
        ({"patience": 0}, "must be above 0"),
    ],
)
def test_a_bad_estimator_is_refused(tmp_path, change, words):
    with pytest.raises(InputError, match=words):
        bench(tmp_path, near=NEARER | change)
