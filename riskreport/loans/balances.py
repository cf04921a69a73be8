"""What a balance of 0, or a blank one, means on this tape. Mostly a closed loan, but servicers have other habits."""

from collections.abc import Sequence

import narwhals.stable.v2 as nw

from riskreport.loans.accounts import accounts_with
from riskreport.loans.queries import fetch, fetch_row
from riskreport.sources import Frame

FEWEST_MASKED = 5
FEWEST_BLANK_CLOSINGS = 5
RECENT_MONTHS = 3
CHARGE_OFF_DAYS = 120  # the earliest at which lenders usually write a loan off


def balance_spans(records: Frame) -> Frame:
    """For each loan, when it owed something, when it owed nothing while late or while not, and its first blank."""
    month, days = nw.col("month"), nw.col("days")
    is_zero = (nw.col("balance") <= 0) & ~nw.col("is_written_off")
    is_late = (days > 0).fill_null(False)
    marked = records.select(
        "loan",
        "month",
        owing=nw.when(nw.col("balance") > 0).then(month),
        blank=nw.when(nw.col("balance").is_null() & ~is_late & ~nw.col("is_written_off")).then(month),
        zero=nw.when(is_zero & ~is_late).then(month),
        late_zero=nw.when(is_zero & is_late).then(month),
        zero_days=nw.when(is_zero & is_late).then(days),
    )
    return marked.group_by("loan").agg(
        nw.col("blank", "zero", "late_zero").min(),
        last=month.max(),
        last_zero=nw.col("zero").max(),
        first_owing=nw.col("owing").min(),
        last_owing=nw.col("owing").max(),
        fewest_days=nw.col("zero_days").min(),
        most_days=nw.col("zero_days").max(),
    )


def zeroes_late_loans(spans: Frame, months: Sequence[int]) -> bool:
    """Whether a late loan with no balance is still open: it is, unless most such were charged off or end there."""
    zero = nw.col("zero")
    late_zero = nw.col("late_zero")
    last = nw.col("last")
    was_zeroed = late_zero < months[-1]
    lives_on = (nw.col("most_days") > nw.col("fewest_days")) | (nw.col("last_owing") > late_zero).fill_null(False)
    counts = fetch_row(
        spans,
        zeroed=accounts_with(was_zeroed),
        living=accounts_with(was_zeroed & lives_on),
        living_or_kept=accounts_with(was_zeroed & (lives_on | (last > late_zero))),
        charged_off=accounts_with(was_zeroed & (nw.col("fewest_days") >= CHARGE_OFF_DAYS)),
        repaid=accounts_with(zero < months[-1]),
        repaid_and_kept=accounts_with(zero < last),
    )
    if counts["charged_off"] > counts["zeroed"] / 2:
        return False
    keeps_closed_loans = counts["repaid_and_kept"] > counts["repaid"] / 2
    return counts["living" if keeps_closed_loans else "living_or_kept"] >= counts["zeroed"] / 2


def last_month_of_blank_closings(spans: Frame, months: Sequence[int]) -> int | None:
    """None unless a blank balance is how this tape ends its loans: after a balance, and in their last record."""
    blank, last, now = nw.col("blank"), nw.col("last"), months[-1]
    is_closing = (blank < now) & (blank == last) & (nw.col("first_owing") < blank)
    counts = fetch_row(
        spans,
        ended=accounts_with(last < now),
        ended_at_0=accounts_with((last < now) & (nw.col("last_zero") == last)),
        blanks=accounts_with(blank < now),
        closings=accounts_with(is_closing),
        lately=accounts_with(is_closing & (blank >= months[-RECENT_MONTHS - 1 :][0])),
        blank_now=accounts_with(blank == now),
    )
    fewest = max(0.9 * counts["blanks"], counts["ended"] / 2, 10 * counts["ended_at_0"], FEWEST_BLANK_CLOSINGS)
    if counts["closings"] < fewest:
        return None
    usual = counts["lately"] / min(RECENT_MONTHS, len(months) - 1)
    has_lost_balances = counts["blank_now"] > 2 * usual + FEWEST_BLANK_CLOSINGS
    return now - 1 if has_lost_balances else now


def masks_of(spans: Frame, months: Sequence[int]) -> Frame | None:
    """Some tapes show no balance in a loan's first months. For each such `loan`, the month `masked_until`."""
    first = nw.col("first")
    last = nw.col("last")
    first_owing = nw.col("first_owing")
    starts_at_zero = ((nw.col("zero") == first) | (nw.col("late_zero") == first)).fill_null(False)
    unmasked = spans.filter(starts_at_zero, ~first_owing.is_null()).select("accounts", lead=first_owing - first)
    leads = fetch(unmasked.group_by("lead").agg(loans=nw.col("accounts").sum().cast(nw.Int64)).sort("lead")).to_pydict()
    counts = fetch_row(
        spans,
        owing=accounts_with(~first_owing.is_null()),
        oldest=accounts_with(first == months[0]),
        oldest_at_zero=accounts_with((first == months[0]) & starts_at_zero),
        young_at_zero=accounts_with((first > months[0]) & starts_at_zero & (last > first)),
        young=accounts_with((first > months[0]) & (last > first)),
    )
    masked_until = first_owing
    if sum(leads["loans"]) >= FEWEST_MASKED:
        usual = max(lead for lead, loans in zip(*leads.values(), strict=True) if loans >= max(leads["loans"]) / 10)
    elif not counts["owing"] or counts["young_at_zero"] > max(counts["young"] / 2, FEWEST_MASKED):
        usual = len(months) + months[-1] - months[0]  # the tape is shorter than the mask
    elif leads["loans"]:
        return spans.filter(starts_at_zero).select("loan", masked_until=masked_until)
    else:
        return None
    # A loan that has not shown a balance yet is open while it is young and still reported.
    is_young = last < first + usual
    if counts["oldest_at_zero"] <= counts["oldest"] / 2:  # so those closed before the tape began
        is_young &= first > months[0]
    never_owing = nw.when(is_young).then(nw.when(last == months[-1]).then(last + 1).otherwise(last))
    return spans.filter(starts_at_zero).select("loan", masked_until=nw.coalesce(masked_until, never_owing))
