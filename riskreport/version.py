__version__ = "0.3.0"

RESULTS_FORMAT = 1
RECORD_FORMAT = 1
