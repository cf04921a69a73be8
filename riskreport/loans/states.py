"""The codes for what was decided, what happened, and the state that the two put an application in."""

from enum import IntEnum


class DecisionCode(IntEnum):
    BOOKED = 0
    NOT_TAKEN_UP = 1
    DECLINED = 2
    EXCLUDED = 3
    BOOK_ONLY = 4  # a loan with no date that is older than the tape


ON_THE_BOOK = [DecisionCode.BOOKED.value, DecisionCode.BOOK_ONLY.value]


class OutcomeCode(IntEnum):
    GOOD = 0
    BAD = 1
    UNKNOWN = 2


class State(IntEnum):
    # The first three have the codes of `OutcomeCode`.
    GOOD = 0
    BAD = 1
    UNKNOWN = 2
    IMMATURE = 3
    NOT_TAKEN_UP = 4
    DECLINED = 5
