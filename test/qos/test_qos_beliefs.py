import math
import random

import pytest
from qos_rig import INPUTS, SANTA_BOT, engine_of, model_of

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.qos.engine import Engine
from qos_rl_nodes.qos.network import belief_network

STRENGTHS = {
    "veryhigh": 0.1,
    "HIGH": 0.3,
    "highly": 0.3,
    "": 0.5,
    "MEDIUM": 0.5,
    "low": 0.7,
    "VERYLOW": 0.9,
}


def after(rules, *samples, **tuning):
    engine = engine_of(INPUTS.replace("property p", "") + rules, **tuning)
    for sample in samples:
        engine.sample(*sample)
    return engine


def test_the_worked_values_for_santa_bot():
    engine = engine_of(SANTA_BOT.read_text(encoding="utf-8"))
    assert engine.model.warnings == []
    assert engine.sample(0, "prevSatisfaction", 1.0) == [("satisfaction", 0.6)]
    assert engine.sample(0, "age", "ADOLESCENT") == []
    for face, name, value in ("SURPRISE", "delighted", 0.901271), ("SADNESS", "let_down", 0.820285):
        expected = [(name, True), ("satisfaction", pytest.approx(value, abs=5e-7))]
        assert engine.sample(0, "face", face) == expected


@pytest.mark.parametrize("seed", range(12))
def test_posteriors_equal_exact_inference(seed):
    inference = pytest.importorskip("pgmpy.inference")

    rng = random.Random(seed)
    names = [f"p{index}" for index in range(rng.randint(1, 4))]
    lines = ["context age : enum {A, B, C}"]
    lines += [f"property {name} reference {rng.uniform(0.1, 0.9)}" for name in names]
    for index in range(10):
        actions = [
            f"{rng.choice(['reinforces', 'undermines'])} {name} {rng.choice(list(STRENGTHS))} "
            + rng.choice(["", "conditionedBy age"])
            for name in rng.sample(names, rng.randint(1, len(names)))
        ]
        lines.append(f"context e{index} : eventtype")
        lines.append(f"observation o{index} : e{index} {{ {' '.join(actions)} }}")
    model = model_of("\n".join(lines))
    engine, network = Engine(model, Setting(None)), belief_network(model, Setting(None))
    assert network.graph.check_model()
    age = rng.choice(["A", "B", "C", None])
    engine.sample(0, "age", age)
    evidence = {"age": age or "unknown"} if "age" in network.graph else {}
    for index in rng.sample(range(10), 6):
        fired = dict(engine.sample(0, f"e{index}", True))
        evidence |= {n: "true" for n, (own, _) in network.evidence.items() if own.name in fired}
        exact = inference.VariableElimination(network.graph).query(
            names, evidence, joint=False, show_progress=False
        )
        expected = {name: exact[name].get_value(**{name: "true"}) for name in names}
        assert engine.metrics() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("word", "k"), STRENGTHS.items())
def test_strengths(word, k):
    rules = f"property p property q observation o : a {{ reinforces p {word} undermines q {word} }}"
    metrics = after(rules, (0, "a", True)).metrics()
    assert metrics == pytest.approx({"p": 1 / (1 + k), "q": k / (1 + k)})


@pytest.mark.parametrize(
    ("valve", "power"), [("SHUT", 0.5), ("OPEN", 1), ("STUCK", 1.5), (None, 1)]
)
def test_conditioned_by(valve, power):
    rules = "property p observation o : a reinforces p conditionedBy valve high"
    engine = after(rules, (0, "valve", "SHUT"), (0, "valve", valve), (0, "a", True))
    assert engine.metrics()["p"] == pytest.approx(1 / (1 + 0.3**power))


def test_a_belief_decays_and_evidence_first_decays_it():
    rules = "property p survival 1minute reference 0.8 observation o : a undermines p"
    engine = after(rules, (0, "a", True), (6, "a", True))
    decayed = 0.8 + (2 / 3 - 0.8) * math.exp(-6 / 12)
    assert engine.metrics()["p"] == pytest.approx(decayed / (2 - decayed))


def test_an_action_with_its_own_survival_adds_a_fading_term():
    rules = "property p observation o : a reinforces p survival 10 s observation n : b undermines p"
    engine = after(rules, (0, "a", True), (5, "b", True), (10, "a", True), (20, "c", True))
    base = 0.5 - math.exp(-15 / 150) / 6
    odds = base / (1 - base) * 2 ** (math.exp(-2) + math.exp(-1))
    assert engine.metrics()["p"] == pytest.approx(odds / (1 + odds))


@pytest.mark.parametrize("option", ["", "survival 1 h"])
def test_references_and_beliefs_stay_within_their_limits(option):
    rules = f"""property p reference 1  property q reference 0
        observation o : a {{ reinforces p veryhigh {option} undermines q veryhigh {option} }}"""
    assert after(rules).metrics() == {"p": 0.99, "q": 0.01}
    assert after(rules, *[(0, "a", True)] * 500).metrics() == {"p": 1 - 1e-6, "q": 1e-6}


def test_a_prior_and_clears_start_afresh():
    rules = """property p prior x  observation o : a reinforces p survival 1 h
        observation n : b clears p  observation m : x < -9 reinforces p"""
    assert after(rules, (0, "a", True), (1, "x", 7)).metrics() == {"p": 0.6}
    assert after(rules, (0, "a", True), (1, "b", True)).metrics() == {"p": 0.5}
    assert after(rules, (0, "x", -10)).metrics()["p"] == pytest.approx(4 / 7)


def test_what_is_published():
    engine = after(
        """beliefvar hidden
        property percent : number upper 60 := 100 * belief
        property good : boolean := hidden > 0.6
        property level : enum {LOW, HIGH} := belief > 0.6 ? HIGH : LOW
        property ratio : number := belief / x
        observation o : a { reinforces percent reinforces hidden reinforces level reinforces ratio }
        """
    )
    engine.sample(0, "x", 0)
    assert engine.metrics() == {"percent": 50, "good": 0, "level": 0}
    assert engine.sample(0, "a", True) == [("o", True), ("percent", 60), ("level", 1)]
    assert engine.metrics()["good"] == 1


def test_explain_accounts_for_the_whole_metric():
    rules = "property p prior x observation up : a reinforces p observation down : b undermines p"
    engine = after(rules, (0, "a", True), (1, "x", 1), (2, "a", True), (9, "b", True))
    engine.advance(60)
    moves = engine.explain("p")
    assert [(m.time, m.cause) for m in moves] == [(0, "up"), (1, "x"), (2, "up"), (9, "down")]
    assert moves[0].remaining == 0
    assert 0.5 + sum(move.remaining for move in moves) == pytest.approx(engine.metrics()["p"])


TUNABLE = """param limit : number upper 9 default 5  property p prior y
    observation o : x > limit reinforces p conditionedBy valve"""


def test_tuning():
    tuning = {
        "params": {"limit": 1},
        "prior_weight": {"p": 0.5},
        "powers": {"valve": [2, 1, 1]},
        "strengths": {"o": 0.25},
    }
    engine = after(TUNABLE, (0, "y", 1), (0, "valve", "SHUT"), (0, "x", 2), **tuning)
    assert engine.metrics()["p"] == pytest.approx(48 / 49)


@pytest.mark.parametrize(
    ("tuning", "cause"),
    [
        ({"params": {"limt": 1}}, "did you mean 'limit'"),
        ({"params": {"limit": 10}}, "upper bound"),
        ({"prior_weight": {"p": 2}}, "at most 1"),
        ({"powers": {"valve": [1]}}, "3 powers"),
        ({"powers": {"valve": {"OPEM": 1}}}, "did you mean 'OPEN'"),
        ({"strengths": {"o": {"p": 0}}}, "at least"),
        ({"timezone": "../Mars"}, "time zone"),
    ],
)
def test_bad_tuning_is_refused(tuning, cause):
    with pytest.raises(InputError, match=cause):
        after(TUNABLE, **tuning)
