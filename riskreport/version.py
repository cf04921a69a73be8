__version__ = "0.4.0"

RESULTS_FORMAT = 1
RECORD_FORMAT = 1
