"""Take-up, challengers and the bureau, on a lender with a tape. Part of: python -m benchmarks.accuracy --lender PATH"""

import numpy as np

from benchmarks.other_lender import simulated
from benchmarks.simulation import figures
from benchmarks.timing import row
from riskreport import metrics
from riskreport.metrics import bureau

WORLD = {"applications": 133_000, "months": 24}
BUREAU_CASES = {
    "The trend holds": {},
    "Risk flattens beyond the cutoff": {"flat_beyond": 1},
    "Underwriters know more than the score": {"private": 0.7},
    "A tighter cutoff": {"cutoffs": {0: 630}},
    "All three": {"flat_beyond": 1, "private": 0.7, "cutoffs": {0: 630}},
}


def judged(lender, results):
    """The judged months' applicants, and whether each would have gone bad."""
    months = results["basis"]["judged"]
    chosen = lender.applications.date.dt.strftime("%Y-%m").between(months["from"], months["to"])
    return lender.applications[chosen], lender.would_go_bad[chosen]


def auroc(bad, risk):
    return metrics.auroc(bad, risk, higher_is="riskier").value


def take_up_run(path, seed):
    lender, config = simulated(path, seed, **WORLD, flat_beyond=1, random_test=0.1, test_take_up=0.3 / 0.87)
    results = figures(config)
    applicants, bad = judged(lender, results)
    truth = auroc(bad, -applicants.score)
    found = results["models"]["champion"]["selection_bias"]
    estimate = found["auroc"]
    return estimate["value"] - truth, estimate["low"] <= truth <= estimate["high"], found["sample"]["take_up"]


def challenger_run(path, random_test, seed):
    """For the simulator's own rival, and for a blend of it with the champion that is nudged to be better by 0.03."""
    lender, config = simulated(path, seed, **WORLD, cutoffs={0: 630}, random_test=random_test)
    data = lender.applications
    champion = auroc(lender.would_go_bad, -data.score)
    blends = (-data.score / 45 + data.rival + hint * lender.would_go_bad for hint in np.arange(-0.1, 0.5, 0.005))
    better = next(one for one in blends if auroc(lender.would_go_bad, one) >= champion + 0.0295)
    config["applications"]["source"] = data.assign(better=better.round(2))
    config["models"] |= {name: {"score": name, "higher_is": "riskier"} for name in ("rival", "better")}
    statuses = [one["status"] == "amber" for one in figures(config)["challengers"]]
    return *statuses, auroc(lender.would_go_bad, data.rival) - champion


def bureau_run(path, world, factors, seed):
    bureau.WITH_RECORD, bureau.WITHOUT_RECORD = factors
    lender, config = simulated(path, seed, **WORLD, **world)
    config["outcome"]["bureau"] = {"column": "bad_elsewhere", "bad": [1], "good": [0]}
    results = figures(config)
    applicants, bad = judged(lender, results)
    found = results["models"]["champion"]["selection_bias"]
    shown, widest = found["auroc"], found["what_if"][-1]["auroc"]
    width = (shown["high"] - shown["low"]) / (widest["high"] - widest["low"])
    return found["evidence"] == "bureau", width, shown["low"] <= auroc(bad, -applicants.score) <= shown["high"]


def claims(runs, path, count=40):
    bias, covered, take_up = np.mean(runs(2 * count, take_up_run, path), axis=0)
    row(
        f"Flat risk beyond the cutoff, {take_up:.0%} take-up",
        f"bias {bias:+.4f}, coverage {covered:.1%} of {2 * count}",
    )
    for random_test in (0, 0.05):
        worse, better, gap = np.mean(runs(count, challenger_run, path, random_test), axis=0)
        found = f"{worse:.0%} for one that is {gap:+.3f}, and {better:.0%} for one that is +0.03, of {count}"
        row(f"Challenger recommended, with a random test of {random_test:.0%}", found)
    for factors in ((bureau.WITH_RECORD, bureau.WITHOUT_RECORD), (1.25, 2)):
        for case, world in BUREAU_CASES.items():
            found = np.array(runs(count // 2, bureau_run, path, world, factors))
            used = found[found[:, 0] == 1]
            width, held = used[:, 1:].mean(axis=0) if len(used) else (np.nan, np.nan)
            row(
                f"Bureau, G = {factors}: {case}",
                f"used in {len(used)} of {len(found)}, {width:.2f} as wide, holds {held:.0%}",
            )
