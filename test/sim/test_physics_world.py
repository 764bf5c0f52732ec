import math
from types import SimpleNamespace

import numpy as np
import pytest

from qos_rl_nodes.common.driving import twist
from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.recordings import FIRST, LATEST, load_recording
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.simulation import WorldSetup
from qos_rl_nodes.experiments.report.motion import motion_rows
from qos_rl_nodes.sim.physics import model, recorder
from qos_rl_nodes.sim.physics.planar.engine import PlanarEngine
from qos_rl_nodes.sim.physics.scene import Body, Box, Prop, Robot, Scene
from qos_rl_nodes.sim.physics.world import PhysicsWorld
from qos_rl_nodes.tasks.steering import Pose, pose_of

CLOSE, OPEN = (("gripper/close", SimpleNamespace(data=close)) for close in (True, False))
SCENE = Scene(
    "yard",
    (Robot("one", Pose(0, 0)),),
    obstacles=(Body("wall", Pose(-1.05, 0), Box(0.1, 1)),),
    props=(Prop("puck", Pose(0.2, 0)),),
)


class Yard(PhysicsWorld):
    def __init__(self, scene=SCENE, seed=0, lockstep=True, folder=None, **settings):
        setup = WorldSetup(seed, (), None, lockstep=lockstep, folder=folder)
        super().__init__(Setting.of(settings), setup, scene)

    def play(self, messages):
        return list(messages)

    def resume(self, bookmark):
        pass

    def run(self, ticks, *messages):
        return [dict(self.step(0, messages)) for _ in range(ticks)]


def test_noise_has_the_stated_spread_and_follows_the_seed():
    def readings(seed):
        world = Yard(seed=seed, sensor={"beams": 1, "yaw_degrees": 180}, noise={"position": 0.05})
        return np.array([[*t["scan"].ranges, *pose_of(t["odom"])] for t in world.run(2000)])

    first = readings(1)
    assert first.mean(axis=0) == pytest.approx([1, 0, 0, 0], abs=0.005)
    assert first.std(axis=0) == pytest.approx([0.01, 0.05, 0.05, 0.005], rel=0.1)
    assert (first == readings(1)).all()
    assert (first != readings(2)).any()
    assert (first[:, 0] == first[:, 0].astype(np.float32)).all()


def test_ranges_out_of_bounds_follow_rep_117():
    sensor = {"beams": 2, "yaw_degrees": 90, "range_min": 1.5}
    assert Yard(sensor=sensor).run(1)[0]["scan"].ranges == [math.inf, -math.inf]


@pytest.mark.parametrize(("lockstep", "speeds"), [(True, [0, 0]), (False, [0.1, 0])])
def test_a_drive_stops_when_commands_do_and_a_gripper_holds_on(lockstep, speeds):
    world = Yard(lockstep=lockstep)
    world.run(5, ("cmd_vel", twist(0.1, 0)), CLOSE)
    ticks = world.run(2)
    assert [tick["odom"].twist.twist.linear.x for tick in ticks] == pytest.approx(speeds)
    assert ticks[-1]["joint_states"].position == pytest.approx([0.08])


@pytest.mark.parametrize(
    ("command", "speed"), [((9, 0), model.MAX_SPEED), ((0.3, math.nan), 0), ((math.inf, 0), 0)]
)
def test_wild_commands_are_limited_or_ignored(command, speed):
    last = Yard().run(6, ("cmd_vel", twist(*command)))[-1]
    assert last["odom"].twist.twist.linear.x == pytest.approx(speed)


def test_grasps_fail_at_the_stated_rate_and_then_carry_nothing():
    world, failures = Yard(noise={"grasp_failure": 0.3}), 0
    for _ in range(200):
        world.reset()
        gap = world.run(5, CLOSE)[-1]["joint_states"].position[0]
        world.run(4, ("cmd_vel", twist(-0.4, 0)))
        assert (world.simulation.engine.pose("puck").x < 0.19) == (gap > 0)
        failures += gap == 0
    assert 40 < failures < 80


def test_a_dropped_prop_shows_in_the_fingers():
    world = Yard(noise={"drop_rate": 0.3})
    gaps = [tick["joint_states"].position[0] for tick in world.run(200, CLOSE)]
    assert gaps == sorted(gaps, reverse=True)
    assert (gaps[2], gaps[-1]) == pytest.approx((0.08, 0))
    assert world.run(5, OPEN)[-1]["joint_states"].position == [model.OPEN_GAP]


def test_each_of_several_robots_has_topics_and_frames_of_its_own():
    world = Yard(Scene("pair", (Robot("a", Pose(0, 0)), Robot("b", Pose(0, 1)))))
    last = world.run(5, ("b/cmd_vel", twist(0.2, 0)), ("own", 1))[-1]
    assert [last[f"{name}/odom"].twist.twist.linear.x for name in "ab"] == [0, 0.2]
    assert (last["b/scan"].header.frame_id, last["own"]) == ("b/laser", 1)


def test_visual_topics_are_built_only_for_a_listener():
    world = Yard()
    first, second = world.run(2)
    assert first.keys() - second.keys() == {"tf_static"}
    assert second.keys() == {"scan", "odom", "bumper", "joint_states"}
    world.watched = lambda topic: True
    ticks = world.run(10)
    shown = {marker.ns for tick in ticks for marker in tick["markers"].markers}
    assert shown == {"wall", "puck", "one", "one/left", "one/right"}
    assert ticks[0]["tf"].transforms[0].child_frame_id == "base_link"


def test_the_engine_starts_only_when_it_is_stepped(monkeypatch, tmp_path):
    monkeypatch.setattr(PlanarEngine, "start", lambda self: pytest.fail("started"))
    Yard(folder=tmp_path).close()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"engine": "math:pi"}, "not a physics engine"),
        ({"engine_options": {"step": 1}}, "unknown key 'step'"),
        ({"noise": {"rnage": 1}}, "did you mean 'range'"),
        ({"noise": {"grasp_failure": 5}}, "at most 1"),
        ({"sensor": {"beams": 10**6}}, "at most 3600"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        Yard(**settings)


def test_only_the_first_and_latest_episodes_are_kept_and_each_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_POSES", 50)
    world = Yard(folder=tmp_path)
    for episode in range(2, 8):
        world.run(200, ("cmd_vel", twist(0.2, 1)))
        world.begin_episode(episode)
    world.run(3)
    world.close()
    assert {path.name for path in tmp_path.iterdir()} == {FIRST, LATEST}
    for name, episode in ((FIRST, 1), (LATEST, 6)):
        recording = load_recording(tmp_path / name)
        assert recording.episode == episode
        assert 50 <= sum(len(track.poses) for track in recording.tracks) <= 53


def test_the_replay_shows_where_the_robot_went_and_keeps_names_as_text(tmp_path):
    world = Yard(Scene("yard", (Robot("<b>", Pose(0, 0, math.pi / 2)),)), folder=tmp_path)
    world.run(21, ("cmd_vel", twist(0.3, 0)))
    world.close()
    [(_, _, paths)], [(_, _, replay)] = motion_rows(tmp_path)
    assert 'L0 -600"' in paths
    assert "100.0000%{transform:translate(0px,-600px)rotate(-90deg)}" in replay
    assert "<b>" not in paths + replay


@pytest.mark.parametrize("text", ["", "[]", '{"tracks": [], "frames": 1, "frame_seconds": 1}'])
def test_a_damaged_recording_leaves_the_rest_of_the_report(tmp_path, text):
    (tmp_path / FIRST).write_text(text)
    assert "is not a recording" in motion_rows(tmp_path)[0][0][1]
