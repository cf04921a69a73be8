"""Where the header is in a sheet or text file: below any title."""

from collections import Counter
from collections.abc import Sequence

from riskreport import limits
from riskreport.names import name_key
from riskreport.sources.fields import Fields


def find_header(rows: Sequence[Sequence[str]], fields: Fields) -> tuple[tuple[int, int], int]:
    """How well the likeliest header fits, and its index: the first row that names the most wanted columns.

    When no row names any, it is the first row as full as the rows of data.
    """
    wanted = {name_key(field.column) for field in fields.values()}
    top = rows[: limits.TITLE_ROWS + 1]
    filled = [sum(1 for cell in row if cell.strip()) for row in top]
    usual = next((count for count, _ in Counter(filled).most_common() if count), 0)
    named = [len(wanted & {name_key(cell) for cell in row}) for row in top]
    index = max(range(len(top)), key=lambda i: (named[i], min(filled[i], usual), -i), default=0)
    return (named[index] if top else 0, usual), index
