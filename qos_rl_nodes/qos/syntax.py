"""The grammar, and one file's text as a tree."""

from __future__ import annotations

import re
from difflib import get_close_matches
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any, TypeAlias

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from qos_rl_nodes.common.errors import InputError
from qos_rl_nodes.qos.schema import Place

MAX_DEPTH = 100
MAX_STATEMENT_TOKENS = 20_000

Syntax: TypeAlias = Any  # A Lark tree. Only the grammar knows which children are tokens.

_GRAMMAR = r"""
start: header? load* _declaration*
header: "roqme" (name | STRING)
load: "import" STRING
_declaration: alias | context | param | var | timer | property | beliefvar | observation

alias: "type" name ":" type
context: "context" name ":" type definition?
param: "param" name ":" type default?
var: "var" name ":" type definition?
timer: "timer" name _timer_option* definition _timer_option*
property: "property" name (":" type definition?)? _belief_option*
beliefvar: "beliefvar" name _belief_option*
observation: "observation" name ":" pattern (_action | "{" _action+ "}")

type: path size? members? (lower | upper | unit)*
!size: "[" NUMBER? "]"
members: "{" name ("," name)* "}"
lower: "lower" _number
upper: "upper" _number
unit: "unit" (name | STRING | SYMBOL)
definition: ":=" pattern
default: "default" pattern

_timer_option: offset | onetime | paused
offset: "offset" _number
!onetime: "onetime"
!paused: "paused"
_belief_option: reference | survival | prior
reference: "reference" _number
survival: "survival" _number
prior: "prior" path

_action: evidence | command | assignment
!evidence: ("reinforces" | "undermines") path (strength | conditioned | survival)*
strength: STRENGTH
conditioned: "conditionedBy" path
!command: ("clears" | "starts" | "stops" | "resumes") path
!assignment: "sets" path definition

?pattern: either
    | pattern "->" either -> then
    | pattern "repeat" "(" pattern ")" -> repeat
    | pattern "range" "(" pattern "," pattern ")" -> range
    | pattern "while" "(" pattern ")" -> while
?either: both ("or" both)*
?both: absent ("and" absent)*
!?absent: "not" absent | choice
?choice: any ("?" choice ":" choice)?
?any: all ("|" all)*
?all: negation ("&" negation)*
!?negation: "!" negation | comparison
!?comparison: sum (("=" | "==" | "!=" | "<" | "<=" | ">" | ">=") sum)?
!?sum: product | sum ("+" | "-") product -> arithmetic
!?product: signed | product ("*" | "/") signed -> arithmetic
!?signed: ("+" | "-") signed | method
?method: atom | method "'" name ("(" _arguments? ")")?
?atom: _number | constant | path | array | once | "(" pattern ")"
    | name "(" _arguments? ")" -> call
    | name "(" STRING ")" -> schedule
!once: "once" pattern
array: LSQB _arguments? "]"
_arguments: pattern ("," pattern)*
!constant: "true" | "false" | "event"
_number: literal | with_sign
!literal: NUMBER (NAME | STRING | SYMBOL)?
!with_sign.2: ("+" | "-") NUMBER (NAME | STRING | SYMBOL)? -> literal
path: name (("." | "::") name)*
!?name: NAME | STRENGTH | "lower" | "upper" | "unit" | "default" | "offset" | "onetime"
    | "paused" | "reference" | "survival" | "prior"

LSQB: "["
STRENGTH.2: /(very_?high|highly|high|medium|low|very_?low)\b/i
NAME: /\^?[A-Za-z_][A-Za-z0-9_]*/
NUMBER: /([0-9]+(\.[0-9]+)?|\.[0-9]+)([eE][+-]?[0-9]+)?/
STRING: /["\u201c][^"\u201d\n]*["\u201d]/
SYMBOL: /%|\u00b0[CF]?/
COMMENT.2: /\/\/[^\n]*|\/\*[\s\S]*?\*\//
%ignore COMMENT
%ignore /[\s\ufeff\u200b\x1a]+/
"""

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_NEEDS_COLON = re.compile(r"\b(type|context|param|var|observation)[ \t]+\Z")
_STATEMENTS = {
    "IMPORT",
    "TYPE",
    "CONTEXT",
    "PARAM",
    "VAR",
    "TIMER",
    "PROPERTY",
    "BELIEFVAR",
    "OBSERVATION",
}
_PROSE = {
    "NAME": "a name",
    "NUMBER": "a number",
    "STRING": "a string in double quotes",
    "STRENGTH": "a strength",
    "$END": "the end of the file",
}
_STRAY = {
    ";": "; statements have no terminator",
    "#": "; comments start with //",
    '"': "; this string is not closed",
}
STRENGTHS = {"veryhigh": 0.1, "high": 0.3, "highly": 0.3, "medium": 0.5, "low": 0.7, "verylow": 0.9}


@cache
def _parser() -> Lark:
    # Making the tables takes longer than checking a model, so they are kept with the byte code.
    tables = f"{cache_from_source(__file__)}.lark"
    # The basic lexer reads whole words, so `propertyx` is a name and a keyword is never a unit.
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", maybe_placeholders=False, cache=tables)


def word(token: Token) -> str:
    """Return a name without its escape, or a string without its quotes."""
    return token[1:-1] if token.type == "STRING" else token.removeprefix("^")


class Source:
    """A parsed file."""

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.text = text
        self._lines = text.split("\n")
        self._descriptions: dict[int | None, str] = {}
        statements: list[Syntax] = self._parse().children
        self._limit_depth(statements)
        self.header = next((word(s.children[0]) for s in statements if s.data == "header"), "")
        self.imports: list[Token] = [s.children[0] for s in statements if s.data == "load"]
        self.declarations = [s for s in statements if s.data not in ("header", "load")]

    def place(self, part: Syntax | Token) -> Place:
        while isinstance(part, Tree):
            part = part.children[0]
        return self._at(part.line or 1, part.column or 1)

    def description(self, name: Token) -> str:
        """Return the `/** */` comment before the declaration of this name."""
        return self._descriptions.get(name.start_pos, "")

    def _at(self, line: int, column: int) -> Place:
        return Place(self.path, line, column, self._lines[line - 1])

    def _parse(self) -> Syntax:
        parser = _parser().parse_interactive(self.text)
        previous = current = None
        end = brackets = length = 0
        described = ""
        try:
            for token in parser.iter_parse():
                previous, current = current, token
                if described:
                    self._descriptions[token.start_pos] = described
                gap = self.text[end : token.start_pos]
                described = _description(gap) if "/**" in gap else ""
                end = token.end_pos or 0
                brackets += (token.type == "LPAR") - (token.type == "RPAR")
                if brackets > MAX_DEPTH:
                    raise self._too_deep(token)
                length = 0 if token.type in _STATEMENTS else length + 1
                if length > MAX_STATEMENT_TOKENS:
                    cause = f"a statement is limited to {MAX_STATEMENT_TOKENS:,} tokens"
                    raise self.place(token).error(cause)
            previous = current
            tree: Syntax = parser.feed_eof(current)  # type: ignore[no-untyped-call]
        except UnexpectedCharacters as error:
            hint = _STRAY.get(error.char, "")
            if error.char.isalpha():
                hint = "; names take only A to Z, digits and _"
            cause = f"unexpected character {error.char!r}{hint}"
            raise self._at(error.line, error.column).error(cause) from None
        except UnexpectedToken as error:
            raise self._unexpected(error.token, previous, error.expected) from None
        return tree

    def _unexpected(self, token: Token, previous: Token | None, expected: set[str]) -> InputError:
        for suspect in (token, previous):
            if suspect and self.text.startswith("/*", suspect.start_pos):
                return self.place(suspect).error("this comment is not closed")
        fixed = {t.name: t.pattern.value for t in _parser().terminals if t.pattern.type == "str"}
        keywords = [text for text in fixed.values() if text.isalpha()]
        fitting = [fixed[name] for name in expected if fixed.get(name, "").isalpha()]
        fitting += STRENGTHS if "STRENGTH" in expected else ()
        # A misspelt keyword after a number passes for its unit, and the next token fails.
        for suspect, known in ((token, fitting), (previous, keywords)):
            if suspect is None or suspect.type != "NAME":
                continue
            by_folded = {keyword.lower(): keyword for keyword in known}
            if near := get_close_matches(suspect.lower(), by_folded, n=1, cutoff=0.75):
                cause = f"unexpected '{suspect}'; did you mean '{by_folded[near[0]]}'?"
                return self.place(suspect).error(cause)
        if token.type in ("IMPORT", "ROQME"):
            hint = "the header comes first, then imports, then the rest"
        elif token == "," and previous and previous.type == "NUMBER":
            hint = "write decimals with a point"
        elif token.type in ("AMPERSAND", "VBAR") and token == previous:
            hint = f"write a single {token}"
        elif token in ("<", "<=", ">", ">=") and "REPEAT" in expected:
            hint = "comparisons do not chain; join two with &"
        elif token.lower() == "very":
            hint = "write veryhigh or verylow as one word"
        elif "NAME" in expected and "NUMBER" in expected:
            hint = "expected an expression"
        elif "NAME" in expected and "LOWER" in expected and "CONTEXT" not in expected:
            hint = "expected a name"
        elif previous and _NEEDS_COLON.search(self.text, 0, previous.start_pos or 0):
            hint = "expected ':' after the name"
        elif "STAR" in expected:
            hint = "expected an operator, a closing bracket, an action or a declaration"
        else:
            choices = {_PROSE.get(name) or f"'{fixed.get(name, '%')}'" for name in expected}
            hint = f"expected {', '.join(sorted(choices))}"
        if "NAME" in expected and token in keywords:
            hint += f" (as a name, write ^{token})"
        found = "end of file" if token.type == "$END" else f"'{token[:40]}'"
        return self.place(token).error(f"unexpected {found}; {hint}")

    def _limit_depth(self, statements: list[Syntax]) -> None:
        level = statements
        # A statement, its action, a definition and a name wrap an expression's own levels.
        for _ in range(MAX_DEPTH + 4):
            level = [child for tree in level for child in tree.children if isinstance(child, Tree)]
        if level:
            raise self._too_deep(level[0])

    def _too_deep(self, part: Syntax | Token) -> InputError:
        return self.place(part).error(f"nested deeper than the limit of {MAX_DEPTH} levels")


def _description(gap: str) -> str:
    comments = [comment for comment in _COMMENT.findall(gap) if comment.startswith("/**")]
    lines = comments[-1][3:-2].splitlines() if comments else []
    return " ".join(" ".join(line.strip().lstrip("*") for line in lines).split())
