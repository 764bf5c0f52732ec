"""Makes `qos_rl_nodes` this checkout's sources plus the generated `msg` and `srv` modules.

`./run` has its Python load this file at start-up, so that edits need no rebuild, and the source
folder cannot hide the generated modules.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

PACKAGE = "qos_rl_nodes"
# Not pathlib: importing it would slow the start of every Python.
ROOT = os.path.realpath(f"{os.path.realpath(__file__)}/../..")
BUILD = os.environ.get("QOS_RL_BUILD") or f"{sys.prefix}/../build"
GENERATED = os.path.normpath(f"{BUILD}/rosidl_generator_py/{PACKAGE}")


class LiveCheckout:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != PACKAGE:
            return None
        spec = PathFinder.find_spec(name, [ROOT])
        if spec and spec.submodule_search_locations:
            spec.submodule_search_locations.append(GENERATED)
        return spec


sys.meta_path.insert(0, LiveCheckout)
