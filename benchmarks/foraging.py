"""The foraging figures of docs/foraging.md.

    ./run exec python benchmarks/foraging.py learning [--seeds 60] [--only NAME ...]
    ./run exec python benchmarks/foraging.py crowding teams transfer

Runs are kept in --out, and a run that is there is not made again.
"""

import argparse
import json
import math
import shutil
import time
from pathlib import Path
from statistics import fmean

from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.experiments import training
from qos_rl_nodes.experiments.report import curves as charts
from qos_rl_nodes.experiments.report import write_report
from qos_rl_nodes.experiments.run_folder import open_run
from qos_rl_nodes.sim.foraging.team import greedy, play, shipped_settings

FIRST_SEED = 100  # The weights and the learner's constants were set on seeds below 30.
TEAM_SEEDS = 8
# What the task gives Q-learning for the paper's first scheme.
SHORT_RUN = "learner.learning_rate=0.2,learner.epsilon_start=0.5,learner.epsilon_episodes=10"
SCHEMES = {
    "default": {},
    "progress": {"reward": "progress", "learner": "summing"},
    "heterogeneous": {"reward": "heterogeneous", "learner": "summing"},
    "monolithic": {"reward": "monolithic"},
    "unshared": {"sharing": "off"},
    "w_learning": {"learner": "w_learning", "set": SHORT_RUN},
}

# Saving once a second of wall time would make CPU times depend on the machine's load.
training.SAVE_PERIOD = math.inf


def train(folder, **options):
    """Return a run's summary, with the CPU seconds of its training loop."""
    timing = folder / "cpu.json"
    if not timing.exists():
        shutil.rmtree(folder, ignore_errors=True)
        with open_run("foraging", Setting.of({"out": folder, **options}, "options")) as run:
            began = time.process_time()
            training.train(run)
            timing.write_text(json.dumps(time.process_time() - began))
    return write_report(folder, page=False) | {"cpu": json.loads(timing.read_text())}


def interval(values, form=".1%"):
    """Spell a mean with its 95% confidence interval."""
    mean, half = charts.interval(list(values))
    return f"{mean:{form}} ± {half:{form}}"


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def seeds(count):
    return range(FIRST_SEED, FIRST_SEED + count)


def learning(out, options):
    curves, conditions = {}, {}
    row("Scheme", "Right at 7.5 min", "At 15 min", "Conditions met", "Pucks", "CPU seconds")
    for name in options.only:
        runs = [train(out / f"{name}_{s}", seed=s, **SCHEMES[name]) for s in seeds(options.seeds)]
        samples = [dict(run["policy_correct_by_minute"]) for run in runs]
        curves[name] = {minute: fmean(each[minute] for each in samples) for minute in samples[0]}
        conditions[name] = [run["conditions"] for run in runs]
        row(
            name,
            interval(each[7.5] for each in samples),
            interval(run["policy_correct"] for run in runs),
            f"{fmean(len(run['conditions']) for run in runs):.1f}",
            interval((run["pucks_delivered"] for run in runs), ".0f"),
            f"{fmean(run['cpu'] for run in runs):.1f}",
        )
    print(f"A random policy: {runs[0]['random_policy_correct']:.1%}")
    if papers := [name for name in ("progress", "heterogeneous", "monolithic") if name in curves]:
        goal = max(curves[name][15] for name in papers)
        for name, curve in curves.items():
            reached = next((minute for minute, share in curve.items() if share >= goal), None)
            print(f"{name} first reaches {goal:.1%} at minute {reached}")
    for name, runs in conditions.items():
        row(name, "Trials", "Trials needed", "Correct", "Stability")
        for condition in runs[0]:
            own = [run[condition] for run in runs if condition in run]
            keys = {"trials": ".0f", "trials_needed": ".0f", "correct": ".0%", "stability": ".0%"}
            known = ([each[key] for each in own if each[key] is not None] for key in keys)
            cells = zip(known, keys.values(), strict=True)
            row(condition, *(format(fmean(v), form) if v else "n/a" for v, form in cells))


def crowding(out, options):
    """Frozen policies and the greedy one, on the same new days."""
    row("Robots", "Greedy", "Learned", "Difference", "Home at night: greedy", "Learned")
    for robots in options.robots:
        pairs = []
        for seed in seeds(options.seeds):
            source = out / f"default_{seed}"
            train(source, seed=seed)
            days = {"seed": seed + 1000, "robots": robots, "minutes": 5}
            learned = train(out / f"frozen_{robots}_{seed}", checkpoint=source, **days)
            tally = play(shipped_settings({"robots": robots}), seed + 1000, greedy, 5)
            pucks = len(tally.deliveries) / 5, learned["pucks_per_minute"]
            nights = tally.home_at_night, learned["home_at_night"]
            pairs.append((*pucks, pucks[1] - pucks[0], *nights))
        columns = list(zip(*pairs, strict=True))
        row(robots, *(interval(c, ".1f") for c in columns[:3]), *map(interval, columns[3:]))


def teams(out, options):
    """Each size learns for 15 minutes, and then follows its frozen policy for 5."""
    row("Robots", "Pucks a minute", "Least", "Each", "Crowded", "Bumps", "CPU ms a robot-second")
    for robots in (1, 4, 16):
        costs, runs = [], []
        for seed in seeds(TEAM_SEEDS):
            source = out / f"team_{robots}_{seed}"
            costs.append(train(source, seed=seed, robots=robots)["cpu"] / (robots * 900))
            runs.append(train(out / f"{source.name}_frozen", checkpoint=source, minutes=5))
        rates = [run["pucks_per_minute"] for run in runs]
        crowded, bumps = (fmean(run[key] for run in runs) for key in ("crowded", "bumps"))
        figures = interval(rates, ".1f"), min(rates), f"{fmean(rates) / robots:.2f}"
        row(robots, *figures, f"{crowded:.0%}", f"{bumps:.1f}", f"{1000 * fmean(costs):.2f}")


def transfer(out, options):
    """One policy from the 2D simulator, frozen, in both engines."""
    source = out / f"default_{FIRST_SEED}"
    train(source, seed=FIRST_SEED)
    row("Engine", "Pucks in 7.5 minutes", "Home at night")
    for robot in ("sim", "gazebo"):
        run = train(out / f"transfer_{robot}", checkpoint=source, robot=robot, minutes=7.5)
        row(robot, run["pucks_delivered"], f"{run['home_at_night']:.0%}")


def main():
    parts = {part.__name__: part for part in (learning, crowding, teams, transfer)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--out", type=Path, default=Path("runs/foraging_benchmark"))
    parser.add_argument("--seeds", type=int, default=60)
    parser.add_argument("--only", nargs="+", choices=SCHEMES, default=list(SCHEMES))
    parser.add_argument("--robots", type=int, nargs="+", default=[4, 8, 12], help="for crowding")
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options.out.absolute(), options)


if __name__ == "__main__":
    main()
