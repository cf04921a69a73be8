"""The selection-bias, decay and false-alarm claims, against simulated truth: python -m benchmarks.accuracy

Every run goes through the product, from a DataFrame to results.json. It also redraws docs/images/estimate.png.
"""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks import brute_force, simulation, untidy
from benchmarks.timing import ROOT, row

POPULATION_AUROC = simulation.population_auroc()
CREDIT_DATA = ROOT.parent / "shared" / "data" / "give_me_some_credit.csv.gz"
SMALL, LARGE = 5000, 100_000


def flag_run(size, lender, seed):
    frame = simulation.applicants(np.random.default_rng(seed), size, **lender)
    model, truth = simulation.selection_run(frame)
    return model["selection_bias"] | {"truth": truth, "approved_only": model["auroc"]["value"]}


def decay_run(size, before, after, seed):
    return simulation.decay_run(np.random.default_rng(seed), size, before, after)["status"]


def credit_run(sample, seed):
    model, truth = simulation.selection_run(
        simulation.hidden_above_half(CREDIT_DATA, np.random.default_rng(seed), sample)
    )
    return model["selection_bias"] | {"truth": truth}


def healthy_run(size, seed):
    return simulation.figures(simulation.healthy_lender(np.random.default_rng(seed), size))["status"]


class Runs:
    """Repeats a run with seeds that no other scenario has had."""

    def __init__(self, pool):
        self.pool, self.seeds = pool, 0

    def __call__(self, count, function, *arguments):
        self.seeds += count
        return list(self.pool.map(partial(function, *arguments), range(self.seeds - count, self.seeds), chunksize=5))


def rmse(flags):
    return np.sqrt(np.mean([(flag["auroc"]["value"] - flag["truth"]) ** 2 for flag in flags]))


def share(outcomes):
    return f"{sum(outcomes)} of {len(outcomes):,} ({np.mean(outcomes):.1%})"


def measured_claims(runs):
    every = []
    for size, count in ((LARGE, 150), (SMALL, 350)):
        flags = [
            flag for sample in (0.02, 0.05) for flag in runs(count, flag_run, size, {"approval": 0.6, "sample": sample})
        ]
        measured = [flag for flag in flags if flag["evidence"] == "measured"]
        row(
            f"RMSE of measured AUROC, {size:,} applications",
            f"{rmse(measured):.3f} over {len(measured)} runs with a large enough sample",
        )
        every += flags
    measured = [flag["auroc"] for flag in every if flag["evidence"] == "measured"]
    row("Coverage of its 95% interval", share([one["low"] <= POPULATION_AUROC <= one["high"] for one in measured]))
    return every


def flag_claims(runs, earlier):
    harmless = (
        {"approval": 1, "at_random": 0.4},
        {"approval": 0.98},
        {"approval": 0.995},
        {"approval": 1, "at_random": 0.3, "sample": 0.1},
    )
    flags = [
        flag
        for lender in harmless
        for size, count in ((SMALL, 100), (LARGE, 40))
        for flag in runs(count, flag_run, size, lender)
    ]
    row("Red when declines are random or approval is 98% or more", share([flag["status"] == "red" for flag in flags]))
    near = [{"approval": approval, "sample": sample} for approval in (0.95, 0.9) for sample in (0, 0.3)]
    flags += earlier + [
        flag
        for lender in near
        for size, count in ((SMALL, 60), (LARGE, 30))
        for flag in runs(count, flag_run, size, lender)
    ]
    biased = [flag for flag in flags if abs(flag["truth"] - flag["approved_only"]) > 0.02]
    row("Green when the true gap exceeds 0.02", share([flag["status"] == "green" for flag in biased]))


def decay_claims(runs):
    before = {"approval": 0.8}
    changes = [
        (before, {"approval": 0.7}),
        (before, {"approval": 0.5}),
        (before | {"overrides": 0.03}, {"approval": 0.7, "overrides": 0.03}),
        (before, before | {"shift": 0.4}),
        (before, before | {"at_random": 0.3}),
    ]
    for size, count in ((SMALL, 120), (LARGE, 30)):
        statuses = [status for change in changes for status in runs(count, decay_run, size, *change)]
        row(
            f"False decay after a cutoff or mix change, {size:,} a period",
            share([status in ("red", "amber") for status in statuses]),
        )
    statuses = runs(100, decay_run, LARGE, before, before | {"slope": 0.7 * simulation.SLOPE})
    row("A 30% loss of slope detected at 100,000", share([status == "red" for status in statuses]))


def what_if_cases(runs):
    cases = {
        "The trend holds": {},
        "Underwriters know a little more": {"private": 0.5},
        "Underwriters know much more": {"private": 1.5},
        "Risk flattens beyond the cutoff": {"flatten": True},
        "Risk flattens, 30% approval": {"flatten": True, "approval": 0.3},
    }
    for case, lender in cases.items():
        flags = [flag for flag in runs(20, flag_run, LARGE, {"approval": 0.6} | lender) if flag["what_if"]]
        low, high, truth = np.array([(flag["auroc"]["low"], flag["auroc"]["high"], flag["truth"]) for flag in flags]).T
        row(
            case,
            f"truth {truth.mean():.3f}, range {low.mean():.3f} to {high.mean():.3f}, "
            f"holds it in {share((low <= truth) & (truth <= high))}",
        )


def draw(runs):
    approvals = [0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
    ranges, measured = (
        [runs(1, flag_run, LARGE, {"approval": one, "sample": sample})[0] for one in approvals] for sample in (0, 0.05)
    )
    figure = Figure((7, 4), layout="constrained")
    axes, percent = figure.subplots(), 100 * np.array(approvals)
    low, high = ([flag["auroc"][end] for flag in ranges] for end in ("low", "high"))
    axes.fill_between(percent, low, high, color="#f7e0c4", label="What-if range, G = 3")
    axes.axhline(POPULATION_AUROC, color="black", linewidth=1, label="Truth, all applicants")
    axes.plot(percent, [flag["approved_only"] for flag in ranges], "s--", color="#6b7683", label="Approved loans only")
    value, upper = (np.array([flag["auroc"][key] for flag in measured]) for key in ("value", "high"))
    axes.errorbar(
        percent, value, upper - value, fmt="o", color="#1f4e79", capsize=3, label="Measured with a 5% random test"
    )
    axes.set(xlabel="Approval rate, %", ylabel="AUROC", title="One unchanged model, 100,000 applications")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(ROOT / "docs/images/estimate.png", dpi=110)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--lender", type=Path, help="another simulator, as in benchmarks/other_lender.py")
    lender = parser.parse_args().lender
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        runs = Runs(pool)
        row("Largest error against brute force: AUROC", f"{max(map(brute_force.auroc_error, range(200))):.0e}")
        row(
            "Largest error against brute force: worst case", f"{max(map(brute_force.worst_case_error, range(100))):.0e}"
        )
        flag_claims(runs, measured_claims(runs))
        decay_claims(runs)
        what_if_cases(runs)
        if CREDIT_DATA.exists():
            ranges = [
                f"{one['auroc']['low']:.3f} to {one['auroc']['high']:.3f}"
                for one in runs(1, credit_run, 0)[0]["what_if"]
            ]
            row("Give Me Some Credit: what-if for G = 1, 2, 3", "; ".join(ranges))
            row("Give Me Some Credit: RMSE with a 5% sample, 50 seeds", f"{rmse(runs(50, credit_run, 0.05)):.4f}")
        for size in (SMALL, 500_000):
            statuses = runs(100, healthy_run, size)
            row(
                f"Healthy lenders of {size:,} applications",
                f"{statuses.count('red')} red, {statuses.count('amber')} amber of 100",
            )
        draw(runs)
        if lender:
            untidy.claims(runs, lender)


if __name__ == "__main__":
    main()
