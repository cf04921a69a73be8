"""The columns that the config asks of each source, under the aliases that the rest of the code knows them by."""

from riskreport.config import Settings
from riskreport.config.outcome import Outcome
from riskreport.errors import DataError
from riskreport.loans.conditions import condition_fields
from riskreport.loans.outcomes import WORD_CODE, markers
from riskreport.loans.runs import AMOUNTS
from riskreport.months import UNDATED
from riskreport.names import name_key
from riskreport.sources import Field, Kind, Unit


def application_fields(settings: Settings) -> dict[str, Field]:
    given, outcome = settings.applications, settings.outcome
    mixed = given.decision is not None and given.decision.declined != ()  # some files may hold declines alone
    fields = {}
    for alias, key, kind, optional, unit in (
        ("id", "id", Kind.ID, False, None),
        ("loan_id", "loan_id", Kind.ID, mixed, None),
        ("date", "date", Kind.DATE, False, None),
        ("booked", "booked_on", Kind.DATE, mixed, None),
        ("amount", "amount", Kind.NUMBER, mixed, Unit.AMOUNT),
        ("count", "count", Kind.NUMBER, False, Unit.COUNT),
        ("weight", "weight", Kind.NUMBER, False, None),
        ("chance", "approval_probability", Kind.NUMBER, mixed, None),
    ):
        if column := getattr(given, key):
            fields[alias] = Field(column, kind, f"applications.{key}", optional, unit=unit)
    if decision := given.decision:
        labels = decision.approved + decision.not_taken_up + decision.declined + decision.exclude
        fields["decided"] = Field(decision.column, Kind.LABEL, "applications.decision.column", labels=labels)
    for index, column in enumerate(given.segments):
        fields[f"segment_{index}"] = Field(column, Kind.LABEL, "applications.segments", mixed)
    for index, column in enumerate(given.protected):
        fields[f"protected_{index}"] = Field(column, Kind.LABEL, "applications.protected")
    fields |= condition_fields(settings, given.keep, "applications.keep")
    fields |= condition_fields(settings, given.drop, "applications.drop")
    for index, column in enumerate(given.decline_reason):
        fields[f"reason_{index}"] = Field(column, Kind.LABEL, "applications.decline_reason", optional=True)
    for index, column in enumerate(given.features):
        fields[f"feature_{index}"] = Field(column, Kind.FEATURE, "applications.features", mixed)
    for index, (name, model) in enumerate(settings.models.items()):
        kind = Kind.LABEL if model.order else Kind.NUMBER
        fields[f"score_{index}"] = Field(model.score, kind, f"models.{name}.score", mixed, model.missing)
        fields |= condition_fields(settings, model.applies_to, f"models.{name}.applies_to")
        if model.pd:
            fields[f"pd_{index}"] = Field(model.pd, Kind.NUMBER, f"models.{name}.pd", mixed, model.missing)
    for index, (name, task) in enumerate(settings.classifiers.items()):
        for position, column in enumerate((task.actual, *task.predicted.values())):
            fields[f"class_{index}_{position}"] = Field(column, Kind.LABEL, f"classifiers.{name}", mixed)
    if outcome and outcome.bureau:
        fields["bureau"] = Field(outcome.bureau.column, Kind.LABEL, "outcome.bureau.column", optional=True)
    if outcome and not outcome.source:
        fields |= _outcome_fields(outcome, outcome.column_name, optional=mixed and not outcome.known_for_all)
    if not fields and not settings.has_tape:
        raise DataError(
            "The config names no column. Give applications a date or a decision, or add an outcome.", code="no_columns"
        )
    return fields


def record_fields(outcome: Outcome) -> dict[str, Field]:
    """Of the outcome's own source."""
    fields = {"id": Field(str(outcome.id), Kind.ID, "outcome.id")}
    if outcome.column:
        fields |= _outcome_fields(outcome, outcome.column)
    for month, column in outcome.months.items():
        for alias, field in _outcome_fields(outcome, column).items():
            fields[f"{alias}_{month}" if field.column == column else alias] = field
    if outcome.date:
        fields["date"] = Field(outcome.date.column or "the file's name", Kind.DATE, "outcome.date")
    for month, column in outcome.balance.items():
        alias = "balance" if month == UNDATED else f"balance_{month}"
        fields[alias] = Field(column, Kind.NUMBER, "outcome.balance", unit=Unit.BALANCE)
    for alias in AMOUNTS:
        if amounts := getattr(outcome, alias):
            fields[alias] = Field(amounts, Kind.NUMBER, f"outcome.{alias}", unit=Unit.BALANCE)
    return fields


def _outcome_fields(outcome: Outcome, column: str, optional: bool = False) -> dict[str, Field]:
    setting = "outcome.months" if outcome.months else "outcome.column"
    fields = {}
    words = outcome.exclude
    for alias, marker in markers(outcome).items():
        fields[alias] = Field(marker.column or column, Kind.LABEL, f"outcome.{alias}.column", optional)
        if name_key(fields[alias].column) == name_key(column):
            words += marker.values
    if outcome.bad_at_least is None:
        return {"status": Field(column, Kind.LABEL, setting, optional)} | fields
    unit = Unit.DAYS if outcome.unit == "days" else Unit.MONTHS
    past_due = Field(column, Kind.NUMBER, setting, optional, codes=words, codes_read_as=WORD_CODE, unit=unit)
    return {"past_due": past_due} | fields
