"""Rows to counts: snapshots, outcomes, maturity and grouping. Nothing after this package sees a row."""
