"""The speed targets, side by side with the peers: python -m benchmarks.speed [--quick | --huge]

--quick leaves out NannyML and Evidently. --huge adds 100 million flat rows, which need about 25 GB of disk.
"""

import subprocess
import sys
import time
import venv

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
from benchmarks.sources import fill_postgres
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


def compared(label, mine, theirs):
    row(label, mine, theirs, f"{theirs.seconds / mine.seconds:.1f}×", f"{mine.megabytes / theirs.megabytes:.0%}")


def against_the_script(label, data, all_formats=("html",), **applications):
    script = "tape" if data.is_dir() else "flat"
    config = apart(monthly_files_config, data) if data.is_dir() else bench_config(data, **applications)
    rounds = [(peer(script, data), *(ours(config, formats) for formats in all_formats)) for _ in range(REPEATS)]
    theirs, *mine = map(median, zip(*rounds, strict=True))
    for formats, cost in zip(all_formats, mine, strict=True):
        compared(f"{label}, to {formats}", cost, theirs)
    return mine[0]


def against_ourselves(label, config, usual):
    mine, theirs = map(median, zip(*((ours(config), ours(usual)) for _ in range(REPEATS)), strict=True))
    row(label, mine, theirs, f"{mine.seconds / theirs.seconds:.1f} times as long")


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


def main():
    prepare()
    ours(bench_config(dataset(plain, 100_000, ".csv")), "html,pdf")  # fills the font and template caches
    row("Work", "riskreport", "Peer", "Speed", "Memory")
    against_the_script("100,000 CSV rows", dataset(plain, 100_000, ".csv"))
    medium = dataset(plain, MILLION, ".csv")
    mine = against_the_script("1 million CSV rows", medium)
    large, hard = dataset(plain, 10 * MILLION, ".parquet"), dataset(hardest, 10 * MILLION, ".parquet")
    against_the_script("10 million Parquet rows", large, ("html", "html,pdf"))
    against_the_script("Shuffled, text ids, distinct scores", hard, id="id")
    for rows in (100_000, 2 * MILLION):
        against_the_script(f"{rows:,} applications with a tape, in CSV files", dataset(monthly_files, rows, ""))
    longest = apart(monthly_files_config, dataset(more_monthly_files, 20 * MILLION, ""))
    row("20 million applications with a tape, one run", ours(longest))
    features = bench_config(dataset(wide, MILLION, ".parquet"), features=[f"f{number}" for number in range(100)])
    against_ourselves(
        "100 features, 1 million Parquet rows", features, bench_config(dataset(plain, MILLION, ".parquet"))
    )
    with servers.postgres() as url:
        apart(fill_postgres, url, MILLION)
        query = {"url": url, "query": f"select * from loans_{MILLION}"}
        against_ourselves("PostgreSQL, 1 million rows", bench_config(query), bench_config(medium))
    seconds, theirs = apart(auroc_from_arrays)
    row(
        "AUROC on 10 million scores, against scikit-learn",
        f"{seconds:.2f} s",
        f"{theirs:.2f} s",
        f"{theirs / seconds:.1f}×",
    )
    row("riskreport --help", median([cost_of(sys.executable, "-m", "riskreport", "--help") for _ in range(REPEATS)]))
    if "--quick" in sys.argv:
        return
    for name in TOOLS:
        compared(f"1 million CSV rows, against {name}", mine, peer(name, medium))
    for suffix in (".parquet", ".csv") if "--huge" in sys.argv else ():
        for millions in (10, 100):
            row(f"{millions} million rows, {suffix}", ours(bench_config(dataset(repeated, millions * MILLION, suffix))))


if __name__ == "__main__":
    main()
