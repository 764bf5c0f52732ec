"""What a robot file expects of the ROS graph, and the record of what was found there."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from qos_rl_nodes.common.driving import COMMAND, SAFETY
from qos_rl_nodes.common.effector import Effector
from qos_rl_nodes.common.names import run_name
from qos_rl_nodes.common.plugins import load_stage
from qos_rl_nodes.common.samples import ASSESSMENTS, CONTEXTS
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.stage import Port
from qos_rl_nodes.context.binding import Binding
from qos_rl_nodes.learning.pauses import reset_effector
from qos_rl_nodes.planning.symbolic.dispatch import Dispatcher
from qos_rl_nodes.planning.symbolic.mission import Mission
from qos_rl_nodes.safety.base import ODOMETRY, TF_STATIC, read_base
from qos_rl_nodes.safety.pilot import Pilot

CLOCK = "/clock"
POSE_TIMEOUT = 1.0


class Source(NamedTuple):
    """A topic that the robot should publish."""

    port: Port
    timeout: float = math.inf
    optional: bool = False  # Its publisher may come and go, as that of a button does.


class Endpoint(NamedTuple):
    """A publisher, a subscriber or a server."""

    node: str
    type: str
    reliable: bool = True
    durable: bool = False
    deadline: float = math.inf


class Receipt(NamedTuple):
    time: float  # Since listening began.
    wall_time: float
    message: Any


@dataclass
class Survey:
    """The graph as it stood after `seconds` of listening, by full names."""

    seconds: float
    publishers: dict[str, list[Endpoint]] = field(default_factory=dict)
    subscribers: dict[str, list[Endpoint]] = field(default_factory=dict)
    servers: dict[str, list[Endpoint]] = field(default_factory=dict)
    heard: dict[str, list[Receipt]] = field(default_factory=dict)
    unusable: dict[str, str] = field(default_factory=dict)  # On this computer, and why.


class Checkup:
    """`sources` and `sinks` go by the names in the file, and leave out the run's own traffic."""

    def __init__(self, settings: Setting, namespace: str) -> None:
        self.namespace = namespace.rstrip("/")
        self.simulated = bool(settings["simulator"])
        self.base = read_base(settings["base"]) if settings["base"] else None
        contexts = settings["contexts"].entries().items()
        # Topics that come and go with a subject can't be expected at any one moment.
        self.bindings = [Binding(name, own) for name, own in contexts if own and not own["subject"]]
        self.sources: dict[str, Source] = {}
        self.sinks: dict[str, Port] = {}
        self._add_base()
        for each in self.bindings:
            event = not (each.setting["field"] or each.setting["reduce"] or each.setting["timeout"])
            self._expect(each.topic.name, Source(each.topic.port, each.timeout, event))
        self._add_task(settings)
        for name in {COMMAND, SAFETY, CONTEXTS, ASSESSMENTS} | (self.sources.keys() & self.sinks):
            self.sources.pop(name, None)
            if not (self.base and name == self.base.velocity_topic):
                self.sinks.pop(name, None)

    def full_name(self, name: str) -> str:
        name = run_name(name, "", self.simulated)
        return name if name.startswith("/") else f"{self.namespace}/{name}"

    def _add_base(self) -> None:
        if not (base := self.base):
            return
        if not base.observe_only:
            self.sinks[base.velocity_topic] = Port(base.velocity_type)
        for sensors in (base.ranges, base.bumps, base.cliffs):
            for sensor in sensors:
                self._expect(sensor.topic, Source(Port(sensor.type, "sensor"), sensor.timeout))
        if base.pose_topic:
            self._expect(base.pose_topic, Source(Port(ODOMETRY, "sensor"), POSE_TIMEOUT))
        for name, port in Pilot(base, self.simulated).inputs.items():
            if name.lstrip("/") == TF_STATIC:
                self._expect(name, Source(port, optional=True))

    def _add_task(self, settings: Setting) -> None:
        if settings["planner"] and settings["actions"]:
            self.sinks |= Dispatcher(settings, Mission(settings)).outputs
        elif settings["action"]:
            actions = [each.text() for each in settings["actions"].items()]
            names = actions or list(settings["action"]["messages"].entries())
            self.sinks |= Effector(settings["action"], names).outputs
        if reset := reset_effector(settings):
            self.sinks |= reset.outputs
        # A behaviour is built from the task's settings, so a robot file alone can't say.
        stages = settings["perception"].entries() | settings["behaviors"].entries()
        for own in stages.values() if settings["actions"] else ():
            stage = load_stage(own, settings)
            self.sinks |= stage.outputs
            for name, port in stage.inputs.items():
                self._expect(name, Source(port))

    def _expect(self, name: str, source: Source) -> None:
        known = self.sources.get(name, source)
        timeout = min(known.timeout, source.timeout)
        self.sources[name] = Source(source.port, timeout, known.optional and source.optional)
