"""What a section is, and what its view can draw on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Generic, TypeVar

from riskreport.blocks import Block, Level, Tile, Zone
from riskreport.config import Settings
from riskreport.config.thresholds import Thresholds
from riskreport.counts.planner import Request
from riskreport.months import Months
from riskreport.sections.core.checks import Check, Verdict
from riskreport.sections.core.results import Basis, Results
from riskreport.sections.core.study import Study
from riskreport.wording import Words

Result = TypeVar("Result")
OfModel = TypeVar("OfModel")


@dataclass(frozen=True)
class Page:
    results: Results
    settings: Settings
    t: Words
    model: str | None  # the scorecard in view: the headline model, or each in turn

    @property
    def basis(self) -> Basis:
        return self.results.basis

    @property
    def thresholds(self) -> Thresholds:
        return self.settings.thresholds

    def show(self, value: object, style: str) -> str:
        return self.t.format_field(value, style)

    def why(self, reason: str | None) -> str:
        return self.t(f"reasons.{reason}") if reason else ""

    def of_model(self, models: dict[str, OfModel]) -> OfModel | None:
        return models.get(self.model or "")

    @property
    def is_headline(self) -> bool:
        return self.model == self.basis.headline_model

    def table_name(self, name: str) -> str:
        """For a table that each scorecard has one of."""
        return name if self.is_headline else f"{name}.{self.model}"

    def thin_tile(self, label: str, dates: str, count: float) -> Tile:
        """In place of a headline from too few cases."""
        return Tile(label, self.show(None, "pct"), dates, [self.t("tiles.too_few", count=count)])

    def baseline_zone(self, months: Months | None = None) -> Zone:
        months = months or self.basis.baseline
        return Zone(months.from_, months.to, self.t("legend.baseline"), "baseline")

    def amber_level(self, y: float | None) -> Level:
        return Level(y, self.t("legend.amber"), "amber", "dotted")


@dataclass(frozen=True)
class Section(Generic[Result]):
    """`result` is a dataclass. Its fields are keys of results.json, and those of its `models` go under each model."""

    result: type[Result]
    analyse: Callable[[Study], tuple[Result, Sequence[Verdict]]]
    view: Callable[[Result, Page], Iterable[Block]]
    _: KW_ONLY
    requests: Sequence[Request[Any]] = ()
    checks: Sequence[Check] = ()
    tiles: Callable[[Result, Page], Iterable[Tile]] | None = None  # for page one
    is_of_each_scorecard: bool = False  # its view is then shown once for each
