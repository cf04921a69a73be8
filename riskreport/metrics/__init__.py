"""Counts to numbers, in numpy alone. The functions exported here work on plain arrays."""

from riskreport.metrics.arrays import auroc, confusion, gains, ks, psi
from riskreport.metrics.move_table import forecast

__all__ = ["auroc", "confusion", "forecast", "gains", "ks", "psi"]
