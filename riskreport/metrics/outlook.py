"""Where young loans will end: a chain of monthly moves between states of arrears, learnt from the older ones.

docs/forecast.md has the formulas and their record.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from riskreport.metrics.rates import Estimate, ratio
from riskreport.metrics.tally import Floats, Integers

CURRENT, CLOSED, UNKNOWN, LOST, BAD, FIRST_LATE = range(6)  # any further state is a later degree of arrears
HALF_LIFE = 6  # months
PSEUDO_COUNTS = 20
FEWEST_MATURE = 3  # cohorts
RECORD_COHORTS = 24
ECONOMY = 0.25  # the least that the losses still to come from current loans may be out by
Z90 = 1.6448536269514722


@dataclass(frozen=True)
class Parts:
    """A cohort's forecast in bad loans, or several cohorts' together."""

    known: float  # the loans that will have an outcome
    so_far: float
    to_come: float
    chance_variance: float
    error: float  # of the method, as a standard deviation

    def __add__(self, other: "Parts") -> "Parts":
        # The method errs alike for all cohorts, so its errors add, and not their squares.
        return Parts(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def bad(self) -> float:
        return self.so_far + self.to_come

    @property
    def rate(self) -> Estimate:
        """With its 90% interval, from Wilson and Hilferty's approximation to a gamma distribution."""
        if self.known <= 0:
            return Estimate()
        spread = min((self.chance_variance + self.error**2) / self.to_come**2, 4) if self.to_come > 0 else 0
        ends = (max(1 - spread / 9 + side * Z90 * spread**0.5 / 3, 0) ** 3 for side in (-1, 1))
        return Estimate(*(min((self.so_far + self.to_come * times) / self.known, 1) for times in (1, *ends)))


@dataclass(frozen=True)
class Trial:
    """What would have been said of a cohort that has since matured."""

    cohort: int  # its position
    forecast: Parts
    bad: float
    known: float


@dataclass(frozen=True)
class Record:
    months_on_book: int
    cohorts: int
    forecast: float | None  # the rate of all those cohorts
    actual: float | None
    error: float | None  # the sum of the misses over the sum of the bad loans
    coverage: float  # the share of the cohorts that ended within their intervals

    @classmethod
    def of(cls, age: int, trials: Sequence[Trial]) -> "Record":
        rates = [(one.forecast.rate, one.bad / one.known, one.known) for one in trials]
        expected = [(said.value or 0) * known for said, _, known in rates]
        bad, known = sum(one.bad for one in trials), sum(one.known for one in trials)
        misses = sum(abs(said - one.bad) for said, one in zip(expected, trials, strict=True))
        held = sum((said.low or 0) - 1e-12 <= actual <= (said.high or 0) + 1e-12 for said, actual, _ in rates)
        return cls(
            age, len(trials), ratio(sum(expected), known), ratio(bad, known), ratio(misses, bad), held / len(trials)
        )


@dataclass(frozen=True)
class Chain:
    """`moves[cohort, k - 1, i, j]` loans went from state i to state j in their k-th month on book.

    A cohort is 0 months on book in the month `starts[cohort]`. A forecast uses no move after its own month.
    """

    moves: Floats
    starts: Integers
    _chances: dict[int, tuple[Floats, Floats, Floats]] = field(default_factory=dict)

    @property
    def window(self) -> int:
        return int(self.moves.shape[1])

    def mature_by(self, month: int) -> list[int]:
        has_loans = self.moves[:, -1].sum(axis=(1, 2)) > 0
        return np.flatnonzero((self.starts + self.window <= month) & has_loans).tolist()

    def can_forecast(self, month: int) -> bool:
        return len(self.mature_by(month)) >= FEWEST_MATURE

    def states(self, cohort: int, age: int) -> Floats:
        states: Floats = self.moves[cohort, age - 1].sum(axis=0)
        return states

    def moves_in(self, months: Sequence[int]) -> Floats:
        moves: Floats = self.moves[np.isin(self.starts[:, None] + np.arange(1, self.window + 1), months)].sum(axis=0)
        return moves

    def forecast(self, cohort: int, month: int) -> Parts:
        """As of the month, in which the cohort must be at least 1 month on book."""
        age = min(month - int(self.starts[cohort]), self.window)
        parts = self._point(cohort, age, month)
        earlier = self._earlier(age, month)[-RECORD_COHORTS:]
        excess = sum((one.forecast.bad - one.bad) ** 2 - one.forecast.chance_variance for one in earlier)
        scale = ratio(excess, sum(one.forecast.to_come**2 for one in earlier)) or 0
        error = max(min(max(scale, 0), 1) ** 0.5 * parts.to_come, parts.error)
        return Parts(parts.known, parts.so_far, parts.to_come, parts.chance_variance, error)

    def trials(self, age: int, month: int, since_age: int) -> list[Trial]:
        """Of the cohorts that are mature in the month, and could have had a forecast from `since_age` on."""
        return [
            Trial(one.cohort, self.forecast(one.cohort, int(self.starts[one.cohort]) + age), one.bad, one.known)
            for one in self._earlier(age, month)
            if self.can_forecast(int(self.starts[one.cohort]) + since_age)
        ]

    def _earlier(self, age: int, month: int) -> list[Trial]:
        trials = []
        for cohort in self.mature_by(month):
            then = int(self.starts[cohort]) + age
            final = self.states(cohort, self.window)
            known = float(final.sum() - final[[UNKNOWN, LOST]].sum())
            if known > 0 and self.can_forecast(then):
                trials.append(Trial(cohort, self._point(cohort, age, then), float(final[BAD]), known))
        return trials

    def _point(self, cohort: int, age: int, month: int) -> Parts:
        if month not in self._chances:
            self._chances[month] = self._learn(month)
        to_bad, to_unknown, usual = (by_age[age] for by_age in self._chances[month])
        loans = self.states(cohort, age)
        in_trouble = float(loans[BAD:] @ to_bad[BAD:])
        expected = float(loans.sum() * (usual[BAD:] @ to_bad[BAD:]))
        # A cohort with more trouble than usual so far will have more among its current loans too.
        from_current = float(loans[:BAD] @ to_bad[:BAD]) * (PSEUDO_COUNTS + in_trouble) / (PSEUDO_COUNTS + expected)
        return Parts(
            known=float(loans.sum() - loans @ to_unknown),
            so_far=float(loans[BAD]),
            to_come=max(in_trouble + from_current - float(loans[BAD]), 0),
            chance_variance=float(loans @ (to_bad * (1 - to_bad)).clip(0)),
            error=ECONOMY * from_current,
        )

    def _learn(self, month: int) -> tuple[Floats, Floats, Floats]:
        """By age and state: the chance of ending bad, that of ending unknown, and an average cohort's shares."""
        months_ago = month - self.starts[:, None] - np.arange(1, self.window + 1)
        weights = np.where(months_ago >= 0, 0.5 ** (months_ago.clip(0) / HALF_LIFE), 0)
        moves = np.einsum("ck,ckij->kij", weights, self.moves)
        size = moves.shape[1]
        at_any_age = _row_shares(moves.sum(axis=0) + 1e-200 * np.eye(size))
        shrinkage = np.where(np.arange(size) >= FIRST_LATE, PSEUDO_COUNTS, 1e-100)
        steps = _row_shares(moves + shrinkage[:, None] * at_any_age)
        ends = np.zeros((self.window + 1, size, 2))
        ends[-1, BAD, 0] = ends[-1, [UNKNOWN, LOST], 1] = 1
        for age in range(self.window, 0, -1):
            ends[age - 1] = steps[age - 1] @ ends[age]
        usual = [moves[0].sum(axis=1) / max(moves[0].sum(), 1e-200)]
        for step in steps:
            usual.append(usual[-1] @ step)
        return ends[..., 0], ends[..., 1], np.array(usual)


def _row_shares(counts: Floats) -> Floats:
    shares: Floats = counts / counts.sum(axis=-1, keepdims=True)
    return shares


def first_age(window: int) -> int:
    """Younger loans have shown too little."""
    return max(min(3, window // 2), 1)


def record_of(chain: Chain, month: int, most: int | None = RECORD_COHORTS) -> list[Record]:
    """The forecast's own record at 3, 6 and 9 months on book, over the same cohorts at each."""
    ages = [age for age in dict.fromkeys((first_age(chain.window), 3, 6, 9)) if age < chain.window]
    trials = {age: chain.trials(age, month, ages[0])[-(most or 0) :] for age in ages}
    return [Record.of(age, own) for age, own in trials.items() if own]
