"""Lenders with known truth, for the accuracy benchmarks and their quick versions in the tests."""

from datetime import date

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from benchmarks.brute_force import pairwise_auroc
from riskreport import metrics
from riskreport.config import load_config
from riskreport.sections.assembly.analysis import analyse, count

SLOPE, INTERCEPT = 1.15, -2.44  # 12% of all applicants go bad
DECISION = {"column": "approved", "approved": [1], "declined": [0]}
OUTCOME = {"column": "bad", "bad": [1], "good": [0], "window_months": 0}


def figures(config, period=None):
    """results.json for a config, with nothing rendered or saved."""
    loaded = load_config(config)
    return analyse(loaded, count(loaded, period, date.today())).as_json()


def applicants(
    random,
    size,
    approval,
    *,
    sample=0.0,
    overrides=0.0,
    at_random=0.0,
    private=0.0,
    flatten=False,
    slope=SLOPE,
    shift=0.0,
):
    """`private` is the weight of what underwriters see and the score does not.

    `flatten` stops risk from rising past the cutoff.
    """
    risk, hidden = random.normal(shift, 1, size), random.normal(size=size)
    cutoff = ndtri(min(approval, 1 - 1e-12))
    bad = random.random(size) < expit(
        INTERCEPT + slope * (np.minimum(risk, cutoff) if flatten else risk) + private * hidden
    )
    ordinary = (risk + private * hidden) / np.hypot(1, private) <= cutoff
    ordinary = np.where(ordinary, random.random(size) >= at_random, random.random(size) < overrides)
    approved = ordinary | (random.random(size) < sample)
    return pd.DataFrame(
        {
            "risk": risk,
            "approved": approved.astype(int),
            "bad": np.where(approved, bad, np.nan),
            "chance": np.where(ordinary, np.nan, sample),
            "truth": bad,
        }
    )


def population_auroc():
    """Of `applicants` with no options, by integrating over the score."""
    risk = np.linspace(-8, 8, 2001)
    density, chance = np.exp(-(risk**2) / 2), expit(INTERCEPT + SLOPE * risk)
    return pairwise_auroc(density * chance, density * (1 - chance))


def config_for(frame, **model):
    dated = {"date": "date"} if "date" in frame else {}
    return {
        "applications": {"source": frame, "decision": DECISION, "approval_probability": "chance", **dated},
        "models": {"m": {"score": "risk", "higher_is": "riskier", **model}},
        "outcome": OUTCOME,
    }


def selection_run(frame):
    """The model's results, and the true AUROC on all applicants."""
    truth = metrics.auroc(frame["truth"], frame["risk"], higher_is="riskier").value
    return figures(config_for(frame))["models"]["m"], truth


def decay_run(random, size, before, after):
    """The decay test between two months of `size` applications each, made with the arguments of `applicants`."""
    months = [
        applicants(random, size, **arguments).assign(date=day)
        for arguments, day in ((before, "2024-01-15"), (after, "2024-02-15"))
    ]
    return figures(config_for(pd.concat(months)))["models"]["m"]["decay"]


def healthy_lender(random, size):
    """Two years in which nothing changes, with 30 segment values, 10 features and a challenger."""
    frame = applicants(random, size, 0.7, overrides=0.02, at_random=0.02)
    frame["date"] = np.datetime64("2024-01-01") + random.integers(0, 730, size).astype("timedelta64[D]")
    frame["pd"] = expit(INTERCEPT + SLOPE * frame["risk"])
    frame["rival"] = frame["risk"] + random.normal(0, 0.4, size)
    frame["branch"] = random.integers(0, 30, size)
    features = [f"x{number}" for number in range(10)]
    frame[features] = random.normal(size=(size, 10)).round(3)
    config = config_for(frame, pd="pd", cutoff=float(ndtri(0.7)))
    config["applications"] |= {"segments": ["branch"], "features": features}
    config["models"]["rival"] = {"score": "rival", "higher_is": "riskier"}
    return config


def hidden_above_half(path, random, sample):
    """Give Me Some Credit, with the outcomes above a utilisation of 0.5 hidden but for a random sample."""
    truth, risk = pd.read_csv(path).to_numpy().T
    approved = (risk <= 0.5) | (random.random(len(risk)) < sample)
    return pd.DataFrame(
        {
            "risk": risk,
            "approved": approved.astype(int),
            "bad": np.where(approved, truth, np.nan),
            "chance": np.where(risk <= 0.5, np.nan, sample),
            "truth": truth,
        }
    )
