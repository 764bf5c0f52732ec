"""YAML settings that know their file and line, so that every complaint names its place.

Scalars stay text until a reader asks for a type. So `1e-3` is a number where a number is
wanted, and `NO` or `007` stays a label where a label is wanted.
"""

from __future__ import annotations

import math
import pkgutil
import re
from collections.abc import Iterable, Mapping
from copy import copy
from pathlib import Path
from typing import Any, TypeVar

import yaml

from qos_rl_nodes.common.errors import InputError, one_slip_from, suggest
from qos_rl_nodes.common.files import read_text, shipped

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 30

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_REQUIRED: Any = object()
_Default = TypeVar("_Default")


class Setting:
    """A value in a settings file. Indexing a missing key gives an absent Setting."""

    def __init__(
        self,
        content: str | list[Setting] | dict[str, Setting] | None,
        place: tuple[object, ...] = (),
        name: str = "",
        quoted: bool = False,
    ) -> None:
        self._content = content
        self._quoted = quoted
        self.place = place
        self.name = name
        # Each key on the way here that was missing or new, with the keys that were there.
        self._unmatched: tuple[tuple[str, Iterable[str]], ...] = ()
        self._keys_known = False  # Then none is a slip for another, as 'action' for 'actions'.

    @classmethod
    def of(cls, plain: Any, origin: str = "settings", name: str = "") -> Setting:
        """Wrap Python data. Errors name `origin` in place of a file and line."""
        content: Any = None if plain is None else str(plain)
        if isinstance(plain, bool):
            content = content.lower()
        elif isinstance(plain, Mapping):
            content = {
                str(key): cls.of(value, origin, _join(name, str(key)))
                for key, value in plain.items()
            }
        elif isinstance(plain, list | tuple):
            content = [cls.of(item, origin, name) for item in plain]
        return cls(content, (origin,), name, quoted=isinstance(plain, str))

    def __bool__(self) -> bool:
        return self._content is not None

    def __getitem__(self, key: str) -> Setting:
        entries = self.entries()
        if key in entries:
            return entries[key]
        absent = Setting(None, self.place, _join(self.name, key))
        absent._unmatched = (*self._unmatched, (key, () if self._keys_known else entries))
        return absent

    @property
    def is_mapping(self) -> bool:
        return isinstance(self._content, dict)

    @property
    def is_list(self) -> bool:
        return isinstance(self._content, list)

    def error(self, cause: str) -> InputError:
        for key, others in self._unmatched:
            if other := one_slip_from(key, others):
                cause += f"; did you mean '{key}' and '{other}' to be the same key?"
                break
        return InputError(f"{self.name}: {cause}" if self.name else cause, *self.place)

    def entries(self) -> dict[str, Setting]:
        """Return a mapping's entries, or none if absent."""
        if self._content is None:
            return {}
        if not isinstance(self._content, dict):
            raise self.error("expected 'key: value' entries")
        return self._content

    def items(self) -> list[Setting]:
        """Return a list's items. A lone value is a list of one, and an absent one of none."""
        if isinstance(self._content, list):
            return self._content
        return [self] if self else []

    def only(self, *keys: str) -> Setting:
        """Refuse any other key, so that a misspelt one is never silently ignored."""
        for key, value in self.entries().items():
            if key not in keys:
                inside = f" in {self.name}" if self.name else ""
                raise InputError(f"unknown key '{key}'{inside}{suggest(key, keys)}", *value.place)
            value._unmatched = ()
        self._keys_known = True
        return self

    def refuse_slips_of(self, key: str) -> Setting:
        """Do what `only` does for one key, where the others are for someone else to check."""
        if not self[key] and (slip := one_slip_from(key, self.entries())):
            raise InputError(f"unknown key '{slip}'; did you mean '{key}'?", *self[slip].place)
        return self

    def text(self, default: _Default = _REQUIRED) -> str | _Default:
        if self._content is None:
            if default is _REQUIRED:
                raise self.error("is required")
            return default
        if not isinstance(self._content, str):
            raise self.error("expected a single value")
        return self._content

    def choice(self, known: Iterable[str], default: _Default = _REQUIRED) -> str | _Default:
        if not self:
            return self.text(default)
        word: str = self.text()
        if word not in (names := list(known)):
            raise self.error(f"unknown value '{word}'{suggest(word, names)}")
        return word

    def flag(self, default: bool = _REQUIRED) -> bool:
        if not self and default is not _REQUIRED:
            return default
        word: str = self.text()
        if word.lower() not in _FLAGS:
            raise self.error(f"expected true or false, not '{word}'")
        return _FLAGS[word.lower()]

    def number(
        self,
        default: _Default = _REQUIRED,
        *,
        least: float = -math.inf,
        most: float = math.inf,
        above: float = -math.inf,
    ) -> float | _Default:
        if not self and default is not _REQUIRED:
            return default
        word: str = self.text()
        value = _to_number(word)
        if value is None:
            hint = "; write decimals with a point" if "," in word else ""
            raise self.error(f"expected a number, not '{word}'{hint}")
        for broken, rule in (
            (value < least, f"at least {least:g}"),
            (value > most, f"at most {most:g}"),
            (value <= above, f"above {above:g}"),
        ):
            if broken:
                raise self.error(f"must be {rule}, not {word}")
        return float(value)

    def integer(
        self, default: _Default = _REQUIRED, *, least: float = -math.inf, most: float = math.inf
    ) -> int | _Default:
        if not self and default is not _REQUIRED:
            return default
        value: float = self.number(least=least, most=most)
        if not value.is_integer():
            raise self.error(f"expected a whole number, not {value}")
        return int(_to_number(self.text()) or 0)

    def path(self) -> Path:
        """Return a path. A relative one starts at the file that holds it."""
        origin = self.place[0]
        folder = origin.parent if isinstance(origin, Path) else Path()
        return folder / Path(self.text()).expanduser()

    def imported(self) -> Any:
        """Return the Python object that `package.module:name` stands for."""
        name: str = self.text()
        try:
            return pkgutil.resolve_name(name)
        except Exception as error:
            from qos_rl_nodes.common.plugins import failure

            raise self.error(f"cannot be imported: {failure(error)}") from None

    def plain(self) -> Any:
        """Return Python data. Unquoted numbers, `true` and `false` get their types."""
        if isinstance(self._content, dict):
            return {key: value.plain() for key, value in self._content.items()}
        if isinstance(self._content, list):
            return [item.plain() for item in self._content]
        if self._content is None or self._quoted:
            return self._content
        if self._content.lower() in ("true", "false"):
            return self.flag()
        number = _to_number(self._content)
        return self._content if number is None else number

    def overlaid(self, other: Setting, checked: bool = False) -> Setting:
        """Return this with `other` on top. Mappings merge; a key set to null is removed.

        If `checked`, a null that just misses a key is refused, as the key would stay in force.
        """
        if not (self.is_mapping and other.is_mapping):
            return other
        merged = dict(self.entries())
        staying = [key for key in merged if key not in other.entries() or other[key]]
        for key, value in other.entries().items():
            if value and key in merged:
                merged[key] = merged[key].overlaid(value, checked)
            elif value:
                merged[key] = copy(value)
                if value.is_mapping:
                    merged[key]._unmatched = ((key, staying),)
            elif key in merged:
                del merged[key]
            elif checked and (near := one_slip_from(key, staying)):
                raise value.error(f"there is no such key to remove; did you mean '{near}'?")
        result = Setting(merged, self.place, self.name)
        result._unmatched = self._unmatched
        return result

    def to_yaml(self) -> str:
        """Return text that reads back as the same settings."""
        return str(yaml.serialize(self._node(), allow_unicode=True, width=100))

    def _node(self) -> yaml.Node:
        tag = "tag:yaml.org,2002:"
        if isinstance(self._content, dict):
            pairs = [(Setting(key)._node(), value._node()) for key, value in self._content.items()]
            return yaml.MappingNode(tag + "map", pairs)
        if isinstance(self._content, list):
            return yaml.SequenceNode(tag + "seq", [item._node() for item in self._content])
        if self._content is None:
            return yaml.ScalarNode(tag + "null", "null")
        if self._quoted:
            looks_typed = Setting(self._content).plain() != self._content
            return yaml.ScalarNode(tag + "str", self._content, style="'" if looks_typed else None)
        implied = yaml.SafeLoader("").resolve(yaml.ScalarNode, self._content, (True, False))
        return yaml.ScalarNode(implied, self._content)


def load_settings(
    path: Path, under: Setting | None = None, _including: tuple[Path, ...] = ()
) -> Setting:
    """Read a YAML file, laid over the files that its `include` names, and those over `under`.

    An included file is looked for beside `path`, and then among the shipped configs.
    """
    own = _parse(path).refuse_slips_of("include")
    if not (under or own["include"]):
        return own
    merged = under or Setting({}, own.place)
    for entry in own["include"].items():
        target = entry.path() if entry.path().exists() else shipped("config") / entry.text()
        chain = (*_including, path.resolve())
        if not target.exists():
            raise entry.error(f"no file '{entry.text()}' here or among the shipped configs")
        if target.resolve() in chain or len(chain) > MAX_DEPTH:
            raise entry.error(f"'{entry.text()}' ends up including itself")
        merged = load_settings(target, merged, chain)
    return merged.overlaid(own, checked=True).overlaid(Setting.of({"include": None}))


def _parse(path: Path) -> Setting:
    text = read_text(path, MAX_BYTES)
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = (mark.line + 1, mark.column + 1) if mark else ()
        cause = str(error.problem).replace("'\\t' that cannot start any token", "tab; use spaces")
        if pasted := re.search("(?m):\xa0|^ *\xa0", text):
            line = text.count("\n", 0, pasted.start()) + 1
            cause += f"; line {line} has a no-break space, which must be a plain one"
        raise InputError(f"not valid YAML: {cause}", path, *place) from None
    except yaml.YAMLError as error:
        raise InputError(f"not valid YAML: {str(error).splitlines()[0]}", path) from None
    except RecursionError:
        raise InputError(f"nested deeper than {MAX_DEPTH} levels", path) from None
    if root is None:
        raise InputError("the file is empty", path)
    budget = iter(range(MAX_VALUES))

    def convert(node: yaml.Node, name: str, line: int, depth: int) -> Setting:
        place = (path, line + 1)
        # Aliases can make a short file expand without end.
        if depth > MAX_DEPTH or next(budget, None) is None:
            raise InputError(f"more than {MAX_DEPTH} levels or {MAX_VALUES:,} values", *place)
        if not node.tag.startswith("tag:yaml.org,2002:") or "python" in node.tag:
            raise InputError(f"the tag {node.tag} is not supported; quote the value", *place)
        if isinstance(node, yaml.ScalarNode):
            content = None if node.tag.endswith(":null") else node.value
            return Setting(content, place, name, quoted=bool(node.style))
        if isinstance(node, yaml.SequenceNode):
            items = [convert(item, name, item.start_mark.line, depth + 1) for item in node.value]
            return Setting(items, place, name)
        inherited: dict[str, Setting] = {}
        entries: dict[str, Setting] = {}
        for key, value in node.value:
            line = key.start_mark.line
            if not isinstance(key, yaml.ScalarNode):
                raise InputError("a key must be a single value", path, line + 1)
            if key.value in entries:
                raise InputError(f"the key '{key.value}' is given twice", path, line + 1)
            if key.tag.endswith(":merge"):
                for base in reversed(convert(value, name, line, depth + 1).items()):
                    inherited.update(base.entries())
            else:
                entries[key.value] = convert(value, _join(name, key.value), line, depth + 1)
        return Setting(inherited | entries, place, name)

    return convert(root, "", root.start_mark.line, 0)


def _join(parent: str, key: str) -> str:
    return f"{parent}.{key}" if parent else key


def _to_number(word: str) -> int | float | None:
    try:
        value = float(word)
    except ValueError:
        return None
    if not math.isfinite(value):
        return None
    return int(word) if word.lstrip("+-").isdigit() else value
