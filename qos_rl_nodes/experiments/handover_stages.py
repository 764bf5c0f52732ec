"""Builds the four stages of a run that learns from a supplied policy."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qos_rl_nodes.common.errors import suggest
from qos_rl_nodes.common.triggers import Trigger
from qos_rl_nodes.experiments.run_config import Run
from qos_rl_nodes.learning.checkpoint import Checkpoint
from qos_rl_nodes.learning.handover.learners import PassiveLearner, PolicyLearner, ValueLearner
from qos_rl_nodes.learning.handover.records import Records, saved_lessons
from qos_rl_nodes.learning.handover.spaces import Spaces
from qos_rl_nodes.learning.handover.steps import Steps
from qos_rl_nodes.learning.handover.supplied import SuppliedPolicy, read_teachers
from qos_rl_nodes.safety.base import read_base

if TYPE_CHECKING:
    from qos_rl_nodes.learning.handover.stage import Handover


def build_spaces(run: Run) -> Spaces:
    if not run.settings["base"]:
        raise run.settings["base"].error("is required with 'handover', which drives the robot")
    for option in ("learner", "stock"):
        if given := run.settings["run"]["options"][option]:
            raise given.error("is for a task with named actions, and not one with 'handover'")
    limits = read_base(run.settings["base"], False).limits
    return Spaces(run.settings, limits.speed, limits.turn_rate)


def build_steps(run: Run) -> Steps:
    model, bound = run.model, list(run.settings["contexts"].entries())
    known = [*bound, *model.streams, *model.properties, *model.observations]
    run.task.check_names(known, bound, {})
    collision = run.settings["handover"]["collision"]
    for name in Trigger(collision).names:
        if name not in known:
            raise collision.error(f"no context is called '{name}'{suggest(name, known)}")
    used = [model.contexts[name] for name in bound if name in model.contexts]
    return Steps(run.task, [context.name for context in used if context.type.kind != "event"])


def build_supplied_policy(run: Run) -> SuppliedPolicy:
    return SuppliedPolicy(run.settings)


def build_value_learner(run: Run) -> PassiveLearner:
    return _learner(run, "value_learner", ValueLearner)


def build_policy_learner(run: Run) -> PassiveLearner:
    return _learner(run, "policy_learner", PolicyLearner)


def build_handover(run: Run, parent: Checkpoint | None = None) -> Handover:
    """`parent` is the checkpoint that a new run takes its policy and experience from."""
    from qos_rl_nodes.learning.handover.stage import Handover  # The learners start without it.

    def build(resumed: dict[str, object] | None) -> Handover:
        contexts = list(run.settings["contexts"].entries())
        records = Records(run.home, run.task, contexts, identity, resumed)
        return Handover(run.task, steps, records, run.frozen, run.episodes, run.minutes)

    steps, bags = build_steps(run), run.settings["handover"]["bags"]
    teachers = {name: entry.plain() for name, entry in read_teachers(run.settings).items()}
    identity = {"meaning": run.meaning, "bags": bags.plain(), "teachers": teachers}
    if run.checkpoint:
        with run.checkpoint.reading() as saved:
            handover = build(saved)
            handover.adopt(saved)
            if run.frozen or teachers in ({}, saved["teachers"]):
                handover.referee.restore(saved["referee"])
            else:  # The evidence was against another teacher.
                handover.referee.borrow(saved["referee"])
                handover.referee.handover_episode = saved["referee"]["handover_episode"]
            if bags and saved["bags"] != bags.plain():
                raise bags.error(f"is for a new run; begin one with --start-from {run.folder}")
        if handover.episodes_done:
            handover.pauses.end_episode()  # A reset may have been cut short.
        return handover
    handover = build(None)
    if parent:
        _inherit(handover, parent, run.frozen)
    if bags and not (run.frozen or (parent and parent.data.get("bags") == bags.plain())):
        from qos_rl_nodes.experiments.demonstrations import learn_from_bags

        learn_from_bags(run, handover)
    handover.note_boundary()
    return handover


def _inherit(handover: Handover, parent: Checkpoint, frozen: bool) -> None:
    """A policy that goes on learning must win control anew, as the robot may be another."""
    with parent.reading() as saved:
        handover.adopt(saved)
        if frozen:
            handover.referee.restore(saved["referee"] | {"handover_episode": None})
            return
        handover.referee.borrow(saved["referee"])
        for text in saved_lessons(parent.path.parent, saved):
            handover.records.note_lesson(text)


def _learner(run: Run, key: str, usual: type[PassiveLearner]) -> PassiveLearner:
    own = run.settings["handover"][key]
    kind = own.imported() if own else usual
    if not (isinstance(kind, type) and issubclass(kind, PassiveLearner)):
        raise own.error(f"'{own.text()}' is not a PassiveLearner")
    return kind(run.task, build_spaces(run))
