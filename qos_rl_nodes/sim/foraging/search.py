"""Searches the simulator for the best fixed policy, and measures what each departure from it costs.

    python -m qos_rl_nodes.sim.foraging.search --rounds 2 > rough.yaml
    python -m qos_rl_nodes.sim.foraging.search --after rough.yaml > second.yaml

A run's luck moves the objective by about 6%, and 2% must be told apart. So each run departs from
the best policy so far in several conditions at once, and a regression credits each departure.
Bad departures add noise to that, so a later pass leaves out what the last has ruled out.
"""

from __future__ import annotations

import argparse
import itertools
import math
import random
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev

import numpy as np

from qos_rl_nodes.common.settings import Setting, load_settings
from qos_rl_nodes.learning.learner import Array
from qos_rl_nodes.sim.foraging.arena import Arena
from qos_rl_nodes.sim.foraging.reference import TOLERANCE
from qos_rl_nodes.sim.foraging.tally import Tally
from qos_rl_nodes.sim.foraging.team import Condition, greedy, play, shipped_settings
from qos_rl_nodes.tasks.foraging.forager import CONDITIONS

Choice = tuple[Condition, str]
Table = dict[Condition, str]

# With a puck at home the drop reflex is in charge, so nothing is chosen.
CHOSEN_IN = [c for c in itertools.product((False, True), repeat=4) if not (c[0] and c[1])]
ROUND = 30  # Runs between two fits.
USUAL_RUNS, MOST_SHORT_RUNS = 12, 6
MORNING = 12.0  # Seconds after dawn for which the night's behaviours still tell.
_SEEDS_A_PASS = 1_000_000


@dataclass
class Finding:
    loss: float
    error: float  # Standard.

    @property
    def plainly_wrong(self) -> bool:
        return self.loss - 2.5 * self.error > TOLERANCE


Findings = dict[Choice, Finding]


class Search:
    def __init__(self, settings: Setting, minutes: float, first_seed: int) -> None:
        self._settings, self._minutes = settings, minutes
        self._arena = Arena.of(settings["simulator"], settings["robots"].integer())
        self._behaviors = [each.text() for each in settings["actions"].items()]
        self._first_seed = first_seed
        self._rng = random.Random(0)
        self._runs: list[tuple[Table, Tally]] = []
        self.best: Table = {condition: greedy(condition) for condition in CHOSEN_IN}
        self.findings: Findings = {}
        self._open = {condition: list(self._behaviors) for condition in CHOSEN_IN}

    def screen(self) -> None:
        """Try each departure alone on short runs, and drop those that are plainly worse."""
        minutes = self._minutes / 3
        usual = [self._play(self.best, -seed, minutes) for seed in range(1, USUAL_RUNS + 1)]
        late = fmean(map(self._late, usual))

        def worth(tally: Tally, night: bool) -> float:
            pucks = len(tally.deliveries) + night * (late - self._late(tally))
            return pucks * (tally.home_at_night or 0.0)

        for condition, behavior in itertools.product(CHOSEN_IN, self._behaviors):
            worths = [worth(tally, condition[-1]) for tally in usual]
            mean, spread = fmean(worths), stdev(worths) / fmean(worths)
            losses: list[float] = []
            while behavior != self.best[condition] and len(losses) < MOST_SHORT_RUNS:
                tally = self._play(self.best | {condition: behavior}, -1 - len(losses), minutes)
                losses.append(1 - worth(tally, condition[-1]) / mean)
                error = spread * math.sqrt(1 / len(losses) + 1 / USUAL_RUNS)
                finding = Finding(fmean(losses), error)
                if finding.plainly_wrong:
                    self.findings[condition, behavior] = finding
                    self._open[condition].remove(behavior)
                if finding.plainly_wrong or finding.loss < 0.75 * finding.error:
                    break

    def rule_out(self, earlier: Findings) -> None:
        """Take over, in place of screening, what an earlier search found to be plainly worse."""
        for (condition, behavior), finding in earlier.items():
            if finding.plainly_wrong:
                self.findings[condition, behavior] = finding
                self._open[condition].remove(behavior)
            if self.best[condition] not in self._open[condition]:
                self.best[condition] = self._open[condition][0]

    def refine(self) -> None:
        """Add a round of runs, move to the best behaviours, and drop those that clearly are not."""
        for _ in range(ROUND):
            table = {c: self._draw(c, left) for c, left in self._open.items()}
            self._runs.append((table, self._play(table, len(self._runs), self._minutes)))
        if len(self._runs) < 2 * ROUND:
            return
        found = self._fit()
        for condition in CHOSEN_IN:
            self.best[condition] = min(
                self._open[condition], key=lambda b: found[condition, b].loss
            )
        self.findings |= self._fit()
        for condition, behaviors in self._open.items():
            for behavior in list(behaviors):
                if self.findings[condition, behavior].plainly_wrong:
                    behaviors.remove(behavior)

    def _draw(self, condition: Condition, left: list[str]) -> str:
        """Keep to the best half of the time, so that departures are judged near the best policy."""
        others = [behavior for behavior in left if behavior != self.best[condition]]
        departs = others and self._rng.random() < 0.5
        return self._rng.choice(others) if departs else self.best[condition]

    def _play(self, table: Table, number: int, minutes: float) -> Tally:
        return play(
            self._settings, self._first_seed + number, lambda c: table.get(c, "resting"), minutes
        )

    def _fit(self) -> Findings:
        """Deliveries late in the day are put down to the day's behaviours alone, for less noise."""
        tried = dict.fromkeys(choice for table, _ in self._runs for choice in table.items())
        columns = [choice for choice in tried if self.best[choice[0]] != choice[1]]
        design = np.array([[table[c] == b for c, b in columns] for table, _ in self._runs], float)
        tallies = [tally for _, tally in self._runs]
        mean = np.mean([len(tally.deliveries) for tally in tallies])
        late = np.array(list(map(self._late, tallies))) / mean
        rest = np.array([len(tally.deliveries) for tally in tallies]) / mean - late
        rest += np.log([max(tally.home_at_night or 0.0, 0.01) for tally in tallies])
        effects, variances = _regress(design, rest)
        by_day = np.array([not condition[-1] for condition, _ in columns], bool)
        unexplained = late + rest - design[:, ~by_day] @ effects[~by_day]
        effects[by_day], variances[by_day] = _regress(design[:, by_day], unexplained)
        found = {choice: Finding(0.0, 0.0) for choice in self.best.items()}
        for choice, effect, variance in zip(columns, effects, variances, strict=True):
            found[choice] = Finding(1 - math.exp(effect), math.sqrt(variance))
        return found

    def _late(self, tally: Tally) -> int:
        """Count the deliveries that come too late in the day to be the night's doing."""
        is_night = self._arena.is_night
        return sum(not (is_night(time) or is_night(time - MORNING)) for time in tally.deliveries)


def _regress(design: Array, outcomes: Array) -> tuple[Array, Array]:
    """Return each column's effect by least squares, and the variance of that."""
    design, outcomes = design - design.mean(axis=0), outcomes - outcomes.mean()
    inverse = np.linalg.pinv(design.T @ design)
    effects = inverse @ design.T @ outcomes
    noise = np.square(outcomes - design @ effects).sum() / (len(design) - len(effects) - 1)
    return effects, noise * np.diag(inverse)


def read_findings(path: Path) -> Findings:
    findings = {}
    for row in load_settings(path)["conditions"].items():
        true = [name.choice(CONDITIONS) for name in row["when"].items()]
        for behavior, loss in row["loses"].entries().items():
            choice = tuple(name in true for name in CONDITIONS), behavior
            findings[choice] = Finding(loss.number(), row["error"][behavior].number())
    return findings


def pooled(earlier: Findings, later: Findings) -> Findings:
    """Average two searches by their precision, in what the first left open."""
    result = dict(later)
    for condition in CHOSEN_IN:
        both = [c for c in earlier if c[0] == condition and not earlier[c].plainly_wrong]
        if len(both) < 2:
            continue
        # A best behaviour has no error of its own: the others' errors are relative to it.
        passes = [
            (each, fmean(each[c].error for c in both if each[c].error)) for each in (earlier, later)
        ]
        precision = sum(error**-2 for _, error in passes)
        losses = {
            c: sum(each[c].loss / error**2 for each, error in passes) / precision for c in both
        }
        least = min(losses.values())
        for choice, loss in losses.items():
            result[choice] = Finding(loss - least, precision**-0.5 * (loss > least))
    return result


def as_yaml(findings: Findings, robots: int, number: int, command: str) -> str:
    lines = [
        f"# Written by `{command}`.",
        "# The share of the objective that each behaviour loses against the best, and its standard",
        "# error. `when` lists the conditions that are true. See docs/foraging.md.",
        f"robots: {robots}",
        f"pass: {number}",
        "conditions:",
    ]
    for condition in CHOSEN_IN:
        own = {b: finding for (c, b), finding in sorted(findings.items()) if c == condition}
        lines += [
            f"  - when: [{', '.join(itertools.compress(CONDITIONS, condition))}]",
            f"    loses: {{{', '.join(f'{b}: {max(f.loss, 0):.3f}' for b, f in own.items())}}}",
            f"    error: {{{', '.join(f'{b}: {f.error:.3f}' for b, f in own.items())}}}",
        ]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("--robots", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=3, help=f"of {ROUND} runs each; at least 2")
    parser.add_argument("--after", type=Path, help="the output of an earlier search")
    options = parser.parse_args()
    # Each pass has seeds of its own, or pooling would count the same luck twice.
    number = load_settings(options.after)["pass"].integer() + 1 if options.after else 1
    if options.rounds < 2 or options.robots < 2:
        parser.error("needs at least 2 rounds and 2 robots")
    after = f" --after {options.after.name}" if options.after else ""
    command = f"python -m {__spec__.name} --robots {options.robots}{after}"
    command += f" --rounds {options.rounds}"
    search = Search(shipped_settings({"robots": options.robots}), 15, number * _SEEDS_A_PASS)
    earlier = read_findings(options.after) if options.after else {}
    if earlier:
        search.rule_out(earlier)
    else:
        search.screen()
    for done in range(1, options.rounds + 1):
        search.refine()
        print(f"{done} of {options.rounds} rounds", file=sys.stderr)
    print(as_yaml(pooled(earlier, search.findings), options.robots, number, command))


if __name__ == "__main__":
    main()
