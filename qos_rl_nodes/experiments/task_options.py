"""Options that a task file declares for itself, under `options`.

options:
  size: {help: cells along a side, default: 21, sets: [simulator.size]}
  cases: {help: cases to try, file: true, sets: simulator.cases}
  rules: {help: which rules, default: strict, choices: {strict: {}, loose: {discount: 0.9}}}
"""

from __future__ import annotations

from functools import reduce
from operator import getitem

from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.experiments.options import OPTIONS, Option


def declared_options(settings: Setting) -> list[Option]:
    options = []
    for name, entry in settings["options"].entries().items():
        entry.only("help", "default", "sets", "choices", "file", "warn_if_changed")
        if not name.isidentifier() or name in (
            "task",
            "help",
            "handler",
            "options",
            *(o.name for o in OPTIONS),
        ):
            raise entry.error("needs a name of letters, digits and _ that no other option has")
        form = "|".join(entry["choices"].entries()) or ("FILE" if entry["file"] else "VALUE")
        default = f" (default: {entry['default'].text()})" if entry["default"] else ""
        options.append(Option(name, form, entry["help"].text("") + default))
    return options


def apply_options(
    settings: Setting, given: Setting, before: Setting, fresh: bool
) -> tuple[Setting, dict[str, str]]:
    """Return the settings with their own options laid over them, and the options' values.

    Unless the settings are `fresh` from their files, the values from `before` are already in them.
    """
    values: dict[str, str] = {}
    for name, entry in settings["options"].entries().items():
        # What the files already have where the option sets its value beats its default.
        default = entry["default"] and (first_found(settings, entry["sets"]) or entry["default"])
        if not (value := given[name] or before[name] or default):
            continue
        values[name] = str(value.path().resolve()) if entry["file"].flag(False) else value.text()
        if not (fresh or given[name]):
            continue
        changes = {}
        if choices := entry["choices"].entries():
            changes = choices[value.choice(choices)].entries()
            settings = settings.overlaid(Setting(changes), checked=fresh)
        paths = [target.text() for target in entry["sets"].items()]
        # Hardware has no simulator for the option to set.
        settable = [path for path in paths if "." not in path or settings[path.split(".")[0]]]
        # A stage can still read a file's name from `run.options`.
        if given[name] and paths and not (settable or changes or entry["file"].flag(False)):
            section = paths[0].split(".")[0]
            raise value.error(f"would have no effect: it sets '{section}', and this run has none")
        for path in settable:
            settings = settings.overlaid(nested(path, Setting(values[name], value.place, name)))
    return settings, values


def undoes_a_choice(earlier: Setting, given: Setting) -> bool:
    """Tell whether a choice that is given would leave some of the run's earlier one in force."""
    for name, entry in earlier["options"].entries().items():
        then, now = (each[name].text("") for each in (earlier["run"]["options"], given))
        if now not in ("", then) and _shows_through(entry["choices"][then], entry["choices"][now]):
            return True
    return False


def _shows_through(under: Setting, over: Setting) -> bool:
    """A mapping is merged, so it neither replaces other keys nor brings back what was removed."""
    own = over.entries()
    return any(
        key not in own
        or (own[key].is_mapping and (not old or (old.is_mapping and _shows_through(old, own[key]))))
        for key, old in under.entries().items()
    )


def nested(path: str, value: Setting) -> Setting:
    """Return settings that hold just this value, at a path such as `simulator.size`."""
    keys = path.split(".")
    while keys:
        value = Setting({keys.pop(): value}, value.place, ".".join(keys))
    return value


def first_found(settings: Setting, paths: Setting) -> Setting | None:
    for target in paths.items():
        if found := reduce(getitem, target.text().split("."), settings):
            return found
    return None
