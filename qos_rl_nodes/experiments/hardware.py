"""Checks of what sets a physical robot's file apart from a simulator's."""

from __future__ import annotations

from collections.abc import Iterable

from qos_rl_nodes.common.errors import InputError, nearest
from qos_rl_nodes.common.stage import Stage
from qos_rl_nodes.experiments.run_config import Run
from qos_rl_nodes.planning.symbolic.protocol import given_contexts


def refuse_calls_in_lockstep(run: Run, stages: Iterable[Stage]) -> None:
    """An answer belongs to no tick, so it would never be taken."""
    if not run.lockstep:
        return
    ports = (each for stage in stages for each in stage.outputs.items())
    calls = [name for name, port in ports if port.delivery == "call"]
    effectors = [run.settings["action"], run.settings["reset"]]
    effectors += run.settings["planner"]["effectors"].entries().values()
    own = (effector[kind] for effector in effectors for kind in ("service", "action"))
    if calls := calls + [setting.text() for setting in own if setting]:
        raise run.settings["simulator"].error(
            f"in lockstep it cannot wait for the service or action '{calls[0]}'; "
            "bind that to a topic, or use 'qos-rl run --free-running'"
        )


def require_bindings(run: Run) -> None:
    """Refuse a physical robot's file that was not written for this task."""
    if run.simulated:
        return
    model, settings = run.model, run.settings
    bound = [*settings["contexts"].entries(), *settings["feedback"].entries()]
    inputs = [name for name, context in model.contexts.items() if not context.derived]
    computed = {*model.contexts, *model.properties, *model.observations} - set(inputs)
    computed.update(given_contexts(settings["planner"]))
    used = dict.fromkeys(name for _, name in run.task.mentions())
    spare = [name for name in bound if name not in used and name not in inputs] + [
        *model.properties
    ]
    lacking = [
        name for name in {**used, **dict.fromkeys(inputs)} if name not in (*bound, *computed)
    ]
    optional = run.task.choices.features if run.task.fresh_state_within is not None else ()
    # A near miss is a misspelling, which a later check names with its line.
    needed = [n for n in lacking if n in used and n not in optional and not nearest(n, spare)]
    acts = settings["action" if run.method.discrete else "base"]
    if (acts or settings["planner"]["effectors"]) and not needed:
        return
    parts = [f"'contexts' for {', '.join(lacking)}"] if lacking else []
    parts += (
        []
        if acts
        else ["an 'action' that carries out what is chosen" if run.method.discrete else "a 'base'"]
    )
    robot, own = settings["run"]["robot"].text(), settings["run"]["robot_file"].text(None)
    where = "add" if own else f"write a file with 'include: robots/{robot}.yaml', and add"
    raise InputError(
        f"has no bindings for the task '{run.name}'; {where} {' and '.join(parts)} "
        "(see docs/hardware.md)",
        own or f"robot {robot}",
    )
