"""A folder in the place of a file makes writing fail, even for root."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from qos_rl_nodes.common.errors import InputError, Unsaved
from qos_rl_nodes.common.logs import Log
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.experiments import run_folder
from qos_rl_nodes.experiments.graph import Process
from qos_rl_nodes.experiments.report import write_report
from qos_rl_nodes.experiments.training import train
from qos_rl_nodes.learning import rescue

PARTIAL = ".checkpoint.json.partial"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(rescue, "PLACES", (str(tmp_path / "missing"), str(tmp_path)))
    monkeypatch.setattr("qos_rl_nodes.experiments.training.SAVE_PERIOD", 1000)


def opened(task, **options):
    return run_folder.open_run(task, Setting.of(options, "options"))


def trained(task, **options):
    with opened(task, **options) as run:
        train(run)
    return run.folder


def names_in(folder):
    return [path.name for path in Path(folder).iterdir()]


def put_back(message):
    subprocess.run(re.search("run: (cp .*)", message)[1], shell=True, check=True)


def decisions(folder):
    return json.loads(Path(folder, "checkpoint.json").read_text())["decisions_done"]


@pytest.mark.parametrize(("task", "minutes"), [("santabot", 1), ("navigation", 0.02)])
def test_a_last_save_that_fails_is_kept_elsewhere(task, minutes):
    blocked = Path("a b", PARTIAL)
    with opened(task, minutes=minutes, out="a b") as run:
        blocked.mkdir()
        with pytest.raises(Unsaved) as failure:
            train(run)
    assert decisions("a b") == 0
    blocked.rmdir()
    put_back(str(failure.value))
    with opened(task, resume=True, out="a b"):
        assert decisions("a b") == write_report(Path("a b"), page=False)["decisions"] > 0


def test_a_rescue_has_what_the_logs_could_not_take_or_else_the_checkpoint_alone():
    log = Log(Path("log.csv"), header=["kept"])
    log.flush()
    log.path.write_text("kept\ntor")
    log.write("torn\n")
    error, state = InputError("full", "here"), {"episodes_done": 3}
    assert "cp " in str(rescue.rescue(error, Path(), [log], state))
    [copy] = Path().glob("qos-rl-rescued-*/log.csv")
    assert copy.read_text() == "kept\ntorn\n"
    log.path.unlink()
    spare = str(rescue.rescue(error, Path(), [log], state)).split("--start-from ")[1]
    assert names_in(spare) == ["checkpoint.json"]


def test_a_new_run_that_cannot_be_written_can_be_begun_again(qos_rl):
    Path("a", PARTIAL).mkdir(parents=True)
    code, _, error = qos_rl("train", "santabot", "--out", "a")
    assert (code, names_in("a")) == (1, [PARTIAL])
    assert "checkpoint.json: cannot be written" in error


def test_runs_begun_in_one_second_get_a_folder_each(monkeypatch):
    monkeypatch.setattr("time.strftime", lambda form: "now")
    # The other run makes the folder while this one is checking its settings.
    rival = Path("runs/santabot-now")
    monkeypatch.setattr(run_folder, "require_bindings", lambda run: rival.mkdir(parents=True))
    assert trained("santabot", minutes=0.1).name == "santabot-now-2"
    assert not names_in(rival)


def test_damage_is_named_with_a_remedy_that_works(qos_rl):
    folder = trained("hose", robots=2, grid=5, episodes=3, out="a")
    log = folder / "games.jsonl"
    log.write_text(log.read_text().splitlines(keepends=True)[0])
    summary = write_report(folder, page=False)
    assert summary["episodes"] == 3
    assert "it has lost 2" in summary["lines"][0]
    for name in ("robot_2/decisions.csv", "inputs/model.roqme", "config.yaml"):
        (folder / name).write_text("")
        code, _, error = qos_rl("train", "hose", "--resume", "--out", "a")
        assert code == 1
        assert name in error
        assert error.endswith(f"--start-from {folder}\n")
    (folder / "config.yaml").unlink()
    with opened("hose", robots=2, start_from="a", out="b") as run:
        assert run.checkpoint.data["visited"]


def test_a_team_ends_without_a_traceback_and_loses_nothing(graph, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(graph.folder))
    with opened("hose", robots=1, grid=5, out="a"):
        Path("a/robot_1", PARTIAL).mkdir()
        Path("a/games.jsonl").mkdir()
    run = graph.qos_rl("run", "hose", "--resume", "--out", "a")
    assert run.wait(60) == 1
    assert "games.jsonl: cannot be written" in run.output
    assert "lacks its last save" in run.output
    assert "Traceback" not in run.output
    put_back(run.output)
    assert decisions("a/robot_1") > 0


def test_a_robot_that_could_not_save_is_not_started_again_from_an_older_save():
    member = Process(("behavior_selector",), "/robot_1", respawn=True)
    assert member.ends_run(Unsaved.EXIT_CODE)
    assert not member.ends_run(1)
