"""How often the search finds a planted trouble, and how often a healthy lender gets an alert.

python -m benchmarks.causes [--seeds 50] [--first-seed 1000] [--lender PATH]

--lender names another simulator, as in benchmarks/other_lender.py.
"""

import argparse
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks import lender as our_lender
from benchmarks.lender import FEATURES, SEGMENTS, Trouble
from benchmarks.other_lender import simulated
from benchmarks.simulation import figures
from benchmarks.timing import row

SIZE, MONTHS = 133_000, 48
TIGHTER = 630
# Each with its trouble, whether the cutoff tightens as it starts, and its target.
SCENARIOS = {
    "One channel 2.1 times as bad, at month 6": (Trouble("new_loans", MONTHS - 6, 2.1, "broker"), False, 0.85),
    "New loans 1.55 times, at month 6": (Trouble("new_loans", MONTHS - 6, 1.55), False, 0.9),
    "The whole book 1.55 times, at month 2": (Trouble("whole_book", MONTHS - 2, 1.55), False, 0.9),
    "New loans 1.55 times behind a tighter cutoff, at month 9": (Trouble("new_loans", MONTHS - 9, 1.55), True, 0.85),
}


def our_config(seed, size, trouble, is_tighter, is_noisy):
    cutoffs = {trouble.since: TIGHTER} if is_tighter else {}
    noise = {"seasons": 0.2, "economy": 0.1} if is_noisy else {}
    config = our_lender.simulate(
        seed, size, MONTHS, troubles=[trouble] if trouble else [], cutoffs=cutoffs, **noise
    ).config()
    config["applications"] |= {"segments": SEGMENTS, "features": FEATURES}
    first = our_lender.LAST_MONTH - MONTHS + 1
    config["models"]["champion"]["cutoff"] = {str(first + month): one for month, one in ({0: 600} | cutoffs).items()}
    return config


def other_config(path, seed, size, trouble, is_tighter, is_noisy):
    world = {"applications": size, "months": MONTHS, "seasons": is_noisy, "economy": is_noisy}
    if trouble:
        step = (trouble.since, trouble.times)
        world |= {"channel": (*step, trouble.channel)} if trouble.channel else {trouble.kind: step}
    if is_tighter:
        world["cutoffs"] = {0: 600, trouble.since: TIGHTER}
    return simulated(path, seed, **world)[1]


def is_found(config_of, trouble, is_tighter, is_noisy, seed):
    """As the strongest cause, of the right kind and place, and with its start within two months."""
    results = figures(config_of(seed, SIZE, trouble, is_tighter, is_noisy))
    if not results["causes"]:
        return False
    cause = results["causes"][0]
    start = np.datetime64(results["period"]) - MONTHS + 1 + trouble.since
    is_near = abs(int(np.datetime64(cause["since"]) - start)) <= 2
    return is_near and (cause["kind"], cause["value"]) == (trouble.kind, trouble.channel)


def healthy(config_of, size, seed):
    results = figures(config_of(seed, size, None, False, True))
    return results["status"], [one["check"] for one in results["findings"] if one["action"] and not one["standing"]]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--lender", type=Path)
    parser.add_argument("--calm", action="store_true", help="no seasons or economy beside the troubles")
    given = parser.parse_args()
    config_of = partial(other_config, given.lender) if given.lender else our_config
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    with ProcessPoolExecutor() as pool:
        for name, (trouble, is_tighter, target) in SCENARIOS.items():
            found = sum(pool.map(partial(is_found, config_of, trouble, is_tighter, not given.calm), seeds))
            row(name, f"{found} of {len(seeds)}", f"{target:.0%}")
        for size in (7_000, 150_000):
            statuses, checks = zip(*pool.map(partial(healthy, config_of, size), seeds), strict=True)
            found = f"{statuses.count('red')} red and {statuses.count('amber')} amber of {len(seeds)}"
            row(f"Healthy, {size:,} applications", found, "3% and 15%", dict(Counter(chain.from_iterable(checks))))


if __name__ == "__main__":
    main()
