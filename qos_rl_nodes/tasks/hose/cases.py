"""Each episode's start and goal: from a file of cases, or uniformly random."""

from __future__ import annotations

import json
import random
from pathlib import Path
from typing import Any

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.files import read_text
from qos_rl_nodes.tasks.hose.rules import MAX_ROBOTS, Hose, Rules

Case = tuple[Hose, Hose]

MAX_BYTES = 10_000_000
MAX_DRAWS = 200_000
_ENDS = ("start", "goal")


class Cases:
    """Gives the same case whenever it is asked for an episode. A file's cases repeat."""

    def __init__(self, rules: Rules, robots: int, seed: int, file: Path | None = None) -> None:
        if not 1 <= robots <= MAX_ROBOTS:
            raise InputError(f"robots: the hose takes 1 to {MAX_ROBOTS}, not {robots}")
        self.rules, self.robots, self._seed = rules, robots, seed
        self._listed = read_cases(file, rules, robots) if file else []
        far = range(-min(int(rules.segment), rules.grid), min(int(rules.segment), rules.grid) + 1)
        self._offsets = [(x, y) for x in far for y in far if 0 < x * x + y * y <= rules.reach]

    def of_episode(self, episode: int) -> Case:
        if self._listed:
            return self._listed[(episode - 1) % len(self._listed)]
        rng = random.Random(f"hose {self._seed} {episode}")
        return self.draw(rng), self.draw(rng)

    def draw(self, rng: random.Random) -> Hose:
        """Starting over at any fault, and never just redrawing one robot, keeps it uniform."""
        rules = self.rules
        for _ in range(MAX_DRAWS):
            hose: Hose = (rules.source,)
            while len(hose) <= self.robots:
                (x, y), (dx, dy) = hose[-1], rng.choice(self._offsets)
                hose += ((x + dx, y + dy),)
                if rules.fault_at_tip(hose):
                    break
            else:
                return hose
        raise InputError(
            f"robots: {self.robots} hardly fit on a grid of {rules.grid} with segments of "
            f"{rules.segment:g}; use fewer robots or a larger grid"
        )


def read_listed(path: Path) -> list[Any]:
    try:
        listed = json.loads(read_text(path, MAX_BYTES))
    except json.JSONDecodeError as error:
        found = error.doc[error.pos :].split("\n")[0][:20]
        cause = f"not valid JSON: {error.msg}, at " + (f"'{found}'" if found else "the end")
        raise InputError(cause, path, error.lineno, error.colno) from None
    except (RecursionError, ValueError):
        raise InputError("is nested too deeply, or has too long a number", path) from None
    if not (isinstance(listed, list) and listed):
        raise InputError('expected a list of cases: [{"start": [[x, y]], "goal": [[x, y]]}]', path)
    return listed


def read_cases(path: Path, rules: Rules, robots: int) -> list[Case]:
    cases = []
    for number, case in enumerate(read_listed(path), 1):
        try:
            start, goal = (_read_hose(case, end, rules, robots) for end in _ENDS)
        except InputError as error:
            raise InputError(f"case {number}: {error.cause}", path) from None
        cases.append((start, goal))
    return cases


def _read_hose(case: Any, end: str, rules: Rules, robots: int) -> Hose:
    if not isinstance(case, dict):
        raise InputError("expected an object with 'start' and 'goal'")
    if end not in case:
        raise InputError(f"has no '{end}'")
    cells = case[end]
    if not (isinstance(cells, list) and all(map(_is_cell, cells))):
        raise InputError(f"{end}: expected a list of cells [x, y], in whole numbers")
    if len(cells) != robots:
        raise InputError(f"{end}: has {len(cells)} cells for {robots} robots; see --robots")
    hose = (rules.source, *((int(x), int(y)) for x, y in cells))
    if fault := rules.fault(hose):
        raise InputError(f"{end}: {fault}")
    return hose


def _is_cell(cell: Any) -> bool:
    def whole(number: Any) -> bool:
        return type(number) is int or (type(number) is float and number.is_integer())

    return isinstance(cell, list) and len(cell) == 2 and all(map(whole, cell))
