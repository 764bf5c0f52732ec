"""What a task file says: state, actions, decisions, episodes and reward."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from qos_rl_nodes.common.errors import nearest, suggest
from qos_rl_nodes.common.settings import Setting
from qos_rl_nodes.common.triggers import Trigger, pause_trigger
from qos_rl_nodes.learning.extension import EXTENSIONS
from qos_rl_nodes.learning.learner import Choices
from qos_rl_nodes.learning.rewards import Rewards

KEYS = (
    *("state", "actions", "action", "decision", "episode", "reward", "discount"),
    *("stock", "restock", "pause_while", "reset"),
    *EXTENSIONS,
)
MAX_NAMES = 1000
# The other columns of decisions.csv.
_RESERVED = ("episode", "action", "reward", "decision", "time", "duration", "unscored", "bookmark")


class Task:
    """The checked settings of a task. Triggers remember, so each user builds its own."""

    def __init__(self, settings: Setting) -> None:
        self.settings = settings
        self.decision = settings["decision"].only(
            *("starts", "ends", "timeout", "fresh_state_within", "executed", "needs"),
            *("lasts_while", "interruptible"),
        )
        self.episode = settings["episode"].only("ends", "terminates", "decisions", "counted_by")
        terms = settings["reward"].entries()
        self.choices = Choices(
            _names(settings["state"]),
            _names(settings["actions"]),
            *_read_discount(settings["discount"]),
            terms=tuple(terms),
            advice=tuple(name for name, term in terms.items() if term["advice"].flag(False)),
        )
        for feature in settings["state"].items():
            if feature.text() in _RESERVED:
                raise feature.error(f"'{feature.text()}' is a column of decisions.csv; rename it")
        for column in (*self.choices.features, *self.choices.terms):
            if "\n" in column or "\r" in column:
                key = "state" if column in self.choices.features else "reward"
                raise settings[key].error(f"{column!r} heads a column, so it must be one line")
        self.timeout = self.decision["timeout"].number(None, above=0)
        self.fresh_state_within = self.decision["fresh_state_within"].number(None, least=0)
        self.interruptible = self.decision["interruptible"].flag(False)
        self.executed = self.decision["executed"].text(None)
        self.episode_length = self.episode["decisions"].integer(None, least=1)
        self.counted_by = self.episode["counted_by"].text(None)
        self.stock = self._read_stock(settings["stock"])
        self.restocks = settings["restock"].choice(("episode", "service"), "episode") == "episode"
        if not self.decision["starts"]:
            raise self.decision["starts"].error("is required")
        if not self.decision["ends"] and self.timeout is None:
            raise self.decision.error("needs 'ends' or 'timeout'")
        if not any(self.episode.entries().values()):
            raise self.episode.error("needs 'ends', 'terminates' or 'decisions'")
        if self.stock and self.episode_length is None:
            raise self.episode.error("needs 'decisions', so that the stock can be spread over them")

    def check_names(
        self, known: Collection[str], bound: Collection[str], extra: Mapping[str, Sequence[str]]
    ) -> None:
        """Refuse a name that neither the model nor the robot's bindings give.

        `known` is all that can arrive; `bound` are the contexts that come from topics.
        `extra` has the names that each extension reads.
        """
        optional = self.choices.features if self.fresh_state_within is not None else ()
        mentions = [*self.mentions()]
        mentions += [(self.settings[key], name) for key, names in extra.items() for name in names]
        used = {name for _, name in mentions}
        spare = [name for name in bound if name not in used]
        for setting, name in mentions:
            # A robot may lack a feature, but a near miss is far more likely a misspelling.
            if name in known or (name in optional and not nearest(name, spare)):
                continue
            raise setting.error(f"no context or metric is called '{name}'{suggest(name, known)}")

    def mentions(self) -> Iterator[tuple[Setting, str]]:
        for feature in self.settings["state"].items():
            yield feature, feature.text()
        for setting in (
            *(self.decision[key] for key in ("starts", "ends", "executed", "needs")),
            self.decision["lasts_while"],
            *(self.episode[key] for key in ("ends", "terminates", "counted_by")),
            pause_trigger(self.settings).setting,
        ):
            yield from ((setting, name) for name in Trigger(setting).names)
        for title, term in Rewards(self.settings["reward"], self.choices.actions).terms.items():
            yield from ((self.settings["reward"][title], name) for name in term.names)

    def _read_stock(self, setting: Setting) -> dict[str, int] | None:
        if not setting:
            return None
        if not setting.is_mapping:
            return dict.fromkeys(self.choices.actions, setting.integer(least=1))
        setting.only(*self.choices.actions)
        return {name: count.integer(least=0) for name, count in setting.entries().items()}


def _read_discount(setting: Setting) -> tuple[float, bool]:
    if setting.is_mapping:
        return setting.only("per_second")["per_second"].number(above=0, most=0.9999), True
    return setting.number(0.95, least=0, most=0.9999), False


def _names(setting: Setting) -> tuple[str, ...]:
    if not 0 < len(setting.items()) <= MAX_NAMES:
        raise setting.error(f"needs a list of 1 to {MAX_NAMES} names")
    names: dict[str, None] = {}
    for item in setting.items():
        if item.text() in names:
            raise item.error(f"'{item.text()}' is listed twice")
        names[item.text()] = None
    return tuple(names)
