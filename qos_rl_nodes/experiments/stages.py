"""Builds a run's stages where its checkpoint left them, for the nodes and the training loop."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from qos_rl_nodes.common.driving import VITAL_NODES
from qos_rl_nodes.common.keeper import Keeper
from qos_rl_nodes.common.plugins import load_stage
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.stage import Stage
from qos_rl_nodes.common.world import World
from qos_rl_nodes.context.monitor import Monitor
from qos_rl_nodes.experiments.methods import HANDOVER
from qos_rl_nodes.experiments.run_config import Run
from qos_rl_nodes.learning.agent import Agent
from qos_rl_nodes.learning.checkpoint import Checkpoint, episodes_saved
from qos_rl_nodes.learning.journal import Journal
from qos_rl_nodes.learning.learner import Learner
from qos_rl_nodes.learning.pauses import Pauses
from qos_rl_nodes.learning.policy import FrozenPolicy
from qos_rl_nodes.learning.registry import make_learner
from qos_rl_nodes.learning.selector import Selector
from qos_rl_nodes.safety.base import read_base
from qos_rl_nodes.safety.gate import Gate

if TYPE_CHECKING:
    from qos_rl_nodes.qos.reasoner import Reasoner


class Chain(NamedTuple):
    """Stages that pass a tick along, and that a simulator drops together if one falls silent."""

    robot: str
    names: tuple[str, ...]

    def after(self, name: str) -> str:
        """Name where a stage passes the tick."""
        return (*self.names, f"{name}_done")[self.names.index(name) + 1]


def chains(run: Run) -> list[Chain]:
    """Return all but the simulator, in the order in which a tick visits them."""
    control = tuple(name for name in stage_names(run) if name != "simulator")
    return [
        Chain(robot, names)
        for robot in ([run.robot] if run.robot else run.robots or [""])
        for names in (control, *((name,) for name in run.method.passive))
    ]


def stage_names(run: Run) -> list[str]:
    """Name the simulator, if any, and then the stages on one robot's control path, in order."""
    senses, behaviors = (run.settings[key].entries() for key in ("perception", "behaviors"))
    for name, setting in (senses | behaviors).items():
        taken = name in _BUILDERS or (name in senses and name in behaviors)
        if taken or not (name.isidentifier() and name.isascii()):
            raise setting.error("needs a name that a new ROS node can have")
    names = [*senses, "context_monitor", "qos_reasoner", *run.method.control, *behaviors]
    if run.settings["base"] or not run.simulated:
        names.append("safety_gate")
    return ["simulator", *names] if run.simulated else names


def build_stage(name: str, run: Run) -> Stage:
    if name in _BUILDERS:
        built: Stage = _BUILDERS[name](run)
        return built
    own = run.settings["perception"][name] or run.settings["behaviors"][name]
    progress = Setting.of({"run": {"episodes_done": episodes_saved(run.home)}})
    return load_stage(own, run.settings.overlaid(progress))


def build_keeper(run: Run, parent: Checkpoint | None = None) -> Keeper:
    """`parent` is the checkpoint that a new run takes its policy from."""
    keeper: Keeper = _BUILDERS[run.method.keeper](run, parent)
    return keeper


def start_time(run: Run) -> float:
    """Return the simulated time at which the run stands."""
    return run.checkpoint.time() if run.checkpoint else 0.0


def build_world(run: Run) -> World:
    world = run.make_world()
    if world is None:
        raise run.settings["simulator"].error(
            "is missing, so this is hardware, which needs 'qos-rl run'"
        )
    if run.checkpoint:
        with run.checkpoint.reading() as saved:
            if saved["bookmark"]:
                world.resume(saved["bookmark"])
    return world


def build_monitor(run: Run) -> Monitor:
    return Monitor(run.settings["contexts"])


def build_reasoner(run: Run) -> Reasoner:
    # Most of a graph's processes have no use for the language, which is slow to import.
    from qos_rl_nodes.qos.reasoner import Reasoner
    from qos_rl_nodes.qos.wiring import check_bindings

    check_bindings(run.model, run.settings)
    reasoner = Reasoner(run.model, run.settings, run.lockstep)
    # Without lockstep the world has moved on meanwhile, so old beliefs would be wrong.
    if run.checkpoint and run.lockstep:
        with run.checkpoint.reading() as saved:
            if saved["reasoner"]:
                reasoner.resume(saved["reasoner"])
    return reasoner


def build_selector(run: Run, parent: Checkpoint | None = None) -> Selector:
    model, bound = run.model, list(run.settings["contexts"].entries())
    agent = _build_agent(run, parent)
    known = [*bound, *model.streams, *model.properties, *model.observations]
    known += [name for part in agent.extensions.values() for name in part.gives]
    run.task.check_names(known, bound, {key: part.names for key, part in agent.extensions.items()})
    logged = [*bound, *run.settings["feedback"].entries()]
    identity = {"meaning": run.meaning}
    if run.checkpoint:
        with run.checkpoint.reading() as saved:
            journal = Journal(run.home, run.task, agent, logged, identity, saved)
    else:
        journal = Journal(run.home, run.task, agent, logged, identity, None)
    used = [model.contexts[name] for name in bound if name in model.contexts]
    lasting = [context.name for context in used if context.type.kind != "event"]
    pauses = Pauses(run.settings, gated="safety_gate" in stage_names(run))
    return Selector(run.task, agent, pauses, journal, lasting, run.episodes, run.minutes)


def build_learner(run: Run) -> Learner:
    options = run.settings["learner"].overlaid(Setting.of({"name": None}))
    return make_learner(run.learner, run.task.choices, options)


def _build_agent(run: Run, parent: Checkpoint | None) -> Agent:
    source = run.checkpoint or parent
    seed = run.seed + (run.robots.index(run.robot) << 64 if run.robot else 0)
    if run.frozen and source:
        with source.reading() as saved:
            policy = FrozenPolicy(saved["policy"], run.task.choices)
            agent = Agent(run.task, policy, seed, saved["policy"])
    else:
        agent = Agent(run.task, build_learner(run), seed)
    if source:
        with source.reading() as saved:
            (agent.restore if run.checkpoint else agent.inherit)(saved)
    return agent


def build_gate(run: Run, observe_only: bool = False) -> Gate:
    base = read_base(run.settings["base"], observe_only) if run.settings["base"] else None
    needs = [] if run.lockstep else [name for name in stage_names(run) if name in VITAL_NODES]
    return Gate(base, run.simulated, needs)


def _of_handover(function: str) -> Callable[..., Any]:
    """Import on first use, so that other runs start sooner."""
    path = f"{__package__}.handover_stages:{function}"
    return lambda *arguments: pkgutil.resolve_name(path)(*arguments)


_BUILDERS: dict[str, Callable[..., Any]] = {
    "simulator": build_world,
    "context_monitor": build_monitor,
    "qos_reasoner": build_reasoner,
    "planner": lambda run: pkgutil.resolve_name(f"{__package__}.planner_stage:build_planner")(run),
    "behavior_selector": build_selector,
    "safety_gate": build_gate,
    **{name: _of_handover(f"build_{name}") for name in (*HANDOVER.control, *HANDOVER.passive)},
}
