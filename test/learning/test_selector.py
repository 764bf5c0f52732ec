from types import SimpleNamespace

import pytest

from qos_rl_nodes.common.driving import SAFETY
from qos_rl_nodes.common.samples import ASSESSMENTS, BatchSender
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.stage import Reply
from qos_rl_nodes.learning.agent import Agent
from qos_rl_nodes.learning.journal import NOT_EXECUTED, Journal
from qos_rl_nodes.learning.pauses import Pauses
from qos_rl_nodes.learning.selector import Selector
from qos_rl_nodes.learning.task import Task

TASK = {
    "state": ["size"],
    "actions": ["left", "right"],
    "action": {"topic": "go", "type": "std_msgs/String", "message": {"data": "go $action"}},
    "decision": {"starts": {"busy": True}, "ends": {"busy": False}},
    "episode": {"decisions": 100},
    "reward": {"good": {"metric": "good"}},
}
SERVICE = {"topic": None, "message": None, "service": "go", "type": "std_srvs/Trigger"}


class Pupil:
    """Takes the first action allowed, and keeps what it is taught."""

    def __init__(self):
        self.lessons = []
        self.learn = self.lessons.append

    def choose(self, state, allowed, rng, costs=None):
        return allowed[0]

    def values(self, state):
        return [0.0, 0.0]

    def end_episode(self):
        pass


class Bench:
    def __init__(self, folder, gated=False, **changes):
        settings = Setting.of(TASK).overlaid(Setting.of(changes))
        task, pupil = Task(settings), Pupil()
        agent = Agent(task, pupil, 0)
        journal = Journal(folder, task, agent, [], {}, None)
        self.selector = Selector(task, agent, Pauses(settings, gated), journal, ["range"], None)
        self.lessons, self.sender, self.time = pupil.lessons, BatchSender(), 0.0
        self.sent, self.unscored = [], []

    def feed(self, *pairs, after=0.1, **samples):
        self.time += after
        self.send(ASSESSMENTS, self.sender.batch(self.time, [*pairs, *samples.items()]))

    def send(self, topic, message):
        for topic_out, out in self.selector.step(self.time, [(topic, message)]):
            if hasattr(out, "unscored"):
                self.unscored.append(out.unscored)
            else:
                self.sent.append(getattr(out, "data", topic_out))

    def decide(self, *middle):
        self.feed(size="S", busy=True, good=0.5)
        for samples in middle:
            self.feed(**samples)
        self.feed(busy=False, good=0.75)


@pytest.fixture
def bench(tmp_path):
    return lambda **changes: Bench(tmp_path, **changes)


def test_a_metric_counts_by_final_value_change_or_integral(bench):
    terms = {by: {"metric": "good", "by": by, "scale": 2} for by in ("final", "change", "integral")}
    b = bench(reward={"good": None, **terms, "bump": {"event": "bump", "scale": -3}})
    b.feed(bump=True, good=0.1)
    b.feed(size="S", busy=True, good=0.5)
    b.feed(("good", 0.5), ("good", 0.25), ("bump", True), ("bump", True), after=2)
    b.feed(good=0.35, busy=False, after=1)
    [lesson] = b.lessons
    assert b.sent == ["go left"]
    assert lesson.duration == pytest.approx(3)
    expected = {"final": 0.7, "change": -0.3, "integral": 2 * (1 + 0.3), "bump": -6}
    assert lesson.rewards == pytest.approx(expected)


@pytest.mark.parametrize("fault", ["lost batch", "restart", "stale input"])
def test_a_decision_with_a_gap_is_unscored_and_the_next_is_not(bench, fault):
    b = bench()
    b.feed(size="S", busy=True, good=0.5)
    if fault == "lost batch":
        b.sender.batch(0, [])
    elif fault == "restart":
        b.sender = BatchSender()
    else:
        b.feed(range=None)
        b.feed(range=1.0)
    b.feed(busy=False)
    b.decide()
    assert [bool(reason) for reason in b.unscored] == [True, False]
    assert [lesson.id for lesson in b.lessons] == [2]


def test_a_fresh_state_never_borrows_from_the_last_subject(bench):
    b = bench(decision={"fresh_state_within": 1})
    b.decide()
    b.feed(busy=True)
    assert len(b.sent) == 1
    b.feed(size="L")
    b.feed(busy=False)
    b.feed(busy=True)
    b.feed(after=1.1)
    b.feed(busy=False)
    assert [lesson.state for lesson in b.lessons] == [("S",), ("L",), ("unknown",)]


def test_it_learns_from_what_was_executed(bench):
    b = bench(decision={"executed": "done"}, stock=2)
    b.decide({"done": "right"})
    b.decide({"done": True})
    b.decide({"done": "jammed"})
    b.decide({"done": "left"}, {"done": "right"})
    assert [lesson.action for lesson in b.lessons] == [1, 0]
    assert b.unscored == ["", "", "not executed", "more than one action"]


def test_decisions_can_follow_each_other_and_end_an_episode(bench):
    b = bench(
        decision={"starts": "size", "ends": "size"},
        episode={"decisions": 3, "terminates": {"size": "GOAL"}},
    )
    for size in ["A", "B", "GOAL", "A", "B", "A", "B", "A"]:
        b.feed(size=size, good=0.0)
    steps = [(*t.state, *t.next_state, t.terminated, t.truncated) for t in b.lessons]
    assert steps[:2] == [("A", "B", False, False), ("B", "GOAL", True, False)]
    assert steps[4] == ("A", "B", False, True)
    assert b.selector.agent.episodes_done == 2


def test_a_timeout_alone_paces_decisions(bench):
    b = bench(decision={"ends": None, "timeout": 1})
    b.feed(size="S", busy=True, good=0.5)
    for _ in range(6):
        b.feed(after=0.5)
    assert [round(lesson.duration, 6) for lesson in b.lessons] == [1, 1, 1]


def test_a_service_must_succeed_before_it_counts(bench):
    b = bench(action=SERVICE | {"reports": "done"})
    for reply in (Reply(True, ""), Reply(False, "jammed")):
        b.feed(size="S", busy=True, good=0.5)
        b.send("go", reply)
        b.feed(busy=False)
    assert b.sent == ["go", "left", "go"]
    assert b.unscored == ["", "not executed"]


def test_stock_can_wait_for_a_person(bench):
    b = bench(stock=1, restock="service", episode={"decisions": 1})
    for _ in range(3):
        b.decide()
    assert b.sent == ["go left", "go right"]
    assert [problem.subject for problem in b.selector.problems()] == ["stock"]
    b.selector.restock()
    b.decide()
    assert b.sent[-1] == "go left"


def test_nothing_is_done_or_learned_while_paused(bench):
    b = bench(pause_while=[{"docked": True}], contexts={"docked": {"timeout": 3}})
    b.decide()
    b.feed(docked=False)
    b.decide({"docked": True})
    b.decide()
    b.feed(docked=None)
    b.decide()
    assert (b.sent, b.unscored) == (["go left"], ["paused"])
    b.feed(docked=False)
    b.decide()
    assert len(b.lessons) == 1


def test_it_waits_for_the_gate_and_stops_when_that_falls_silent(bench):
    b = bench(gated=True)
    b.decide()
    b.send(SAFETY, SimpleNamespace(autonomous=False, rule="disabled", source=""))
    b.decide()
    assert not b.sent
    b.send(SAFETY, SimpleNamespace(autonomous=True, rule="", source=""))
    b.decide()
    b.decide({"after": 2})
    assert b.unscored == ["", "paused"]


@pytest.mark.parametrize("works", [True, False])
def test_a_reset_runs_between_episodes_and_falls_back_on_the_operator(bench, works):
    b = bench(episode={"decisions": 1}, reset={"service": "home", "type": "std_srvs/Trigger"})
    b.decide()
    b.decide()
    assert b.sent == ["go left", "home"]
    b.send("home", Reply(works, ""))
    if not works:
        b.decide()
        assert "behavior_selector/ready" in b.selector.problems()[0].text
        assert b.selector.pauses.confirm_reset()
    b.decide()
    assert len(b.lessons) == 2


def test_an_action_that_nobody_hears_is_not_learned_from(bench):
    rig, listened_to = bench(), set()
    rig.selector.watched = listened_to.__contains__
    rig.decide()
    listened_to.add("go")
    rig.decide()
    assert rig.unscored == [NOT_EXECUTED, ""]
    assert len(rig.lessons) == 1
