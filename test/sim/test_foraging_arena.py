"""The arena, the forager's behaviours and reflexes, and the PettingZoo face."""

import math

import numpy as np
import pytest

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.sim.foraging.reference import load_reference
from qos_rl_nodes.sim.foraging.search import CHOSEN_IN, _regress
from qos_rl_nodes.sim.foraging.team import Team, greedy, play, shipped_settings
from qos_rl_nodes.sim.foraging.world import DAYLIGHT
from qos_rl_nodes.tasks.steering import Pose

SURE = {"grasp_failure": 0, "drop_rate": 0}


def staged(policy, noise=SURE, **places):
    """Return a team with only these bodies, and a function that runs it for some seconds."""
    robots = sum(name.startswith("robot") for name in places)
    arena = {"pucks": 1, "noise": noise}
    team = Team(shipped_settings({"robots": robots, "simulator": arena}), 0, policy)
    for name, pose in ({"puck_1": (1.5, 1.5)} | places).items():
        team.world.simulation.engine.place(name, Pose(*pose))

    def run(seconds):
        for _ in range(round(seconds / team.world.period)):
            team.tick()
        return {name: team.world.simulation.engine.pose(name) for name in places}

    return team, run


def test_reflexes_grasp_a_puck_on_the_way_and_drop_it_at_home():
    seen = []
    team, run = staged(
        lambda now: seen.append(now[:2]) or "homing", robot_1=(1.7, 0, math.pi), puck_1=(1.3, 0)
    )
    after = run(8)
    assert seen == [(False, False), (True, False), (True, True), (False, True)]
    assert len(team.world.tally.deliveries) == 1
    assert math.hypot(*after["puck_1"][:2]) > 1, "it is back in the field"


def test_a_puck_that_is_never_held_does_not_count():
    noise = {"grasp_failure": 1}
    team, run = staged(lambda now: "homing", noise, robot_1=(1.7, 0, math.pi), puck_1=(1.3, 0))
    run(10)
    assert team.choosers[0].condition[0] is False
    assert not team.world.tally.deliveries


@pytest.mark.parametrize(("behavior", "apart"), [("dispersing", True), ("resting", False)])
def test_dispersing_parts_two_robots(behavior, apart):
    team, run = staged(lambda now: behavior, robot_1=(-0.35, 1.2, 0), robot_2=(0.35, 1.2, 3))
    run(6)
    assert [chooser.condition[2] for chooser in team.choosers] == [not apart] * 2


def test_a_robot_stops_when_a_condition_is_unknown(monkeypatch):
    team, run = staged(lambda now: "searching", robot_1=(1.5, 0, 2))
    assert run(1) != run(1)
    sense = team.world.play
    monkeypatch.setattr(team.world, "play", lambda own: [m for m in sense(own) if m[0] != DAYLIGHT])
    assert run(4) == run(2)


def test_greedy_robots_deliver_without_bumping_and_sleep_at_home():
    first, again = (play(shipped_settings(), 3, greedy, 1.25) for _ in range(2))
    assert first == again
    assert len(first.deliveries) >= 6
    assert first.bumps <= 1
    assert first.home_at_night > 0.6


def test_the_room_grows_with_the_team_and_refuses_what_does_not_fit():
    assert len(Team(shipped_settings({"robots": 40}), 0).world.simulation.scene.robots) == 40
    for arena, words in (({"size": 2}, "must be at least"), ({"pucks": 200, "size": 4.2}, "fit")):
        with pytest.raises(InputError, match=words):
            Team(shipped_settings({"simulator": arena}), 0)


@pytest.fixture
def parallel_env():
    pytest.importorskip("pettingzoo")
    from qos_rl_nodes.sim.foraging.env import parallel_env

    return parallel_env


def test_it_passes_the_pettingzoo_tests(parallel_env):
    from pettingzoo.test import parallel_api_test, parallel_seed_test

    parallel_api_test(parallel_env(robots=2, minutes=0.5), num_cycles=200)
    parallel_seed_test(lambda: parallel_env(robots=2, minutes=0.2), num_cycles=20)


def test_the_environment_pays_for_each_delivery(parallel_env):
    env = parallel_env(robots=2, minutes=0.9, reward="monolithic")
    (seen, _), total = env.reset(seed=0), 0.0
    while env.agents:
        actions = {name: env.behaviors.index(greedy(tuple(own))) for name, own in seen.items()}
        seen, rewards, _, _, infos = env.step(actions)
        total += sum(rewards.values())
    assert 0 < total / 3 == pytest.approx(infos["robot_1"]["pucks_delivered"], abs=1)


def test_a_random_policy_is_less_than_half_right():
    reference = load_reference()
    conditions = list(reference.losses)
    assert len(conditions) == len(CHOSEN_IN)
    assert reference.share_right({}, conditions) < 0.5
    assert reference.share_right({c: reference.right(c) for c in conditions}, conditions) == 1


def test_the_search_tells_simultaneous_departures_apart():
    rng = np.random.default_rng(0)
    design, truth = (rng.random((400, 3)) < 0.5).astype(float), np.array([-0.1, 0, 0.03])
    effects, variances = _regress(design, 1 + design @ truth + rng.normal(0, 0.06, 400))
    assert np.sqrt(variances) == pytest.approx(0.006, rel=0.15)
    assert effects == pytest.approx(truth, abs=0.018)
