"""Files that are each valid, but do not fit together."""

from pathlib import Path

import pytest

from qos_rl_nodes.common.files import shipped

ROBOT = shipped("config") / "robots/santabot_sim.yaml"


def copy(suffix, old="", new=""):
    text = (shipped("config") / f"santabot{suffix}").read_text()
    name = "santabot.roqme" if suffix == ".roqme" else "mine.yaml"
    Path(name).write_text(text.replace(old, new))
    return name


def test_train_warns_of_an_unfed_context_and_of_refused_values(qos_rl):
    model = Path(copy(".roqme", "TODDLER", "BABY"))
    model.write_text(f"{model.read_text()} context noise : boolean")
    code, _, err = qos_rl("train", "santabot", "--model", model, "--episodes", "1")
    assert code == 0
    assert "no binding feeds 'noise'" in err
    assert err.count("age: unknown label 'TODDLER'") == 1


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("present: false", "present: flase", "is never 'flase'; did you mean 'false'?"),
        ("needs: [face]", "needs: [{face: JOI}]", "is never 'JOI'"),
        ("discount:", "pause_while: {present: flase}\ndiscount:", "is never 'flase'"),
        ("\nreward:", "\nreward:\n  glad: {event: {face: JOI}}", "is never 'JOI'"),
        (
            "\nreward:",
            "\nreward:\n  seen: {event: face, while: {present: true, age: OLD}}",
            "'OLD'",
        ),
    ],
)
def test_a_trigger_that_can_never_fire_is_refused(qos_rl, old, new, cause):
    copy(".roqme")
    code, _, err = qos_rl("train", copy(".yaml", old, new), "--robot", ROBOT, "--out", "out")
    assert code == 1
    assert "mine.yaml:" in err
    assert cause in err
    assert not Path("out/config.yaml").exists()


def test_a_task_of_ones_own_asks_for_its_robot(qos_rl):
    copy(".roqme")
    code, _, err = qos_rl("train", copy(".yaml"))
    assert code == 1
    assert "--robot FILE" in err
