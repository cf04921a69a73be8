"""Each loan's state in every month of its window, as the digits of a few numbers, so that it can be summed by loan."""

from enum import IntEnum

import narwhals.stable.v2 as nw
import numpy as np

from riskreport.loans.queries import number
from riskreport.loans.standing import CLOSED
from riskreport.metrics.tally import Floats, Integers

BASE = 16
DIGITS = 13  # that a float holds exactly
LONGEST_WINDOW = 60
DEGREES = 6  # of arrears: from 1, 30, 60, 90, 120 and 150 days


class Digit(IntEnum):
    NO_RECORD = 0
    BLANK = 1
    CLOSED = 2
    BAD = 3
    CURRENT = 4
    LATE = 5  # and one more for each degree


def path_names(window: int) -> list[str]:
    return [f"path_{word}" for word in range(window // DIGITS + 1)] if window <= LONGEST_WINDOW else []


def path_terms(window: int, is_bad: nw.Expr, is_known: nw.Expr) -> dict[str, nw.Expr]:
    """What a record with its `age` adds to each of its loan's numbers."""
    days, age = nw.col("days"), nw.col("age")
    degree = (days / 30).floor().clip(0, DEGREES - 1)
    digit = nw.when(days > 0).then(degree + int(Digit.LATE)).otherwise(number(Digit.CURRENT))
    digit = nw.when(nw.col("bucket") >= CLOSED).then(number(Digit.CLOSED)).otherwise(digit)
    digit = nw.when(is_known).then(digit).otherwise(number(Digit.BLANK))
    digit = nw.when(is_bad).then(number(Digit.BAD)).otherwise(digit)
    terms = {}
    for word, name in enumerate(path_names(window)):
        first = word * DIGITS
        is_in = age.is_between(first, min(first + DIGITS - 1, window))
        terms[name] = nw.when(is_in).then(digit * number(BASE) ** (age - first)).otherwise(number(0))
    return terms


def digits_of(words: list[Floats], window: int) -> Integers:
    """A row for each month on book, from 0."""
    whole = [word.astype(np.int64) for word in words]
    return np.array([whole[age // DIGITS] // BASE ** (age % DIGITS) % BASE for age in range(window + 1)], np.int8)
