import random

import pytest

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.settings import Setting, load_settings
from qos_rl_nodes.common.triggers import Trigger


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, name="a.yaml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings(tmp_path / name)

    return write_and_load


def test_a_scalar_takes_the_type_that_is_asked_for(load):
    settings = load("\ufeffrate: 1e-3\r\ncountry: NO\r\non: 007\r\nflag: Yes\r\n")
    assert settings["rate"].number() == 0.001
    assert settings["country"].text() == "NO"
    assert settings["on"].text() == "007"
    assert settings["flag"].flag()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a: 1\na: 2", "a.yaml:2: the key 'a' is given twice"),
        ("a:\n\tb: 1", "tab; use spaces"),
        ("a: !!python/object/apply:os.getcwd []", "not supported"),
        ("a: &x [*x]", "levels"),
        ("a: " + "[" * 5000 + "]" * 5000, "levels"),
        ("# nothing", "empty"),
        ("- a", "key: value"),
        ("include: a.yaml", "including itself"),
        ("include: b.yaml", "no file 'b.yaml'"),
        ("a: é".encode("latin-1"), "UTF-8"),
        ("a: 1\n" + " " * 1_000_000, "limit"),
        (
            "k0: &k0 [1, 1]\n"
            + "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(25)),
            "values",
        ),
    ],
    ids=range(12),
)
def test_a_bad_file_is_refused_with_its_cause(load, text, words):
    with pytest.raises(InputError) as refusal:
        load(text)
    assert words in str(refusal.value)


def test_an_include_is_overlaid_and_keeps_its_own_places(load, tmp_path):
    load("a: {b: 1, c: x, d: 3}", "base.yaml")
    settings = load("include: base.yaml\na: {b: 2, d: null}")
    assert settings.plain() == {"a": {"b": 2, "c": "x"}}
    with pytest.raises(InputError, match=r"base\.yaml:1: a\.c: expected a number"):
        settings["a"]["c"].number()


@pytest.mark.parametrize("seed", range(20))
def test_written_settings_read_back_the_same(load, seed):
    rng = random.Random(seed)
    scalars = ["1", "true", "no", "null", "", "a: b", "é #", "1e3", "~", 1, 2**70, 1e-7, True, "<<"]

    def draw(depth):
        kind = rng.randrange(3) if depth else 0
        if kind == 1:
            return [draw(depth - 1) for _ in range(rng.randrange(3))]
        if kind == 2:
            return {str(rng.choice(scalars)): draw(depth - 1) for _ in range(rng.randrange(4))}
        return rng.choice(scalars)

    data = {"top": draw(4), "all": scalars}
    assert load(Setting.of(data).to_yaml()).plain() == data


def test_a_trigger_fires_on_events_and_when_a_value_turns():
    trigger = Trigger(Setting.of(["bell", {"door": ["OPEN", "AJAR"]}, {"level": 2}]))
    samples = [
        (("bell", True), True),
        (("bell", True), True),
        (("door", "OPEN"), True),
        (("door", "AJAR"), False),
        (("door", None), False),
        (("door", "OPEN"), False),
        (("door", "SHUT"), False),
        (("door", "OPEN"), True),
        (("level", 2.0), True),
    ]
    assert [trigger.fires([sample]) for sample, _ in samples] == [fired for _, fired in samples]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("inclued: base.yaml", "a.yaml:1: unknown key 'inclued'; did you mean 'include'?"),
        ("include: base.yaml\nplaner: null", "a.yaml:2: planer: there is no such key to remove"),
        ("include: base.yaml\nplanner: {stpo: null}", "did you mean 'stop'?"),
        ("a:\xa01\nb: 2", "line 1 has a no-break space"),
    ],
)
def test_a_slip_is_named(load, text, words):
    load("planner: {stop: halt}", "base.yaml")
    with pytest.raises(InputError) as refusal:
        load(text)
    assert words in str(refusal.value)


def test_a_missing_key_points_to_its_misspelling(load):
    load("porter: {stage: a}\nrobot_1: {x: 1}", "base.yaml")
    settings = load("include: base.yaml\nportre: {reach: 1}\ndriver: {stgae: b}\nrobot_3: null")
    for missing, words in (
        (settings["portre"]["stage"], "'portre' and 'porter' to be the same key"),
        (settings["driver"]["stage"], "'stage' and 'stgae' to be the same key"),
        (settings["robot_2"]["x"], "is required$"),
    ):
        with pytest.raises(InputError, match=words):
            missing.text()


def test_a_null_beside_an_include_removes_a_key_of_the_file_beneath(load, tmp_path):
    task = load("reward: {bump: 1, goal: 2}", "task.yaml")
    load("reward: {dock: 3}", "base.yaml")
    load("include: base.yaml\nreward: {bump: null}")
    assert load_settings(tmp_path / "a.yaml", task).plain() == {"reward": {"goal": 2, "dock": 3}}


def test_known_keys_are_not_taken_for_slips(load):
    load("actions: [a]", "base.yaml")
    with_both = load("include: base.yaml\naction: {topic: b}").only("action", "actions")
    with_one = load("actions: [a]").only("action", "actions")
    for missing in (with_both["action"]["type"], with_one["action"]):
        with pytest.raises(InputError, match=r"is required$"):
            missing.text()
