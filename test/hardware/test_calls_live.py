"""Services and actions as stages call them, on the nodes' own executor."""

from types import SimpleNamespace

import pytest
import rclpy
from fixtures.stand_ins import Gripper, StandIn
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String
from std_srvs.srv import Trigger

from qos_rl_nodes.common.effector import Effector
from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.nodes import calls
from qos_rl_nodes.nodes.base import BaseNode
from qos_rl_nodes.nodes.host import make_executor
from qos_rl_nodes.nodes.ports import Ports

SERVICE = {"service": "dispense", "type": "std_srvs/Trigger"}
ACTION = {
    "action": "gripper_controller/gripper_cmd",
    "type": "control_msgs/ParallelGripperCommand",
    "message": {"command": {"name": ["finger"], "position": [0]}},
    "succeeds_if": "stalled",
}


@pytest.fixture
def client(graph, stand_ins):
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node, executor = BaseNode("client"), make_executor()
    executor.add_node(node)

    def wait_for(condition):
        graph.wait_for(lambda: executor.spin_once(0.01) or condition())

    def bind(settings, **changes):
        effector, replies = Effector(Setting.of(settings | changes), ["go"]), []
        stage = SimpleNamespace(inputs={}, outputs=effector.outputs)
        ports = Ports(node, stage, lambda _, reply: replies.append(reply))

        def call():
            count = len(replies)
            ports.send([effector.perform("go")])
            wait_for(lambda: len(replies) > count)
            return replies[-1][:2]

        return SimpleNamespace(call=call, ports=ports, effector=effector, replies=replies)

    yield SimpleNamespace(bind=bind, wait_for=wait_for)
    executor.shutdown()
    node.destroy_node()
    rclpy.shutdown()


def test_a_service_works_fails_and_times_out(client, stand_ins):
    assert client.bind(SERVICE, timeout=0.2).call() == (False, "no server within 0.2 s")
    answers = iter([(True, "done"), (False, "jammed")])

    def answer(_, response):
        response.success, response.message = next(answers)
        return response

    stand_ins(StandIn, name="dispenser").node.create_service(Trigger, "dispense", answer)
    bound = client.bind(SERVICE)
    assert [bound.call(), bound.call()] == [(True, "done"), (False, "jammed")]
    assert bound.ports.problems() == [("dispense", "the last call failed: jammed")]

    async def hang(*_):
        await rclpy.task.Future()

    stand_ins(StandIn, name="stuck").node.create_service(Trigger, "stuck", hang)
    assert client.bind(SERVICE, service="stuck", timeout=1).call() == (
        False,
        "no answer within 1 s",
    )


def test_an_action_works_fails_and_times_out(client, stand_ins):
    gripper, bound = stand_ins(Gripper), client.bind(ACTION)
    for gripper.outcome, expected in (
        ("reached", (True, "")),
        ("aborted", (False, "the goal was aborted or cancelled")),
        ("rejected", (False, "the goal was rejected")),
        ("stalled", (True, "")),
    ):
        assert bound.call() == expected
    assert bound.ports.problems() == []
    gripper.outcome = "never"
    assert client.bind(ACTION, timeout=1).call() == (False, "no answer within 1 s")
    client.wait_for(lambda: gripper.cancelled == 1)


def test_a_withdrawn_goal_is_cancelled_and_never_answered(client, stand_ins):
    gripper, bound = stand_ins(Gripper), client.bind(ACTION)
    bound.call()
    gripper.outcome = "never"
    bound.ports.send([bound.effector.perform("go"), *bound.effector.cancel()])
    client.wait_for(lambda: gripper.cancelled == 1)
    gripper.outcome = "reached"
    bound.call()
    assert len(bound.replies) == 2


def test_a_missing_server_is_named_before_any_call_times_out(client, stand_ins, monkeypatch):
    bound = client.bind(SERVICE)
    assert bound.ports.problems() == []
    monkeypatch.setattr(calls, "PATIENCE", 0)
    assert bound.ports.problems()[0].text.startswith("has no server")
    stand_ins(StandIn, name="late").node.create_service(Trigger, "dispense", lambda _, r: r)
    client.wait_for(lambda: not bound.ports.problems())


def test_a_command_that_nobody_hears_is_named(client, stand_ins):
    bound = client.bind({"topic": "lamp", "type": "std_msgs/String"})
    assert bound.ports.problems() == []
    bound.ports.send([bound.effector.perform("go")])
    assert bound.ports.problems()[0].text.startswith("has no subscriber")
    stand_ins(StandIn, name="right").node.create_subscription(String, "lamp", print, 1)
    client.wait_for(lambda: not bound.ports.problems())


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"succeeds_if": "staled"}, "did you mean 'stalled'"),
        ({"message": {"comand": {}}}, "did you mean 'command'"),
        ({"message": {"command": {"position": ["wide"]}}}, "position"),
        ({"type": "control_msgs/GripperComand"}, "has no type"),
        ({"action": "my gripper"}, "my gripper"),
    ],
)
def test_a_mistake_in_a_call_stops_the_node_as_it_starts(client, changes, words):
    with pytest.raises(InputError, match=words):
        client.bind(ACTION, **changes)
