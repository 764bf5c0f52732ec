"""Sends the selector's actions with a step's arguments, by a topic, service or ROS action."""

from __future__ import annotations

from collections import defaultdict

from qos_rl_nodes.common.effector import Effector
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.stage import Message, Reply
from qos_rl_nodes.planning.symbolic.mission import Mission


class Dispatcher(Effector):
    """Stands for whichever effector it used last. `commands` has each action's name in the step."""

    def __init__(self, settings: Setting, mission: Mission) -> None:
        self.commands: dict[str, str] = {}
        stop, own = mission.setting["stop"], mission.setting["effectors"]
        self._stop = stop.text(None)
        commands: dict[str, dict[str, None]] = defaultdict(dict)
        for operator in mission.problem.operators:
            name, *objects = operator.step
            for action, command in mission.skills[name].commands(objects).items():
                commands[action][command] = None
        if self._stop:
            commands[self._stop][self._stop] = None
        own.only(*commands, *(action.text() for action in settings["actions"].items()))
        shared = [action for action in commands if not own[action]]
        self._parts = {
            name: Effector(own[name], [*commands[name]]) for name in commands if own[name]
        }
        if shared:
            names = [command for action in shared for command in commands[action]]
            self._parts |= dict.fromkeys(shared, Effector(settings["action"], names))
        self.outputs = {
            n: port for part in self._parts.values() for n, port in part.outputs.items()
        }
        self._current: Effector | None = None
        self.name, self.replies = "", False
        self.reply: Reply | None = None  # To the latest action.

        if self._stop and self._parts[self._stop].replies:
            raise stop.error("must be sent on a topic; bind it under 'effectors'")
        cancellable = all((own[name] or settings["action"])["action"] for name in commands)
        if settings["base"] and not (self._stop or cancellable):
            raise stop.error(
                "is required: the action that halts the robot when a step is cut short"
            )

    def perform(self, name: str) -> Message:
        self._current = part = self._parts[name]
        self.name, self.replies, self.reply = part.name, part.replies, None
        return part.perform(self.commands[name])

    def cancel(self) -> list[Message]:
        return self._current.cancel() if self._current else []

    def succeeded(self, reply: Reply) -> bool:
        self.reply = reply
        return bool(self._current and self._current.succeeded(reply))

    def report(self, name: str) -> list[Message]:
        return self._current.report(name) if self._current else []

    def halt(self) -> list[Message]:
        stop = [self._parts[self._stop].perform(self._stop)] if self._stop else []
        return [*self.cancel(), *stop]
