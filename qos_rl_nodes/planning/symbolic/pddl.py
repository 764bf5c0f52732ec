"""Reads PDDL with unified-planning. It is for off-robot commands: no node imports it."""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.common.files import read_text
from qos_rl_nodes.planning.symbolic.strips import (
    ANY_TYPE,
    EQUALS,
    MAX_PDDL_BYTES,
    NOT,
    TOKEN,
    Literal,
    Schema,
    Strips,
)

MAX_DEPTH = 30

_SUPPORTED = "the planner takes STRIPS with types, equality and negative preconditions"
# By the word that follows an opening bracket.
_UNSUPPORTED = {
    word: feature
    for feature, words in {
        "disjunctions": "or imply",
        "quantifiers": "forall exists",
        "conditional effects": "when",
        "union types": "either",
        "numeric fluents and action costs": ":functions :metric increase decrease < <= > >=",
        "durative actions": ":durative-action",
        "derived predicates": ":derived :axiom",
        "constraints and preferences": ":constraints preference",
        "task hierarchies": ":task :method :htn",
        "processes and events": ":process :event",
        "uncertain outcomes": "oneof probabilistic",
    }.items()
    for word in words.split()
}
_PLACE = re.compile(r"\bline:? ?(\d+)", re.IGNORECASE)


def read_pddl(domain: Path, problem: Path) -> Strips:
    texts = [source_text(domain, "domain"), source_text(problem, "problem")]
    _require_same_domain(texts, domain, problem)
    if not find_spec("unified_planning"):
        raise InputError("reading PDDL needs unified-planning: pip install 'unified-planning>=1.2'")
    try:
        parsed = _parse(*texts)
    except Exception as error:  # The reader raises a dozen kinds, built-in ones among them.
        try:
            _parse(texts[0])
        except Exception as own:
            raise _explained(own, domain) from None
        raise _explained(error, problem) from None
    return _convert(parsed, domain, problem)


def source_text(path: Path, kind: str) -> str:
    """Return a file's text for unified-planning, once it has no fault that this can place."""
    text = read_text(path, MAX_PDDL_BYTES).lower()
    tokens = [found for found in TOKEN.finditer(text) if found[0][0] != ";"]

    def error(cause: str, token: re.Match[str]) -> InputError:
        return InputError(cause, path, text.count("\n", 0, token.start()) + 1)

    if [token[0] for token in tokens[:4]] != ["(", "define", "(", kind]:
        raise InputError(f"expected a PDDL {kind}, which starts '(define ({kind} NAME)'", path)
    opened: list[re.Match[str]] = []
    words: list[str] = []
    end, before, section = 0, "", ""
    for token in tokens:
        word = token[0]
        if end and not opened:
            raise error(f"'{word[:40]}' follows the end of the {kind}; check the brackets", token)
        if word == "(":
            opened.append(token)
            if len(opened) > MAX_DEPTH:
                raise error(f"nested deeper than {MAX_DEPTH} levels", token)
        elif word == ")":
            opened.pop()
        elif before == "(" and word in _UNSUPPORTED:
            raise error(f"'{word}': {_UNSUPPORTED[word]} are not supported; {_SUPPORTED}", token)
        elif before == "(" and len(opened) == 2:
            section = word
        elif section == ":predicates" and word[0] == "?":
            # The reader would take Logistics' `(in ?obj ?obj)` to have one argument.
            word += f"-{len(words)}"
        words += ["\n" * text.count("\n", end, token.start()) or " ", word]
        end, before = token.end(), word
    if opened:
        raise error("a bracket that opens here is never closed", opened[-1])
    return "".join(words)


def _require_same_domain(texts: list[str], domain: Path, problem: Path) -> None:
    own, named = (re.search(r"\(\s+:?domain\s+([^\s()]+)", text) for text in texts)
    if own and named and own[1] != named[1]:
        cause = f"is for the domain '{named[1]}', but {domain.name} defines '{own[1]}'"
        raise InputError(cause, problem, texts[1].count("\n", 0, named.start()) + 1)


def _parse(*texts: str) -> Any:
    import unified_planning

    with _left_out("networkx", DiGraph=object):
        from unified_planning.io import PDDLReader
    with _left_out("unified_planning.engines", Factory=lambda environment: None) as engines:
        vars(unified_planning).setdefault("engines", engines)
        environment = unified_planning.Environment()
    environment.error_used_name = False  # PDDL lets a type and a predicate share a name.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return PDDLReader(environment).parse_problem_string(*texts)


@contextmanager
def _left_out(name: str, **meanwhile: object) -> Iterator[ModuleType]:
    """Put off importing a module until it is really used.

    The reader has no use for graphs or solvers, whose imports would take most of a compile's time.
    """
    stand_in = ModuleType(name)
    vars(stand_in).update(meanwhile)
    try:
        yield sys.modules.setdefault(name, stand_in)
    finally:
        if sys.modules[name] is stand_in:
            del sys.modules[name]
        for key in meanwhile:
            delattr(stand_in, key)
        vars(stand_in)["__getattr__"] = lambda key: getattr(import_module(name), key)


def _explained(error: Exception, path: Path) -> InputError:
    text = f"{error} is not declared" if isinstance(error, KeyError) else str(error)
    lines = _PLACE.findall(text)[:1]
    text = re.sub(
        r"\s*(\(at char|found at line|error (in expression )?from line).*",
        "",
        text,
        flags=re.I | re.S,
    )
    if wrapped := re.fullmatch(r"UP\w+\((['\"])(.*)\1\)", text, re.S):
        text = wrapped[2]
    text = text.replace("Not able to handle:", "unknown predicate in")
    text = re.sub(r"Name (\S+) already defined!.*", r"'\1' is declared twice", text, flags=re.S)
    return InputError(f"not valid PDDL: {' '.join(text.split())[:200]}", path, *lines)


def _convert(parsed: Any, domain: Path, problem: Path) -> Strips:
    objects = {
        kind.name: [each.name for each in parsed.objects(kind)] for kind in parsed.user_types
    }
    objects[ANY_TYPE] = [each.name for each in parsed.all_objects]
    actions = {}
    for action in parsed.actions:
        place = (domain, f"action {action.name}")
        if getattr(action, "observed_fluents", None):
            raise InputError(f"sensing actions are not supported; {_SUPPORTED}", *place)
        effects = [
            literal
            for effect in action.effects
            for literal in _literals(effect.fluent, place, effect.value.is_false())
        ]
        actions[action.name] = Schema(
            {f"?{each.name}": each.type.name for each in action.parameters},
            [literal for part in action.preconditions for literal in _literals(part, place)],
            effects,
        )
    if parsed.timed_effects:
        raise InputError(f"timed initial literals are not supported; {_SUPPORTED}", problem)
    true = (fact for fact, value in parsed.explicit_initial_values.items() if value.is_true())
    goal = [literal for part in parsed.goals for literal in _literals(part, (problem, "goal"))]
    if any(EQUALS in literal for literal in goal):
        raise InputError("equality is supported only in preconditions", problem, "goal")
    return Strips(
        objects,
        {each.name: [part.type.name for part in each.signature] for each in parsed.fluents},
        actions,
        [atom for fact in true for atom in _literals(fact, (problem, "init"))],
        goal,
    )


def _literals(node: Any, place: tuple[Path, str], negated: bool = False) -> Iterator[Literal]:
    plain = all(part.is_parameter_exp() or part.is_object_exp() for part in node.args)
    if node.is_not():
        yield from _literals(node.arg(0), place, not negated)
    elif node.is_and() and not negated:
        for part in node.args:
            yield from _literals(part, place)
    elif plain and (node.is_fluent_exp() or node.is_equals()):
        name = EQUALS if node.is_equals() else node.fluent().name
        terms = ("?" * part.is_parameter_exp() + str(part) for part in node.args)
        yield (NOT,) * negated + (name, *terms)
    elif negated or not node.is_true():
        raise InputError(f"only a conjunction of literals is supported, not {node}", *place)
