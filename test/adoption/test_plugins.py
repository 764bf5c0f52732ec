"""The manual's own learner and stage, and what `qos-rl check` says of spoilt ones."""

import re
import shlex
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


@pytest.fixture(autouse=True)
def patrol(qos_rl, monkeypatch):
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])
    qos_rl("new", "patrol")
    Path("averager.py").write_text(blocks("learners.md", "python")[0])
    Path("chime.py").write_text(blocks("tutorial.md", "python")[0])
    with Path("patrol_hardware.yaml").open("a") as robot:
        robot.write(blocks("tutorial.md", "yaml")[0] + "learner: averager:Averager\n")
    yield
    for module in ("averager", "chime"):
        sys.modules.pop(module, None)


def spoil(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


def test_the_manuals_learner_is_found_in_the_working_directory(qos_rl):
    check, train = (shlex.split(line)[1:] for line in blocks("learners.md", "sh")[0].splitlines())
    code, summary, errors = qos_rl(*check)
    assert (code, errors) == (0, "")
    assert "Learner  averager:Averager" in summary
    assert "Episodes: 1 " in qos_rl(*train, "--episodes", 1)[1]


@pytest.mark.parametrize(
    ("file", "old", "new", "complaint"),
    [
        (
            "averager.py",
            "import json",
            "import jsno",
            "No module named 'jsno' (averager.py, line 2)",
        ),
        ("averager.py", "import json", "1 / 0", "cannot be imported: ZeroDivisionError"),
        ("averager.py", "def end_episode", "def end", "lacks end_episode"),
        ("averager.py", "choices, settings)", "choices)", "Averager(choices, settings) raised"),
        ("averager.py", ", costs=None", "", "choose(state, allowed, rng, costs) raised TypeError"),
        ("averager.py", "transition.reward", "transition.r", "'r' (averager.py, line 27)"),
        ("averager.py", "rng.choice(untried or allowed)", "-1", "one of the action numbers"),
        ("averager.py", "[total / max(tries, 1)", "0 and [0", "values() must return 3 numbers"),
        ("averager.py", '"table": self.table', '"table": {1}', "must return JSON data"),
        ("averager.py", 'dict(snapshot["table"])', "{}", "would lose what it has learned"),
        ("chime.py", "(Stage)", "", "derive it from"),
        ("chime.py", "own, settings", "own", "(own_settings, all_settings) raised TypeError"),
        ("chime.py", "self.inputs", "self.ins", "self.inputs must be"),
        ("chime.py", "now, messages", "messages", "step(now, messages) raised TypeError"),
        ("chime.py", "else []", "else None", "must return a list"),
        ("chime.py", "else []", 'else [("chim", 0)]', "did you mean 'chime'"),
    ],
)
def test_a_wrong_plugin_is_refused_before_a_run_starts(qos_rl, file, old, new, complaint):
    spoil(file, old, new)
    code, _, errors = qos_rl("train", "patrol.yaml", "--episodes", 1)
    assert (code, errors.count("\n")) == (1, 1)
    assert complaint in errors
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("class Room: ...", "must derive from"),
        ("from qos_rl_nodes.common.world import World\nclass Room(World): ...", "raised TypeError"),
    ],
)
def test_a_wrong_world_is_refused(qos_rl, code, complaint):
    Path("chime.py").write_text(code)
    Path("room.yaml").write_text("include: patrol_sim.yaml\nsimulator: {world: 'chime:Room'}\n")
    status, _, errors = qos_rl("train", "patrol.yaml", "--robot", "room.yaml")
    assert (status, errors.count("\n")) == (1, 1)
    assert complaint in errors


@pytest.mark.parametrize(
    ("file", "old", "new", "code", "complaint"),
    [
        ("averager.py", "rng.choice", "__import__('random').choice", 0, "will not repeat"),
        ("patrol_hardware.yaml", "field: percentage", "field: percent", 1, "'percentage'"),
        ("patrol_hardware.yaml", "std_msgs/msg/Empty", "own_msgs/Miss", 0, "own_msgs is not inst"),
        ("patrol_sim.yaml", "{data: $action}", "{date: $action}", 1, "no field 'date'"),
        ("patrol_sim.yaml", "{data: 6}", "{date: 6}", 1, "patrol_sim.yaml:20: people_nearby: "),
        ("patrol_sim.yaml", "topic: odom", "topic: odo", 0, "nothing sends 'odom'"),
        ("patrol_sim.yaml", "topic: action", "topic: act", 0, "nothing reads the actions on 'act'"),
        ("patrol.yaml", "metric: comfort", "metric: comfy", 1, "reward.comfort: no context"),
        ("patrol.yaml", "  comfort:", '  "a\\nb":', 1, "must be one line"),
    ],
)
def test_check_finds_mistakes_in_a_task(qos_rl, file, old, new, code, complaint):
    spoil(file, old, new)
    found = qos_rl("check", "patrol.yaml", "--robot", "sim" if "sim" in file else "hardware")
    assert found[0] == code
    assert complaint in found[2]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("return max(", "return -1 if sum(values) > 30 else max(", "not -1"),
        (
            '"table": self.table',
            '"table": self.table, "x": 0 * (len(self.table) and self.x)',
            "NaN",
        ),
    ],
)
def test_a_learner_that_goes_wrong_later_leaves_a_usable_checkpoint(qos_rl, old, new, complaint):
    spoil("averager.py", old, new)
    spoil("averager.py", "self.table = {}", "self.table, self.x = {}, 0")
    # Made-up rewards are never as high as this task's.
    lapse = "\n        self.x += 1e999 if transition.reward > 10 else 0"
    spoil("averager.py", "+= transition.reward", "+= transition.reward" + lapse)
    code, _, errors = qos_rl("train", "patrol.yaml", "--episodes", 4, "--out", "run")
    assert code == 1
    assert complaint in errors
    assert qos_rl("report", "run")[0] == 0
