import csv
import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest
from conftest import Child, wait_for
from scipy import stats

SWEEP = ("sweep", "santabot", "--episodes", 2, "--vary", "learner=bayesian,q_learning")


def results(folder):
    files = Path(folder).glob("*/*/decisions.csv")
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def test_a_sweep_trains_compares_and_resumes(qos_rl):
    assert qos_rl(*SWEEP, "--seeds", 1, "--out", "s")[0] == 0
    first = Path("s/variant_2/seed_0/decisions.csv")
    written = first.stat().st_mtime_ns
    code, table, _ = qos_rl(*SWEEP, "--seeds", 2, "--out", "s")
    assert (code, first.stat().st_mtime_ns) == (0, written)
    assert table.startswith("1: learner=bayesian\n2: learner=q_learning\n")
    qos_rl("train", "santabot", "--episodes", 2, "--learner", "q_learning", "--out", "alone")
    assert first.read_text() == Path("alone/decisions.csv").read_text()

    scores = [json.loads(p.read_text())["score"] for p in Path("s").glob("*_2/*/summary.json")]
    rows = csv.DictReader(Path("s/comparison.csv").read_text().splitlines())
    [row] = (r for r in rows if (r["group"], r["figure"]) == ("learner=q_learning", "score"))
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert (float(row["low"]), float(row["high"])) == pytest.approx(expected)

    # Whatever its place in the grid, a variant keeps its folder.
    grid = (*SWEEP[:-1], "learner=summing,q_learning", "--seeds", 1)
    assert qos_rl(*grid, "--out", "s")[0] == 0
    assert first.stat().st_mtime_ns == written
    assert json.loads(Path("s/variant_3/seed_0/summary.json").read_text())["learner"] == "summing"

    shutil.copytree("alone", "short")
    Path("short/config.yaml").write_text(
        Path("alone/config.yaml").read_text().replace("episodes: 2", "episodes: 9")
    )
    table = qos_rl("report", "s/variant_2", "alone", "short")[1]
    assert "\n2: episodes=9 stopped_after_episode=2\n" in table
    assert re.search(r"\nruns +2 +1\n", table)
    assert "alone repeats" in table

    code, _, errors = qos_rl(*SWEEP, "--stock", 3, "--out", "s")
    assert code == 1
    assert "variant_1/seed_0: was run with other settings" in errors


def test_ctrl_c_ends_a_sweep_and_its_runs(tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    command = ("sweep", "santabot", "--episodes", 10**6, "--seeds", 2, "--workers", 1, "--out", "s")
    sweeping = Child([sys.executable, "-m", "qos_rl_nodes.cli.main", *command], tmp_path / "log")
    try:
        tasks = Path(f"/proc/{sweeping.pid}/task")
        [run] = wait_for(
            lambda: [p for t in tasks.glob("*/children") for p in t.read_text().split()]
        )
        os.killpg(sweeping.pid, signal.SIGINT)
        assert sweeping.wait(30) == 130
    finally:
        sweeping.kill()
    assert not Path("/proc", run).exists()
    assert not [*scratch.iterdir(), *(tmp_path / "s").iterdir()]


def test_names_stay_text_in_a_comparison(qos_rl):
    qos_rl("new", "a")
    Path("=<b>.yaml").write_text(Path("a.yaml").read_text())
    for task, out in (("a.yaml", "one"), ("=<b>.yaml", "two")):
        qos_rl("train", task, "--robot", "a_sim.yaml", "--episodes", 1, "--out", out)
    assert qos_rl("report", "one", "two")[0] == 0
    page = Path("comparison.html").read_text()
    assert "task==&lt;b&gt;" in page
    assert "<b>" not in page


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("--seeds", "9-5"), "a range such as"),
        (("--seeds", 10**12), "at most 10,000 runs"),
        (("--vary", "discount"), "expected KEY=A,B"),
        (("--vary", "discont=0,1"), "did you mean 'discount'"),
        (("--vary", "seed=1,2"), "use --seeds"),
        (("--vary", "discount=0,2"), "must be at most"),
        (("--vary", "reward.my-term.scale=1,2"), "reward.my-term"),
    ],
)
def test_a_bad_sweep_is_refused(qos_rl, words, complaint):
    code, _, errors = qos_rl("sweep", "santabot", "--out", "s", *words)
    assert code == 1
    assert complaint in errors
    assert not results("s")


def test_a_cluster_gives_the_same_results_though_a_worker_is_lost(graph, qos_rl):
    pytest.importorskip("distributed")
    card, quiet = Path("scheduler.json"), ("--host", "127.0.0.1", "--no-dashboard")
    dask = (sys.executable, "-m", "dask")
    ports = ("--port", 0, "--dashboard-address", "127.0.0.1:0")
    graph.start(*dask, "scheduler", *quiet, *ports, "--scheduler-file", card)
    wait_for(lambda: card.exists() and card.read_text().endswith("}"))
    address = json.loads(card.read_text())["address"]
    worker = (*dask, "worker", address, *quiet, "--nthreads", 1, "--no-nanny")
    doomed = graph.start(*worker)
    sweeping = graph.qos_rl(*SWEEP, "--seeds", 1, "--scheduler", address, "--out", "cluster")

    def training():
        tasks = Path(f"/proc/{doomed.pid}/task").glob("*/children")
        return any(task.read_text() for task in tasks) and "Registered" in doomed.output

    wait_for(training)
    os.kill(doomed.pid, signal.SIGKILL)
    graph.start(*worker)
    qos_rl(*SWEEP, "--seeds", 1, "--out", "home")
    assert sweeping.wait(120) == 0, sweeping.output
    assert results("cluster") == results("home")
    assert len(results("home")) == 2
