"""The speed targets, side by side with the peers: python -m benchmarks.speed [--quick | --huge]

--quick leaves out NannyML and Evidently. --huge adds 100 million flat rows, which need about 25 GB of disk.
"""

import subprocess
import sys
import time
import venv
from functools import partial

from benchmarks import servers
from benchmarks.datasets import (
    dataset,
    hardest,
    monthly_files,
    monthly_files_config,
    more_monthly_files,
    plain,
    repeated,
    wide,
)
from benchmarks.sources import NUMBERS, fill_postgres, query_of
from benchmarks.timing import PEERS, WORK, apart, bench_config, cost_of, median, ours, prepare, row

REPEATS, MILLION = 3, 1_000_000
TOOLS = {"nannyml": ["nannyml", "statsmodels", "pyarrow"], "evidently": ["evidently", "pandas<3", "pyarrow"]}


def peer(name, data):
    python = sys.executable
    if name in TOOLS:
        python = WORK / name / "bin" / "python"
        if not python.exists():
            venv.create(WORK / name, with_pip=True)
            subprocess.run([python, "-m", "pip", "install", "-q", *TOOLS[name]], check=True)
    return cost_of(python, PEERS / f"{'with' if name in TOOLS else 'script'}_{name}.py", data, WORK / "peer")


def faster(label, mine, theirs, target="", peer_name="script"):
    ratio = f"{theirs.seconds / mine.seconds:.1f}×, {mine.megabytes / theirs.megabytes:.0%} of the memory"
    row(label, mine, f"{peer_name}: {theirs}", ratio, target)


def slower(label, mine, usual, usual_name, target):
    row(label, mine, f"{usual_name}: {usual}", f"{mine.seconds / usual.seconds:.1f} times as long", target)


def in_turn(*runs):
    """The median cost of each. They alternate, so that a slow spell of the machine slows them all."""
    rounds = [[run() for run in runs] for _ in range(REPEATS)]
    return [median(costs) for costs in zip(*rounds, strict=True)]


def beside_the_script(data, all_formats=("html",), **applications):
    """Our cost in each of the formats, and then the script's."""
    config = apart(monthly_files_config, data) if data.is_dir() else bench_config(data, **applications)
    script = partial(peer, "tape" if data.is_dir() else "flat", data)
    return in_turn(*(partial(ours, config, formats) for formats in all_formats), script)


def auroc_from_arrays():
    import numpy as np
    from sklearn.metrics import roc_auc_score

    from riskreport import metrics

    random = np.random.default_rng(0)
    score = random.normal(size=10 * MILLION)
    bad = random.random(len(score)) < 1 / (1 + np.exp(2.44 - 1.15 * score))

    def seconds(call):
        started = time.perf_counter()
        call()
        return time.perf_counter() - started

    calls = (lambda: metrics.auroc(bad, score, higher_is="riskier")), (lambda: roc_auc_score(bad, score))
    return np.median([list(map(seconds, calls)) for _ in range(REPEATS)], axis=0).tolist()


def flat_files():
    faster("100,000 CSV rows", *beside_the_script(dataset(plain, 100_000, ".csv")))
    faster("1 million CSV rows", *beside_the_script(dataset(plain, MILLION, ".csv")), "1.5×")
    html, pdf, script = beside_the_script(dataset(plain, 10 * MILLION, ".parquet"), ("html", "html,pdf"))
    faster("10 million Parquet rows", html, script, "3.5×")
    faster("The same, with the PDF", pdf, script, "2.5×")
    hard = beside_the_script(dataset(hardest, 10 * MILLION, ".parquet"), id="id")
    faster("The same, shuffled, with text ids and every score distinct", *hard, "2.2×")


def tapes():
    faster("100,000 applications with a tape", *beside_the_script(dataset(monthly_files, 100_000, "")))
    mine, script = beside_the_script(dataset(monthly_files, 2 * MILLION, ""))
    faster("2 million applications and 14 million tape rows", mine, script, "3×, a third")
    longest = ours(apart(monthly_files_config, dataset(more_monthly_files, 20 * MILLION, "")))
    slower("Ten times that, one run", longest, mine, "the row above", "10, under 4 GB")


def features_and_databases():
    features = bench_config(dataset(wide, MILLION, ".parquet"), features=[f"f{number}" for number in range(100)])
    usual = bench_config(dataset(plain, MILLION, ".parquet"))
    costs = in_turn(partial(ours, features), partial(ours, usual))
    slower("100 features, 1 million Parquet rows", *costs, "the usual columns", "2.5")
    with servers.postgres() as url:
        apart(fill_postgres, url, MILLION)
        sources = [query_of(url, MILLION, number) for number in NUMBERS] + [dataset(plain, MILLION, ".csv")]
        floats, numerics, csv = in_turn(*(partial(ours, bench_config(source)) for source in sources))
    slower("PostgreSQL, 1 million rows", floats, csv, "CSV", "1.5")
    slower("The same, with `numeric` columns", numerics, csv, "CSV", "")


def main():
    prepare()
    ours(bench_config(dataset(plain, 100_000, ".csv")), "html,pdf")  # fills the font and template caches
    row("Work", "riskreport", "Compared with", "Ratio", "Target")
    flat_files()
    tapes()
    features_and_databases()
    mine, theirs = apart(auroc_from_arrays)
    label = "AUROC with its interval on 10 million scores, from arrays"
    row(label, f"{mine:.2f} s", f"scikit-learn: {theirs:.2f} s", f"{theirs / mine:.1f}×", "")
    medium = dataset(plain, MILLION, ".csv")
    for name in () if "--quick" in sys.argv else TOOLS:
        faster("1 million CSV rows", ours(bench_config(medium)), peer(name, medium), peer_name=name)
    for suffix in (".parquet", ".csv") if "--huge" in sys.argv else ():
        for millions in (10, 100):
            row(f"{millions} million rows, {suffix}", ours(bench_config(dataset(repeated, millions * MILLION, suffix))))


if __name__ == "__main__":
    main()
