"""The speed targets, side by side with the peers: python -m benchmarks.speed [--quick | --huge]

--quick leaves out NannyML and Evidently. --huge adds 100 million rows, which need about 25 GB of disk.
"""

import subprocess
import sys
import time
import venv

from benchmarks.datasets import dataset, hardest, monthly_files, monthly_files_config, plain, repeated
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


def selection_bias_seconds(data):
    """What the evidence, the flag, the decay test and the cutoff table add once the ranking has been counted."""
    from datetime import date

    from riskreport.config import load_config
    from riskreport.sections import cutoffs, decay, selection_bias
    from riskreport.sections.assembly.analysis import count
    from riskreport.sections.core import Study

    config = load_config(bench_config(data))
    study = Study(config.settings, count(config, None, date.today()))
    assert len(study.portfolio.live.loans.risk)
    started = time.perf_counter()
    for section in (selection_bias, decay, cutoffs):
        section.SECTION.analyse(study)
    return time.perf_counter() - started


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
    row("Of which selection bias, decay and cutoffs", f"{apart(selection_bias_seconds, hard):.2f} s")
    for rows in (100_000, 2 * MILLION):
        against_the_script(f"{rows:,} applications with a tape, in CSV files", dataset(monthly_files, rows, ""))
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
