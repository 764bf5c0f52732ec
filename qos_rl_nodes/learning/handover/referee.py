"""Decides from measured returns who drives: the supplied policy, or the learned one."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import fmean, stdev, variance
from typing import Any

import numpy as np

from qos_rl_nodes.common.settings import Setting

PHASE = "qos_rl/phase"
TEACHING, TRIAL, LEARNED = PHASES = ("teaching", "trial", "learned")
LOOKS = (3, 5, 8)  # The numbers of trials after which one candidate is judged.
RECORD = 20  # The teacher's latest runs that count.
WINDOW = 5  # The learned policy's latest runs that count.
MOST_SPOILED = 0.05
LEAST_SHARE = 0.5  # Of a trial's steps, that the learner must have driven itself.


@dataclass
class Tally:
    """One run so far."""

    total: float = 0.0
    gross: float = 0.0  # The sum of the rewards' sizes.
    lowest: float = 0.0  # Of the running total.
    steps: int = 0
    own_steps: int = 0  # Those that the learner drove.
    spoiled: int = 0  # Unscored steps.
    dangling: bool = False  # The latest step was unscored.
    rescued: bool = False
    stranded: bool = False  # The learner needed help, and no teacher was there.
    overruled: bool = False  # A person took over.

    @classmethod
    def of(cls, saved: dict[str, Any]) -> Tally:
        return cls(**{name: type(blank)(saved[name]) for name, blank in vars(cls()).items()})

    @property
    def sound(self) -> bool:
        """Whether its return is evidence."""
        return self.steps > 0 and not self.dangling and self.spoiled <= MOST_SPOILED * self.steps

    def add(self, reward: float, own: bool) -> None:
        self.total += reward
        self.gross += abs(reward)
        self.lowest = min(self.lowest, self.total)
        self.steps += 1
        self.own_steps += own
        self.dangling = False

    def skip(self, waiting: bool = False) -> None:
        """Note an unscored step. A teacher's `waiting` leaves out nothing that it earned."""
        self.spoiled += not waiting
        self.dangling = True


class Referee:
    """The test is Welch's, one-sided, that the learner is not worse by more than the margin."""

    def __init__(self, settings: Setting) -> None:
        settings.only("confidence", "margin", "taught_runs")
        self._confidence = settings["confidence"].number(0.95, least=0.5, most=0.9999)
        self._margin_share = settings["margin"].number(0.1, least=0, most=1)
        self._owed = settings["taught_runs"].integer(LOOKS[0], least=LOOKS[0], most=100_000)
        self.phase, self.reason = TEACHING, "the learners are watching the supplied policy"
        self.handover_episode: int | None = None
        self._taught: list[Tally] = []
        self._borrowed: list[Tally] = []  # The teacher's runs elsewhere, until one here agrees.
        self._returns: list[float] = []  # Of the candidate's trials, or of the latest learned runs.

    @property
    def mid_trial(self) -> bool:
        """Whether a candidate is being judged, and so must stay as it is."""
        return self.phase != LEARNED and bool(self._returns)

    def begin(self, has_policy: bool) -> None:
        """Set the phase of the run that is starting."""
        if self.phase == LEARNED and has_policy:
            return
        wanted = max(LOOKS[0], len(self._returns) + 1)
        if has_policy and self._owed <= 0 and len(self._taught) >= wanted:
            self.phase, self.reason = TRIAL, f"supervised trial {len(self._returns) + 1}"
        elif self.phase != TEACHING:
            self.phase, self.reason = TEACHING, "measuring the supplied policy"

    def follow(self, run: Tally, reward: float, own: bool) -> None:
        """Add a step, and call in the teacher once the run is worse or longer than any of its."""
        run.add(reward, own)
        if self.phase != TEACHING and not run.rescued:
            floor = min(each.lowest for each in self._taught) - self._margin()
            longest = max(each.steps for each in self._taught)
            run.rescued = run.total < floor or run.steps > 1.5 * longest

    def finish(self, run: Tally, episode: int) -> None:
        if run.overruled and self.phase == TRIAL:
            # Leaving such trials out would leave only the good ones.
            self._hand_back("a person took over in a trial", 0)
        elif run.stranded and self.phase == TRIAL:
            self._hand_back("the learned policy needed help that was not there", 0)
        elif run.stranded and self.phase == LEARNED:
            # Its standing went unscored, so it counts as worse than any of the teacher's runs.
            totals = [each.total for each in self._taught]
            self._watch(min(totals) - stdev(totals) - 2 * self._margin())
        elif not run.sound or (run.overruled and self.phase == LEARNED):
            return
        elif self.phase == TEACHING:
            self.note_taught(run)
        elif self.phase == LEARNED:
            self._watch(run.total)
        elif run.rescued or run.own_steps >= LEAST_SHARE * run.steps:
            self._returns.append(run.total)
            self._judge(episode)
        else:
            self._hand_back("too much of the trial was unfamiliar", 0)

    def borrow(self, saved: dict[str, Any]) -> None:
        """Take the teacher's runs from another place, so that one run here can confirm them."""
        self._borrowed = _tallies(saved["taught"])

    def snapshot(self) -> dict[str, Any]:
        return {
            "phase": self.phase,
            "reason": self.reason,
            "handover_episode": self.handover_episode,
            "owed": self._owed,
            "returns": list(self._returns),
            "taught": [vars(run) for run in self._taught],
            "borrowed": [vars(run) for run in self._borrowed],
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self.phase, self.reason = PHASES[PHASES.index(saved["phase"])], str(saved["reason"])
        self.handover_episode = saved["handover_episode"] and int(saved["handover_episode"])
        self._owed, self._returns = int(saved["owed"]), list(map(float, saved["returns"]))
        self._taught, self._borrowed = map(_tallies, (saved["taught"], saved["borrowed"]))
        if self.phase != TEACHING and len(self._taught) < LOOKS[0]:
            raise ValueError("the teacher's runs are missing")

    def note_taught(self, run: Tally) -> None:
        totals = [each.total for each in self._borrowed]
        if len(totals) >= LOOKS[0] and abs(run.total - fmean(totals)) <= 3 * stdev(totals):
            self._taught, self._owed = self._borrowed, 0
        self._taught, self._borrowed = [*self._taught, run][-RECORD:], []
        self._owed -= 1

    def _judge(self, episode: int) -> None:
        count, margin = len(self._returns), self._margin()
        gain = fmean(self._returns) - fmean(run.total for run in self._taught)
        scores = f"{count} trial{'s' * (count > 1)} gave {gain:+.3g} against the supplied policy"
        # The chance of a wrong handover is shared out among the looks.
        risk = (1 - self._confidence) / len(LOOKS)
        if count in LOOKS and gain - self._uncertainty(risk) >= -margin:
            self.phase, self._returns = LEARNED, []
            self.reason = (
                f"{scores}: at most {margin:.3g} worse, with {self._confidence:.4g} confidence"
            )
            self.handover_episode = self.handover_episode or episode
        elif gain < -margin or count == LOOKS[-1]:
            self._hand_back(f"{scores}, which is not enough", 1)

    def _watch(self, total: float) -> None:
        self._returns = [*self._returns, total][-WINDOW:]
        usual = [each.total for each in self._taught]
        # The median, so that one bad run is left to the rescue and does not undo the handover.
        typical = sorted(self._returns)[len(self._returns) // 2]
        doubt = stdev(usual)
        if len(self._returns) >= LOOKS[0] and typical < fmean(usual) - self._margin() - doubt:
            reason = f"performance dropped: {typical:.3g} a run against {fmean(usual):.3g}"
            self._hand_back(reason, LOOKS[0])

    def _hand_back(self, reason: str, owed: int) -> None:
        self.phase, self.reason, self._returns, self._owed = TEACHING, reason, [], owed

    def _margin(self) -> float:
        return self._margin_share * fmean([run.gross for run in self._taught])

    def _uncertainty(self, risk: float) -> float:
        own, usual = variance(self._returns), variance([run.total for run in self._taught])
        counts = len(self._returns), len(self._taught)
        # A few trials can agree by luck, so they are taken to vary at least as the teacher's do.
        return max(_welch(risk, (spread, usual), counts) for spread in (own, max(own, usual)))


def _welch(risk: float, variances: tuple[float, float], counts: tuple[int, int]) -> float:
    parts = [(each / count, count - 1) for each, count in zip(variances, counts, strict=True)]
    if not (spread := sum(part for part, _ in parts)):
        return 0.0
    freedom = 1 / sum((part / spread) ** 2 / count for part, count in parts)
    return students_t(freedom, risk) * math.sqrt(spread)


def students_t(freedom: float, risk: float) -> float:
    """Return the value that t exceeds with this chance. SciPy's would cost a robot 40 MB."""
    # With t = sqrt(freedom) / tan(angle), the density is a power of the angle's sine.
    edges = np.linspace(0, math.pi, 20_001)
    mass = np.cumsum(np.sin((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) / math.tan(np.interp(risk * mass[-1], mass, edges[1:]))


def _tallies(saved: list[dict[str, Any]]) -> list[Tally]:
    return list(map(Tally.of, saved))
