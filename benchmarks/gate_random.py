"""Random full-speed commands in a furnished room, with the safety gate and without it.

    ./run exec python benchmarks/gate_random.py [--engine gazebo] [--minutes 10] [--seeds 3]

It fails if the gated robot touches anything.
"""

import argparse
import sys
from contextlib import closing
from types import SimpleNamespace

import numpy as np

from qos_rl_nodes.common.driving import COMMAND, twist, velocity_of
from qos_rl_nodes.common.files import shipped
from qos_rl_nodes.common.settings import Setting, load_settings
from qos_rl_nodes.safety.base import read_base
from qos_rl_nodes.safety.gate import Gate
from qos_rl_nodes.sim.physics import model
from qos_rl_nodes.sim.physics.engine import BUMPED, SPEED
from qos_rl_nodes.sim.physics.scene import Body, Box, Cylinder, Robot, Scene, room
from qos_rl_nodes.sim.physics.simulation import PLANAR, Simulation
from qos_rl_nodes.sim.physics.topics import RobotTopics
from qos_rl_nodes.sim.physics.world import PhysicsWorld
from qos_rl_nodes.tasks.steering import Pose

ENGINES = {"planar": PLANAR, "gazebo": "qos_rl_nodes.gazebo.engine:GazeboEngine"}
PERIOD = PhysicsWorld.period
FURNITURE = (
    Body("crate", Pose(0.9, 0.6, 0.5), Box(0.5, 0.4)),
    Body("pillar", Pose(-0.9, -0.6), Cylinder(0.15)),
    Body("partition", Pose(-0.8, 1.15), Box(0.1, 0.7)),
)


def commands(seed):
    """Yield full speed, forwards or backwards, on random arcs that last up to 4 s."""
    draws = np.random.default_rng(seed)
    while True:
        speed = model.MAX_SPEED * draws.choice([1, 1, -1])
        turn = model.MAX_TURN_RATE * draws.choice([0, draws.uniform(-1, 1)])
        yield from [(float(speed), float(turn))] * draws.integers(1, 40)


def drive(engine, beams, seed, minutes, furnished, gated):
    """Return contacts, the body's least gap, the distance driven and the interventions."""
    # Turned, so that the gate is right only if it has applied /tf_static.
    sensor = model.RangeSensor(beams=beams, yaw=np.pi / 2)
    walls = room(-2, -1.5, 2, 1.5) + (FURNITURE if furnished else ())
    scene = Scene("room", (Robot("robot", Pose(0, 0)),), walls, sensor=sensor)
    settings = load_settings(shipped("config") / "bases/simulated.yaml")["base"]
    unmounted = {"ranges": {name: {"mount": None} for name in settings["ranges"].entries()}}
    gate = Gate(read_base(settings.overlaid(Setting.of(unmounted))), simulated=True)
    topics = RobotTopics("", sensor, PERIOD)
    gate.step(0.0, [("tf_static", SimpleNamespace(transforms=[topics.sensor_transform()]))])
    velocity, touching, contacts, gap, distance = (0.0, 0.0), False, 0, np.inf, 0.0
    with closing(Simulation(scene, PERIOD, Setting.of({"engine": ENGINES[engine]}), seed)) as world:
        for tick, wanted in zip(
            range(1, round(minutes * 60 / PERIOD)), commands(seed), strict=False
        ):
            readings = world.step(np.array([[*velocity, 0.0]]))
            state = readings.states[0].tolist()
            contacts += state[BUMPED] > 0 and not touching
            touching = state[BUMPED] > 0
            gap = min(gap, world.exact.ranges.min() - model.BODY_RADIUS)
            distance += abs(state[SPEED]) * PERIOD
            velocity = wanted
            if gated:
                sensed = topics.sensed(state, readings.ranges[0].tolist())
                heard = [message for message in sensed if message[0] in gate.inputs]
                sent = gate.step(tick * PERIOD, [*heard, (COMMAND, twist(*wanted))])
                velocity = velocity_of(sent[0][1])
    return contacts, gap, distance, gate.interventions


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", choices=ENGINES, default="planar")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--beams", type=int, nargs="+", default=[24, 360])
    parser.add_argument("--bare", action="store_true", help="leave the furniture out")
    given = parser.parse_args()
    print("beams  gate  runs  contacts  least gap (m)  driven (m)  interventions")
    touched = False
    for beams, gated in [*((beams, True) for beams in given.beams), (given.beams[0], False)]:
        runs = [
            drive(given.engine, beams, seed, given.minutes, not given.bare, gated)
            for seed in range(given.seeds)
        ]
        contacts, gaps, distances, interventions = zip(*runs, strict=True)
        touched |= gated and any(contacts)
        print(
            f"{beams:5}  {'on' if gated else 'off':4}  {len(runs):4}  {sum(contacts):8}  "
            f"{min(gaps):13.3f}  {sum(distances):10.0f}  {sum(interventions):13}",
            flush=True,
        )
    return int(touched)


if __name__ == "__main__":
    sys.exit(main())
