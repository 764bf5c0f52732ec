import array
import math
import random
import subprocess
import sys

import numpy as np
import pytest
from context_rig import Rig, feed, msg, single

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.files import shipped
from qos_rl_nodes.common.settings import load_settings
from qos_rl_nodes.common.stage import Port
from qos_rl_nodes.context.timeline import Timeline


def test_samples_come_in_message_order_then_file_order():
    rig = Rig(
        {
            "b": {"topic": "t", "type": "std_msgs/Int32", "field": "data"},
            "a": {"topic": "t", "type": "std_msgs/msg/Int32", "field": "data", "scale": 2},
            "ping": {"topic": "u", "type": "std_msgs/msg/Empty"},
        }
    )
    assert rig.monitor.names == ["b", "a", "ping"]
    assert rig.monitor.inputs["t"] == Port("std_msgs/msg/Int32", "sensor")
    assert rig.step(0) == []
    samples = rig.step(1, ("u", msg()), ("other", msg()), ("t", msg(data=3)), ("u", msg()))
    assert repr(samples) == repr([("ping", True), ("b", 3.0), ("a", 6.0), ("ping", True)])


def test_a_gap_marks_only_the_next_batch():
    rig = single()
    rig.monitor.note_gap()
    feed(rig, [1, 2])
    assert rig.gaps == [0]


@pytest.mark.parametrize(
    ("binding", "data", "expected"),
    [
        ({}, [np.float32(0.5), np.uint8(3), b"\x02", np.True_, "A"], [0.5, 3.0, 2.0, True, "A"]),
        ({}, [[1, 2], np.array([1, 2]), array.array("f", [1, 2])], [(1.0, 2.0)] * 3),
        ({"field": "data[-1]"}, [[1, 2], np.array([3]), []], [2.0, 3.0, None]),
        ({"field": "data[*].x", "reduce": "mean"}, [[msg(x=1), msg(x=2)], []], [1.5, None]),
        ({"field": "data[id=2].x"}, [[msg(id=1, x=5), msg(id=2, x=6)]], [6.0]),
        ({"reduce": "min"}, [[2, 1], [1, math.nan]], [1.0, None]),
        ({"reduce": "max"}, [[2, 1]], [2.0]),
        ({"reduce": "count"}, [[], [msg()]], [0.0, 1.0]),
        ({"reduce": "count", "equal_to": [1, 2]}, [[0, 1, 2, 1]], [3.0]),
        ({"reduce": "any"}, [[], [0, 1], [1, math.nan]], [False, True, None]),
        ({"reduce": "norm"}, [msg(x=3, y=0, z=4), [3, 4], -5], [5.0] * 3),
        ({"equal_to": "docked"}, ["docked", "no"], [True, False]),
        ({"map": {1: "A", "x": 2, "True": "T"}}, [1, "x", True, 7], ["A", 2.0, "T", None]),
        ({"map": {"NO": "A", "007": "B"}, "default": "C"}, ["NO", "007", "q"], ["A", "B", "C"]),
        ({"limits": [0, 100], "scale": 0.01}, [50, 101], [0.5, None]),
        ({"scale": 1e300}, [1e300], [None]),
        ({"bins": ["L", 1, "M", 2, "H"]}, [0, 1, 1.9, 2, 0], ["L", "M", "M", "H", "L"]),
        ({"bins": ["L", 1, "H"], "dead_band": 0.2}, [0.9, 1.1, 1.3, 0.9, 0.7], ["L", "H", "L"]),
        ({"below": 1, "dead_band": 0.2}, [1.1, 0.99, 1.1, 1.3, 1.1], [False, True, False]),
        ({"above": 1, "below": 2}, [0, 1.5, 3], [False, True, False]),
        ({"dead_band": 1}, [0, 0.6, 1.2, 1.8], [0.0, 1.2]),
        ({"dead_band": 1, "emit": "every"}, [0, 0.6, 1.2], [0.0, 0.0, 1.2]),
        ({"emit": "change"}, [1, 1, math.nan, math.inf, 1], [1.0, None, 1.0]),
        ({"emit": "onset"}, [False, True, None, True, False, True], [True, True]),
    ],
)
def test_values(binding, data, expected):
    assert repr(feed(single(**binding), data)) == repr(expected)


def test_a_null_in_a_map_is_unknown_but_no_fault():
    rig = single(map={"a": "A", "b": None})
    assert feed(rig, ["a", "b"]) == ["A", None]
    assert rig.problems() == []


def test_an_unsure_reading_is_passed_over_until_the_time_out():
    rig = single(confidence={"field": "p", "at_least": 0.7}, timeout=1)
    assert rig.step(0, ("t", msg(data=1, p=np.float32(0.7)))) == [("c", 1)]
    assert rig.step(0.9, ("t", msg(data=2, p=0.6))) == []
    assert rig.problems() == []
    assert rig.step(1.1) == [("c", None)]
    assert rig.problems() == ["c: t: the confidence is below 0.7"]


def test_joints_from_several_publishers_share_a_topic():
    rig = single(field="position[name=grip]")
    arm = ("t", msg(name=["elbow"], position=[1.0]))
    grip = ("t", msg(name=["wrist", "grip"], position=np.array([1, 0.25])))
    assert rig.step(0, grip, arm) == [("c", 0.25)]
    assert rig.problems() == []
    assert rig.step(2, arm) == [("c", None)]
    assert rig.problems() == ["c: t: 'position' has no entry with name 'grip'"]


def test_silence_is_unknown_once_even_if_never_heard():
    rig = single(timeout=1)
    assert [rig.step(now) for now in (100, 101, 101.1, 109)] == [[], [], [("c", None)], []]
    assert rig.problems() == ["c: t: silent for over 1 s"]
    assert rig.step(110, ("t", msg(data=1))) == [("c", 1)]
    assert rig.step(112, ("t", msg(data=1))) == [("c", None), ("c", 1)]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (msg(data=math.nan), "NaN"),
        (msg(data=9), "outside the limits [0, 5]"),
        (msg(data="1"), "not a number"),
        (msg(value=1), "no field 'data'"),
        (type("M", (), {"__msgtype__": "a/msg/B", "data": 1})(), "is a a/msg/B"),
    ],
)
def test_one_bad_message_stays_on_show_for_a_slow_reader(message, cause):
    rig, good = single(limits=[0, 5]), ("t", msg(data=1))
    assert rig.step(0, good, ("t", message), good) == [("c", 1), ("c", None), ("c", 1)]
    for now in (1, 2):
        rig.step(now, good)
        [problem] = rig.problems()
        assert problem.startswith("c: t: ")
        assert cause in problem
    rig.step(9, good)
    assert rig.problems() == []


@pytest.mark.parametrize(("sec", "expected"), [(7, [1, 1, None]), (0, [1, 1, 1, 1])])
def test_a_frozen_stamp_is_as_bad_as_silence(sec, expected):
    rig = single(timeout=1)
    for now in (0, 0.6, 1.2, 1.8):
        rig.step(now, ("t", msg(data=1, header=msg(stamp=msg(sec=sec, nanosec=0)))))
    assert rig.values("c") == expected
    assert any("frozen" in problem for problem in rig.problems()) == bool(sec)


def test_a_fault_is_shown_once_however_fast_time_runs():
    rig = single()
    feed(rig, [math.nan, 1, 1], period=1000)
    assert len(rig.problems()) == 1
    assert rig.problems() == []


@pytest.mark.parametrize(
    ("binding", "complaint"),
    [
        ("feild: a", "did you mean 'field'"),
        ("field: a..b", "cannot read the path"),
        ("field: __class__", "cannot read the path"),
        ("field: a[*].b[*]", "only one array"),
        ("scale: 2", "needs a 'field'"),
        ("reduce: nearest", "reads only"),
        ("reduce: minimum", "unknown value"),
        ("bins: [A, 2, B, 1, C]\n  field: a", "must rise"),
        ("bins: [A, 2]\n  field: a", "edges between"),
        ("limits: [1, 0]\n  field: a", "lower limit"),
        ("above: 1\n  map: {a: b}\n  field: a", "cannot be combined"),
        ("timeout: 0", "above 0"),
        ("window: {after: nope, length: 1}", "not another context"),
    ],
)
def test_a_bad_binding_is_refused_with_its_line(tmp_path, binding, complaint):
    path = tmp_path / "b.yaml"
    path.write_text(f"c:\n  topic: t\n  type: a/msg/B\n  {binding}\n")
    with pytest.raises(InputError, match=complaint) as caught:
        Rig(load_settings(path))
    assert caught.value.place == f"{path}:4"


@pytest.mark.parametrize(
    ("binding", "complaint"),
    [
        ({"topic": "my topic"}, "not a valid topic"),
        ({"topic": "a/$id"}, "needs a 'subject'"),
        ({"topic": "a/$id", "subject": "c"}, "no context with 'follow'"),
        ({"type": "String"}, "expected a message type"),
        ({"type": "sensor_msgs/LaserScan", "field": "ranges", "reduce": "min"}, "reduce: nearest"),
    ],
)
def test_bad_topics_and_types_are_refused(binding, complaint):
    with pytest.raises(InputError, match=complaint):
        single(**binding)


def test_one_topic_has_one_type():
    with pytest.raises(InputError, match="same topic"):
        Rig({"a": {"topic": "t", "type": "a/B"}, "b": {"topic": "t", "type": "a/C"}})


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("path", sorted(shipped("config").glob("bindings/*.yaml")), ids=str)
def test_no_message_raises_or_gives_a_bad_number(path):
    rng = random.Random(1)
    junk = [None, "", "a", b"ab", 1, -1, 0.5, True, math.nan, math.inf, 10**400, 1e308, {}, []]
    junk += [["a"], ["a", "9 b"], [0.5, math.nan], [[1]], np.ones((2, 2)), np.ones(())]

    class Anything:
        def __getattr__(self, name):
            if name.startswith(("_", "get_")) or name in ("item", "tolist"):
                raise AttributeError(name)
            return rng.choice([rng.choice(junk), rng.choice(junk), Anything(), [Anything()], 0.5])

    rig = Rig(load_settings(path)["contexts"])
    for tick in range(1500):
        rig.step(tick / 4, *((topic, Anything()) for topic in rig.monitor.inputs))
    assert rig.problems()
    for _, _, value in rig.log:
        assert type(value) in (bool, str, type(None), tuple) or math.isfinite(value)


def test_plain_bindings_load_no_numpy():
    code = (
        "import sys; from qos_rl_nodes.context.monitor import Monitor;"
        "from qos_rl_nodes.common.settings import Setting;"
        "Monitor(Setting.of({'c': {'topic': 't', 'type': 'a/B', 'field': 'x', 'reduce': 'norm'}}));"
        "print('numpy' in sys.modules)"
    )
    root = shipped("config").parent
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True) == "False\n"


def test_timeline_carries_on_through_jumps():
    timeline = Timeline(longest_step=10)
    seen = [(timeline.advance(reading), timeline.jumped) for reading in (5, 6, 0, 2, 1000, 1001)]
    assert seen == [(5, False), (6, False), (6, True), (8, False), (8, True), (9, False)]


def test_timeline_never_falls():
    rng, timeline = random.Random(0), Timeline()
    times = [timeline.advance(rng.choice([0, 1.7e9]) + rng.random()) for _ in range(2000)]
    assert times == sorted(times)


def test_a_terse_monitor_skips_only_the_messages_that_change_nothing():
    rig = single(emit="change")
    rig.monitor.terse, same = True, ("t", msg(data=1.0))
    assert rig.step(0.0, same) == [("c", 1.0)]
    assert rig.monitor.step(0.01, [same]) == []
    assert rig.step(0.1) == []
    rig.monitor.note_gap()
    rig.step(0.11, same)
    assert rig.gaps == [0.11]
