"""Counts to numbers, in numpy alone. The functions exported here work on plain arrays."""

from riskreport.metrics.arrays import auroc, confusion, gains, ks, psi

__all__ = ["auroc", "confusion", "gains", "ks", "psi"]
