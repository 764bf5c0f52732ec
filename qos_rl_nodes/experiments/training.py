"""Drives a run's stages in a loop, without ROS, exactly as lockstep drives its nodes."""

from __future__ import annotations

import time
from collections.abc import Callable

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.keeper import Keeper
from qos_rl_nodes.common.ring import Ring
from qos_rl_nodes.common.stage import Stage
from qos_rl_nodes.context.monitor import Monitor
from qos_rl_nodes.experiments.run_config import Run
from qos_rl_nodes.experiments.stages import build_stage, build_world, chains, start_time
from qos_rl_nodes.learning.journal import SAVE_PERIOD
from qos_rl_nodes.qos.reasoner import Reasoner

STALL_TICKS = 100_000


def train(
    run: Run,
    carry_on: Callable[[int], bool] = lambda episodes_done: True,
    warn: Callable[[str], None] = lambda text: None,
) -> None:
    """Run until the episodes are done, or until `carry_on`, asked between ticks, says no.

    `warn` hears, once for each context, of the bad input that a node would log.
    """
    views = {member.robot: member for member in run.members}
    seats = [(chain.robot, name) for chain in chains(run) for name in chain.names]
    stages = [build_world(run), *(build_stage(name, views[robot]) for robot, name in seats)]
    ring = Ring(stages, start_time(run), ["", *(robot for robot, _ in seats)])
    keepers = [stage for stage in stages if isinstance(stage, Keeper)]
    last = keepers[-1]
    sensing = [stage for stage in stages if isinstance(stage, Monitor | Reasoner)]
    for loose_end in loose_ends(run, ring, stages):
        warn(f"warning: {loose_end}")
    warned: set[str] = set()
    save_at = time.monotonic() + SAVE_PERIOD
    decisions, idle_ticks = last.decisions_done, 0
    try:
        while not last.finished and carry_on(last.episodes_done):
            ring.tick()
            idle_ticks = idle_ticks + 1 if last.decisions_done == decisions else 0
            decisions = last.decisions_done
            for sense in () if idle_ticks else sensing:
                for subject, text in sense.problems():
                    if subject not in warned:
                        warned.add(subject)
                        warn(f"warning: {subject}: {text}")
            if idle_ticks > STALL_TICKS:
                found = [f"{p.subject}: {p.text}" for stage in stages for p in stage.problems()]
                cause = (
                    "; ".join(found + loose_ends(run, ring, stages))
                    or "check the task's 'decision' and 'state'"
                )
                raise InputError(f"no decision has ended in {STALL_TICKS:,} ticks; {cause}")
            if time.monotonic() > save_at:
                for keeper in keepers:
                    keeper.save()
                save_at = time.monotonic() + SAVE_PERIOD
    except AttributeError as error:
        if lacking := _lacking_field(error, stages):
            raise lacking from None
        raise
    finally:
        for stage in stages:
            if stage not in keepers:
                stage.close()
    # Not after an error, which may have left a learner halfway through an update.
    for keeper in keepers:
        keeper.close()


def loose_ends(run: Run, ring: Ring, stages: list[Stage]) -> list[str]:
    """Without ROS, no node from outside can be at the other end of a topic."""
    monitor = next(stage for stage in stages if isinstance(stage, Monitor))
    found = [f"nothing sends '{topic}'" for topic in ring.unfed(monitor)]
    action = run.settings["action"]["topic"].text("")
    senders = [stage for stage in stages if action in stage.outputs]
    if senders and not senders[0].watched(action):
        found.append(f"nothing reads the actions on '{action}'")
    return found


def _lacking_field(error: AttributeError, stages: list[Stage]) -> InputError | None:
    """Without ROS's types, a misspelt field of a user's message shows only as it is read."""
    for stage in stages:
        for topic, port in stage.outputs.items():
            if any(example is error.obj for example in port.examples):
                has = ", ".join(f"'{name}'" for name in vars(error.obj)) or "none"
                cause = f"the message needs the field '{error.name}', and has {has}"
                return InputError(cause, f"the settings for {topic}")
    return None
