"""Timing whole processes."""

import compileall
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).absolute().parent.parent
PEERS = ROOT / "benchmarks" / "peers"  # the same job in other tools
WORK = Path(os.environ.get("BENCH_WORK", ROOT / "benchmarks" / "work"))
FROM_PYTHON = "import sys, riskreport; riskreport.run(sys.argv[1], out=sys.argv[2], formats=sys.argv[3])"


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def prepare():
    WORK.mkdir(parents=True, exist_ok=True)
    compileall.compile_dir(ROOT / "riskreport", quiet=1)


def apart(function, *arguments):
    """Call it in another process: a child's peak memory starts at its parent's, so this one must stay small."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def cost_of(*command):
    environment = os.environ | {"DO_NOT_TRACK": "1", "NML_DISABLE_USAGE_LOGGING": "1"}
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        if status:
            output.seek(0)
            raise RuntimeError(output.read().decode()[-2000:])
    return Cost(seconds, usage.ru_maxrss / 1024)


def median(costs):
    return Cost(statistics.median(cost.seconds for cost in costs), statistics.median(cost.megabytes for cost in costs))


def bench_config(source, **applications):
    """The config for the generator's data, with every section that the data allows."""
    return {
        "applications": {
            "source": source if isinstance(source, dict) or hasattr(source, "columns") else str(source),
            "date": "date",
            "decision": {"column": "approved", "approved": [1], "declined": [0]},
            "amount": "amount",
            "segments": ["channel", "region", "product"],
            "features": ["x1", "x2", "x3", "x4", "x5"],
        }
        | applications,
        "models": {"champion": {"score": "score", "higher_is": "safer", "cutoff": 600, "pd": "pd"}},
        "outcome": {"column": "bad", "bad": [1], "good": [0], "window_months": 0},
    }


def ours(config, formats="html", *, from_python=False):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "bench.yaml")
        path.write_text(json.dumps(config))
        if from_python:
            return cost_of(sys.executable, "-c", FROM_PYTHON, path, folder, formats)
        return cost_of(sys.executable, "-m", "riskreport", "run", path, "--format", formats, "--out", folder)


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
