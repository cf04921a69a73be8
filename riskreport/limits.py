"""Input past these limits is refused. docs/sources.md lists them for users."""

CONFIG_BYTES = 1_000_000
CONFIG_VALUES = 100_000  # after YAML aliases are expanded
CONFIG_DEPTH = 20
LINE_BYTES = 1_000_000
TITLE_ROWS = 50
CATEGORIES = 5_000  # distinct values of one segment or text feature
CLASSES = 100
PORTFOLIOS = 50
FEWEST_NAMED = 5  # a value that fewer applications have could point to a person
SHEET_CELLS = 5_000_000  # in the area of a sheet that is mostly empty
DAYS_PAST_DUE = 36_500
MONTHS = 600
LOGO_BYTES = 200_000
