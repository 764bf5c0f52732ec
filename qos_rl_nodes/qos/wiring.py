"""Checks that a model and the settings that feed it fit together."""

from __future__ import annotations

from collections.abc import Iterator

from qos_rl_nodes.common.errors import suggest
from qos_rl_nodes.common.samples import label
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.triggers import Trigger, alternatives, pause_trigger
from qos_rl_nodes.context.binding import emission
from qos_rl_nodes.context.reader import gives_numbers, known_values
from qos_rl_nodes.qos.model import Model
from qos_rl_nodes.qos.schema import EVENT, Type
from qos_rl_nodes.qos.values import InvalidSample, validator

_TRIGGERS = (
    *(("decision", key) for key in ("starts", "ends", "needs", "lasts_while")),
    *(("episode", key) for key in ("ends", "terminates")),
)


def check_bindings(model: Model, settings: Setting) -> None:
    """Refuse to feed anything that the model computes itself, or a model that nothing feeds."""
    inputs = model.inputs
    computed = {*model.streams, *model.beliefs, *model.observations, *model.timers} - set(inputs)
    fed = _fed(settings)
    for name, setting in fed.items():
        if name in computed:
            raise setting.error(f"the model '{model.name}' computes '{name}' itself; rename one")
    if inputs and fed and not fed.keys() & inputs:
        raise model.contexts[inputs[0]].place.error(
            f"nothing feeds '{inputs[0]}' or any other context of this model"
            f"{suggest(inputs[0], fed)}"
        )
    _check_triggers(model, settings)


def _check_triggers(model: Model, settings: Setting) -> None:
    """Refuse to wait for a value that a context never takes."""
    for trigger in _triggers(settings):
        for name in trigger.names:
            possible = known_labels(model, settings, name)
            # A sensor's label may differ from the model's member in letter case.
            folded = {each.casefold() for each in possible}
            for wanted in sorted(trigger.labels(name)):
                if possible and wanted.casefold() not in folded:
                    cause = f"'{name}' is never '{wanted}'{suggest(wanted, possible)}"
                    raise trigger.setting.error(cause)


def _triggers(settings: Setting) -> Iterator[Trigger]:
    yield from (Trigger(settings[part][key]) for part, key in _TRIGGERS)
    yield pause_trigger(settings)
    for term in settings["reward"].entries().values():
        yield Trigger(term["event"])
        for alternative in alternatives(term["while"]):
            yield from alternative


def known_labels(model: Model, settings: Setting, name: str) -> list[str]:
    """Return every value of a context, or none if they cannot be listed."""
    if name not in model.contexts:
        binding = settings["contexts"][name]
        return list(map(label, known_values(binding))) if binding else []
    type_ = model.contexts[name].type
    if type_.is_array:
        return []
    return ["true", "false"] if type_.kind == "boolean" else list(type_.members)


def binding_warnings(model: Model, settings: Setting) -> list[str]:
    """Warn of each input that will never get a value, or will get ones that don't suit it."""
    fed, warnings = _fed(settings), []
    spare = [name for name in fed if name not in model.contexts]
    for name in model.inputs:
        context, binding = model.contexts[name], settings["contexts"][name]
        if name not in fed:
            cause = f"no binding feeds '{name}'{suggest(name, spare)}"
            warnings.append(context.place.warning(cause))
        elif binding and (misfit := _misfit(context.type, binding)):
            warnings.append(context.place.warning(f"the binding of '{name}' {misfit}"))
    return warnings


def _misfit(type_: Type, binding: Setting) -> str | None:
    values, validate = known_values(binding), validator(type_)
    if type_.kind == "event" and emission(binding) != "onset":
        if type_ == EVENT and any(value is False for value in values):
            return "also sends false; an event needs 'emit: onset'"
        if type_.members and binding["bins"] and emission(binding) == "every":
            return "makes an event of every message; 'emit: onset' sends each new label once"
    if gives_numbers(binding) and (type_.is_array or not type_.is_numeric):
        return f"gives a number, not {type_}"
    for value in values:
        try:
            if value is not False or type_ != EVENT:
                validate(value)
        except InvalidSample as error:
            return f"can give a value that the model refuses: {error}"
    return None


def _fed(settings: Setting) -> dict[str, Setting]:
    return settings["contexts"].entries() | settings["feedback"].entries()
