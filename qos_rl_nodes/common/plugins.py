"""Loads a user's stages, and puts what goes wrong in a user's code in one line."""

from __future__ import annotations

import sysconfig
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from qos_rl_nodes.common.errors import InputError, suggest
from qos_rl_nodes.common.stage import Message, Port, Stage

if TYPE_CHECKING:
    from qos_rl_nodes.common.settings import Setting

_PACKAGE = Path(__file__).parents[1]
_STAGE_NEEDS = ("step", "period", "note_gap", "problems", "close")


def is_own(import_path: str) -> bool:
    return ":" in import_path and not import_path.startswith(f"{_PACKAGE.name}.")


def failure(error: Exception) -> str:
    """Name an exception, and the last line that it passed in the first file of the user's."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(("<", f"{_PACKAGE}/", sysconfig.get_path("stdlib")))
    ]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


@contextmanager
def blamed(setting: Setting, call: str) -> Iterator[None]:
    """Report an exception as a fault of the class that `setting` names."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise setting.error(f"{call} raised {failure(error)}") from error


def load_stage(own: Setting, settings: Setting) -> Stage:
    """Build the stage that an entry of `perception` or `behaviors` names."""
    named = own["stage"]
    kind = named.imported()
    if not is_own(named.text()):
        shipped: Stage = kind(own, settings)
        return shipped
    with blamed(named, f"{named.text()}(own_settings, all_settings)"):
        stage: Stage = kind(own, settings)
    if missing := [name for name in _STAGE_NEEDS if not hasattr(stage, name)]:
        raise named.error(f"lacks {', '.join(missing)}; derive it from {Stage.__module__}.Stage")
    for side in ("inputs", "outputs"):
        ports = getattr(stage, side, None)
        if not (isinstance(ports, Mapping) and all(isinstance(p, Port) for p in ports.values())):
            raise named.error(f"self.{side} must be a dict of a Port for each topic, or empty")
    _guard(stage, named)
    return stage


def _guard(stage: Stage, named: Setting) -> None:
    """A driver would drop a message on a misspelt topic without a word."""
    step = stage.step

    def guarded(now: float, messages: Sequence[Message]) -> list[Message]:
        before, sent = stage.outputs, step(now, messages)
        if not isinstance(sent, list | tuple) or not all(
            isinstance(each, list | tuple) and len(each) == 2 for each in sent
        ):
            raise named.error(f"step() must return a list of (topic, message), not {sent!r:.80}")
        for topic, _ in sent:
            if topic not in stage.outputs and topic not in before:
                hint = suggest(str(topic), stage.outputs)
                raise named.error(f"step() sent on '{topic}', which is not in self.outputs{hint}")
        return sent

    stage.step = guarded  # type: ignore[method-assign]
