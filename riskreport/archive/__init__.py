"""The reports folder and the record of runs."""
