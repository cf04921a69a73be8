"""Three years of a lender's applications and monthly tape, with faults planted in them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.special import expit

from riskreport.metrics.tally import Floats, Integers, Mask
from riskreport.months import first_day, parse_month

FIRST_MONTH = parse_month("2024-01")
MONTHS = 36
PER_MONTH = 3000
CUTOFFS = {0: 580, 15: 600, 30: 620}  # by month number; configs/demo.yaml lists the same
BROKER_GOES_WRONG = 17
BROKER_GETS_WORSE = 29
RANDOM_TEST_STARTS = 16
DEBT_RISES = 30
TEST_CHANCE = 0.05
WINDOW = 12
TERM = 24


@dataclass(frozen=True)
class Lender:
    month: Integers  # from 0
    applications: pa.Table
    would_go_bad: Mask  # the truth, for declined applicants too
    tape: pa.Table


def simulate(seed: int = 2024) -> Lender:
    random = np.random.default_rng(seed)
    month = np.repeat(np.arange(MONTHS), (PER_MONTH * random.normal(1, 0.04, MONTHS)).astype(int))
    size = len(month)

    def chance(probability: Floats | float) -> Mask:
        return np.asarray(random.random(size) < probability)

    debt, usage, history, earnings, unscored_risk, noise = random.normal(size=(6, size))
    debt += 0.42 * (month >= DEBT_RISES)
    is_broker = chance(np.interp(month, [0, BROKER_GOES_WRONG, MONTHS], [0.15, 0.17, 0.32]))
    channel = np.where(is_broker, "broker", random.choice(["web", "app", "branch"], size, p=[0.45, 0.3, 0.25]))
    scored_risk = 1.15 * (0.4 * debt + 0.55 * usage - 0.65 * history - 0.34 * earnings)
    log_odds = -2.55 + scored_risk + 0.6 * unscored_risk + 1.15 * (is_broker & (month >= BROKER_GOES_WRONG))
    log_odds += 1.0 * (is_broker & (month >= BROKER_GETS_WORSE))
    would_go_bad = chance(expit(log_odds))

    points = np.round(635 - 40 / np.log(2) * scored_risk)
    cutoff = np.array(list(CUTOFFS.values()))[np.searchsorted(list(CUTOFFS), month, "right") - 1]
    # Underwriters see some of what the score does not.
    overridden = (points > cutoff - 40) & (unscored_risk < 0) & chance(np.where(month >= 30, 0.42, 0.12))
    ordinary = np.where(points >= cutoff, chance(0.98), overridden)
    in_test = ~ordinary & (month >= RANDOM_TEST_STARTS)
    approved = ordinary | (in_test & chance(TEST_CHANCE))
    decision = np.where(approved, np.where(chance(0.92), "FUNDED", "EXPIRED"), "DECLINED")
    decision = np.where(chance(0.015), "WITHDRAWN", decision)

    starts = np.array([first_day(FIRST_MONTH + number) for number in range(MONTHS)], dtype="datetime64[D]")
    amount = np.round(random.lognormal(9.1 + 0.25 * earnings, 0.4), -2)
    applications = pa.table(
        {
            "application_id": np.arange(100_001, 100_001 + size),
            "applied_on": starts[month] + random.integers(0, 28, size).astype("timedelta64[D]"),
            "decision": decision,
            "decline_reason": pa.array(
                np.where(points < cutoff, "Low score", "Policy rule"), mask=decision != "DECLINED"
            ),
            "amount": amount,
            "channel": channel,
            "product": random.choice(["car", "consolidation", "home improvement"], size, p=[0.3, 0.45, 0.25]),
            "points": np.where(chance(0.004), 9999, points).astype(np.int64),
            "pd": expit(-2.42 + 0.95 * scored_risk).round(5),
            "challenger_pd": expit(-2.5 + scored_risk + 0.55 * (unscored_risk + 0.2 * noise) + 0.8 * is_broker).round(
                5
            ),
            "test_chance": pa.array(np.full(size, TEST_CHANCE), mask=~in_test),
            "debt_to_income": (0.6 * expit(0.6 * debt)).round(3),
            "card_utilisation": expit(usage - 0.4).round(3),
            "months_of_history": np.round(np.exp(4.3 + 0.5 * history)),
            "income": np.round(np.exp(10.8 + 0.4 * earnings), -2),
        }
    )
    booked = np.flatnonzero(decision == "FUNDED")
    tape = _tape(random, booked + 100_001, month[booked], amount[booked], expit(log_odds[booked]), would_go_bad[booked])
    return Lender(month, applications, would_go_bad, tape)


def _tape(
    random: np.random.Generator, ids: Integers, month: Integers, amount: Floats, pd: Floats, bad: Mask
) -> pa.Table:
    """A bad loan misses three payments inside its window and is written off two months later."""
    size = len(ids)
    after_window = np.where(random.random(size) < pd / 2, random.integers(WINDOW + 3, TERM - 2, size), 999)
    defaults_at = np.where(bad, random.integers(3, WINDOW + 1, size), after_window)
    ends_at = np.where(defaults_at < 999, defaults_at + 2, np.minimum(random.geometric(0.03, size), TERM))
    records = np.minimum(ends_at, MONTHS - 1 - month) + 1
    loan = np.repeat(np.arange(size), records)
    age = np.arange(len(loan)) - np.repeat(np.cumsum(records) - records, records)
    is_last = age == ends_at[loan]
    missed = np.maximum(age - defaults_at[loan] + 3, 0)
    slipped = (random.random(len(loan)) < 0.003 + 0.04 * pd[loan]) & (age > 0) & ~is_last
    slipped_again = np.roll(slipped, 1) & (random.random(len(loan)) < 0.25) & ~is_last
    written_off = is_last & (missed > 0)
    balance = np.where(is_last & ~written_off, 0, np.round(amount[loan] * (1 - (age - missed) / TERM)))
    tape = pa.table(
        {
            "month": month[loan] + age,
            "loan_no": ids[loan],
            "days_past_due": 30 * np.maximum(missed, np.maximum(slipped, 2 * slipped_again)),
            "balance": balance,
            "state": np.where(written_off, "WRITTEN_OFF", np.where(is_last, "REPAID", "OPEN")),
            "recovered": np.zeros(len(loan)),
        }
    )
    return pa.concat_tables([tape, _recoveries(random, tape.filter(pa.array(written_off)))])


def _recoveries(random: np.random.Generator, write_offs: pa.Table) -> pa.Table:
    """Most written-off loans bring something back, once, a few months later."""
    month = write_offs["month"].to_numpy() + random.integers(1, 7, len(write_offs))
    recovered = np.round(write_offs["balance"].to_numpy() * random.beta(1.5, 6, len(write_offs)))
    later = write_offs.drop_columns(["month", "recovered"]).add_column(0, "month", [month])
    return later.append_column("recovered", [recovered]).filter(pa.array(month < MONTHS))
