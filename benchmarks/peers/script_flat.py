"""An analyst's report on one file, in pandas and scikit-learn: script_flat.py DATA OUT"""

import sys

import pandas as pd
from by_hand import FLAT_NUMBERS, FLAT_SEGMENTS, HIGHEST_PD, psi, rates_by, read_flat, write_page, years
from matplotlib import pyplot
from sklearn import metrics

applications = read_flat(sys.argv[1])
applications["month"] = applications.date.dt.to_period("M")
loans = applications.dropna(subset="bad")

monthly = rates_by(applications, "month")
monthly["auroc"] = [metrics.roc_auc_score(own.bad, own["pd"]) for _, own in loans[["bad", "pd"]].groupby(loans.month)]
false_positives, true_positives, _ = metrics.roc_curve(loans.bad, loans["pd"])
gains = loans.bad.groupby(pd.qcut(loans["pd"], 10, labels=False)).agg(["size", "sum", "mean"])[::-1]
gains["captured"] = gains["sum"].cumsum() / loans.bad.sum()
confusion = pd.DataFrame(metrics.confusion_matrix(loans.bad, loans["pd"] > HIGHEST_PD))
before, after = years(applications)
drift = pd.DataFrame({"psi": {name: psi(before[name], after[name]) for name in FLAT_NUMBERS + FLAT_SEGMENTS}})
segments = [rates_by(applications, name) for name in FLAT_SEGMENTS]

figure, axes = pyplot.subplots(1, 4, figsize=(16, 5))
monthly.plot(y=["approval", "delinquency"], ax=axes[0])
monthly.plot(y="auroc", ax=axes[1])
axes[2].plot(false_positives, true_positives)
axes[3].plot(gains.captured.to_numpy())
headline = (
    f"AUROC {metrics.auc(false_positives, true_positives):.4f}, KS {(true_positives - false_positives).max():.4f}"
)
write_page(sys.argv[2], headline, figure, [monthly, gains, confusion, drift, *segments])
