"""When is a change an alert, and of which colour?"""

import numpy as np
import pandas as pd
from helpers import MODEL, config, figures, portfolio, status

JANUARY = {"from": "2024-01", "to": "2024-01"}


def test_a_shift_that_would_stand_out_alone_is_chance_among_many_features():
    data = pd.DataFrame({"date": np.repeat(["2024-01-15", "2024-02-15"], 100)})
    data["x"] = ["a"] * 50 + ["b"] * 50 + ["a"] * 67 + ["b"] * 33  # PSI 0.12, p = 0.014
    steady = [f"steady{number}" for number in range(5)]
    data[steady] = "a"
    for features, expected in ((["x"], "amber"), (["x", *steady], "green")):
        results = figures({"applications": {"source": data, "date": "date", "features": features}, "baseline": JANUARY})
        assert status(results, "feature_psi:x") == expected


def test_only_the_live_model_can_turn_the_report_red():
    data = portfolio(30_000).assign(rival=lambda data: -data.score - 80 * (data.date > "2024-12"))
    data["low_pd"] = data.pd / 3
    broken = {"score": "rival", "higher_is": "safer", "pd": "low_pd"}
    for models, expected in (({"m": MODEL, "x": broken}, "amber"), ({"x": broken, "m": MODEL}, "red")):
        results = figures(config(data, top={"models": models}))
        assert {status(results, f"{check}:x") for check in ("direction", "score_psi", "calibration")} == {expected}
        assert results["status"] == expected
