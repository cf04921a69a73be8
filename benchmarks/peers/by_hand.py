"""What the peers share. Each runs as a script, in an environment that may lack riskreport."""

import base64
import io
from pathlib import Path

import numpy as np
import pandas as pd

FLAT_SEGMENTS = ["channel", "region", "product"]
FLAT_NUMBERS = ["score", "amount", "x1", "x2", "x3", "x4", "x5"]
HIGHEST_PD = 0.08


def read_flat(path):
    return pd.read_parquet(path) if path.endswith(".parquet") else pd.read_csv(path, parse_dates=["date"])


def years(applications):
    is_second = applications.date.dt.year == 2025
    return applications[~is_second].reset_index(drop=True), applications[is_second].reset_index(drop=True)


def loans_of(applications):
    return applications.dropna(subset="bad").astype({"bad": int}).reset_index(drop=True)


def rates_by(applications, key):
    grouped = applications.groupby(key)
    return grouped.agg(rows=("approved", "size"), approval=("approved", "mean"), delinquency=("bad", "mean"))


def psi(before, after):
    if pd.api.types.is_numeric_dtype(before):
        edges = np.unique([-np.inf, *before.quantile(np.linspace(0.1, 0.9, 9)), np.inf])
        old, new = (np.histogram(values, edges)[0] / len(values) for values in (before, after))
    else:
        old, new = (values.value_counts(normalize=True) for values in (before, after))
    return np.sum((new - old) * np.log(new / old))


def write_page(path, headline, figure, tables):
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    image = f'<img src="data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}">'
    Path(f"{path}.html").write_text("\n".join([f"<h1>{headline}</h1>", image, *(one.to_html() for one in tables)]))
