"""The headline figures and the selection-bias caveat in words, for page one and for the email."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from riskreport.render.tables import pick
from riskreport.wording import BLANK, Words

Results = Mapping[str, Any]
TREND_POINTS = 24
USEFUL_WORST_CASE = 0.15
PAGE_ONE_BYTES, NAMED_BYTES = 1500, 330  # of UTF-8, which tracks width in Hangul too


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    dates: str
    notes: Sequence[str]
    trend: Sequence[float | None]

    @property
    def sparkline(self) -> list[tuple[float, float]]:
        """The trend as points in a box 60 wide and 20 high."""
        trend = self.trend[-TREND_POINTS:]
        known = {index: value for index, value in enumerate(trend) if value is not None}
        if len(known) < 2:
            return []
        low, high = min(known.values()), max(known.values())
        # A steady series must look steady, so the box spans at least a tenth of the level.
        span, first, last = max(high - low, abs(high) / 10) or 1, min(known), max(known)
        return [
            (round(2 + 56 * (index - first) / (last - first), 1), round(10 - 16 * (value - (low + high) / 2) / span, 1))
            for index, value in known.items()
        ]


def headline_model(results: Results) -> Any:
    return results["models"].get(results["basis"]["headline_model"])


def tiles(results: Results, words: Words) -> list[Tile]:
    return [tile for make in (_decisions, _delinquency, _tape, _auroc, _classifier) for tile in make(results, words)]


def _trend(rows: Sequence[Any], path: str) -> list[float | None]:
    return [pick(row, path) for row in rows]


def _notes(words: Words, figures: Results, **keys: Any) -> list[str]:
    """The notes whose figure is defined."""
    return [words(f"tiles.{key}", **figures) for key, figure in keys.items() if figure is not None]


def _decisions(results: Results, words: Words) -> Iterator[Tile]:
    approval, months, period = results["approval"], results["months"], words.format_field(results["period"], "month")
    notes = _notes(words, approval, against_baseline=approval["change"], of_applications=approval["rate"])
    rate = words.format_field(approval["rate"], "pct")
    if "applications" in results["incomplete"]:
        period = words("tiles.incomplete", month=results["period"])
    why_not = words("tiles.no_declines" if approval["applications"] else "tiles.no_applications")
    yield Tile(words("tiles.approval"), rate, period, notes or [why_not], _trend(months, "approval_rate"))
    if approval["booked_amount"] is None:
        yield Tile(
            words("tiles.booked"), words.format_field(approval["booked"], "int"), period, [], _trend(months, "booked")
        )
    else:
        notes = _notes(words, approval, amount_change=approval["booked_amount_change"], in_loans=approval["booked"])
        amount = words.format_field(approval["booked_amount"], "money")
        yield Tile(words("tiles.booked_amount"), amount, period, notes, _trend(months, "booked_amount"))


def _delinquency(results: Results, words: Words) -> Iterator[Tile]:
    delinquency, basis = results["delinquency"], results["basis"]
    if not basis["outcome"]:
        return
    # The comparison leaves out any judged months that are in the baseline.
    change = "against_baseline" if delinquency["recent"]["from"] == delinquency["from"] else "recent_against_baseline"
    notes = _notes(words, delinquency, **{change: delinquency["change"]}, bad_loans=delinquency["rate"])
    if basis["outcome"] == "status":
        notes.append(words("tiles.status_as_of" if basis["outcomes_as_of"] else "tiles.status_undated", **basis))
    rate, possible = words.format_field(delinquency["rate"], "pct"), delinquency["possible"]
    if delinquency["in_doubt"]:
        rate = words("tiles.between", **possible)
        notes = _notes(words, delinquency, where_known=delinquency["rate"], bad_good_unknown=delinquency["unknown"])
    elif delinquency["unknown"] > delinquency["bad"] / 10:
        notes.append(words("tiles.with_unknown", unknown=delinquency["unknown"], **possible))
    yield Tile(
        words("tiles.delinquency"),
        rate,
        words("tiles.loans_of", months=delinquency) if delinquency["from"] else words("tiles.none_mature"),
        notes,
        _trend([month for month in results["months"] if month["mature"]], "delinquency_rate"),
    )


def _tape(results: Results, words: Words) -> Iterator[Tile]:
    book = results["book"]
    if book and book["month"] == results["period"] and "tape" in results["incomplete"]:
        yield Tile(words("tiles.book"), BLANK, words("tiles.incomplete", month=book["month"]), [], [])
        return
    if book:
        rates, by_balance = (
            [words.format_field(row[key], "pct") for row in book["past_due"]] for key in ("rate", "balance_rate")
        )
        notes = [*_notes(words, book, month_change=book["change"]), words("tiles.by_count", rates=" / ".join(rates))]
        notes += [words("tiles.by_balance", rates=" / ".join(by_balance))] if by_balance[0] != BLANK else []
        dates = words("tiles.open_loans", **book)
        yield Tile(words("tiles.book"), rates[0], dates, notes, _trend(results["book_months"], "past_due.0.rate"))
    if results["early_warning"]:
        newest = results["early_warning"][-1]
        same_age = [row for row in results["vintages"] if row["months_on_book"] == newest["months_on_book"]]
        dates = words("tiles.loans_of", months=[newest["cohort"]])
        if newest["late_rate"]["value"] is None:  # the tape has labels alone
            rate, notes = words.format_field(newest["bad_rate"], "pct"), [words("tiles.ever_bad", **newest)]
            yield Tile(words("tiles.vintage_bad"), rate, dates, notes, _trend(same_age, "rate"))
            return
        rate = words.format_field(newest["late_rate"]["value"], "pct")
        notes = _notes(words, newest, against_older=newest["change"], ever_late=rate)
        yield Tile(words("tiles.vintage"), rate, dates, notes, _trend(same_age, "late_rate"))


def _auroc(results: Results, words: Words) -> Iterator[Tile]:
    model = headline_model(results)
    if not model or not results["basis"]["outcome"]:
        return
    is_complete = model["selection_bias"]["evidence"] == "complete"
    auroc = model["selection_bias"]["auroc"] if is_complete else model["auroc"]
    band = model["selection_bias"]["band"] if is_complete else auroc["band"]
    notes = _notes(words, model["decay"], like_for_like=model["decay"]["change"])
    notes += _notes(
        words,
        auroc | {"band": band, "model": results["basis"]["headline_model"]},
        auroc_band=None if model["auroc"]["reason"] else band,
    )
    yield Tile(
        words("tiles.auroc_all" if is_complete else "tiles.auroc"),
        words.format_field(auroc["value"], "auc"),
        words("tiles.loans_of", months=model["judged"]) if model["judged"]["from"] else words("tiles.none_mature"),
        notes or [words(f"reasons.{model['auroc']['reason']}")],
        [] if is_complete and model["selection_bias"]["gap"]["value"] else _trend(model["months"], "auroc.value"),
    )


def _classifier(results: Results, words: Words) -> Iterator[Tile]:
    """The headline of a report that has no outcome."""
    for name, task in results["classifiers"].items() if not results["basis"]["outcome"] else ():
        if task["best"]:
            value = words.format_field(task["models"][task["best"]][task["ranked_by"]], "auc")
            yield Tile(words("tiles.classifier", **task), value, name, [task["best"]], [])
            return


def verdict(results: Results, words: Words) -> str:
    statuses = [finding["status"] for finding in results["findings"] if not finding["standing"]]
    counts = {name: statuses.count(name) for name in ("red", "amber", "green", "unassessed")}
    keys = [results["status"], *["some_unassessed"] * (0 < counts["unassessed"] < len(statuses))]
    return " ".join(words(f"verdict.{key}", **counts) for key in keys)


def alerts(results: Results) -> list[Any]:
    return [finding for finding in results["findings"] if finding["action"] and not finding["standing"]]


def fitting_page_one(results: Results) -> tuple[list[Any], list[Any]]:
    """The findings that page one has room to give in full, worst first, and the further alerts that it can name."""
    full, named, used = list[Any](), list[Any](), 0
    for finding in (finding for finding in results["findings"] if not finding["standing"]):
        if not finding["action"] and (
            finding["check"] == "feature_psi" or finding["message"] in (one["message"] for one in full)
        ):
            continue
        used += 60 + len((finding["title"] + finding["message"] + (finding["action"] or "")).encode())
        if used <= PAGE_ONE_BYTES or not full:
            full.append(finding)
        elif finding["action"] and sum(len(one["title"].encode()) for one in (*named, finding)) <= NAMED_BYTES:
            named.append(finding)
    return full, named


def caveat(results: Results, words: Words) -> list[str]:
    """What selection bias means for this report, in plain sentences."""
    finding = next(finding for finding in results["findings"] if finding["check"] == "selection_bias")
    sentences, model, share = (
        [finding["message"]],
        headline_model(results),
        results["selection_bias"]["unobserved_share"],
    )
    if finding["status"] == "unassessed" and share is not None:
        sentences.insert(0, words("caveat.share", share=share))
    flag = model["selection_bias"] if model else None
    if not flag or flag["evidence"] == "complete":
        return sentences
    approved = model["auroc"]["value"]
    if flag["evidence"] == "measured":
        sentences.append(
            words("caveat.measured", approved=approved, covered=flag["sample"]["covered_share"], **flag["auroc"])
        )
    if flag["what_if"]:
        key = "caveat.what_if_too" if flag["evidence"] == "measured" else "caveat.what_if"
        sentences.append(words(key, approved=approved, **flag["what_if"][-1]["auroc"]))
    worst = flag["worst_case"]
    if worst["low"] is not None and worst["high"] - worst["low"] < USEFUL_WORST_CASE:
        sentences.append(words("caveat.worst_case", **worst))
    return sentences
