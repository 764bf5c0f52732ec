"""The errors that reach users as a message, or not at all, instead of as a traceback."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from string import digits


class InputError(Exception):
    """Something that the user can put right. Its text is one line: place, then cause."""

    def __init__(self, cause: str, *place: object) -> None:
        """`place` narrows from left to right, as in file, line, column."""
        self.cause = " ".join(cause.splitlines())
        self.place = ":".join(str(part) for part in place)
        super().__init__(f"{self.place}: {self.cause}" if place else self.cause)


class Unwritable(InputError):
    def __init__(self, error: OSError, path: object) -> None:
        super().__init__(f"cannot be written: {error.strerror}", path)


class Unsaved(InputError):
    """A run has ended with experience that its folder could not take."""

    EXIT_CODE = 74  # Of a node's process. To start it again would go back to the last save.


class StopRun(Exception):
    """Ends a node as cleanly as Ctrl-C does. Raise it only between decisions."""


def nearest(word: str, known: Iterable[str]) -> str | None:
    """Return the name of which `word` may be a misspelling."""
    by_folded = {name.casefold(): name for name in known}
    found = get_close_matches(word.casefold(), by_folded, n=1)
    return by_folded[found[0]] if found else None


def one_slip_from(word: str, known: Iterable[str]) -> str | None:
    """Return a name that differs by one letter or one swap. Numbered names are not slips."""

    def shortened(name: str) -> set[str]:
        name = name.casefold()
        return {name, *(name[:at] + name[at + 1 :] for at in range(len(name)))}

    own, stem = shortened(word), word.rstrip(digits)
    alike = (name for name in known if name.rstrip(digits) != stem and len(name) > 2)
    return next((name for name in alike if own & shortened(name)), None)


def suggest(word: str, known: Iterable[str]) -> str:
    """Return the end of a message about an unknown word: the nearest name, or the choices."""
    names = list(dict.fromkeys(known))
    if near := nearest(word, names):
        return f"; did you mean '{near}'?"
    return f"; expected one of: {', '.join(names)}" if 0 < len(names) <= 12 else ""
