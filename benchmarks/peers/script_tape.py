"""An analyst's report on monthly CSV snapshots with a tape, in pandas and scikit-learn: script_tape.py FOLDER OUT"""

import sys
from pathlib import Path

import pandas as pd
from by_hand import psi, rates_by, write_page
from matplotlib import pyplot
from sklearn.metrics import roc_auc_score

SEGMENTS = ["channel", "region"]
NUMBERS = ["score", "dti", "utilisation", "inquiries", "income"]
WINDOW = 12


def stacked(pattern, dated_by):
    paths = sorted(Path(sys.argv[1]).glob(pattern))
    table = pd.concat(
        (pd.read_csv(path, engine="pyarrow", parse_dates=[dated_by]) for path in paths), ignore_index=True
    )
    table["month"] = 12 * table[dated_by].dt.year + table[dated_by].dt.month
    return table


applications = stacked("applications_*.csv", "date").drop_duplicates("id", keep="last").set_index("id")
tape = stacked("tape_*.csv", "month").drop_duplicates(["id", "month"], keep="last")
period = tape.month.max()

age = tape.month - tape.id.map(applications.month)
is_bad = (tape.dpd >= 90) | (tape.state == "written off")
applications["age_when_bad"] = age[is_bad].groupby(tape.id[is_bad]).min()
applications["age_when_late"] = age[tape.dpd >= 30].groupby(tape.id[tape.dpd >= 30]).min()
applications["approved"] = applications.decision != "declined"
is_loan = applications.decision == "funded"
is_mature = applications.month <= period - WINDOW
applications["bad"] = applications.age_when_bad.le(WINDOW).astype(float).where(is_loan & is_mature)

monthly = rates_by(applications, "month")
judged = applications[applications.month > period - WINDOW - 12].dropna(subset="bad")
gains = judged.bad.groupby(pd.qcut(judged.score, 10, labels=False)).agg(["size", "sum"])
loans = applications[is_loan]
vintages = pd.crosstab(loans.age_when_bad, loans.month).cumsum() / loans.month.value_counts()
still_open = tape[(tape.state == "open") & (tape.balance > 0)]
past_due = still_open.dpd.ge(30).groupby(still_open.month).mean()
buckets = [tape[tape.month == month].set_index("id").dpd.clip(upper=90) for month in (period - 1, period)]
rolls = pd.crosstab(buckets[0].rename("from"), buckets[1].rename("to"), normalize="index")
first_year = applications[applications.month < applications.month.min() + 12]
newest = applications[applications.month == period]
drift = pd.DataFrame({"psi": {name: psi(first_year[name], newest[name]) for name in NUMBERS}})
segments = [rates_by(applications, name) for name in SEGMENTS]

figure, axes = pyplot.subplots(1, 4, figsize=(16, 5))
monthly.plot(y=["approval", "delinquency"], ax=axes[0])
past_due.plot(ax=axes[1])
vintages.plot(ax=axes[2], legend=False)
axes[3].plot(gains["sum"].cumsum())
headline = f"AUROC {roc_auc_score(judged.bad, -judged.score):.6f}"
write_page(sys.argv[2], headline, figure, [monthly, gains, vintages, rolls, drift, *segments])
