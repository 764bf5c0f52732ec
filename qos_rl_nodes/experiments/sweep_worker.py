"""Trains one run of a sweep. Folders travel zipped, so that a cluster needs no shared disk."""

from __future__ import annotations

import io
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import zipfile
from pathlib import Path

from qos_rl_nodes.common.errors import InputError

ATTEMPTS = 3
# Ends the runs that this process has under way.
STOPPING = threading.Event()


def pack(folder: Path) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder))
    return data.getvalue()


def unpack(packed: bytes, folder: Path) -> None:
    zipfile.ZipFile(io.BytesIO(packed)).extractall(folder)


def train_packed(packed: bytes) -> bytes:
    """Each run gets a process, and so a Gazebo, of its own. If that is killed, it starts afresh."""
    for _ in range(ATTEMPTS):
        with tempfile.TemporaryDirectory() as folder:
            unpack(packed, Path(folder))
            code, errors = _train_apart(folder)
            if not code:
                return pack(Path(folder))
        if code > 0 or STOPPING.is_set():
            break
    raise RuntimeError(errors[-1] if code > 0 and errors else "its process was killed")


def _train_apart(folder: str) -> tuple[int, list[str]]:
    with subprocess.Popen(
        [sys.executable, "-m", __name__, str(os.getpid())],
        cwd=folder,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        errors="replace",
        start_new_session=True,  # Or Ctrl-C would look like a lost process, to be started again.
    ) as child:
        while True:
            try:
                errors = child.communicate(timeout=0.1)[1]
                return child.returncode, errors.splitlines()
            except subprocess.TimeoutExpired:
                if STOPPING.is_set():
                    child.kill()


def _train_here(parent: int) -> None:
    from qos_rl_nodes.experiments.report import write_report
    from qos_rl_nodes.experiments.run_config import load_run
    from qos_rl_nodes.experiments.training import train

    train(load_run(Path.cwd()), lambda _: os.getppid() == parent)
    if os.getppid() == parent:
        write_report(Path.cwd(), page=False)
    else:
        shutil.rmtree(Path.cwd())  # Nobody is left to collect it.


if __name__ == "__main__":
    try:
        _train_here(int(sys.argv[1]))
    except InputError as error:
        sys.exit(str(error))
