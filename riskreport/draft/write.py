"""A commented config for one file, or for applications and their tape."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from riskreport.config import settings
from riskreport.config.document import FILL_IN
from riskreport.config.source import Source
from riskreport.draft import outcome, vocabulary
from riskreport.draft.guess import Choice, Guesser
from riskreport.draft.layout import Family, Panel, by_name, families_of, holds_arrears, panel_of
from riskreport.draft.lines import Ask, Lines, list_of, may_name, nameable, names_of, text_of
from riskreport.draft.profile import Column, Profile, profile_of
from riskreport.draft.vocabulary import DECISIONS, labelled
from riskreport.errors import ConfigError
from riskreport.names import natural_order
from riskreport.sources.embedded import open_duckdb


@dataclass(frozen=True)
class Draft:
    text: str
    needs_filling: bool


@dataclass(frozen=True)
class _File:
    guess: Guesser
    panel: Panel | None
    families: list[Family]

    @classmethod
    def of(cls, profile: Profile) -> "_File":
        return cls(Guesser(profile, list(profile.columns)), panel_of(profile), families_of(profile))

    @property
    def wide(self) -> Family | None:
        return None if self.panel else next(filter(holds_arrears, self.families), None)

    @property
    def is_tape(self) -> bool:
        return bool(self.panel or self.wide)


def draft_config(paths: Sequence[str], options: dict[str, str], folder: Path, ask: Ask) -> Draft:
    """With paths relative to `folder`. `options` are source settings such as encoding."""
    try:
        sources = [Source.model_validate({"path": path, **options}) for path in paths]
    except ValidationError as error:
        problem = error.errors()[0]
        raise ConfigError(
            f"--{problem['loc'][0]} {problem['msg'].removeprefix('Value error, ')}.", code="bad_option"
        ) from None
    with open_duckdb(settings.Engine(), Path.cwd()) as engine:
        files = sorted((_File.of(profile_of(engine, source)) for source in sources), key=lambda file: file.is_tape)
        if len(files) > 1 and files[0].panel:
            raise ConfigError("Both files are tapes. Name them with one glob, in quotes.", code="bad_option")
        writer = _Writer(Lines(ask), files[0], files[-1], options, folder)
        return Draft("\n".join(writer.all_lines()) + "\n", needs_filling=bool(writer.out.gaps))


@dataclass(frozen=True)
class _Writer:
    out: Lines
    own: _File  # of the applications
    records: _File  # of the outcome; it may be the same
    options: dict[str, str]
    folder: Path

    def all_lines(self) -> list[str]:
        out = self.out
        guess = self.own.guess
        tape = Lines(out.ask)
        for file in (self.own, self.records):
            monthly = [one for one in file.families if file.wide and len(one.columns) >= len(file.wide.columns)]
            file.guess.take(*(column for family in monthly for column in family.columns))
        if panel := self.records.panel:  # first, so that its columns are not taken for the application's
            self.records.guess.take(panel.id)
            outcome.write_tape(tape, self.records.guess, panel)
            self._forget_what_changes(panel)
        key = self._ids()
        date = self._column("date", guess.date(), "the application date")
        decision = self._decision()
        self._column("weight", guess.weight(), "a sampling weight")
        self._column("count", guess.count(), "how many applications the row stands for")
        self._amount()
        result = Choice() if self.records.is_tape else self.records.guess.outcome(decision if not key else None)
        score = out.settle(guess.score(), "the score")
        pd = guess.pd()
        guess.take(*result.columns, *score.columns, *pd.columns)
        self._breakdowns()
        self._model(score if score.columns else out.settle(pd, "the score"), pd.sure)
        self._outcome(key, result, tape, is_dated=bool(date.columns))
        out.gaps += tape.gaps
        if unused := [one for one in guess.free if one not in out.named]:
            out.add("", f"# Not used: {list_of(column.name for column in unused)}")
        dates = [*date.columns, *([panel.month] if panel and panel.month and self.own is self.records else [])]
        body = out.lines
        out.lines = [
            f"# Check the chosen columns, and fill in each line marked {FILL_IN}. Then: riskreport run THIS_FILE",
            "",
            "# title: Personal loans",
            "# currency: USD",
            "",
            "applications:",
        ]
        self._source(self.own, dates)
        return out.lines + body

    def _source(self, file: _File, dates: Sequence[Column]) -> None:
        out = self.out
        profile = file.guess.profile
        path = profile.path if "://" in profile.path else Path(os.path.relpath(profile.path, self.folder)).as_posix()
        out.add("  source:", *(f"    {key}: {text_of(value)}" for key, value in {"path": path, **self.options}.items()))
        if not profile.has_header:
            out.add("    positions:  # the file has no header; rename these here and below")
            out.add(*(f"      {one.name}: {one.position}  # {_description(one)}" for one in profile.columns))
        formats = list(dict.fromkeys(one for column in dates for one in column.date_formats))
        if len(formats) == 1:
            out.add(f"    date_format: {formats[0]}  # days since 1960")
        elif formats:
            out.answer("    date_format", "The dates are written as", formats, f"one of {list_of(formats)}")

    def _forget_what_changes(self, panel: Panel) -> None:
        """A column that changes from month to month says nothing of the application."""
        guess = self.records.guess
        if self.own is self.records and guess.free:
            rows = guess.profile.rows_of(panel.id, *guess.free)
            loans = len({row[0] for row in rows})
            versions = [len({(row[0], row[at]) for row in rows if row[at]}) for at in range(1, len(guess.free) + 1)]
            guess.take(*(one for one, count in zip(guess.free, versions, strict=True) if count > 1.1 * loans))

    def _column(self, key: str, choice: Choice, what: str) -> Choice:
        choice = self.out.settle(choice, what)
        self.own.guess.take(self.out.column(f"  {key}", choice, what))
        return choice

    def _ids(self) -> Choice | None:
        """Returns the id of the outcome's file, if it has one of its own."""
        guess = self.own.guess
        if self.own is self.records:
            choice = Choice(self.own.panel.id) if self.own.panel else guess.id()
            if self.own.wide and not choice.columns:
                self.out.gap("  id:", "the column that identifies a loan, which a wide tape needs")
            self._column("id", choice, "what identifies an application")
            return None
        theirs = self.records.guess.profile
        unique = by_name([one for one in theirs.columns if theirs.is_unique_in_each_file(one)])
        key = self.records.panel.id if self.records.panel else next(iter(unique), None)
        joining = guess.key_to(key) if key else Choice()
        own = guess.id().sure
        if own and joining.sure is not own:
            self._column("id", Choice(own), "what identifies an application")
        is_loan_id = (own and joining.sure is not own) or (joining.sure and joining.sure.filled < joining.sure.rows)
        joining = joining if joining.columns else Choice(None, guess.free)
        self._column("loan_id" if is_loan_id else "id", joining, "the id that the other file has")
        self.records.guess.take(key)
        return Choice(key, theirs.columns) if self.records.panel or joining.sure else Choice(None, theirs.columns)

    def _amount(self) -> None:
        choice = self.own.guess.amount()
        if choice.sure:
            self._column("amount", choice, "gives the rates by amount too")
        elif choice.candidates:
            self.out.add(f"  # amount: for the rates by amount, perhaps one of {names_of(choice.candidates)}")

    def _decision(self) -> Column | None:
        out = self.out
        guess = self.own.guess
        choice = Choice() if self.own.panel else out.settle(guess.decision(), "the decision")
        column = choice.sure
        if not choice.columns:
            out.add("  # No decision was found, so every row counts as a booked loan. If there are declines, add:")
        elif not column:
            out.labels_found("  ", choice.candidates)
            out.named += choice.candidates
            out.gap(
                "  decision:", f"one of {names_of(choice.candidates)}, as below; or delete this line if all are loans"
            )
        if not column:
            out.add("  # decision: {column: COLUMN, approved: [LABEL], declined: [LABEL]}")
            return None
        plain = {key: labelled(words, list(column.labels)) for key, words in DECISIONS.items()}
        unclear = [label for label in column.labels if not any(label in labels for labels in plain.values())]
        asked = out.sort_labels(column, unclear, list(DECISIONS))
        out.add("  decision:", f"    column: {text_of(column.name)}")
        out.labels_found("    ", [column])
        if unclear and not any(asked.values()):
            out.gap(
                "    ",
                f"put each of {list_of(one for one in unclear if one in nameable(column))} in one of these lists",
            )
        out.add(*(f"    {key}: {list_of(plain[key] + asked[key])}" for key in DECISIONS))
        guess.take(column)
        if plain["declined"] and (reason := guess.choose(vocabulary.REASON, lambda one: one.labels).sure):
            self._column("decline_reason", Choice(reason), "why an application was declined")
        return column

    def _breakdowns(self) -> None:
        guess = self.own.guess
        for key, columns, comment in (
            ("segments", guess.segments(), "figures for each value"),
            ("features", guess.features(), "watched for drift"),
        ):
            if columns := [one for one in columns if one not in self.out.named]:
                self.out.add(f"  {key}: {names_of(columns)}  # {comment}")
                guess.take(*columns)
        if protected := [one for one in guess.free if vocabulary.PROTECTED.hints(one.name)]:
            self.out.add(f"  # protected: {names_of(protected)}  # for the fairness table")

    def _model(self, choice: Choice, pd: Column | None) -> None:
        out = self.out
        if not choice.columns:
            out.add(
                "",
                "# No score was found. To judge one, add:",
                "# models: {champion: {score: COLUMN, higher_is: safer}}",
            )
            return
        out.add("", "models:", "  champion:")
        score = out.column("    score", choice, "the score or grade", "delete models")
        if not score:
            out.gap("    higher_is:", "safer or riskier; for grades, write order: [A, B, C] instead")
            for one in choice.candidates:
                if one.is_number and one.codes:
                    out.add(f"    # For {text_of(one.name)}, add missing: {list_of(one.codes)}, if those mean no score")
        elif score.is_number:
            out.answer("    higher_is", f"A higher {score.name} is", ["safer", "riskier"], "safer or riskier")
            if codes := [code for code in score.codes if code not in score.words or may_name(code, score.counts[code])]:
                out.add(f"    missing: {list_of(codes)}  # codes for no score")
        else:
            grades = list_of(sorted(nameable(score), key=natural_order))
            if out.ask(f"Is {grades} the order of {score.name}, safest first?", ["yes", "no"]) == "yes":
                out.add(f"    order: {grades}")
            else:
                out.gap("    order:", f"the grades, safest first; found {grades}")
        if pd and score:
            out.add(f"    pd: {text_of(pd.name)}  # a probability from 0 to 1, for calibration")
        out.add("    # cutoff: SCORE  # the riskiest score that is approved")

    def _outcome(self, key: Choice | None, choice: Choice, tape: Lines, *, is_dated: bool) -> None:
        out = self.out
        records = self.records
        choice = out.settle(choice, "what became of the loan")
        if not (records.is_tape or choice.columns):
            out.add("", "# No outcome was found. Add one for delinquency and AUROC:")
            out.add("# outcome: {column: COLUMN, bad: [1], good: [0], window_months: 12}")
            return
        out.add("", "outcome:")
        if key:
            self._source(records, [records.panel.month] if records.panel and records.panel.month else [])
            out.column("  id", key, "the loan", "another")
        if records.panel:
            out.add(*tape.lines)
        elif wide := records.wide:
            balances = [one for one in records.families if vocabulary.BALANCE.hints(one.stem)]
            outcome.write_wide(out, wide, next(iter(balances), None))
            if flags := records.guess.outcome(None).columns:
                out.add(
                    f"  # For a report on {names_of(flags)} in place of the tape: {{column: ..., bad: [1], good: [0]}}"
                )
        else:
            outcome.write_column(out, choice, is_dated=is_dated)


def _description(column: Column) -> str:
    """Without any cell's value."""
    if column.dates:
        return "dates"
    if column.is_unique:
        return "a different value in every row"
    if not column.is_number:
        return f"{column.distinct:,} different texts"
    return f"{column.distinct:,} different numbers, of up to {len(f'{abs(column.numbers).max():.0f}')} digits"
