"""Dyna on foraging, beside Q-learning and the default learner. See docs/models.md."""

import argparse
from pathlib import Path
from statistics import fmean

from foraging import SHORT_RUN, interval, row, seeds, train


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/models_foraging"))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--learners", nargs="+", default=["dyna", "q_learning", "default"])
    options = parser.parse_args()
    row("Learner", "Right at 3 min", "At 7.5 min", "At 15 min", "Pucks", "CPU seconds")
    for learner in options.learners:
        own = {"learner": learner, "sharing": "on"}
        own |= {"set": SHORT_RUN} if learner == "q_learning" else {}
        runs = [
            train(options.out.absolute() / f"{learner}_{seed}", seed=seed, **own)
            for seed in seeds(options.seeds)
        ]
        curves = [dict(run["policy_correct_by_minute"]) for run in runs]
        row(
            learner,
            *(interval(curve[minute] for curve in curves) for minute in (3, 7.5, 15)),
            interval((run["pucks_delivered"] for run in runs), ".0f"),
            f"{fmean(run['cpu'] for run in runs):.1f}",
        )


if __name__ == "__main__":
    main()
