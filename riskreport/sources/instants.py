"""The date of an instant: in the lender's time zone if one is given, and otherwise as it was written."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_TIME_AND_OFFSET = (
    r"(?i)[t :](?P<hour>\d\d?):?(?P<minute>\d\d)(?::?\d\d(?:[.,]\d+)?)? ?(?P<half>[ap]m)? ?"
    r"(?:z|utc|gmt|(?:utc|gmt)?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)(?: ?[a-z]+|\[.*\])?$"
)
UTC_NAMES = ("UTC", "Etc/UTC", "GMT", "Z", "+00:00")
SET_TIMEZONE = "Set timezone in the source to the lender's own, such as Asia/Seoul or UTC."
HOUR = 60
DAY = 24 * 60
Minutes = NDArray[np.int64]


class Clock:
    """Dates one column's instants, and notices when they cannot be dated without a zone."""

    def __init__(self, zone: str | None) -> None:
        self.zone = zone
        self.offsets: set[int] = set()
        self.month_starts: set[int] = set()  # the offsets at which some instant would pass into another month
        self.utc_times: set[int] = set()  # of day, while they are few

    def dates(self, instants: pa.Array) -> pa.Array:
        """Of timestamps that carry a zone."""
        if self.zone:
            return _in_zone(instants, "UTC" if are_plain_dates(instants) else self.zone)
        if instants.type.tz in UTC_NAMES and len(self.utc_times) <= 2:
            minutes = instants.drop_null().to_numpy().astype("datetime64[m]").astype(np.int64)
            self._note_utc_times(minutes)
            self._note_month_starts(minutes)
        return instants.cast(pa.date32())

    def dates_of_text(self, written: pa.Array, days: pa.Array) -> pa.Array:
        """`days` are the dates as written. Only a time with an offset is an instant."""
        if not pc.any(pc.match_substring_regex(written, r"(?i)\d\d:?\d\d\S* ?(?:[ap]m ?)?[z+ug-]")).as_py():
            return days
        parts = pc.extract_regex(written, _TIME_AND_OFFSET)
        is_instant = pc.and_(parts.is_valid(), days.is_valid())
        if not pc.any(is_instant).as_py():
            return days
        parts = parts.filter(is_instant)

        def number(name: str) -> Minutes:
            return np.asarray(pc.utf8_lpad(parts.field(name), 1, "0").cast(pa.int64()))

        half = np.asarray(pc.utf8_lower(parts.field("half")))
        hour = number("hour")
        hour = np.where(half == "", hour, hour % 12 + 12 * (half == "pm"))
        sign = np.where(np.asarray(parts.field("sign")) == "-", -1, 1)
        offsets = sign * (number("hours") * HOUR + number("minutes"))
        midnight = np.asarray(days.filter(is_instant).cast(pa.int32()), np.int64) * DAY
        minutes = midnight + hour * HOUR + number("minute") - offsets
        if self.zone:
            instants = pa.array(minutes * 60, pa.timestamp("s", self.zone if offsets.any() else "UTC"))
            return pc.replace_with_mask(days, is_instant, self.dates(instants))
        if not offsets.any():
            self._note_utc_times(minutes)
        self.offsets.update(np.unique(offsets).tolist())
        self._note_month_starts(minutes)
        return days

    def _note_utc_times(self, minutes: Minutes) -> None:
        self.utc_times.update(np.unique(minutes % DAY).tolist())

    def _note_month_starts(self, minutes: Minutes) -> None:
        nearest = (minutes + DAY).astype("datetime64[m]").astype("datetime64[M]").astype("datetime64[m]")
        ahead = nearest.astype(np.int64) - minutes
        self.month_starts.update(np.unique(ahead[np.abs(ahead) <= 14 * HOUR]).tolist())

    def doubt(self) -> str | None:
        west = min(self.offsets, default=0)
        east = max(self.offsets, default=0)
        if east - west > HOUR and any(west < start <= east for start in self.month_starts):  # more than summer time
            return (
                f"has times with different offsets, and some fall in one month or another by the zone. {SET_TIMEZONE}"
            )
        are_midnights = all(time >= 13 * HOUR and time % 30 == 0 for time in self.utc_times)
        if 0 < len(self.utc_times) <= 2 and are_midnights and any(start > 0 for start in self.month_starts):
            return f"has instants that are all midnight east of UTC, where some fall in the next month. {SET_TIMEZONE}"
        return None


def are_plain_dates(instants: pa.Array) -> bool:
    """Many tools store a date as midnight UTC, which a western zone would move to the day before."""
    moments = instants.drop_null().to_numpy()
    return instants.type.tz in UTC_NAMES and bool((moments == moments.astype("datetime64[D]")).all())


def _in_zone(instants: pa.Array, zone: str) -> pa.Array:
    return pc.local_timestamp(instants.cast(pa.timestamp(instants.type.unit, zone))).cast(pa.date32())
