"""Santa Bot with 3 of each toy: the default learner with and without prices on its stock.

Run from the project's root: python benchmarks/finite_bag.py [--seeds N]
"""

import argparse

import numpy as np
from learning import FIRST_SEED, play

from qos_rl_nodes.experiments.report.curves import interval
from qos_rl_nodes.learning.bayesian.learner import Bayesian

EPISODES = 60


class IgnoringScarcity(Bayesian):
    """It is still never offered a toy that has run out."""

    def choose(self, state, allowed, rng, costs=None):
        return super().choose(state, allowed, rng)


def mean(values):
    """Spell a mean in percent with its 95% t interval."""
    middle, half = interval(values)
    return f"{100 * middle:.1f} ± {100 * half:.1f}"


def late_scores(learner, tastes, seeds):
    options = {"learner": learner, "population": tastes, "stock": 3, "episodes": EPISODES}
    runs = [play(seed=seed, **options) for seed in seeds]
    assert not any(summary["forbidden"] for summary, _, _ in runs)
    return np.array([scores[EPISODES // 2 :].mean() for _, scores, _ in runs])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="how many populations")
    seeds = range(FIRST_SEED, FIRST_SEED + parser.parse_args().seeds)
    print(f"Percent of the optimum in the second half of {EPISODES} episodes, with 95% intervals\n")
    print("| Tastes | Ignoring scarcity | With prices | Paired gain | Populations that gain |")
    print("|---|---|---|---|---|")
    for tastes in ("shared", "unshared"):
        plain = late_scores(f"{__name__}:IgnoringScarcity", tastes, seeds)
        priced = late_scores("bayesian", tastes, seeds)
        gains = f"{mean(priced - plain)} | {(priced > plain).sum()} of {len(seeds)}"
        print(f"| {tastes} | {mean(plain)} | {mean(priced)} | {gains} |", flush=True)


if __name__ == "__main__":
    main()
