"""A task's live ROS graph, simulated or real, as a Gymnasium environment."""

from __future__ import annotations

import json
import select
import socket
import tempfile
import threading
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TextIO

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from qos_rl_nodes.common.errors import InputError, suggest
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.experiments.graph import Graph, describe, read_namespace, read_speed, sole_use_of
from qos_rl_nodes.experiments.resolving import options_of, resolve
from qos_rl_nodes.experiments.run_config import Run
from qos_rl_nodes.experiments.run_folder import open_run
from qos_rl_nodes.experiments.supervisor import supervise
from qos_rl_nodes.learning.outside import SOCKET_VARIABLE, Outside
from qos_rl_nodes.nodes.typecheck import check_types
from qos_rl_nodes.qos.wiring import known_labels

Observation = NDArray[np.float32]
_LONGEST_THINK = 3600.0  # Seconds for which a simulator waits for an action.
_LARGEST = float(np.finfo(np.float32).max)


class LiveEnv(gymnasium.Env[Observation, int]):
    """One step is one of the task's decisions. `options` are those of `qos-rl run`.

    An observation is each feature of the state, one-hot over its `labels`, and then `numbers`.
    """

    def __init__(
        self,
        task: str,
        labels: Mapping[str, Sequence[str]] | None = None,
        numbers: Sequence[str] = (),
        **options: object,
    ) -> None:
        for key in ("learner", "checkpoint"):
            if options.get(key):
                raise InputError("does not apply, since the learner is yours", "LiveEnv", key)
        learner = f"{Outside.__module__}:{Outside.__name__}"
        given = Setting.of(options | {"learner": learner}, "LiveEnv")
        given.only(*(option.name for option in options_of(task)))
        draft = Run(Path(), resolve(task, given), saved=False)
        if draft.robots or not draft.method.discrete:
            raise InputError("needs a task for one robot that chooses among named actions", task)
        features = draft.task.choices.features
        listed = Setting.of(labels, "LiveEnv", "labels").only(*features)
        self._labels = [_labels(draft, name, listed) for name in features]
        self._numbers = [_number(draft, each) for each in Setting.of(numbers, "LiveEnv").items()]
        self.actions = draft.task.choices.actions
        self.action_space = gymnasium.spaces.Discrete(len(self.actions))  # type: ignore[assignment]
        bounds = [(0, 1)] * sum(map(len, self._labels)) + [(-_LARGEST, _LARGEST)] * len(
            self._numbers
        )
        self.observation_space = gymnasium.spaces.Box(*np.array(bounds, np.float32).T)
        # No seed given to `reset` can take a live graph back to an earlier moment.
        keywords = {"task": task, "labels": labels, "numbers": numbers, **options}
        self.spec = EnvSpec(
            "LiveEnv", f"{__name__}:LiveEnv", nondeterministic=True, kwargs=keywords
        )
        self._question: dict[str, Any] | None = None
        self._scored, self._mean_reward = 0, 0.0

        namespace, speed = read_namespace(given), read_speed(given, "max")
        with ExitStack() as stack:
            stack.enter_context(sole_use_of(namespace))
            run = stack.enter_context(open_run(task, given, check_types=check_types))
            self.folder = run.folder
            self._graph = _RunningGraph(describe(run, namespace, speed, _LONGEST_THINK))
            stack.callback(self._graph.stop)
            self._finalizer = weakref.finalize(self, stack.pop_all().close)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Wait for the next decision. The task resets the world, and the run's seed holds."""
        self._require_open()
        super().reset(seed=seed)
        while not self._question:
            self._receive()
        return self._observation(self._question), {}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self._require_open()
        if not self._question:
            raise gymnasium.error.ResetNeeded("call reset() first, and after each episode")
        if not (self.action_space.contains(action) and action in self._question["allowed"]):
            allowed = self._question["allowed"]
            raise ValueError(f"the action {action!r} is not allowed now; give one of {allowed}")
        self._question = None
        self._graph.answer(int(action))
        done, following = self._receive(), self._receive()
        ended, scored = following["kind"] == "end", done["rewards"] is not None
        # Gymnasium cannot leave a step out. The mean teaches the least about this action.
        reward = float(sum(done["rewards"].values())) if scored else self._mean_reward
        self._scored += scored
        self._mean_reward += (reward - self._mean_reward) / max(self._scored, 1)
        info = {"scored": scored, "executed": done["action"], "rewards": done["rewards"] or {}}
        seen = self._observation(done if ended else following)
        return seen, reward, done["terminated"], ended and not done["terminated"], info

    def action_masks(self) -> NDArray[np.bool_]:
        """Tell which actions are in stock and not vetoed."""
        return np.isin(range(len(self.actions)), (self._question or {}).get("allowed", ()))

    def close(self) -> None:
        self._finalizer()

    def _require_open(self) -> None:
        if not self._finalizer.alive:
            raise gymnasium.error.ClosedEnvironmentError("the environment has been closed")

    def _receive(self) -> dict[str, Any]:
        message = self._graph.receive()
        if message["kind"] == "ask":
            self._question = message
        return message

    def _observation(self, message: dict[str, Any]) -> Observation:
        features = zip(message["state"], self._labels, strict=True)
        hot = [float(seen == each) for seen, known in features for each in known]
        numbers = [message["numbers"].get(name, 0.0) for name in self._numbers]
        observation: Observation = np.clip(hot + numbers, -_LARGEST, _LARGEST).astype(np.float32)
        return observation


class _RunningGraph:
    """The graph's processes, and the socket to its selector."""

    def __init__(self, graph: Graph) -> None:
        self._folder = tempfile.TemporaryDirectory()
        graph.environment[SOCKET_VARIABLE] = f"{self._folder.name}/learner"
        self._server = socket.create_server(
            graph.environment[SOCKET_VARIABLE],
            family=socket.AF_UNIX,
        )
        self._link: TextIO | None = None
        self._stopping = threading.Event()
        self._ended: Future[None] = Future()
        threading.Thread(target=self._supervise, args=[graph], daemon=True).start()

    def receive(self) -> dict[str, Any]:
        while not (self._link or self._ended.done()):
            if select.select([self._server], [], [], 0.1)[0]:
                self._peer = self._server.accept()[0]
                self._link = self._peer.makefile("rw", encoding="utf-8")
        if not (self._link and (line := self._link.readline())):
            self._ended.result()
            raise InputError("the run has ended")
        message: dict[str, Any] = json.loads(line)
        return message

    def answer(self, action: int) -> None:
        with suppress(OSError):  # The next `receive` says why.
            print(action, file=self._link, flush=True)

    def stop(self) -> None:
        with self._folder, self._server:
            if self._link:
                with suppress(OSError), self._peer, self._link:
                    self._peer.shutdown(socket.SHUT_RDWR)  # Wakes a thread that is reading.
            self._stopping.set()
            self._server.shutdown(socket.SHUT_RDWR)
        self._ended.exception()

    def _supervise(self, graph: Graph) -> None:
        try:
            supervise(graph, lambda: not self._stopping.is_set())
            self._ended.set_result(None)
        except Exception as error:
            self._ended.set_exception(error)


def _number(run: Run, given: Setting) -> str:
    known = [*run.settings["contexts"].entries(), *run.model.contexts, *run.model.properties]
    name: str = given.text()
    if name not in known:
        raise given.error(f"no context or metric is called '{name}'{suggest(name, known)}")
    values = known_labels(run.model, run.settings, name)
    if any(each.isidentifier() and each not in ("true", "false") for each in values):
        raise given.error(f"'{name}' has labels, not numbers; put it in the task's state")
    return name


def _labels(run: Run, feature: str, given: Setting) -> list[str]:
    if given[feature]:
        return [each.text() for each in given[feature].items()]
    binding, context = run.settings["contexts"][feature], run.model.contexts.get(feature)
    flag = any(binding[key] for key in ("above", "below", "equal_to"))
    if flag or (context and context.type.kind == "boolean"):
        return ["false", "true"]
    if context and context.type.members:
        return list(context.type.members)
    if known := list(dict.fromkeys(known_labels(run.model, run.settings, feature))):
        return known
    raise InputError(f"the labels of '{feature}' are not known; pass labels={{'{feature}': [...]}}")
