"""The forecast against what happened: python -m benchmarks.forecast [--lender PATH] [--seeds 30] [--first-seed 0]

--lender names another simulator, as in benchmarks/other_lender.py.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import lender as our_lender
from benchmarks.other_lender import simulated
from benchmarks.simulation import figures
from benchmarks.timing import ROOT, row
from riskreport.config import load_config
from riskreport.counts.moves import Moves
from riskreport.demo.files import write_demo
from riskreport.metrics.outlook import Chain, record_of
from riskreport.sections.assembly.analysis import count

DATA = ROOT.parent / "shared" / "data"
SIZE, MONTHS, TIMES = 133_000, 48, 1.55


def cards():
    tape = {"source": str(DATA / "cards_tape.csv.gz"), "id": "loan_id", "date": "month", "column": "days_past_due"}
    return {
        "applications": {"source": str(DATA / "cards_loans.csv.gz"), "id": "loan_id", "date": "opened"},
        "outcome": tape | {"bad_at_least": 60, "window_months": 12},
    }


def back_test(name, config):
    portfolio = count(load_config(config), None, date.today())
    moves = portfolio.counts[Moves()]
    records = record_of(Chain(moves.by_count.moves, moves.starts), portfolio.calendar.period, most=None)
    errors, coverage = (" / ".join(f"{getattr(one, key):.1%}" for one in records) for key in ("error", "coverage"))
    row(f"{name}, {records[0].cohorts} months", errors, coverage)


def worsening(path, since, seed):
    """The pooled forecast's miss, the last mature rate's, and whether each young month ended in its interval."""
    if path:
        world = {"applications": SIZE, "months": MONTHS, "economy": True, "new_loans": (MONTHS - since, TIMES)}
        lender, config = simulated(path, seed, **world)
        loans = lender.applications.assign(went_bad=lender.would_go_bad).query("decision == 'booked'")
    else:
        trouble = our_lender.Trouble("new_loans", MONTHS - since, TIMES)
        lender = our_lender.simulate(seed, SIZE, MONTHS, economy=0.1, troubles=[trouble])
        config = lender.config()
        loans = lender.applications.query("decision == 'funded'")
    results = figures(config)
    forecast = results["forecast"]
    month = loans.date.dt.strftime("%Y-%m")
    truth = loans.went_bad[month.between(forecast["from"], forecast["to"])].mean()
    by_month = loans.went_bad.groupby(month).mean()
    held = [one["rate"]["low"] <= by_month[one["cohort"]] <= one["rate"]["high"] for one in forecast["cohorts"]]
    misses = [abs(rate - truth) / truth for rate in (forecast["rate"]["value"], results["delinquency"]["rate"])]
    return *misses, np.mean(held)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--lender", type=Path)
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    row("Data", "Error at 3 / 6 / 9 months", "Within the interval")
    if DATA.exists():
        back_test("Credit cards", cards())
    with tempfile.TemporaryDirectory() as folder:
        back_test("The demo", write_demo(Path(folder)))
    row("New loans 1.55 times as bad", "Pooled forecast's error", "Last mature rate's", "Within the interval")
    with ProcessPoolExecutor() as pool:
        for since in (6, 12):
            seeds = range(given.first_seed, given.first_seed + given.seeds)
            means = np.mean(list(pool.map(partial(worsening, given.lender, since), seeds)), axis=0)
            row(f"For the last {since} months", *(f"{mean:.1%}" for mean in means))


if __name__ == "__main__":
    main()
