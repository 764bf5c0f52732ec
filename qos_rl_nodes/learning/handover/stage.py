"""The stage that passes control between the supplied and the learned policy, and keeps the run."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from qos_rl_nodes.common.driving import COMMAND, COMMAND_PORT, SAFETY, twist
from qos_rl_nodes.common.keeper import Keeper
from qos_rl_nodes.common.samples import ASSESSMENTS, BATCH_PORT, Batch
from qos_rl_nodes.common.simulation import BOOKMARK, BOOKMARK_PORT
from qos_rl_nodes.common.stage import Message, Problem
from qos_rl_nodes.common.triggers import Trigger
from qos_rl_nodes.learning.handover import experience
from qos_rl_nodes.learning.handover.control import NO_TEACHER, Command, Control
from qos_rl_nodes.learning.handover.experience import EXPERIENCE, MAX_LESSON_STEPS, WANTED
from qos_rl_nodes.learning.handover.packing import LATEST_PORT, MALFORMED, TEXT_PORT
from qos_rl_nodes.learning.handover.policy import POLICY, Policy
from qos_rl_nodes.learning.handover.records import Records, RunRecord
from qos_rl_nodes.learning.handover.referee import LEARNED, PHASE, TEACHING, Referee, Tally
from qos_rl_nodes.learning.handover.steps import CUT_SHORT, Step, Steps
from qos_rl_nodes.learning.handover.supplied import LEARNER, NOBODY, PERSON
from qos_rl_nodes.learning.pauses import Pauses
from qos_rl_nodes.learning.task import Task

STALE_STATE = 0.5  # Seconds after which a state is too old to act on.
_FAULTS = ("stale_command", "invalid_command", "silent_node")


class Handover(Keeper):
    """A `frozen` one keeps its policy and phase, and teaches nothing."""

    period = 0.05

    def __init__(
        self,
        task: Task,
        steps: Steps,
        records: Records,
        frozen: bool,
        episodes: int | None = None,
        minutes: float | None = None,
    ) -> None:
        settings = task.settings
        self.control = Control(settings)
        self.referee = Referee(settings["handover"]["evidence"])
        self.pauses = Pauses(settings, gated=True)
        self.records = records
        self.inputs = {ASSESSMENTS: BATCH_PORT, POLICY: LATEST_PORT, WANTED: TEXT_PORT}
        self.inputs |= self.pauses.inputs | dict.fromkeys(self.control.topics, COMMAND_PORT)
        if settings["simulator"]:
            self.inputs[BOOKMARK] = BOOKMARK_PORT
        self.outputs = {COMMAND: COMMAND_PORT, PHASE: LATEST_PORT, EXPERIENCE: TEXT_PORT}
        self.outputs |= self.pauses.outputs
        self._features = task.choices.features
        self._steps, self._frozen = steps, frozen
        self._episodes, self._seconds = episodes or math.inf, 60 * (minutes or math.inf)
        self._collision = Trigger(settings["handover"]["collision"])
        self._newest: Policy | None = None
        self._former: Policy | None = None  # To go back to, if its successor needs rescuing.
        self._trouble: list[Problem] = []
        self._command = Command(NOBODY)
        self._beat_at = self._sent_at = -math.inf
        self._person = False
        self._interventions: int | None = None
        self._bookmark = self._paused = ""
        self._shown: object = None
        self._memory: Any = None  # The reasoner's, to resume from.
        self._rows: list[tuple[float, ...]] = []
        self._new_run()

    @property
    def finished(self) -> bool:
        return self.episodes_done >= self._episodes or self.records.time >= self._seconds

    @property
    def episodes_done(self) -> int:
        return self.records.episodes_done

    @property
    def decisions_done(self) -> int:
        return self.records.decisions_done

    def adopt(self, saved: dict[str, Any]) -> None:
        """Take a checkpoint's policy, and any newer one that had not been tried yet."""
        self.control.policy, self._newest = (
            Policy(saved[key], self._features) if saved[key] else None
            for key in ("policy", "newest_policy")
        )

    def note_boundary(self) -> None:
        policy, newest = (each and each.text for each in (self.control.policy, self._newest))
        self.records.note_boundary(
            {
                "policy": policy,
                "newest_policy": newest,
                "learner_state": None if self._frozen else {},
                "referee": self.referee.snapshot(),
                "bookmark": self._bookmark,
                "reasoner": self._memory,
            }
        )

    def save(self) -> None:
        self.records.save()

    def step(self, now: float, messages: Sequence[Message]) -> list[Message]:
        sent: list[Message] = []
        news = False
        for topic, message in messages:
            if topic == ASSESSMENTS:
                news |= not self.finished and self._take(now, message, sent)
            elif topic == SAFETY:
                self._take_status(now, message)
            elif topic in self.control.topics:
                self.control.take_offer(now, topic, message)
                news = True
            elif topic == BOOKMARK:
                self._bookmark = message.data
            elif topic in self.pauses.outputs:
                self.pauses.take(now, topic, message)
            elif not self._frozen and topic == WANTED:
                sent += self.records.archive.answer(message.data)
            elif not self._frozen and topic == POLICY:
                self._take_policy(message.data)
        if news or now - self._sent_at >= self.period:
            self._sent_at, self._command = now, self._decide(now)
            # First, so that nothing else that is sent can hold it up.
            sent.insert(0, (COMMAND, twist(*self._command.velocity)))
        sent += self._announce()
        return sent if self.finished else sent + self.pauses.tend_reset(now, self._steps.values)

    def note_gap(self) -> None:
        self._steps.spoil("gap in the evidence")

    def problems(self) -> list[Problem]:
        paused = self._paused.replace("behavior_selector/", "handover/")
        halted = self._command.why if self._command.driver == NOBODY and not paused else ""
        found = (("paused", paused), ("standing still", halted))
        return [Problem(subject, text) for subject, text in found if text] + self._trouble

    def close(self) -> list[Message]:
        if self._tally.steps:
            self._write_lesson()
            self._finish_run(CUT_SHORT)
            self.note_boundary()
        self.records.close()
        return [(COMMAND, twist(0.0, 0.0))]

    def _take_status(self, now: float, status: Any) -> None:
        let_go, self._person = self._person, status.source == "teleop"
        let_go &= not self._person
        # To `Pauses` a person's driving is a pause, but here it is teaching.
        gate = SimpleNamespace(autonomous=status.autonomous, rule=status.rule, source="")
        self.pauses.take(now, SAFETY, gate)
        self._steps.note_velocity(status.speed, status.turn, status.hazard)
        if let_go or status.rule in _FAULTS or (self._person and not _asks(status)):
            self._steps.spoil("no command was in force")
        if status.hazard:
            self.control.call_for_help(now, "the safety gate stepped in")
        if self._interventions is not None:
            self._record.interventions += max(status.interventions - self._interventions, 0)
        self._interventions = status.interventions

    def _take_policy(self, text: str) -> None:
        try:
            policy, self._trouble = Policy(text, self._features), []
        except MALFORMED as error:
            self._trouble = [Problem(POLICY, f"ignored: {error!r:.200}")]
            return
        # A learner that has restarted may repeat itself, or only imitate until values arrive.
        known = self._newest or self.control.policy
        if not known or (policy.text != known.text and policy.valued >= known.valued):
            self._newest = policy

    def _take(self, now: float, batch: Batch, sent: list[Message]) -> bool:
        time = self.records.note_batch(batch)
        self._record.collisions += self._collision.fires(batch.samples)
        cut = time >= self._seconds
        if not (beat := self._steps.take(time, batch, cut)):
            if self._steps.state is None:
                return False
            return any(value is None for _, value in batch.samples)
        self._beat_at = now
        if beat.step:
            self._note_step(beat.step)
        self._memory = batch.memory
        if beat.ending or len(self._rows) >= MAX_LESSON_STEPS:
            sent += self._write_lesson()
        if beat.ending:
            self._finish_run(beat.ending)
        if beat.ending or cut:
            self.note_boundary()
        awaited = self._newest and not (self.control.policy or self._tally.steps)
        if self._steps.state is not None and (awaited or not self._record.phase):
            self._begin_run()
        return True

    def _write_lesson(self) -> list[Message]:
        start = self.records.archive.count
        for text in experience.lesson_texts(self._rows):
            self.records.note_lesson(text)
        self._rows.clear()
        return [self.records.archive.offer(start)] if self.records.archive.count > start else []

    def _note_step(self, step: Step) -> None:
        driver = PERSON if self._person else self._command.driver
        self.records.note_step(step, driver, self._bookmark)
        self._record.seconds += step.seconds
        self._tally.overruled |= self._person
        if step.unscored:
            unhurried = self.referee.phase == TEACHING or not self._tally.steps
            self._tally.skip(waiting=unhurried and not any(step.action))
            return
        self.referee.follow(self._tally, sum(step.rewards), driver == LEARNER)
        if not self._frozen:
            self._rows.append(experience.lesson_row(step, driver != LEARNER))

    def _begin_run(self) -> None:
        if not self._frozen:
            if self._newest and not self.referee.mid_trial:
                self._former = self.control.policy if self.referee.phase == LEARNED else None
                self.control.policy, self._newest = self._newest, None
            self.referee.begin(bool(self.control.policy))
        self._record.phase = self.referee.phase

    def _finish_run(self, ending: str) -> None:
        tally, record = self._tally, self._record
        if not self._frozen and ending != CUT_SHORT:
            self.referee.finish(tally, self.episodes_done + 1)
            if tally.rescued and self._former:
                self.control.policy, self._former = self._former, None
        record.ending, record.reward, record.sound = ending, tally.total, int(tally.sound)
        record.learner_share = tally.own_steps / max(tally.steps, 1)
        record.reason = self.referee.reason
        self.records.note_run(record)
        self.pauses.end_episode()
        self._new_run()

    def _new_run(self) -> None:
        self._tally, self._record = Tally(), RunRecord()

    def _decide(self, now: float) -> Command:
        steps = self._steps
        self._paused = self.pauses.reason(now, steps.values)
        if steps.state is None or self.finished:
            return Command(NOBODY, why=steps.lacking)
        if self._paused:
            steps.spoil("paused")
            return Command(NOBODY, why="paused")
        if now - self._beat_at > STALE_STATE or None in map(steps.values.get, self._features):
            steps.spoil("the state is stale")
            return Command(NOBODY, why="the state is stale")
        if self._person:
            return Command(PERSON, why="a person is driving")
        command = self.control.choose(
            now, steps.state, self.referee.phase, self._tally.rescued, self.episodes_done
        )
        if command.driver == NOBODY:
            steps.spoil(NO_TEACHER)
            self._tally.stranded |= command.why != NO_TEACHER
        return command

    def _announce(self) -> list[Message]:
        referee, command = self.referee, self._command
        shown = (referee.phase, referee.reason, command.driver, command.why)
        if shown == self._shown:
            return []
        self._shown = shown
        status = dict(zip(("phase", "reason", "driver", "why"), shown, strict=True))
        return [(PHASE, SimpleNamespace(data=json.dumps(status)))]


def _asks(status: Any) -> bool:
    """A person who holds the robot still, or has just let go, is not showing how to drive."""
    return bool(status.requested_speed or status.requested_turn)
