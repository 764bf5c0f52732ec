"""Cuts the reasoner's stream into decisions: chooses an action for each, and scores it."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace

from qos_rl_nodes.common.effector import action_effector
from qos_rl_nodes.common.keeper import Keeper
from qos_rl_nodes.common.samples import (
    ASSESSMENTS,
    BATCH_PORT,
    BacklogDetector,
    Batch,
    GapDetector,
    Value,
    label,
)
from qos_rl_nodes.common.simulation import BOOKMARK, BOOKMARK_PORT
from qos_rl_nodes.common.stage import Message, Port, Problem, Reply
from qos_rl_nodes.common.triggers import Trigger
from qos_rl_nodes.learning.agent import Agent
from qos_rl_nodes.learning.extension import Postponed
from qos_rl_nodes.learning.journal import NO_REWARD, NOT_EXECUTED, Journal, Outcome
from qos_rl_nodes.learning.learner import State, Transition
from qos_rl_nodes.learning.pauses import Pauses
from qos_rl_nodes.learning.rewards import Rewards
from qos_rl_nodes.learning.task import Task

DECISIONS = "qos_rl/decisions"
DECISION_PORT = Port("qos_rl_nodes/msg/Decision")
SILENCE_SECONDS = 3.0
LATE_SECONDS = 1.0
UNSCORED_RUN = 10


@dataclass(slots=True)
class _OpenDecision:
    state: State
    action: int
    time: float
    bookmark: str
    executed: bool
    missing: list[Trigger]  # Of the things that it needs in order to be scored.
    unscored: str = ""
    given_up_at: float = math.inf


class Selector(Keeper):
    """`evidence` names the contexts without whose value a reward would be wrong."""

    def __init__(
        self,
        task: Task,
        agent: Agent,
        pauses: Pauses,
        journal: Journal,
        evidence: Collection[str],
        episodes: int | None = None,
        minutes: float | None = None,
    ) -> None:
        self._extensions = list(agent.extensions.values())
        own = [part.effector for part in self._extensions if part.effector]
        self._effector = (
            own[0] if own else action_effector(task.settings["action"], task.choices.actions)
        )
        self._stream = next((part.stream for part in self._extensions if part.stream), ASSESSMENTS)
        self.inputs = {self._stream: BATCH_PORT, **pauses.inputs}
        if task.settings["simulator"]:
            self.inputs[BOOKMARK] = BOOKMARK_PORT
        self.outputs = {**self._effector.outputs, **pauses.outputs, DECISIONS: DECISION_PORT}
        for extension in self._extensions:
            self.inputs |= extension.inputs
            self.outputs |= extension.outputs
        self.watched = lambda _: True  # Until a driver knows better.
        self.pauses = pauses
        self.agent = agent
        self.journal = journal
        self._task = task
        self._episodes = episodes or math.inf
        self._seconds = 60 * (minutes or math.inf)
        self._starts = Trigger(task.decision["starts"])
        self._ends = Trigger(task.decision["ends"])
        self._lasts_while = Trigger(task.decision["lasts_while"])
        self._put_off = (False, False)  # A start and an end that came while that held.
        self._needs = [Trigger(need) for need in task.decision["needs"].items()]
        self._truncates = Trigger(task.episode["ends"])
        self._terminates = Trigger(task.episode["terminates"])
        self._rewards = Rewards(task.settings["reward"], task.choices.actions)
        self._action_index = {name: index for index, name in enumerate(task.choices.actions)}
        watched = {*evidence, *self._starts.names, *self._ends.names, *task.choices.features}
        if task.fresh_state_within is not None:
            watched -= set(task.choices.features)
        self._watched = sorted(watched)
        self._gaps = GapDetector()
        self._backlog = BacklogDetector(LATE_SECONDS)
        self._values: dict[str, Value] = {}
        self._fresh: dict[str, Value] = {}  # Sampled since the last decision ended.
        self._due_since: float | None = None
        self._open: _OpenDecision | None = None
        self._bookmark = ""
        self._now = 0.0
        self._heard_at: float | None = None
        self._unscored_run = (0, "")
        if agent.episodes_done and not agent.decisions_in_episode:
            pauses.end_episode()  # A reset may have been cut short.

    @property
    def finished(self) -> bool:
        return self.agent.episodes_done >= self._episodes or self.journal.time >= self._seconds

    @property
    def episodes_done(self) -> int:
        return self.agent.episodes_done

    @property
    def decisions_done(self) -> int:
        return self.agent.decisions_done

    def save(self) -> None:
        self.journal.save()

    def step(self, now: float, messages: Sequence[Message]) -> list[Message]:
        sent: list[Message] = []
        self._now = now
        for extension in self._extensions:
            sent += extension.step(now, [each for each in messages if each[0] in extension.inputs])
        for topic, message in messages:
            if topic == self._stream:
                self._heard_at = now
                if not self.finished:
                    self._take(message, sent)
            elif topic == BOOKMARK:
                self._bookmark = message.data
            elif topic == self._effector.name and self._open:
                sent += self._take_reply(message)
            elif topic in self.pauses.inputs or topic in self.pauses.outputs:
                self.pauses.take(now, topic, message)
                self._check_conditions()
        if self._heard_at is None:
            self._heard_at = now
        if self._effector.replies and (not self._open or self.pauses.reason(now, self._values)):
            sent += self._effector.cancel()
        return sent if self.finished else sent + self.pauses.tend_reset(now, self._values)

    def restock(self) -> None:
        self.agent.stock.refill()
        self.journal.note_change()

    def note_gap(self) -> None:
        self._spoil("gap in the evidence")

    def problems(self) -> list[Problem]:
        count, reason = self._unscored_run
        silence = self._now - (self._now if self._heard_at is None else self._heard_at)
        paused = self.pauses.reason(self._now, self._values)
        checks = (
            (bool(paused), "paused", paused),
            (silence > SILENCE_SECONDS, self._stream, "silent; is the reasoner running?"),
            (not self.agent.stock.allowed, "stock", "every action is out of stock"),
            (count >= UNSCORED_RUN, "learning", f"decisions keep going unscored: {reason}"),
        )
        found = [Problem(subject, text) for wrong, subject, text in checks if wrong]
        return found + [problem for part in self._extensions for problem in part.problems()]

    def close(self) -> list[Message]:
        self.journal.close()
        return []

    def _take(self, batch: Batch, sent: list[Message]) -> None:
        samples, time = batch.samples, self.journal.note_batch(batch)
        if self._gaps.gap_before(batch):
            self.note_gap()
        self._backlog.take(self._now, batch)
        if self._backlog.behind:
            self._spoil("the evidence came late")
        self._values.update(samples)
        self._rewards.observe(time, samples)
        started, ended = self._starts.fires(samples), self._ends.fires(samples)
        terminated, truncated = self._terminates.fires(samples), self._truncates.fires(samples)

        counted = self._values.get(self._task.counted_by or "")
        behind = int(counted) - self.agent.episodes_done if isinstance(counted, float) else 0
        truncated |= time >= self._seconds or behind > 0
        cut_short = sum(part.observe(time, samples, self._values) for part in self._extensions)
        cut_short += self._rewards.stalled or bool(self._open and time >= self._open.given_up_at)
        if self._lasts_while:
            started, ended = started or self._put_off[0], ended or self._put_off[1]
            self._put_off = (False, False)
            if self._open and self._lasts_while.holds(self._values):
                self._put_off, started, ended, cut_short = (started, ended), False, False, False

        boundary = time >= self._seconds
        if decision := self._open:
            self._follow(decision, batch)
            timeout = self._task.timeout
            timed_out = timeout is not None and time - decision.time >= timeout
            if ended or timed_out or cut_short or terminated or truncated:
                truncated |= self.agent.decisions_in_episode + 1 == self._task.episode_length
                sent += self._finish(decision, time, terminated, truncated)
                boundary = ended = True
                # No start will come by itself, so the next decision follows while `starts` holds.
                started |= bool(cut_short) or (timed_out and not self._ends)
        if not self._task.counted_by:
            behind = (terminated or truncated) and self.agent.decisions_in_episode > 0
        for _ in range(behind):
            self.agent.finish_episode()
            self.journal.note_episode()
            self.pauses.end_episode()
            boundary = True
        if boundary:
            self.journal.note_boundary(self._bookmark, batch.memory)

        if ended:
            self._fresh.clear()
            self._due_since = None
        if started or not ended:
            self._fresh.update(samples)
        if started and not terminated and not self._open:
            self._due_since = time
        if self._due_since is not None and self._ready(time - self._due_since):
            with suppress(Postponed):
                sent.append(self._begin(time))

    def _ready(self, waited: float) -> bool:
        if self.finished or self._backlog.behind or not self.agent.stock.allowed:
            return False
        if not self._starts.holds(self._values) or self.pauses.reason(self._now, self._values):
            return False
        if self._lasts_while and self._lasts_while.holds(self._values):
            return False
        if not all(part.ready() for part in self._extensions):
            return False
        patience = self._task.fresh_state_within
        known = self._values if patience is None else self._fresh
        complete = all(known.get(name) is not None for name in self._task.choices.features)
        return complete or (patience is not None and waited >= patience)

    def _state(self) -> State:
        known = self._values if self._task.fresh_state_within is None else self._fresh
        return tuple(label(known.get(name)) for name in self._task.choices.features)

    def _begin(self, time: float) -> Message:
        state = self._state()
        action = self.agent.choose(state, self._values)
        command = self._effector.perform(self._task.choices.actions[action])
        # A topic gives no answer, but a robot cannot have done what nobody heard.
        assumed = (
            self._task.executed is None
            and not self._effector.replies
            and (bool(self._task.settings["simulator"]) or self.watched(command[0]))
        )
        self._open = _OpenDecision(state, action, time, self._bookmark, assumed, self._needs)
        if self._task.interruptible and (patience := getattr(self.agent.learner, "patience", None)):
            self._open.given_up_at = time + patience(state, action)
        self._due_since = None
        self._rewards.begin(action)
        self._check_conditions()
        return command

    def _follow(self, decision: _OpenDecision, batch: Batch) -> None:
        for name, value in batch.samples:
            # A plain event, such as a helper's button, confirms the chosen action.
            if name == self._task.executed and (
                value is True or label(value) in self._action_index
            ):
                executed = self._action_index.get(label(value), decision.action)
                if decision.executed and executed != decision.action:
                    self._spoil("more than one action")
                decision.action, decision.executed = executed, True
            decision.missing = [need for need in decision.missing if not need.matches(name, value)]
        self._check_conditions()

    def _take_reply(self, reply: Reply) -> list[Message]:
        if not self._open or not self._effector.succeeded(reply):
            return []
        self._open.executed |= self._task.executed is None
        return self._effector.report(self._task.choices.actions[self._open.action])

    def _check_conditions(self) -> None:
        if self._open and self.pauses.reason(self._now, self._values):
            self._spoil("paused")
        for name in self._watched:
            if self._values.get(name, True) is None:
                self._spoil(f"no value for {name}")

    def _spoil(self, reason: str) -> None:
        if self._open and not self._open.unscored:
            self._open.unscored = reason

    def _finish(
        self, decision: _OpenDecision, time: float, terminated: bool, truncated: bool
    ) -> list[Message]:
        agent, choices = self.agent, self._task.choices
        rewards = self._rewards.totals()
        if decision.executed:
            agent.stock.use(decision.action)
        else:
            decision.unscored = NOT_EXECUTED
        if decision.missing:
            self._spoil(f"no {' or '.join(decision.missing[0].names)}")
        if rewards is None:
            self._spoil(NO_REWARD)
        transition = Transition(
            id=agent.decisions_done + 1,
            state=decision.state,
            action=decision.action,
            rewards=rewards if rewards and not decision.unscored else {},
            duration=time - decision.time,
            next_state=tuple(label(self._values.get(name)) for name in choices.features),
            next_allowed=agent.stock.allowed,
            terminated=terminated,
            truncated=truncated and not terminated,
        )
        episode = agent.episodes_done + 1
        self.journal.note_decision(
            Outcome(episode, decision.time, decision.bookmark, decision.unscored, transition)
        )
        scored = not decision.unscored
        sent = [out for part in self._extensions for out in part.finish(transition, scored)]
        agent.finish_decision(decision.state, transition if scored else None)
        run = self._unscored_run[0] + 1 if decision.unscored else 0
        self._unscored_run = (run, decision.unscored)
        self._open = None
        announcement = SimpleNamespace(
            id=transition.id,
            episode=episode,
            features=choices.features,
            state=decision.state,
            action=choices.actions[decision.action],
            reward=transition.reward,
            unscored=decision.unscored,
        )
        return [*sent, (DECISIONS, announcement)]
