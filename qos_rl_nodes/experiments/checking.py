"""Builds spare copies of a run's stages, so that a mistake stops it here and not in some node."""

from __future__ import annotations

from functools import partial

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.names import run_name
from qos_rl_nodes.common.plugins import blamed, is_own
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.stage import Stage
from qos_rl_nodes.experiments.hardware import refuse_calls_in_lockstep
from qos_rl_nodes.experiments.run_config import Run
from qos_rl_nodes.experiments.stages import build_learner, build_stage, build_world, chains
from qos_rl_nodes.learning.contract import check_learner
from qos_rl_nodes.qos.wiring import known_labels


def check_stages(run: Run) -> tuple[dict[str, Stage], list[str]]:
    """Return one robot's stages but its keeper, by name, and warnings of a user's learner."""
    if run.robots and (only := run.settings["run"]["only"]) and only.text() not in run.robots:
        raise only.error(f"a team splits by robot, each with its learner: {', '.join(run.robots)}")
    robot = run.members[0]
    stages: dict[str, Stage] = {"simulator": build_world(run)} if run.simulated else {}
    names = (name for chain in chains(robot) for name in chain.names)
    stages |= {name: build_stage(name, robot) for name in names if name != run.method.keeper}
    refuse_calls_in_lockstep(run, stages.values())
    _match_types(robot, stages)
    for key in ("perception", "behaviors"):
        for name, own in run.settings[key].entries().items():
            if is_own(own["stage"].text()):
                with blamed(own["stage"], "step(now, messages)"):
                    stages[name].step(0.0, [])
    return stages, _try_learner(robot) if is_own(run.learner) and not run.frozen else []


def _match_types(run: Run, stages: dict[str, Stage]) -> None:
    def place(stage: str, topic: str) -> str:
        return run_name(topic, "" if stage == "simulator" else run.robot, run.simulated)

    sent = {
        place(name, topic): port.type
        for name, stage in stages.items()
        for topic, port in stage.outputs.items()
    }
    for name, stage in stages.items():
        for topic, port in stage.inputs.items():
            if (carried := sent.get(place(name, topic), port.type)) != port.type:
                cause = f"'{topic}' carries {carried}, not {port.type}"
                raise run.settings["contexts"].error(cause)


def _try_learner(run: Run) -> list[str]:
    choices, named = run.task.choices, Setting.of(run.learner, "learner", run.learner)
    known = [known_labels(run.model, run.settings, name) for name in choices.features]
    labels = [own[:2] or ["0", "1"] for own in known]
    try:
        return check_learner(
            named, partial(build_learner, run), choices, labels, bool(run.task.stock)
        )
    except InputError as error:
        # It may know labels that the files do not list, and no others.
        if all(known) or not isinstance(error.__cause__, KeyError | ValueError):
            raise
        return [f"{error.place}: warning: with made-up labels, {error.cause}"]
