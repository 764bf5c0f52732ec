"""A run's resolved configuration: its task and robot files, with the options laid over them."""

from __future__ import annotations

import sys
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qos_rl_nodes.common.names import robot_names
from qos_rl_nodes.common.plugins import blamed, is_own
from qos_rl_nodes.common.settings import Setting, load_settings
from qos_rl_nodes.common.simulation import WorldSetup
from qos_rl_nodes.common.world import World, world_class
from qos_rl_nodes.experiments.methods import SIDES, method_of
from qos_rl_nodes.learning import task
from qos_rl_nodes.learning.checkpoint import Checkpoint

if TYPE_CHECKING:
    from qos_rl_nodes.qos.model import Model

CONFIG = "config.yaml"
INPUTS = "inputs"  # Copies of the input files.
MAX_ROBOTS = 64
KEYS = (
    *task.KEYS,
    *("model", "tuning", "feedback", "learner"),
    *("contexts", "perception", "behaviors", "handover", "base", "simulator"),
    *("options", "robots", "minutes", "report"),
)


class Run:
    """A whole run, or one `robot`'s view of a team's. Until it is `saved` it has no checkpoint."""

    def __init__(
        self, folder: Path, settings: Setting, saved: bool = True, robot: str = ""
    ) -> None:
        self.folder = folder
        self.robot = robot
        self.home = folder / robot  # Of the logs and the checkpoint.
        self.writer_lock = self.home if robot else folder / INPUTS
        self.settings = settings.only(*KEYS, "run")
        self.task = task.Task(settings)
        self.method = method_of(settings)
        self.name: str = settings["run"]["task"].text()
        self.seed: int = settings["run"]["seed"].integer(least=0)
        self.episodes = settings["run"]["episodes"].integer(None, least=1)
        self.minutes = settings["minutes"].number(None, above=0)
        self.robots = robot_names(settings["robots"].integer(0, least=1, most=MAX_ROBOTS))
        self.frozen = settings["run"]["frozen"].flag(False)
        self.learner: str = settings["learner"]["name"].text()
        self.simulated = bool(settings["simulator"])
        self.lockstep = self.simulated and not settings["run"]["free_running"].flag(False)
        # Of a lone robot's graph, the part that runs on this computer, if not all.
        self.side = None if self.robots else settings["run"]["only"].choice(SIDES, None)
        self._saved = saved

    def member(self, robot: str) -> Run:
        """Return a robot's view. Its stages find its name in the settings, as `run.member`."""
        if not robot:
            return self
        own = Setting.of({"member": robot}, "options")["member"]
        own.choice(self.robots)
        settings = self.settings.overlaid(Setting({"run": Setting({"member": own})}))
        return Run(self.folder, settings, self._saved, robot)

    @cached_property
    def members(self) -> list[Run]:
        """Each robot's view; a lone robot's is the run itself."""
        return [self.member(robot) for robot in self.robots] or [self]

    @cached_property
    def present(self) -> list[Run]:
        """The members whose nodes run on this computer."""
        only = self.settings["run"]["only"]
        return [self.member(only.choice(self.robots))] if only and self.robots else self.members

    @cached_property
    def checkpoint(self) -> Checkpoint | None:
        """Where it stands. For a team, that is where its latest robot stands."""
        if not self._saved:
            return None
        if self.robot or not self.robots:
            return Checkpoint(self.home)
        return max((Checkpoint(member.home) for member in self.members), key=Checkpoint.time)

    @cached_property
    def model(self) -> Model:
        from qos_rl_nodes.qos.model import load_model

        return load_model(self.settings["model"].path())

    @property
    def meaning(self) -> dict[str, Any]:
        """All that learned values depend on. Experience of different meanings must not mix."""
        choices = self.task.choices
        return {
            "state": list(choices.features),
            "actions": list(choices.actions),
            "discount": {"per_second": choices.discount} if choices.timed else choices.discount,
            "reward": self.settings["reward"].plain(),
            "feedback": self.settings["feedback"].plain(),
            "learner": self.learner,
            "model": self.model.fingerprint,
            "tuning": self.settings["tuning"].plain(),
        }

    def make_world(self, recorded: bool = True) -> World | None:
        """Return the run's simulator as it starts out, or None on hardware."""
        if not self.simulated:
            return None
        scenery_seed = self.settings["run"]["scenery_seed"].integer(self.seed, least=0)
        gui = self.settings["run"]["gui"].flag(False)
        actions, base = self.task.choices.actions, self.settings["base"]
        setup = WorldSetup(
            *(self.seed, actions, self.task.stock, scenery_seed, gui, base),
            lockstep=self.lockstep,
            folder=self.folder if recorded else None,
            robots=self.robots,
        )
        own = self.settings["simulator"]
        name = own["world"].text()
        with blamed(own["world"], f"{name}(settings, setup)") if is_own(name) else nullcontext():
            return world_class(own)(own, setup)  # type: ignore[call-arg]


def load_run(folder: Path) -> Run:
    settings = load_settings(folder / CONFIG)
    own = (settings["run"][key] for key in ("task_file", "robot_file", "learner_file"))
    allow_imports_beside(*(each.path() for each in own if each))
    return Run(folder, settings)


def allow_imports_beside(*files: Path | None) -> None:
    """Let a user's files name their own modules, wherever the process was started."""
    for file in files:
        if file and str(file.parent) not in sys.path:
            sys.path.append(str(file.parent))


def load_bindings(path: Path) -> Setting:
    """Read a file for its `contexts` and `tuning`. A robot file will do."""
    return load_settings(path).only(*KEYS, "run")
