"""Veto modules on small tasks of a user's own, through the real selector and reasoner."""

import json
import random

import pytest

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.samples import CONTEXTS, BatchSender
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.learning.agent import Agent
from qos_rl_nodes.learning.journal import Journal
from qos_rl_nodes.learning.pauses import Pauses
from qos_rl_nodes.learning.selector import Selector
from qos_rl_nodes.learning.task import Task
from qos_rl_nodes.qos.model import load_model
from qos_rl_nodes.qos.reasoner import Reasoner

ACTIONS = ["fast", "slow", "wait"]
TASK = {
    "state": ["floor"],
    "actions": ACTIONS,
    "action": {"topic": "go", "type": "std_msgs/String", "message": {"data": "$action"}},
    "decision": {"starts": {"busy": True}, "ends": {"busy": False}},
    "episode": {"decisions": 100},
    "reward": {"safe": {"metric": "safety"}},
}
MODEL = "context bump : eventtype\nproperty safety\nobservation bumped : bump undermines safety"
SKID = {"penalty": "bumped", "sees": "floor"}


class Hasty:
    """Takes the first action that it is allowed."""

    def __init__(self):
        self.lessons = []
        self.learn = self.lessons.append

    def choose(self, state, allowed, rng, costs=None):
        return allowed[0]

    def values(self, state):
        return [0.0] * 3

    def end_episode(self): ...


class Robot:
    def __init__(self, folder, modules, frozen=False, **more):
        settings = Setting.of(TASK | {"vetoes": {"modules": modules, **more}})
        (folder / "m.roqme").write_text(MODEL)
        self.reasoner = Reasoner(load_model(folder / "m.roqme"), settings)
        task = Task(settings)
        self.agent = Agent(task, Hasty(), 0, {"frozen": True} if frozen else None)
        self.vetoes = self.agent.extensions["vetoes"]
        journal = Journal(folder, task, self.agent, [], {}, None)
        self.selector = Selector(task, self.agent, Pauses(settings, False), journal, [], None)
        self.sender, self.time = BatchSender(), 0.0

    def feed(self, gap=False, **samples):
        self.time += 0.1
        batch = self.sender.batch(self.time, list(samples.items()), gap)
        sent = self.selector.step(self.time, self.reasoner.step(self.time, [(CONTEXTS, batch)]))
        return next((message.data for topic, message in sent if topic == "go"), None)

    def act(self, harms=(), floor="wet", gap=False, **contexts):
        action = self.feed(floor=floor, **contexts, busy=True)
        self.feed(gap, **({"bump": True} if action in harms else {}), busy=False)
        return action


@pytest.fixture
def robot(tmp_path):
    return lambda *arguments, **more: Robot(tmp_path, *arguments, **more)


def test_an_observation_vetoes_a_move_only_where_it_did_harm(robot):
    rover = robot({"skid": SKID, "noise": {"penalty": "horn"}})
    assert [rover.act(["fast"]) for _ in range(3)] == ["fast", "slow", "slow"]
    assert rover.act(floor="dry") == "fast"
    assert rover.vetoes.modules["skid"].vetoes() == ["action = fast, floor = wet"]
    assert rover.vetoes.modules["noise"].vetoes() == [], "only the module that was penalised"
    assert rover.agent.learner.lessons[1].next_allowed == [1, 2]


def test_a_false_alarm_is_forgotten_but_real_harm_is_tried_only_twice(robot):
    rover = robot({"skid": SKID}, retry_after=20)
    rover.act(["fast"])
    assert [rover.act() for _ in range(60)][30:] == ["fast"] * 30
    assert rover.act(["fast"]) == rover.act() == "fast", "a clean record outweighs one alarm"
    assert [rover.act(["fast"], "icy") for _ in range(500)].count("fast") == 2


def test_steady_noise_leaves_the_harmless_move_and_bans_the_harmful(robot):
    rover, rng = robot({"skid": SKID}, retry_after=20), random.Random(0)
    odds = {"fast": 0.85, "slow": 0.05}
    taken = [rover.act([a for a, p in odds.items() if rng.random() < p]) for _ in range(1500)]
    assert taken.count("fast") <= 8
    assert taken.count("slow") > 1400


def test_a_move_that_turns_harmful_is_soon_vetoed(robot):
    rover = robot({"skid": SKID})
    assert {rover.act() for _ in range(300)} == {"fast"}
    assert [rover.act(["fast"]) for _ in range(50)].count("fast") == 4


def test_nothing_is_learned_across_a_gap_in_the_evidence(robot):
    rover = robot({"skid": SKID})
    assert rover.act(["fast"], gap=True) == rover.act() == "fast"


@pytest.mark.parametrize(("more", "last"), [({}, "slow"), ({"fallback": "wait"}, "wait")])
def test_with_every_action_vetoed_it_takes_the_fallback_or_the_least_bad(robot, more, last):
    rover = robot({"skid": SKID}, **more)
    assert [rover.act(ACTIONS) for _ in range(3)] == ACTIONS
    rover.act(ACTIONS)
    assert rover.act(ACTIONS) == last
    assert "every action was vetoed" in rover.selector.problems()[0].text


def test_an_ordered_value_vetoes_all_that_is_worse_for_any_move(robot):
    rover = robot({"near": {"penalty": "bumped", "after": "gap_$action", "worse": "lower"}})

    def act(harms, *gaps):
        return rover.act(harms, **{f"gap_{a}": gap for a, gap in zip(ACTIONS, gaps, strict=True)})

    assert act(["fast"], 0.2, 0.5, 0.9) == "fast"
    assert act([], 0.1, 0.2, 0.9) == "wait"
    assert act([], 0.21, 0.2, 0.9) == "fast"
    assert rover.vetoes.modules["near"].vetoes() == ["gap_$action ≤ 0.2"]
    # It was a false alarm, which tries at other values clear.
    assert [act([], 0.1 + n / 1e4, 0.5, 0.9) for n in range(150)][-20:] == ["fast"] * 20


def test_a_blind_module_holds_the_robot(robot):
    rover = robot({"near": {"penalty": "bumped", "after": "gaps"}})
    assert rover.feed(floor="wet", gaps=(1.0, 2.0), busy=True) is None
    assert "a value for each action" in rover.selector.problems()[0].text
    assert rover.feed(gaps=(1.0, 2.0, 3.0)) == "fast"


def test_a_frozen_policy_keeps_the_vetoes_and_never_retries(robot):
    rover, frozen = (robot({"skid": SKID}, frozen, retry_after=1) for frozen in (False, True))
    rover.act(["fast"])
    saved = json.loads(json.dumps(rover.vetoes.snapshot()))
    frozen.vetoes.restore(saved)
    assert {frozen.act(["slow"]) for _ in range(10)} == {"slow"}
    with pytest.raises(InputError, match="rename the module"):
        robot({"skid": SKID | {"sees": "speed"}}).vetoes.restore(saved)


def test_a_module_that_is_dropped_for_a_while_forgets_nothing(robot):
    rover, without = robot({"skid": SKID}), robot({"other": SKID})
    rover.act(["fast"])
    without.vetoes.restore(saved := rover.vetoes.snapshot())
    assert saved["modules"]["skid"]["penalties"] == 1
    assert without.vetoes.snapshot()["modules"]["skid"] == saved["modules"]["skid"]


@pytest.mark.parametrize(
    ("module", "words"),
    [
        ({"sees": "floor"}, "penalty: is required"),
        ({"penalty": "bumped", "see": "floor"}, "did you mean 'sees'"),
        ({"penalty": "bumped", "worse": "lower"}, "needs a number"),
        ({"penalty": "bumped", "tolerance": 1}, "at most 0.9"),
    ],
)
def test_a_bad_module_is_refused(robot, module, words):
    with pytest.raises(InputError, match=words):
        robot({"skid": module})
