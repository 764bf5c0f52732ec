"""How far paths differ when the same commands, with no feedback, go to each simulator.

./run exec python benchmarks/gazebo_paths.py [--trials 10] [--seconds 10]
"""

import argparse
from contextlib import closing

import numpy as np

from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.gazebo.engine import GazeboEngine
from qos_rl_nodes.sim.physics import model
from qos_rl_nodes.sim.physics.engine import YAW
from qos_rl_nodes.sim.physics.planar.engine import PlanarEngine
from qos_rl_nodes.sim.physics.scene import Robot, Scene
from qos_rl_nodes.tasks.steering import Pose

PERIOD = 0.1
SCENE = Scene("open_floor", (Robot("robot", Pose(0, 0)),))


def paths(kind, step, trials):
    """Return poses by trial and tick."""
    options = Setting.of(step and {"physics_step": step})
    with closing(kind(SCENE, PERIOD, options, False)) as engine:
        engine.start()
        found = []
        for commands in trials:
            engine.reset()
            found.append([engine.step(each).states[0, : YAW + 1].copy() for each in commands])
        return np.array(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--seconds", type=int, default=10, help="with a new command in each")
    options = parser.parse_args()
    limits = np.array([model.MAX_SPEED, model.MAX_TURN_RATE, 0])
    draws = np.random.default_rng(0).uniform(-1, 1, (options.trials, options.seconds, 1, 3))
    trials = np.repeat(draws * limits, round(1 / PERIOD), axis=1)
    usual = paths(GazeboEngine, None, trials)
    length = np.linalg.norm(np.diff(usual[..., :2], axis=1), axis=2).sum(axis=1).mean()
    print(f"A path is {length:.1f} m on average. Its largest gap from Gazebo's at the usual step:")
    print(f"{'':16}{'median mm':>11}{'worst mm':>10}{'median deg':>12}{'worst deg':>11}")
    for name, kind, step in (
        ("built-in 2D", PlanarEngine, None),
        ("Gazebo, 1 ms", GazeboEngine, 0.001),
    ):
        gaps = paths(kind, step, trials) - usual
        far = np.linalg.norm(gaps[..., :2], axis=2).max(axis=1) * 1000
        turned = np.abs(np.angle(np.exp(1j * gaps[..., YAW]), deg=True)).max(axis=1)
        print(f"{name:16}{np.median(far):11.1f}{far.max():10.1f}", end="")
        print(f"{np.median(turned):12.2f}{turned.max():11.2f}")


if __name__ == "__main__":
    main()
