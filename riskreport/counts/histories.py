"""The loans on the tape, by when they first went late or bad."""

from collections.abc import Callable
from dataclasses import dataclass

from riskreport.counts.cells import Cells
from riskreport.counts.cubes import Cube, Whole
from riskreport.counts.planner import Among, Planner, Request
from riskreport.loans.histories import Sight

USUAL_AGES = 24


@dataclass(frozen=True)
class Histories(Request[Cells | None]):
    """By the months on book `first_late` and `first_bad`, and by `sight`. None without a tape."""

    def plan(self, planner: Planner) -> Callable[[], Cells | None]:
        if not planner.joined.book:
            return lambda: None
        keys = Whole("first_late", USUAL_AGES), Whole("first_bad", USUAL_AGES), Whole("sight", len(Sight))
        return planner.plan(Cube(keys, Among.LOANS_ON_TAPE))
