"""A learner that leaves each choice to another process, over a socket of JSON lines."""

from __future__ import annotations

import json
import math
import os
import select
import socket
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TextIO

import numpy as np

from qos_rl_nodes.common.errors import InputError, StopRun
from qos_rl_nodes.common.samples import Sample, Value
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.stage import Message
from qos_rl_nodes.learning.extension import Extension, Postponed
from qos_rl_nodes.learning.learner import Choices, State, Transition

SOCKET_VARIABLE = "QOS_RL_OUTSIDE_LEARNER"
PROMPT_SECONDS = 0.1
CATCH_UP_SECONDS = 0.3


class Outside(Extension):
    """The selector waits for each answer. A simulator then waits too, and a gate stops a robot.

    A robot's world moves on, so an answer that is not prompt is held until the selector has
    caught up with the gate and the state. It is dropped if the question has changed.
    """

    def __init__(self, choices: Choices, settings: Setting) -> None:
        settings.only()
        self._actions = len(choices.actions)
        self._values: Mapping[str, Value] = {}
        self._patience: float | None = None
        self._question: tuple[State, list[int]] | None = None  # One that was postponed.
        self._answer: int | None = None
        self._now, self._ready_at = 0.0, -math.inf

    def extension(self, settings: Setting) -> Extension:
        if not settings["simulator"] or settings["run"]["free_running"].flag(False):
            self._patience = PROMPT_SECONDS
        return self

    def step(self, now: float, messages: Sequence[Message]) -> list[Message]:
        self._now = now
        if self._question and self._answer is None:
            # A step later, so that the selector has first withdrawn the last decision's goal.
            self._answer = self._receive()
        elif self._question:
            self._ready_at = min(self._ready_at, now + CATCH_UP_SECONDS)
        return []

    def ready(self) -> bool:
        return not self._question or self._now >= self._ready_at

    def observe(self, time: float, samples: Sequence[Sample], values: Mapping[str, Value]) -> bool:
        self._values = values
        return False

    def choose(
        self,
        state: State,
        allowed: Sequence[int],
        rng: np.random.Generator,
        costs: Sequence[float] | None = None,
    ) -> int:
        if self._question == (state, list(allowed)) and self._answer is not None:
            self._question = None
            return self._answer
        self._drop_answer()
        self._send(kind="ask", state=state, allowed=list(allowed))
        if select.select([self._socket], [], [], self._patience)[0]:
            return self._receive()
        self._question, self._answer, self._ready_at = (state, list(allowed)), None, math.inf
        raise Postponed

    def finish(self, transition: Transition, scored: bool) -> list[Any]:
        self._send(
            kind="done",
            state=transition.next_state,
            action=transition.action,
            rewards=transition.rewards if scored else None,
            terminated=transition.terminated,
        )
        return []

    def end_episode(self) -> None:
        self._drop_answer()
        self._send(kind="end")

    def values(self, state: State) -> Sequence[float]:
        return [0.0] * self._actions

    def learn(self, transition: Transition) -> None: ...

    def snapshot(self) -> dict[str, Any]:
        return {}

    @cached_property
    def _link(self) -> TextIO:
        if SOCKET_VARIABLE not in os.environ:
            raise InputError("this run's learner is an outside one; start it through LiveEnv")
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(os.environ[SOCKET_VARIABLE])
        return self._socket.makefile("rw", encoding="utf-8")

    def _receive(self) -> int:
        try:
            return int(self._link.readline())
        except (OSError, ValueError):
            raise StopRun from None

    def _drop_answer(self) -> None:
        if self._question:
            state, self._question = self._question[0], None
            self._send(kind="done", state=state, action=None, rewards=None, terminated=False)

    def _send(self, **fields: Any) -> None:
        numbers = {n: float(v) for n, v in self._values.items() if isinstance(v, float | bool)}
        try:
            print(json.dumps(fields | {"numbers": numbers}), file=self._link, flush=True)
        except OSError:
            # The decision's end is still to be logged; the next choice stops the run.
            if fields["kind"] == "ask":
                raise StopRun from None
