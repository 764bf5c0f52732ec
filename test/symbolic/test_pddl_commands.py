"""`qos-rl compile` and `qos-rl plan`."""

import json
import random
from itertools import pairwise
from pathlib import Path

import pytest
from symbolic_rig import BLOCKS, NIGHT, ROUNDS, towers

from qos_rl_nodes.common.files import shipped
from qos_rl_nodes.planning.symbolic.pddl import source_text

pytest.importorskip("unified_planning")


def write(domain, problem):
    Path("d.pddl").write_text(domain)
    Path("p.pddl").write_text(problem)
    return "d.pddl", "p.pddl"


def test_plans_pass_an_outside_validator(qos_rl):
    from unified_planning.engines import SequentialPlanValidator
    from unified_planning.io import PDDLReader

    order = random.Random(1).sample(range(9), 9)
    goal = " ".join(f"(on b{a} b{b})" for a, b in pairwise(order))
    for domain, problem in ((BLOCKS, towers(9, goal)), (ROUNDS, NIGHT)):
        files = write(domain, problem)
        assert qos_rl("compile", *files)[0] == 0
        plans = [qos_rl("plan", *words)[1] for words in (files, ["p.json"])]
        plans.append(qos_rl("plan", "p.json", "--improve", 0.05)[1])
        assert plans[0] == plans[1] and 0 < plans[2].count("(") <= plans[0].count("(")
        reader = PDDLReader()
        parsed = reader.parse_problem_string(source_text(Path("d.pddl"), "domain"), problem)
        for plan in plans[1:]:
            assert SequentialPlanValidator().validate(
                parsed, reader.parse_plan_string(parsed, plan)
            )


def test_the_shipped_problem_is_that_of_its_pddl(qos_rl):
    folder = shipped("config") / "planning"
    names = "delivery_domain.pddl", "delivery.pddl"
    for name in names:
        Path(name).write_text((folder / name).read_text())
    qos_rl("compile", *names)
    assert Path("delivery.json").read_text() == (folder / "delivery.json").read_text()


def test_a_stale_compile_is_refused_but_comments_and_case_do_not_count(qos_rl):
    qos_rl("compile", *write(ROUNDS, NIGHT))
    plan = qos_rl("plan", "p.json")
    write(ROUNDS.upper(), "\ufeff; (A comment\r\n" + NIGHT.replace("\n", "\r\n\t"))
    assert qos_rl("plan", "p.json") == qos_rl("plan", "d.pddl", "p.pddl") == plan
    write(ROUNDS, NIGHT.replace("greeted icu", "greeted lobby"))
    assert (
        "p.json: is stale, as p.pddl has changed; run: qos-rl compile"
        in qos_rl("plan", "p.json")[2]
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (":effect (lit ?w)", ":effect (when (in ?w) (lit ?w))", "d.pddl:7: 'when': conditional"),
        ("(and (in ?w) (lit ?w))", "(or (in ?w) (lit ?w))", "d.pddl:8: 'or': disjunctions are not"),
        ("(:types ward)", "(:types ward) (:functions (total-cost))", "d.pddl:2: ':functions': num"),
        ("(and (in ?w) (lit ?w))", "(not (and (in ?w) (lit ?w)))", "d.pddl:action greet: only a"),
        (":effect (lit ?w))", ":effect (lit ?w)", "d.pddl:1: a bracket that opens here is never"),
        (":effect (lit ?w)", ":effect (lite ?w)", "d.pddl:7: not valid PDDL: unknown predicate"),
        ("(in desk)", "(in desc)", "p.pddl:2: not valid PDDL"),
        ("icu - ward", "icu - wart", "p.pddl: not valid PDDL: 'wart' is not declared"),
        ("(greeted icu)", "(not " * 40 + "(lit icu)" + ")" * 40, "p.pddl:2: nested deeper than 30"),
        ("icu - ward", "icu icu - ward", "p.pddl: not valid PDDL: 'icu' is declared twice"),
        ("(:domain r)", "(:domain Q)", "p.pddl:1: is for the domain 'q', but d.pddl defines"),
        ("(problem night)", "(domain night)", "p.pddl: expected a PDDL problem"),
        ("(greeted icu)", "(shut icu desk)", "unsolvable: no steps can reach (shut icu desk)"),
        ("(greeted icu)", "(and (in icu) (in desk))", "unsolvable: no order of steps reaches"),
    ],
)
def test_a_bad_problem_gets_one_clear_line(qos_rl, old, new, message):
    code, out, error = qos_rl("plan", *write(ROUNDS.replace(old, new), NIGHT.replace(old, new)))
    assert (code, out, error.count("\n")) == (1, "", 1)
    assert message in error


def test_a_search_stops_at_its_limit(qos_rl):
    files = write(BLOCKS, towers(14, "(on b0 b1) (on b1 b0)"))
    assert "passed its limit of 0.05 s" in qos_rl("plan", *files, "--seconds", 0.05)[2]


def test_only_a_sound_compiled_file_is_loaded_and_no_source_is_overwritten(qos_rl):
    files = write(ROUNDS, NIGHT)
    assert "cannot be overwritten" in qos_rl("compile", *files, "--out", "d.pddl")[2]
    assert "not a compiled problem; make one with" in qos_rl("plan", "p.pddl")[2]
    qos_rl("compile", *files)
    data = json.loads(Path("p.json").read_text())
    for change, cause in (
        ({"version": 2}, "reads version 1, not 2"),
        ({"goal": ["lit moon"]}, "(lit moon) fits no predicate"),
        ({"actions": 3}, "not a usable compiled problem"),
    ):
        Path("p.json").write_text(json.dumps(data | change))
        assert cause in qos_rl("plan", "p.json")[2]
