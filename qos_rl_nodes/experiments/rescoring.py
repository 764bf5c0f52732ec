"""Recomputes a run's rewards under a changed model, and relearns from them."""

from __future__ import annotations

import heapq
import itertools
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from qos_rl_nodes.analysis.dependence import recipe, used_inputs
from qos_rl_nodes.analysis.sample_log import Moment, moments, run_rows
from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.logs import SampleLog, verify
from qos_rl_nodes.common.samples import ASSESSMENTS, CONTEXTS, BatchSender, Sample, Value, label
from qos_rl_nodes.common.stage import Stage
from qos_rl_nodes.common.tables import open_table, uncell
from qos_rl_nodes.common.triggers import Trigger
from qos_rl_nodes.experiments.run_config import CONFIG, INPUTS, Run
from qos_rl_nodes.experiments.stages import build_reasoner, build_selector, build_world
from qos_rl_nodes.learning import checkpoint
from qos_rl_nodes.learning.checkpoint import Checkpoint
from qos_rl_nodes.learning.journal import NO_REWARD, NOT_EXECUTED, Outcome
from qos_rl_nodes.learning.learner import Transition
from qos_rl_nodes.learning.logbook import CONTEXTS_CSV, DECISIONS_CSV
from qos_rl_nodes.learning.rewards import Rewards

RESCORABLE = {"model", "tuning"}
EARLIER = "before_rescoring"

_DRAFT, _READY = ".rescoring", ".rescored"
_SAME_TIME = 1e-7  # A decision's end is logged as a sum, which may round.
_SAVE_EVERY = 50_000  # Decisions, so that the new logs don't pile up in memory.


def rescore(run: Run, stored: Run, check_and_store: Callable[[Run], None]) -> None:
    """If only the model or its tuning has changed, put the folder into their terms.

    The new state is built beside the old one, and one rename makes it the truth.
    """
    saved = Checkpoint(run.folder)
    with saved.reading() as data:
        changed = {key for key, value in run.meaning.items() if data["meaning"][key] != value}
        if not changed or not changed <= RESCORABLE:
            return
        if obstacle := _obstacle(run, stored, data):
            raise _refusal(run, obstacle)
        for name, (size, checksum) in data["logs"].items():
            verify(run.folder / name, (size, checksum))
    draft = Run(run.folder / _DRAFT, run.settings, saved=False)
    numbered = (run.folder / f"{EARLIER}_{number}" for number in itertools.count(1))
    earlier = next(folder for folder in numbered if not folder.exists())
    try:
        shutil.rmtree(draft.folder, ignore_errors=True)
        draft.folder.mkdir()
        check_and_store(draft)
        with saved.reading() as data:
            scored = _Rescorer(draft, stored, data).run()
        (draft.folder / checkpoint.PREVIOUS).unlink(missing_ok=True)
        _copy_state(run.folder, draft.folder / earlier.name)
        for path in (*draft.folder.rglob("*"), draft.folder):
            _sync(path)
        draft.folder.rename(run.folder / _READY)
        _sync(run.folder)
        finish_rescoring(run.folder)
    except OSError as error:
        raise InputError(f"cannot be rescored: {error.strerror}", run.folder) from None
    finally:
        shutil.rmtree(draft.folder, ignore_errors=True)
    print(
        f"The model has changed: recomputed the rewards of {scored:,} decisions from "
        f"{CONTEXTS_CSV} and relearned from them. The run as it was is in {earlier}.",
        file=sys.stderr,
    )


def finish_rescoring(folder: Path) -> None:
    """Move a finished rescoring into place. After a crash, this carries on where it stopped."""
    ready = folder / _READY
    if not ready.is_dir():
        return
    (folder / checkpoint.PREVIOUS).unlink(missing_ok=True)  # It fits only the old logs.
    for path in (*ready.glob(f"{EARLIER}_*"), *ready.glob(f"{INPUTS}/*"), *ready.iterdir()):
        if path.exists() and path != ready / INPUTS:
            path.replace(folder / path.relative_to(ready))
    _sync(folder / INPUTS)
    _sync(folder)
    shutil.rmtree(ready)


def _copy_state(folder: Path, copy: Path) -> None:
    shutil.copytree(folder / INPUTS, copy / INPUTS)
    for path in folder.iterdir():
        if path.is_file() and path.suffix in (".csv", ".json", ".jsonl", ".html", ".yaml"):
            shutil.copy2(path, copy)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _refusal(run: Run, obstacle: str) -> InputError:
    return InputError(
        f"the model has changed, and the rewards cannot be recomputed: {obstacle}; "
        "put the model back as it was, or start a new run with --out DIR",
        run.folder / CONFIG,
    )


def _obstacle(run: Run, stored: Run, saved: dict[str, Any]) -> str | None:
    """Return why the log cannot tell what the new model would have given."""
    if run.frozen:
        return "the run is frozen, and scores one policy by one model"
    if run.settings["planner"]:
        return "the planner's steps, which rewards and costs depend on, are not in the log"
    if stored.settings["run"]["start_from"]:
        return "the run began with --start-from, whose experience is not in its logs"
    if saved["logs"][CONTEXTS_CSV][0] >= SampleLog.MAX_BYTES:
        return f"{CONTEXTS_CSV} reached its limit of {SampleLog.MAX_BYTES:,} bytes and stopped"
    # Someone may have edited the folder's own copy of the old model.
    old = stored.model if stored.model.fingerprint == saved["meaning"]["model"] else None
    logged = {*stored.settings["contexts"].entries(), *stored.settings["feedback"].entries()}
    never_fed = set(used_inputs(old) if old else ()) - set(run.settings["contexts"].entries())
    for name in used_inputs(run.model):
        if name not in logged and name not in never_fed:
            return f"the new model needs the context '{name}', which was not logged"
    if run.model.scheduled and not (run.lockstep or run.settings["tuning"]["epoch"]):
        return "the new model has a schedule, and the log does not hold the time of day"
    for name in _steering(run):
        if not stored.settings["contexts"][name] and (
            old is None
            or recipe(old, stored.settings, name) != recipe(run.model, run.settings, name)
        ):
            return f"states or decisions depend on '{name}', which the model now computes otherwise"
    return None


def _steering(run: Run) -> list[str]:
    """Name what decided the states, and when decisions began, ended and counted."""
    task = run.task
    triggers = [task.decision[key] for key in ("starts", "ends", "executed", "needs")]
    triggers.append(task.decision["lasts_while"])
    triggers += [task.episode["ends"], task.episode["terminates"], run.settings["pause_while"]]
    return [*task.choices.features, *(name for own in triggers for name in Trigger(own).names)]


class _Logged(NamedTuple):
    outcome: Outcome  # With no rewards, and no next state unless that was logged.
    ends_episode: bool


def _decisions(run: Run, saved: dict[str, Any]) -> Iterator[_Logged]:
    """Yield the decisions that the checkpoint has counted."""
    features, actions = run.task.choices.features, run.task.choices.actions
    path = run.folder / DECISIONS_CSV
    with open_table(path, ("episode", "action"), growing=True, exact=True) as table:
        columns = list(map(uncell, table.columns))
        rows = (dict(zip(columns, map(uncell, row), strict=True)) for row in table)
        counted = itertools.islice(rows, saved["decisions_done"])
        last = {"episode": saved["episodes_done"] + 1}
        for row, following in itertools.pairwise(itertools.chain(counted, [last])):
            ends_episode = int(following["episode"]) != int(row["episode"])
            ending = row.get("ending", "truncated" if ends_episode else "")
            transition = Transition(
                id=int(row["decision"]),
                state=tuple(row[name] for name in features),
                action=actions.index(row["action"]),
                rewards={},
                duration=float(row["duration"]),
                next_state=tuple(row[f"next.{name}"] for name in features if "ending" in row),
                next_allowed=(),
                terminated=ending == "terminated",
                truncated=ending == "truncated",
            )
            facts = int(row["episode"]), float(row["time"]), row["bookmark"], row["unscored"]
            yield _Logged(Outcome(*facts, transition), ends_episode)


class _Rescorer:
    """Shows the logged contexts to a new reasoner, and the logged decisions to a new learner."""

    def __init__(self, draft: Run, stored: Run, saved: dict[str, Any]) -> None:
        self._draft, self._stored, self._saved = draft, stored, saved
        self._reasoner = build_reasoner(draft)
        selector = build_selector(draft)
        self._agent, self._journal = selector.agent, selector.journal
        self._rewards = Rewards(draft.settings["reward"], draft.task.choices.actions)
        self._fed_back = draft.settings["feedback"].entries()
        contexts, bound = draft.model.contexts, stored.settings["contexts"].entries()
        self._lasting = [n for n in bound if n in contexts and contexts[n].type.kind != "event"]
        self._values: dict[str, Value] = {}
        self._decisions = _decisions(stored, saved)
        self._next = next(self._decisions, None)
        self._open = False
        self._spoilt = ""
        self._scored = 0

    def run(self) -> int:
        """Save the draft, and return how many decisions have a reward."""
        sender, memory = BatchSender(), None
        for time, samples in self._moments():
            sent = self._reasoner.step(time, [(CONTEXTS, sender.batch(time, samples))])
            answer, *later = (batch for topic, batch in sent if topic == ASSESSMENTS)
            memory = answer.memory
            # The log keeps what was sensed, even if this model can't take it.
            fed = [sample for sample in answer.samples if sample[0] in self._fed_back]
            self._journal.note_batch(sender.batch(time, samples + fed))
            self._observe(time, answer.samples)
            self._turn(time)
            for batch in later if time < self._saved["time"] - _SAME_TIME else ():
                self._journal.note_batch(batch)
                self._observe(time, batch.samples)
        if self._next:
            raise ValueError(f"{DECISIONS_CSV} goes on past its time")
        self._agent.restore(self._agent.snapshot() | {k: self._saved[k] for k in ("rng", "stock")})
        self._journal.note_boundary(self._saved["bookmark"], memory)
        self._journal.save()
        return self._scored

    def _moments(self) -> Iterator[Moment]:
        """Yield the times at which the reasoner was heard: samples, decisions and heartbeats."""
        end = float(self._saved["time"])
        if not self._saved["decisions_done"]:
            return
        lockstep = self._draft.lockstep
        period = build_world(self._draft).period if lockstep else Stage.period
        beats = (number * period for number in itertools.count(1 if lockstep else 0))
        edges = (
            time
            for outcome, _ in _decisions(self._stored, self._saved)
            for time in (outcome.time, outcome.time + outcome.transition.duration)
        )
        quiet: Iterator[Moment] = ((time, []) for time in heapq.merge(beats, edges, [end]))
        merged = heapq.merge(moments(self._rows()), quiet, key=itemgetter(0))
        now, gathered = next(merged)
        for time, samples in merged:
            if time > now + _SAME_TIME:
                yield now, gathered
                if time > end + _SAME_TIME:
                    return
                now, gathered = time, samples
            elif samples or time == end:
                now, gathered = time, gathered + samples

    def _rows(self) -> Iterator[tuple[float, str, Value]]:
        old, new = self._stored.model.contexts, self._draft.model.contexts
        retyped = {name for name in old.keys() & new.keys() if old[name].type != new[name].type}
        for time, name, value in run_rows(self._stored.folder / CONTEXTS_CSV, self._draft.model):
            if value is None and name in retyped:
                cause = f"the log lacks values of '{name}' that the old model may have rejected"
                raise _refusal(self._stored, cause)
            if name not in self._fed_back:
                yield time, name, value

    def _observe(self, time: float, samples: list[Sample]) -> None:
        self._values.update(samples)
        self._rewards.observe(time, samples)
        if self._open:
            self._check_inputs()

    def _check_inputs(self) -> None:
        for name in self._lasting:
            if self._values.get(name, True) is None:
                self._spoilt = self._spoilt or f"no value for {name}"

    def _turn(self, time: float) -> None:
        """End and begin the decisions that did so at this time."""
        while self._next:
            outcome = self._next.outcome
            if outcome.time + self._open * outcome.transition.duration > time + _SAME_TIME:
                return
            self._open = not self._open
            if self._open:
                self._spoilt = ""
                self._rewards.begin(outcome.transition.action)
                self._check_inputs()
            else:
                self._finish(self._next)
                self._next = next(self._decisions, None)

    def _finish(self, logged: _Logged) -> None:
        agent, outcome, rewards = self._agent, logged.outcome, self._rewards.totals()
        unscored = outcome.unscored.removeprefix(NO_REWARD) or self._spoilt
        unscored = unscored or ("" if rewards else NO_REWARD)
        if outcome.unscored != NOT_EXECUTED:
            agent.stock.use(outcome.transition.action)
        seen = tuple(label(self._values.get(name)) for name in self._draft.task.choices.features)
        transition = replace(
            outcome.transition,
            rewards=rewards if rewards and not unscored else {},
            next_state=outcome.transition.next_state or seen,
            next_allowed=agent.stock.allowed,
        )
        self._journal.note_decision(outcome._replace(unscored=unscored, transition=transition))
        agent.finish_decision(transition.state, None if unscored else transition)
        self._scored += not unscored
        if logged.ends_episode:
            agent.finish_episode()
            self._journal.note_episode()
        if agent.decisions_done % _SAVE_EVERY == 0:
            self._journal.save()
