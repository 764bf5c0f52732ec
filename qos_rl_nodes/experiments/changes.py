"""Warnings for a run that goes on from what was learned under other settings."""

from __future__ import annotations

from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.experiments.task_options import first_found


def changed_options(settings: Setting, earlier: Setting) -> list[str]:
    """Warn of the task's own options that a policy does not carry over."""
    warnings = []
    for name, entry in settings["options"].entries().items():
        now, then = (first_found(each, entry["warn_if_changed"]) for each in (settings, earlier))
        if now and then and now.plain() != then.plain():
            warnings.append(
                f"warning: the policy was learned with {name} {then.plain()}, and may not hold "
                f"with {now.plain()}"
            )
    return warnings


def changed_bindings(settings: Setting, earlier: Setting) -> list[str]:
    """A new threshold may be a sensor's recalibration, so it is not refused as a new state is."""
    then = earlier["contexts"].entries()
    return [
        f"warning: the binding of '{name}' has changed; what was learned with the old one is kept"
        for name, binding in settings["contexts"].entries().items()
        if name in then and binding.plain() != then[name].plain()
    ]
