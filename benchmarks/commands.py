"""Every command on a small input and on one ten times as large, start-up included.

    ./run exec python benchmarks/commands.py [PART...] [--keep DIR]

The parts are general, models, planning, and each task's name. See docs/performance.md.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from processes import QOS_RL, cost

ROOT = Path(__file__).resolve().parents[1]
SCALES = (1, 10)
SEED = 7919
LENGTHS = {
    "santabot": ("episodes", 20),
    "navigation": ("episodes", 4),
    "foraging": ("minutes", 2),
    "hose": ("episodes", 20),
    "delivery": ("episodes", 2),
    "fleet": ("episodes", 20),
}
DRIVERS = """import sys
from fixtures.stand_ins import TurtleBot3, starter
with starter() as start:
    start(TurtleBot3)
    sys.stdin.read()"""


def row(title, commands):
    cells = [f"{seconds:.2f} | {size:.0f}" for seconds, size in map(cost, commands)]
    print(f"| {title} | {' | '.join([*cells, ' | '][:2])} |", flush=True)


def qos_rl(title, words):
    """`words` gives the arguments for a scale."""
    row(title, ([*QOS_RL, *words(scale)] for scale in SCALES))


def general():
    row("Python, doing nothing", [[sys.executable, "-c", ""]])
    for words in ("--help", "train santabot --help", "new mine", "check santabot"):
        row(f"`{words}`", [[*QOS_RL, *words.split()]])
    qos_rl(
        "`run santabot`, 2 episodes",
        lambda k: ("run", "santabot", "--episodes", 2 * k, "--out", f"ros{k}"),
    )
    qos_rl(
        "`sweep`, 2 seeds of 5 episodes",
        lambda k: ("sweep", "mine.yaml", "--episodes", 5, "--seeds", 2 * k, "--out", f"sweep{k}"),
    )
    qos_rl("`report` on that sweep", lambda k: ("report", f"sweep{k}"))
    for scale in SCALES:
        Path(f"team{scale}.yaml").write_text(
            f"include: robots/fleet_gazebo.yaml\nrobots: {2 * scale}\n"
        )
    qos_rl("`world fleet`, 2 robots", lambda k: ("world", "fleet", "--robot", f"team{k}.yaml"))
    with subprocess.Popen(
        [sys.executable, "-c", DRIVERS], cwd=ROOT / "test", stdin=subprocess.PIPE
    ):
        qos_rl("`doctor`, 2 s", lambda k: ("doctor", "--robot", "turtlebot3", "--seconds", 2 * k))


def models():
    for scale in SCALES:
        write_study(scale, random.Random(SEED))
    size = "4 properties, 12 observations"
    qos_rl(f"`check`, {size}", lambda k: ("check", f"m{k}.roqme"))
    qos_rl("`export` of that", lambda k: ("export", f"m{k}.roqme"))
    qos_rl("`replay` of that, 10,000 rows", lambda k: ("replay", f"m{k}.roqme", f"log{k}.csv"))
    qos_rl(
        "The same with `--plot`",
        lambda k: ("replay", f"m{k}.roqme", f"log{k}.csv", "--plot", "plot.png"),
    )
    qos_rl(
        "`calibrate` on that, 300 ratings",
        lambda k: ("calibrate", f"m{k}.roqme", f"log{k}.csv", f"ratings{k}.csv"),
    )


def write_study(scale, rng):
    """The model, its log and its ratings all grow, so work on each pair of them would show."""
    count, rows = 4 * scale, 10_000 * scale
    parts = (
        f"property p{n}\ncontext c{n} : number\n"
        f"observation high{n} : c{n} > 0.9 reinforces p{n}\n"
        f"observation low{n} : c{n} < 0.1 undermines p{n}\n"
        f"observation slump{n} : avg(c{n}, 30 s) < 0.3 undermines p{(n + 1) % count}\n"
        for n in range(count)
    )
    Path(f"m{scale}.roqme").write_text("".join(parts))
    samples = (f"{n / 10},c{rng.randrange(count)},{rng.random():.3f}\n" for n in range(rows))
    Path(f"log{scale}.csv").write_text("time,context,value\n" + "".join(samples))
    times = sorted(rng.uniform(1, rows / 10 - 1) for _ in range(300 * scale))
    ratings = (f"{time:.2f},p{rng.randrange(count)},{rng.random():.2f}\n" for time in times)
    Path(f"ratings{scale}.csv").write_text("time,property,value\n" + "".join(ratings))


def planning():
    for scale in SCALES:
        write_site(scale, random.Random(SEED))
    domain = ROOT / "config/planning/delivery_domain.pddl"
    qos_rl("`compile`, 5 rooms and 3 boxes", lambda k: ("compile", domain, f"site{k}.pddl"))
    qos_rl("`plan` for that", lambda k: ("plan", f"site{k}.json"))


def write_site(scale, rng):
    rooms, boxes = range(5 * scale), range(3 * scale)
    objects = [f"r{n} - room d{n} - door" for n in rooms] + [f"b{n} - box" for n in boxes]
    facts = ["(robot-at r0) (hand-empty)"]
    for n in rooms[1:]:
        other = rng.randrange(n)
        facts.append(f"(open d{n}) (links d{n} r{n} r{other}) (links d{n} r{other} r{n})")
    start, goal = (" ".join(f"(at b{n} r{rng.choice(rooms)})" for n in boxes) for _ in "ab")
    Path(f"site{scale}.pddl").write_text(
        f"(define (problem site) (:domain delivery) (:objects {' '.join(objects)})"
        f"(:init {' '.join(facts)} {start}) (:goal (and {goal})))"
    )


def task(name):
    unit, length = LENGTHS[name]

    def lasting(scale):
        return name, f"--{unit}", length * scale, "--seed", SEED

    qos_rl(
        f"`train {name}`, {length} {unit}",
        lambda k: ("train", *lasting(k), "--out", f"{name}{k}"),
    )
    qos_rl("`report` on that", lambda k: ("report", f"{name}{k}"))
    qos_rl(
        f"`eval` of that, always {length} {unit}",
        lambda k: ("eval", *lasting(1), "--checkpoint", f"{name}{k}"),
    )


PARTS = {"general": general, "models": models, "planning": planning}
PARTS |= {name: partial(task, name) for name in LENGTHS}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="for the runs, as nodes.py needs")
    given = parser.parse_args()
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    with tempfile.TemporaryDirectory() as scratch:
        (given.keep or Path(scratch)).mkdir(exist_ok=True)
        os.chdir(given.keep or scratch)
        print(f"| Command | CPU s | MB | Ten times: CPU s | MB |\n{'|---' * 5}|")
        for part in given.parts or PARTS:
            PARTS[part]()


if __name__ == "__main__":
    main()
