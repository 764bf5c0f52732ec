"""The foraging arena as a PettingZoo parallel environment."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.learning.rewards import Rewards
from qos_rl_nodes.sim.foraging.team import Chooser, Team, shipped_settings
from qos_rl_nodes.tasks.foraging.forager import CONDITIONS

Observations = dict[str, NDArray[np.int8]]
Infos = dict[str, dict[str, Any]]


class _Agent:
    """A behaviour runs on from step to step, until an event or another choice ends it."""

    def __init__(self, chooser: Chooser, rewards: Rewards) -> None:
        self.chooser, self.rewards = chooser, rewards
        self.event = True
        self._action: int | None = None
        self._paid = 0.0

    def act(self, action: int, behavior: str) -> None:
        if self.event or action != self._action:
            self.chooser.behavior, self._action, self._paid = behavior, action, 0.0
            self.rewards.begin(action)
        self.event = False

    def follow(self, time: float) -> None:
        samples = self.chooser.samples
        self.rewards.observe(time, samples)
        self.event |= self.rewards.stalled or any(name in CONDITIONS for name, _ in samples)

    def collect(self) -> float:
        earlier, self._paid = self._paid, sum((self.rewards.totals() or {}).values())
        return self._paid - earlier


class ForagingEnv(ParallelEnv):  # type: ignore[misc]
    """Agents see the four conditions and choose behaviours. A step lasts until one has an event.

    `arena` takes the keys of a robot file's `simulator`.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "foraging_v0", "render_modes": []}
    render_mode = None

    def __init__(
        self, robots: int = 4, minutes: float = 15, reward: str = "progress", **arena: object
    ) -> None:
        settings = shipped_settings({"robots": robots, "minutes": minutes, "simulator": arena})
        schemes = settings["options"]["reward"]["choices"]
        scheme = schemes[Setting.of(reward, "options", "reward").choice(schemes.entries())]
        self._settings = settings.overlaid(scheme)
        self._seconds = 60 * settings["minutes"].number(above=0)
        self.behaviors = [each.text() for each in settings["actions"].items()]
        self.team = Team(self._settings, seed=0)
        self.possible_agents = list(self.team.names)
        self.agents: list[str] = []
        self._seeds = np.random.default_rng()
        self._observed = {name: spaces.MultiBinary(len(CONDITIONS)) for name in self.team.names}
        self._chosen: dict[str, Any] = {
            name: spaces.Discrete(len(self.behaviors)) for name in self.team.names
        }

    def observation_space(self, agent: str) -> spaces.MultiBinary:
        return self._observed[agent]

    def action_space(self, agent: str) -> Any:
        return self._chosen[agent]

    def reset(self, seed: int | None = None, options: object = None) -> tuple[Observations, Infos]:
        if seed is not None:
            self._seeds = np.random.default_rng(seed)
        self.close()
        self.team = Team(self._settings, int(self._seeds.integers(2**31)))
        self._agents = {
            name: _Agent(chooser, Rewards(self._settings["reward"], self.behaviors))
            for name, chooser in zip(self.team.names, self.team.choosers, strict=True)
        }
        self.agents, self._ticks = list(self.possible_agents), 0
        while not all(chooser.condition for chooser in self.team.choosers):
            self._tick()
        return self._observations(), self._infos()

    def step(
        self, actions: Mapping[str, int]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        if not self.agents:
            raise RuntimeError("call reset() first")
        for name in self.agents:
            if not self._chosen[name].contains(actions.get(name)):
                raise ValueError(f"{name} needs an action from 0 to {len(self.behaviors) - 1}")
        for name, agent in self._agents.items():
            agent.act(int(actions[name]), self.behaviors[actions[name]])
        over = False
        while not (over or any(agent.event for agent in self._agents.values())):
            self._tick()
            over = self._time >= self._seconds
        rewards = {name: agent.collect() for name, agent in self._agents.items()}
        self.agents = [] if over else self.agents
        terminated, truncated = (dict.fromkeys(self._agents, flag) for flag in (False, over))
        return self._observations(), rewards, terminated, truncated, self._infos()

    def close(self) -> None:
        self.team.world.close()

    def _tick(self) -> None:
        self.team.tick()
        self._ticks += 1
        self._time = round(self._ticks * self.team.world.period, 6)
        for agent in self._agents.values():
            agent.follow(self._time)

    def _observations(self) -> Observations:
        return {n: np.array(agent.chooser.condition, np.int8) for n, agent in self._agents.items()}

    def _infos(self) -> Infos:
        common = {"time": self._time, "pucks_delivered": len(self.team.world.tally.deliveries)}
        return {name: {"event": agent.event, **common} for name, agent in self._agents.items()}


parallel_env = ForagingEnv
