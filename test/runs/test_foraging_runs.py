"""Foraging through `qos-rl train` and `eval`."""

import csv
import json
from pathlib import Path

import pytest

PAPER = ["grasped", "delivered", "dropped_away", "woke_at_home", "woke_away"]
PROGRESS = [*PAPER, "homeward", "apart"]


def read(folder, name="summary.json"):
    return json.loads(Path(folder, name).read_text())


def rows(folder):
    with Path(folder, "robot_1/decisions.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(autouse=True)
def no_page(monkeypatch, request):
    if "report" not in request.node.name:
        monkeypatch.setattr("qos_rl_nodes.experiments.report.page.render_page", lambda *_: "")


def test_a_team_learns_resumes_and_reports(qos_rl):
    assert qos_rl("train", "foraging", "--minutes", 2, "--out", "a")[0] == 0
    before = read("a")["pucks_delivered"]
    code, said, _ = qos_rl("train", "foraging", "--minutes", 4, "--out", "a", "--resume")
    summary = read("a")
    assert (code, summary["unscored"]) == (0, 0)
    assert f"Pucks delivered: {summary['pucks_delivered']}" in said
    assert summary["pucks_delivered"] > before > 0
    assert summary["policy_correct"] > summary["random_policy_correct"] + 0.2
    assert [minute for minute, _ in summary["policy_correct_by_minute"]][-2:] == [3.5, 4]
    assert "Trials needed" in Path("a/report.html").read_text()
    saved = read("a/robot_1", "checkpoint.json")
    others = summary["decisions"] - saved["decisions_done"]
    assert others - 3 <= saved["extensions"]["share"]["received"] <= others

    frozen = ("--checkpoint", "a", "--robots", 5, "--minutes", 0.5, "--out", "b")
    assert qos_rl("eval", "foraging", *frozen)[0] == 0
    assert read("b/robot_5", "checkpoint.json")["policy"] == saved["policy"]


@pytest.mark.parametrize(
    ("options", "learner", "terms"),
    [
        (("--reward", "monolithic"), "q_learning", ["delivered"]),
        (("--reward", "heterogeneous", "--learner", "summing"), "summing", PAPER),
        (("--reward", "progress", "--learner", "summing"), "summing", PROGRESS),
        (("--learner", "w_learning"), "w_learning", PROGRESS),
    ],
)
def test_the_papers_schemes_share_nothing(qos_rl, options, learner, terms):
    code, _, error = qos_rl(
        "train", "foraging", *options, "--robots", 2, "--minutes", 0.5, "--out", "a"
    )
    assert code == 0, error
    assert read("a")["learner"] == learner
    assert [name[7:] for name in rows("a")[0] if name.startswith("reward.")] == terms
    assert read("a/robot_1", "checkpoint.json")["extensions"]["share"]["received"] == 0


def test_avoiding_can_be_a_learned_choice(qos_rl):
    options = ("--avoiding", "learned", "--robots", 2, "--minutes", 2.5, "--out", "a")
    assert qos_rl("train", "foraging", *options)[0] == 0
    assert any(
        (row["near_obstacle"], row["action"], row["next.near_obstacle"])
        == ("true", "avoiding", "false")
        for row in rows("a")
    )
    assert read("a")["policy_correct"] is None
