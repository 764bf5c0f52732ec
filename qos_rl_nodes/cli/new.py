"""`qos-rl new`: a commented task to start from."""

from __future__ import annotations

import re
import shlex
from argparse import Namespace
from pathlib import Path

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.files import shipped, write_atomically


def new(arguments: Namespace) -> None:
    stem = Path(arguments.name.removesuffix(".yaml"))
    if not re.fullmatch(r"[A-Za-z][\w-]{0,99}", stem.name, re.ASCII):
        raise InputError(f"'{stem.name}': use letters, digits, _ and -, starting with a letter")
    templates = {
        stem.with_name(stem.name + template.name.removeprefix("task")): template
        for template in sorted(shipped("config").glob("template/task*"))
    }
    for path in templates:
        if path.exists():
            raise InputError("already exists; pick another name", path)
    stem.parent.mkdir(parents=True, exist_ok=True)
    for path, template in templates.items():
        write_atomically(path, template.read_text(encoding="utf-8").replace("NAME", stem.name))
        print(f"Wrote {path}")
    print(f"Try it: qos-rl train {shlex.quote(f'{stem}.yaml')} --episodes 20")
