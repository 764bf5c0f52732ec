"""Converts between ROS messages and what stages send and take."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from qos_rl_nodes.common.errors import InputError, suggest
from qos_rl_nodes.common.lockstep import Tick
from qos_rl_nodes.common.samples import Batch, Value
from qos_rl_nodes.msg import Sample, SampleBatch
from qos_rl_nodes.msg import Tick as TickMessage

_UNKNOWN, _BOOLEAN, _NUMBER = Sample.UNKNOWN, Sample.BOOLEAN, Sample.NUMBER
_LABEL, _ARRAY = Sample.LABEL, Sample.ARRAY


@cache
def interface(name: str) -> Any:
    """Return the class of a type such as `std_msgs/msg/Bool`, or `std_msgs/Bool` for short."""
    package, *kind, title = name.split("/") if "/" in name else ("", name)
    if not package or kind not in ([], ["msg"], ["srv"], ["action"]):
        raise InputError(f"'{name}' is not a ROS type; write it as in std_msgs/msg/Bool")
    try:
        module = import_module(f"{package}.{kind[0] if kind else 'msg'}")
    except ImportError:
        raise InputError(f"'{name}' needs the ROS package {package}; install it") from None
    known = [entry for entry in dir(module) if entry[0].isupper()]
    if title not in known:
        raise InputError(f"{package} has no type '{title}'{suggest(title, known)}")
    return getattr(module, title)


def to_ros(kind: Any, data: Any) -> Any:
    """Build a message of class `kind` from a stage's namespace of fields."""
    if not isinstance(data, SimpleNamespace):
        if isinstance(data, kind):
            return data
        raise InputError(f"{kind.__name__} needs fields, not '{data}'")
    message = kind()
    _fill(message, data)
    return message


def _fill(message: Any, data: SimpleNamespace) -> None:
    kind: Any = type(message)
    converters = _converters(kind)
    for field, value in vars(data).items():
        if field not in converters:
            raise InputError(f"{kind.__name__} has no field '{field}'{suggest(field, converters)}")
        # Messages are slow to make, and this one already has its nested ones.
        if isinstance(value, SimpleNamespace) and hasattr(getattr(message, field), "SLOT_TYPES"):
            _fill(getattr(message, field), value)
            continue
        try:
            setattr(message, field, converters[field](value))
        except (TypeError, ValueError, OverflowError, AssertionError):
            wanted = kind.get_fields_and_field_types()[field]
            raise InputError(f"{kind.__name__}.{field} is a {wanted}, not '{value}'") from None


def tick_to_ros(tick: Tick) -> TickMessage:
    return TickMessage(
        number=tick.number,
        time=tick.time,
        senders=[sender for sender, _ in tick.sent],
        topics=[topic for _, topic in tick.sent],
        probe=tick.probe,
        wanted=tick.wanted,
    )


def tick_from_ros(message: TickMessage) -> Tick:
    sent = list(zip(message.senders, message.topics, strict=False))
    return Tick(message.number, message.time, sent, message.probe, message.wanted)


@cache
def _converters(kind: Any) -> dict[str, Callable[[Any], Any]]:
    return {field: _converter(text) for field, text in kind.get_fields_and_field_types().items()}


def _converter(text: str) -> Callable[[Any], Any]:
    # rclpy aborts the process on a field of the wrong type, so each one is coerced here.
    if array := re.fullmatch(r"sequence<(.+?)(?:, \d+)?>|(.+)\[(\d+)\]", text):
        item = _converter(array[1] or array[2])

        def convert_all(values: Any) -> list[Any]:
            if isinstance(values, str) or (array[3] and len(values) != int(array[3])):
                raise ValueError
            return [item(value) for value in values]

        return convert_all
    if "/" in text:
        nested = interface(text)
        return lambda value: to_ros(nested, value)
    if "string" in text:
        return str
    if text in ("float", "double"):
        return float
    if text == "boolean":
        return lambda value: bool((False, True).index(value))
    if text == "octet":
        return lambda value: bytes([value])
    bits = int(re.sub(r"\D", "", text) or 8)
    allowed = range(2**bits) if text[0] != "i" else range(-(2 ** (bits - 1)), 2 ** (bits - 1))
    return lambda value: allowed[allowed.index(int(value))]


def batch_to_ros(batch: Batch) -> SampleBatch:
    samples = []
    for name, value in batch.samples:
        if isinstance(value, str):
            samples.append(Sample(name=name, kind=_LABEL, text=value))
        elif isinstance(value, tuple):
            samples.append(Sample(name=name, kind=_ARRAY, text=json.dumps(value)))
        elif value is None:
            samples.append(Sample(name=name, kind=_UNKNOWN))
        else:
            kind = _BOOLEAN if isinstance(value, bool) else _NUMBER
            samples.append(Sample(name=name, kind=kind, number=float(value)))
    return SampleBatch(
        source=batch.source,
        sequence=batch.sequence,
        time=batch.time,
        gap=batch.gap,
        samples=samples,
        memory="" if batch.memory is None else json.dumps(batch.memory),
    )


def batch_from_ros(message: SampleBatch) -> Batch:
    samples = [(sample.name, _value(sample)) for sample in message.samples]
    memory = json.loads(message.memory) if message.memory else None
    return Batch(message.source, message.sequence, message.time, samples, message.gap, memory)


def _value(sample: Sample) -> Value:
    kind = sample.kind
    if kind == _NUMBER:
        return float(sample.number)
    if kind == _LABEL:
        return str(sample.text)
    if kind == _BOOLEAN:
        return bool(sample.number)
    return tuple(json.loads(sample.text)) if kind == _ARRAY else None
