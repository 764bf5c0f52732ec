import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

pytest.importorskip("gymnasium")

from gymnasium.error import ClosedEnvironmentError, ResetNeeded
from gymnasium.utils.env_checker import check_env
from std_msgs.msg import Bool, String
from std_srvs.srv import SetBool

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.environment import LiveEnv


def test_steps_are_the_graphs_own_decisions(graph, qos_rl):
    qos_rl("new", "patrol")
    steps = []
    with LiveEnv("patrol.yaml", numbers=["speed"], out="run") as env:
        with pytest.raises(ResetNeeded):
            env.step(0)
        seen, _ = env.reset()
        for wrong in (3, 1.0, "fast", [1]):
            with pytest.raises(ValueError, match="not allowed"):
                env.step(wrong)
        for number in range(1, 16):
            assert seen in env.observation_space
            action, state = number % 3, seen[:4].tolist()
            seen, reward, terminated, truncated, info = env.step(action)
            assert (terminated, truncated, info["scored"]) == (False, number == 10, True)
            assert seen[4] == pytest.approx((0.15, 0.3, 0.5)[action])
            steps.append((state, env.actions[action], reward))
            if truncated:
                seen, _ = env.reset()
        check_env(env, skip_render_check=True, skip_close_check=True)
    with pytest.raises(ClosedEnvironmentError):
        env.reset()

    def step(row):
        crowded, high = row["crowding"] == "CROWDED", row["battery"] == "HIGH"
        return [not crowded, crowded, not high, high], row["action"], float(row["reward"])

    rows = list(csv.DictReader(Path("run/decisions.csv").read_text().splitlines()))
    assert list(map(step, rows[:15])) == steps


LAMP = """
model: lamp.roqme
state: [dark]
actions: [bright, dim]
decision: {starts: dark, timeout: 0.1}
episode: {decisions: 100}
reward: {ease: {metric: ease}}
contexts: {dark: {topic: dark, type: std_msgs/Bool, field: data}}
action: {topic: lamp, type: std_msgs/String, message: {data: $action}}
"""


@pytest.mark.hardware
def test_an_action_that_was_long_in_coming_heeds_the_gate_and_the_state(graph, qos_rl):
    Path("lamp.roqme").write_text("context dark : boolean property ease")
    Path("lamp.yaml").write_text(LAMP)
    acts, dark = graph.listen(String, "lamp"), Bool(data=True)
    sensor = graph.node.create_publisher(Bool, "dark", 10)
    graph.node.create_timer(0.05, lambda: sensor.publish(dark))

    def result(call):
        graph.wait_for(call.done)
        return call.result()

    with ThreadPoolExecutor(1) as learner, LiveEnv("lamp.yaml", robot="lamp.yaml") as env:
        graph.call(SetBool, "safety_gate/enable", data=True)
        result(learner.submit(env.reset))
        graph.call(SetBool, "safety_gate/enable", data=False)
        graph.spin(0.3)
        stepping = learner.submit(env.step, 0)
        graph.spin(1)
        assert not acts

        dark.data = False
        graph.spin(0.3)
        graph.call(SetBool, "safety_gate/enable", data=True)
        seen, *_, info = result(stepping)
        assert (seen.tolist(), info["executed"], acts) == ([1, 0], None, [])
        graph.spin(0.3)
        assert result(learner.submit(env.step, 1))[-1]["executed"] == 1
        assert graph.wait_for(lambda: acts) == [String(data="dim")]


def test_it_says_what_it_lacks(qos_rl):
    with pytest.raises(InputError, match="the labels of 'gender' are not known"):
        LiveEnv("santabot")
    with pytest.raises(InputError, match="did you mean 'robot'"):
        LiveEnv("santabot", robt="sim2d")
    labels = {"gender": ["BOY"], "color": ["RED"]}
    for options, complaint in (
        ({"numbers": ["age"]}, "'age' has labels"),
        ({"labels": {"colour": []}}, "did you mean 'color'"),
        ({"checkpoint": "run"}, "the learner is yours"),
    ):
        with pytest.raises(InputError, match=complaint):
            LiveEnv("santabot", **({"labels": labels} | options))
    assert not list(Path().iterdir())
