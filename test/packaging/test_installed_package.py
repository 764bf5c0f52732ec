"""The wheel and the colcon build, used from outside the checkout.

Both run on the second environment that `./run test` prepares, which holds package.xml's
dependencies at their oldest supported releases and nothing else.
"""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).parents[2]
ENTER_MINIMAL = """
source "$ROOT/tools/environment.sh"
leave_environment
SOURCED_ROS=$(sourced_ros)
use_venv "$ENV/minimal"
"""

pytestmark = pytest.mark.skipif(
    not Path(os.environ.get("QOS_RL_ENV", ""), "done/packaging").exists(),
    reason="needs what `./run test` sets up",
)


def shell(script, cwd, **variables):
    result = subprocess.run(
        ["bash", "-ec", script],
        cwd=cwd,
        # Other tests may have put messages built for another NumPy on PYTHONPATH.
        env={**os.environ, "ROOT": str(ROOT), "PYTHONPATH": "", **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode == 0, result.stdout
    return result.stdout


def copy_checkout(destination):
    left_out = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info")
    outputs = {"build", "dist", "install", "log", "runs"}
    shutil.copytree(
        ROOT,
        destination,
        ignore=lambda folder, names: (
            left_out(folder, names) | (outputs if Path(folder) == ROOT else set())
        ),
    )
    return destination


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder) for path in files if "__pycache__" not in path.parts}


def assert_complete(package, source):
    assert files_in(source / "qos_rl_nodes") <= files_in(package)
    for folder in ("config", "worlds"):
        assert files_in(source / folder) == files_in(package / folder)


def assert_finished(run, episodes):
    with (run / "decisions.csv").open() as file:
        seen = {int(row["episode"]) for row in csv.DictReader(file)}
    assert seen == set(range(1, episodes + 1))
    assert "</html>" in (run / "report.html").read_text()


def test_wheel_trains_on_the_shipped_configs_without_ros(tmp_path):
    source = copy_checkout(tmp_path / "source")
    shell(
        ENTER_MINIMAL
        + """
        pip wheel --no-index --no-deps --no-build-isolation --wheel-dir dist ./source
        pip install --no-index --prefix prefix dist/*.whl
        """,
        tmp_path,
    )
    (package,) = tmp_path.glob("prefix/lib/python*/site-packages/qos_rl_nodes")
    assert_complete(package, source)
    shutil.rmtree(source)

    # Without its library path, ROS cannot be imported.
    shell(
        "prefix/bin/qos-rl train santabot --episodes 3 --out result",
        tmp_path,
        PYTHONPATH=str(package.parent),
        LD_LIBRARY_PATH="",
    )
    assert_finished(tmp_path / "result", episodes=3)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    copy_checkout(folder / "src/qos_rl_nodes")
    shell(ENTER_MINIMAL + "python -m colcon build", folder)
    return folder


def in_workspace(workspace, script, cwd):
    return shell(
        f'{ENTER_MINIMAL}source "$WORKSPACE/install/local_setup.bash"\n{script}',
        cwd,
        WORKSPACE=str(workspace),
    )


def test_colcon_installs_every_file_and_executable(workspace):
    source, prefix = workspace / "src/qos_rl_nodes", workspace / "install/qos_rl_nodes"
    (package,) = prefix.glob("**/*-packages/qos_rl_nodes")
    assert_complete(package, source)
    assert list(package.glob("nodes/__pycache__/host.*.pyc"))
    assert (prefix / "share/qos_rl_nodes/launch/santabot.launch.py").is_file()
    for folder in ("config", "launch", "worlds"):
        assert files_in(source / folder) == files_in(prefix / "share/qos_rl_nodes" / folder)
    executables = {
        path.name for path in (prefix / "lib/qos_rl_nodes").iterdir() if os.access(path, os.X_OK)
    }
    assert executables >= {"behavior_selector", "context_monitor", "qos_reasoner", "simulator"}
    assert executables >= {"node_host", "qos-rl", "safety_gate"}


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="NumPy 1.26 has no build for this Python")
def test_workspace_uses_the_installed_package_and_numpy_1(workspace, tmp_path):
    code = "import numpy, qos_rl_nodes.msg as msg; print(numpy.__version__, msg.__file__)"
    version, messages = in_workspace(workspace, f"python -c '{code}'", tmp_path).split()
    assert version.startswith("1.26.")
    assert Path(messages).is_relative_to(workspace / "install")


@pytest.mark.usefixtures("graph")
def test_workspace_runs_the_graph_and_writes_the_report(workspace, tmp_path):
    in_workspace(workspace, "qos-rl run santabot --episodes 2 --speed max --out result", tmp_path)
    assert_finished(tmp_path / "result", episodes=2)


def test_colcon_test_passes(workspace):
    # A sample, since this suite runs the same files itself.
    sample = "python -m colcon test --ctest-args -R 'common|safety|test_reasoner_live'"
    shell(f"{ENTER_MINIMAL}{sample}; python -m colcon test-result --verbose", workspace)
    reports = workspace.glob("build/qos_rl_nodes/test_results/**/*.xml")
    assert [case for report in reports for case in ElementTree.parse(report).iter("testcase")]
