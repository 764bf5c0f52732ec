"""A task's own options, against what its robot file says."""

import pytest

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.files import shipped
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.experiments.resolving import resolve


def resolved(earlier=None, **options):
    return resolve("hose", Setting.of(options, "options"), earlier)


def test_a_robot_file_beats_a_default_but_not_a_given_option(tmp_path):
    robot = tmp_path / "small.yaml"
    robot.write_text("include: robots/hose_sim.yaml\nsimulator: {grid: 9}\n")
    first = resolved(robot=str(robot))
    runs = (resolved(), first, resolved(first), resolved(robot=str(robot), grid=7))
    assert [run["simulator"]["grid"].integer() for run in runs] == [21, 9, 9, 7]


@pytest.mark.parametrize("option", [{"segment": 2}, {"rules": "paper"}])
def test_an_option_that_hardware_would_ignore_is_refused(option):
    with pytest.raises(InputError, match="would have no effect: it sets 'simulator'"):
        resolved(robot="hardware", **option)
    assert not resolved(resolved(**option), robot="hardware")["simulator"]


@pytest.mark.parametrize(
    ("task", "option", "then", "now"),
    [
        ("foraging", "reward", "monolithic", "progress"),
        ("foraging", "reward", "heterogeneous", "progress"),
        ("foraging", "avoiding", "learned", "reflex"),
        ("fleet", "resolver", "planner", "hybrid"),
    ],
)
def test_another_choice_leaves_nothing_of_the_earlier_one(task, option, then, now):
    earlier = resolve(task, Setting.of({option: then}, "options"))
    given = Setting.of({option: now}, "options")
    assert resolve(task, given, earlier).plain() == resolve(task, given).plain()


def test_foragings_schemes_keep_a_weight_that_they_do_not_set(tmp_path):
    task = tmp_path / "foraging.yaml"
    original = shipped("config") / "foraging.yaml"
    task.write_text(f"include: {original}\nreward: {{grasped: {{scale: 2}}}}")
    settings = resolve(str(task), Setting.of({}, "options"))
    assert settings["reward"]["grasped"]["scale"].number() == 2
