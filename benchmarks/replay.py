"""Speed and memory of `qos-rl replay` and `check` as commands, beside merely copying the CSV.

Run from the project's root: python benchmarks/replay.py
"""

import random
import sys
import tempfile
from pathlib import Path

from processes import QOS_RL, cost

ROUNDS = 3
COPY = """import csv, sys
rows = csv.reader(open(sys.argv[1]))
next(rows)
csv.writer(sys.stdout).writerows((float(t), name, float(v)) for t, name, v in rows)"""


def write_model(path, observations):
    lines = [f"property p{index}" for index in range(5)]
    for index in range(observations // 2):
        lines += [
            f"context c{index} : number",
            f"observation up{index} : c{index} > 0.8 reinforces p{index % 5}",
            f"observation down{index} : avg(c{index}, 10 s) < 0.4 undermines p{index % 5}",
        ]
    path.write_text("\n".join(lines))


def write_log(path, observations, rows):
    rng = random.Random(0)
    with path.open("w") as file:
        file.write("time,context,value\n")
        for row in range(rows):
            file.write(f"{row / 100},c{rng.randrange(observations // 2)},{rng.random():.4f}\n")


def main():
    print("| Observations | Rows | `check`, s | `replay`, s | Peak MB | Copying the CSV, s |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        model, log = Path(folder, "model.roqme"), Path(folder, "log.csv")
        for observations, rows in ((50, 100), (50, 50_000), (50, 500_000), (500, 500_000)):
            write_model(model, observations)
            write_log(log, observations, rows)
            commands = (
                [*QOS_RL, "check", model],
                [*QOS_RL, "replay", model, log],
                [sys.executable, "-c", COPY, log],
            )
            rounds = [list(map(cost, commands)) for _ in range(ROUNDS)]
            check, replay, copy = map(min, zip(*rounds, strict=True))
            figures = f"{check[0]:.2f} | {replay[0]:.2f} | {replay[1]:.0f} | {copy[0]:.2f}"
            print(f"| {observations} | {rows:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
