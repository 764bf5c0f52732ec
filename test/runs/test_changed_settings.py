"""Runs that go on from what was learned under other settings, and settings that cannot work."""

from pathlib import Path

import pytest

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.experiments import training
from qos_rl_nodes.experiments.run_folder import open_run
from qos_rl_nodes.learning.checkpoint import Checkpoint


@pytest.fixture
def start(tmp_path, monkeypatch, capsys):
    """Open a run's folder, and return the warnings."""
    monkeypatch.chdir(tmp_path)

    def call(task, train=False, **options):
        with open_run(task, Setting.of(options, "options")) as run:
            if train:
                training.train(run)
        return capsys.readouterr().err

    return call


def test_a_hose_policy_warns_of_another_segment(start):
    assert not start("hose", robots=3, segment=4, out="a")
    assert not start("hose", checkpoint="a", segment="4.0", grid=9, out="b")
    warning = "warning: the policy was learned with segment 4, and may not hold with 3\n"
    assert start("hose", checkpoint="a", segment=3, out="c") == warning
    assert start("hose", start_from="a", robot="hardware", out="d") == warning


def test_a_changed_binding_is_warned_of_once(start):
    start("santabot", out="a")
    warning = start("santabot", resume=True, out="a", set="contexts.age.timeout=9")
    assert warning.startswith("warning: the binding of 'age' has changed")
    assert not start("santabot", resume=True, out="a")


def test_train_names_a_misspelt_field_of_a_message(start):
    Path("mine.yaml").write_text(
        "include: robots/hose_sim.yaml\naction: {messages: {none: {dta: none}}}"
    )
    with pytest.raises(InputError, match=r"hose/move: .* needs the field 'data', and has 'dta'"):
        start("hose", train=True, robot="mine.yaml", episodes=5)


def test_train_names_a_topic_that_nothing_sends(start, monkeypatch):
    monkeypatch.setattr(training, "STALL_TICKS", 10)
    with pytest.raises(InputError, match=r"ticks; nothing sends 'presnt'$"):
        start("santabot", train=True, set="contexts.present.topic=presnt")


def test_train_warns_of_actions_that_nothing_reads(qos_rl):
    qos_rl("new", "mine")
    with open_run("mine.yaml", Setting.of({"set": "action.topic=Action", "episodes": 1})) as run:
        training.train(run, warn=(warnings := []).append)
    assert warnings == ["warning: nothing reads the actions on 'Action'"]


def test_vetoes_that_are_off_for_a_while_forget_nothing(start):
    def vetoes():
        return Checkpoint(Path("a")).data["extensions"]["vetoes"]

    start("hose", train=True, robots=1, grid=5, episodes=2, out="a")
    learned = vetoes()
    start("hose", train=True, resume=True, episodes=3, set="vetoes=null", out="a")
    assert learned["clock"] > 0
    assert vetoes() == learned


def test_another_reward_on_hardware_says_how_to_start_afresh(start, qos_rl):
    qos_rl("new", "mine")
    start("mine.yaml", robot="hardware", out="a")
    with pytest.raises(InputError, match="start a new run with --out DIR"):
        start("mine.yaml", robot="hardware", out="a", set="reward.comfort.scale=1")
