"""The forecast for a plain table of counts. Input is checked here, at the public edge."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riskreport.metrics import outlook
from riskreport.metrics.outlook import Chain, Record, first_age, record_of
from riskreport.metrics.rates import Estimate
from riskreport.months import month_name, parse_month

_COLUMNS = ("cohort", "months_on_book", "from", "to", "loans")
_STATES = {"current": outlook.CURRENT, "closed": outlook.CLOSED, "unknown": outlook.UNKNOWN, "bad": outlook.BAD}


@dataclass(frozen=True)
class CohortForecast:
    cohort: str
    months_on_book: int
    loans: float
    bad_so_far: float
    rate: Estimate


@dataclass(frozen=True)
class TableForecast:
    rate: Estimate  # of all the young cohorts together
    cohorts: list[CohortForecast]
    backtest: list[Record]


def forecast(moves: Any, *, window_months: int) -> TableForecast | None:
    """Where each young cohort's bad rate will end, with 90% intervals. None with under three mature cohorts.

    `moves` is a DataFrame, or a dict of columns: so many `loans` of a `cohort` (a month, such as 2026-03) went `from`
    one state `to` another as they reached `months_on_book`, counted from 1. The states are current, closed, unknown,
    bad, and any other names for degrees of arrears. Loans that are bad or closed may be left out of later months.

    >>> months = ["2026-01"] * 3 + ["2026-02"] * 3 + ["2026-03"] * 3 + ["2026-04"]
    >>> table = {"cohort": months, "months_on_book": [1, 2, 2] * 3 + [1], "from": ["current"] * 10}
    >>> table |= {"to": ["current", "current", "bad"] * 3 + ["current"], "loans": [100, 90, 10] * 3 + [100]}
    >>> round(forecast(table, window_months=2).rate.value, 3)
    0.1
    """
    if not 2 <= window_months <= 120:
        raise ValueError("window_months must be from 2 to 120")
    if missing := [name for name in _COLUMNS if name not in moves]:
        raise ValueError(f"moves has no column {missing[0]!r}; it needs {', '.join(_COLUMNS)}")
    age, loans = (np.asarray(moves[name], np.float64) for name in ("months_on_book", "loans"))
    if not len(age) or not ((age >= 1) & (age % 1 == 0) & (loans >= 0) & np.isfinite(loans)).all():
        raise ValueError("months_on_book must be whole numbers from 1, and loans must not be negative or missing")
    try:
        cohorts = np.array([parse_month(str(month)[:7]) for month in moves["cohort"]])
    except ValueError as error:
        raise ValueError(f"each cohort {error}") from None
    starts, position = np.unique(cohorts, return_inverse=True)
    before, after = ([str(state).strip().lower() for state in moves[name]] for name in ("from", "to"))
    if "bad" not in after or "current" not in before:
        raise ValueError("the states must include current and bad")
    late = sorted({*before, *after} - _STATES.keys())
    codes = _STATES | {name: code for code, name in enumerate(late, outlook.FIRST_LATE)}
    size = outlook.FIRST_LATE + len(late)
    table = np.zeros((len(starts), window_months + 1, size, size))
    ages = np.minimum(age, window_months + 1).astype(int) - 1
    np.add.at(table, (position, ages, *np.array([[codes[one] for one in side] for side in (before, after)])), loans)
    chain = Chain(_with_ended_loans(table[:, :-1]), starts)
    return _forecast(chain, int((cohorts + age).max()))


def _with_ended_loans(table: Any) -> Any:
    """A loan that was bad stays so, and one that the next month lacks stays as it was."""
    states = np.arange(table.shape[-1])
    for age in range(1, table.shape[1]):
        were = table[:, age - 1].sum(axis=1)
        table[:, age, outlook.BAD] = 0
        table[:, age, states, states] += (were - table[:, age].sum(axis=2)).clip(0)
    return table


def _forecast(chain: Chain, month: int) -> TableForecast | None:
    if not chain.can_forecast(month):
        return None
    ages = (month - chain.starts).tolist()
    young = [at for at, age in enumerate(ages) if first_age(chain.window) <= age < chain.window]
    parts = [chain.forecast(at, month) for at in young]
    rows = [
        CohortForecast(month_name(chain.starts[at]), ages[at], float(chain.states(at, 1).sum()), one.so_far, one.rate)
        for at, one in zip(young, parts, strict=True)
    ]
    return TableForecast(sum(parts[1:], parts[0]).rate if parts else Estimate(), rows, record_of(chain, month))
