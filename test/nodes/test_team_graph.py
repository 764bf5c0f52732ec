"""A team of three on a user's own task: each walks a chain that pays only at its far end."""

import csv
import json
import os
import signal
from pathlib import Path

import pytest
from qos_rl_nodes.msg import Decision, Metric

WORLD = """
from types import SimpleNamespace
from qos_rl_nodes.common.stage import Port
from qos_rl_nodes.common.world import World

class Chains(World):
    def __init__(self, settings, setup):
        self.length = settings["length"].integer()
        self.places = dict.fromkeys(setup.robots, 0)
        self.inputs = {f"{robot}/move": Port("std_msgs/msg/String") for robot in setup.robots}
        self.outputs = {f"{robot}/place": Port("std_msgs/msg/String") for robot in setup.robots}

    def resume(self, bookmark): ...

    def step(self, now, messages):
        moves = {topic.split("/")[0]: message.data for topic, message in messages}
        for robot, place in self.places.items():
            onward = moves.get(robot) == "on" and place < self.length
            self.places[robot] = place + 1 if onward else 0
        name = lambda place: "END" if place == self.length else str(place)
        return [(f"{r}/place", SimpleNamespace(data=name(p))) for r, p in self.places.items()]
"""
TASK = """
model: walk.roqme
robots: 3
options:
  length: {default: 4, sets: simulator.length}
  pay: {default: small, choices: {small: {}, large: {reward: {end: {scale: 1000}}}}}
state: [place]
actions: [back, "on"]
decision: {starts: place, ends: place}
episode: {terminates: {place: END}, decisions: 12}
reward: {end: {event: {place: END}, scale: 0.001}}
"""
ROBOT = """
simulator: {world: chains:Chains}
contexts: {place: {topic: place, type: std_msgs/msg/String, field: data}}
action: {topic: move, type: std_msgs/msg/String, message: {data: $action}}
"""
WALK = ("walk.yaml", "--robot", "chains.yaml")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    texts = {"chains.py": WORLD, "walk.yaml": TASK, "chains.yaml": ROBOT}
    for name, text in (texts | {"walk.roqme": "property calm"}).items():
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


def rows(folder):
    with Path(folder, "decisions.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(("pay", "reward"), [("small", "0.001"), ("large", "1000.0")])
def test_each_robot_learns_the_chain_at_any_scale(qos_rl, pay, reward):
    options = ("--pay", pay, "--length", 6, "--robots", 2)
    assert qos_rl("train", *WALK, *options, "--episodes", 60, "--out", "a")[0] == 0
    frozen = ("--checkpoint", "a", "--robots", 3, "--episodes", 2, "--out", "b")
    assert qos_rl("eval", "walk.yaml", *frozen)[0] == 0
    for robot in ("robot_1", "robot_2", "robot_3"):
        assert [row["reward"] for row in rows(f"b/{robot}")] == (["0.0"] * 5 + [reward]) * 2
    assert json.loads(Path("b/summary.json").read_text())["decisions"] == 36


def test_a_team_gives_the_same_through_ros(graph, qos_rl):
    metrics = graph.listen(Metric, "/crew/robot_2/qos/calm")
    # Slowly enough to be discovered before it ends.
    options = ("--minutes", 0.5, "--speed", 5, "--namespace", "crew")
    run = graph.qos_rl("run", *WALK, *options, "--out", "a")
    graph.wait_for(lambda: run.poll() is not None)
    assert run.returncode == 0, run.output
    assert metrics
    assert qos_rl("train", *WALK, "--minutes", 0.5, "--out", "b")[0] == 0
    for robot in ("robot_1", "robot_2", "robot_3"):
        assert len(rows(f"a/{robot}")) > 200
        assert rows(f"a/{robot}") == rows(f"b/{robot}")


def test_a_killed_robot_comes_back_with_what_it_had_learned(graph):
    heard = [graph.listen(Decision, f"robot_{n}/sim/qos_rl/decisions") for n in (1, 2)]
    run = graph.qos_rl("run", *WALK, "--robots", 2, "--minutes", 99, "--speed", 5, "--out", "a")
    graph.wait_for(lambda: len(heard[0]) > 100)
    [victim] = [pid for pid, words in run.children().items() if "__ns:=/robot_1" in words]
    os.kill(victim, signal.SIGKILL)
    graph.spin(0.3)
    counts = [len(decisions) for decisions in heard]
    graph.wait_for(lambda: all(len(d) > n + 20 for d, n in zip(heard, counts, strict=True)))
    assert heard[0][counts[0]].id > 20
    assert run.stop() == 0
    ids = [int(row["decision"]) for row in rows(graph.folder / "a/robot_1")]
    assert ids == list(range(1, len(ids) + 1))
