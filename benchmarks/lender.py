"""A lender with a monthly tape and known truth, with the troubles that real tapes have."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

WINDOW, LAST_MONTH = 12, np.datetime64("2025-12")
CURES = np.array([0, 0.45, 0.25, 0.1, 0.05, 0.02, 0])  # by months late; a loan is written off at six
SEGMENTS, FEATURES = ["channel", "region"], ["dti", "utilisation", "inquiries", "income"]


@dataclass(frozen=True)
class Lender:
    applications: pd.DataFrame  # with `went_bad`, which is the truth whatever the tape shows
    tape: pd.DataFrame

    def true_rate(self, first, last):
        loans = self.applications.query("decision == 'funded'")
        return loans.went_bad[loans.date.dt.strftime("%Y-%m").between(first, last)].mean()

    def config(self, applications=None, tape=None, **outcome):
        applications = self.applications if applications is None else applications
        return config_of(applications, self.tape if tape is None else tape, **outcome)


def config_of(applications, tape, **outcome):
    decision = {"column": "decision", "approved": ["funded"], "not_taken_up": ["expired"], "declined": ["declined"]}
    return {
        "name": "lender",
        "applications": {
            "source": applications,
            "id": "id",
            "date": "date",
            "decision": decision,
            "amount": "amount",
        },
        "models": {"champion": {"score": "score", "higher_is": "safer", "cutoff": 600}},
        "outcome": {
            "source": tape,
            "id": "id",
            "date": "month",
            "column": "dpd",
            "bad_at_least": 90,
            "also_bad": {"column": "state", "values": ["written off"]},
            "balance": "balance",
            "window_months": WINDOW,
        }
        | outcome,
    }


@dataclass(frozen=True)
class Trouble:
    """Loans go late so many `times` as often: those applied for from the month `since` on, or all from then on."""

    kind: str  # new_loans or whole_book
    since: int
    times: float
    channel: str | None = None


def _swings(random, months, size, memory):
    swings = random.normal(0, size, months)
    for month in range(1, months):
        swings[month] = memory * swings[month - 1] + (1 - memory**2) ** 0.5 * swings[month]
    return swings


def simulate(
    seed,
    size=20_000,
    months=36,
    *,
    lags=(1,),
    sold=0.0,
    collections_from=None,
    seasons=0.0,
    economy=0.0,
    troubles=(),
    cutoffs=None,
):
    """`lags` are the shares of loans booked 0, 1, 2... months after applying.

    `sold` loans leave the tape while current. From the month `collections_from`, loans leave it before 90 days late.
    `economy` is the swing in the log odds of going late, and `cutoffs` has each new cutoff by its first month.
    """
    random = np.random.default_rng(seed)
    volume = 1 + seasons * np.sin(np.arange(months) * np.pi / 6 + random.uniform(0, 2 * np.pi))
    applied = np.sort(random.choice(months, size, p=volume / volume.sum()))
    inputs = random.normal(size=(4, size))
    risk = np.array([0.55, 0.55, 0.5, -0.38]) @ inputs
    score = np.round(625 - 45 * risk).astype(int)
    cutoff = np.full(size, 600)
    for since, value in (cutoffs or {}).items():
        cutoff[applied >= since] = value
    approved = score >= cutoff
    funded = approved & (random.random(size) < 0.85)
    booked = applied + random.choice(len(lags), size, p=lags)
    amount, term = np.round(random.lognormal(9, 0.5, size), -2), random.choice([9, 18, 36], size)
    sale_age = np.where(random.random(size) < sold, random.integers(2, 8, size), -1)

    world = np.random.default_rng([seed, 1])
    channel = world.choice(["web", "app", "broker", "branch"], size, p=[0.4, 0.3, 0.2, 0.1])
    climate = _swings(world, 2 * months + len(lags), economy, 0.75)
    log_odds = -4.2 + risk + _swings(world, months, 0.7 * economy, 0.2)[applied]

    def chance_of_slipping(loans, month):
        chance = expit(log_odds[loans] + climate[month])
        for one in troubles:
            has_begun = (applied[loans] if one.kind == "new_loans" else month) >= one.since
            chance[has_begun & ((channel[loans] == one.channel) | (one.channel is None))] *= one.times
        return chance

    loans = np.flatnonzero(funded)
    late, in_view = np.zeros(len(loans), int), np.ones(len(loans), bool)
    went_bad, records = np.zeros(size, bool), []
    for age in range(months + 1):
        if age:
            draw = random.random(len(loans))
            slips = draw < chance_of_slipping(loans, booked[loans] + age)
            late = np.where(late == 0, slips, np.where(draw < CURES[late], 0, late + 1))
        went_bad[loans[(late >= 3) & (age <= WINDOW)]] = True
        month = booked[loans] + age
        repaid = (late == 0) & (age > 0) & ((random.random(len(loans)) < 0.02) | (age >= term[loans]))
        written_off = late == 6
        if collections_from is not None:
            in_view &= (late < 3) | (month < collections_from)
        balance = np.where(repaid, 0, np.round(amount[loans] * (1 - 0.9 * np.minimum((age - late) / term[loans], 1))))
        shown = in_view & (month < months)
        records.append([column[shown] for column in (loans, month, 30 * late, balance, repaid + 2 * written_off)])
        in_view &= (sale_age[loans] != age) | (late > 0)
        stays = ~repaid & ~written_off
        loans, late, in_view = loans[stays], late[stays], in_view[stays]

    starts = (LAST_MONTH - months + 1 + np.arange(months + len(lags))).astype("datetime64[D]")
    days = (random.random(size) * np.diff(starts).astype(int)[applied]).astype("timedelta64[D]")
    applications = pd.DataFrame(
        {
            "id": np.arange(size) + 1,
            "date": starts[applied] + days,
            "funded_on": pd.Series(starts[booked] + np.timedelta64(27, "D")).where(funded),
            "decision": np.where(funded, "funded", np.where(approved, "expired", "declined")),
            "score": score,
            "amount": amount,
            "channel": channel,
            "region": random.choice(list("ABCDEFGHIJ"), size),
            "dti": (0.3 + 0.07 * inputs[0]).round(2),
            "utilisation": expit(inputs[1]).round(2),
            "inquiries": np.exp(0.6 * inputs[2] + 0.5).round(),
            "income": np.exp(10.8 + 0.4 * inputs[3]).round(-3),
            "went_bad": went_bad,
        }
    )
    loan, month, dpd, balance, state = map(np.concatenate, zip(*records, strict=True))
    state = pd.Categorical.from_codes(state, ["open", "repaid", "written off"])
    tape = pd.DataFrame({"id": loan + 1, "month": starts[month], "dpd": dpd, "balance": balance, "state": state})
    return Lender(applications, tape.sort_values(["month", "id"], ignore_index=True))
