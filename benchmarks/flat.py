"""Two years of applications in one table, with final outcomes."""

import numpy as np
import pandas as pd
from scipy.special import expit

SEGMENTS = {
    "channel": ["branch", "broker", "web"],
    "region": ["E", "N", "S", "W"],
    "product": ["auto", "card", "personal"],
}
FEATURES = ["x1", "x2", "x3", "x4", "x5"]
CUTOFF = 600


def applications(rows, seed=0):
    random = np.random.default_rng(seed)
    days = np.sort(random.integers(0, 731, rows))
    features = random.standard_normal((len(FEATURES), rows))
    features[0, days >= 550] += 0.3  # the last half year drifts
    log_odds = np.array([0.75, 0.6, -0.5, 0.35, 0.2]) @ features - 2.6
    score = np.rint(CUTOFF - 58 * (log_odds + 2)).astype(np.int32)
    is_override = random.random(rows) < 0.025
    is_approved = (score >= CUTOFF) != is_override
    went_bad = random.random(rows) < expit(log_odds + 0.5 * random.standard_normal(rows))
    columns = {
        "date": pd.Timestamp("2024-01-01").as_unit("ns") + pd.to_timedelta(days, "D"),
        "score": score,
        "pd": expit(log_odds).round(5),
        "approved": is_approved.astype(np.int8),
        "bad": pd.Series(went_bad, dtype=float).where(is_approved),
        "amount": np.rint(random.lognormal(9, 0.6, rows)),
    }
    columns |= {name: random.choice(values, rows) for name, values in SEGMENTS.items()}
    return pd.DataFrame(columns | dict(zip(FEATURES, features.round(4), strict=True)))
