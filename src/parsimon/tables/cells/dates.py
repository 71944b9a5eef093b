"""Dates as people and spreadsheets write them. A moment is a number of seconds since 1970."""

import re
from collections.abc import Iterable
from typing import Literal

import numpy as np

from parsimon.runtime.arrays import Bools, Floats
from parsimon.tables.cells.shapes import Shape

type Order = Literal["day-first", "month-first"]

ORDERS: tuple[Order, Order] = ("day-first", "month-first")
DAY = 86_400
FIRST_YEAR = 1950  # of the hundred that two digits stand for, unless a column shows otherwise
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)

_YEARS = (1000, 2999)
_SERIALS, SERIAL_OF_1970 = (10_000, 80_000), 25_569  # a spreadsheet's days, from 1927 to 2119
_RUN_TOGETHER = (1800_01_01, 2199_12_31)
_MONTH_NUMBERS = {
    spelling.lower(): k for k, name in enumerate(MONTHS, 1) for spelling in (name, name[:3])
} | {"sept": 9}
_NAME = rf"(?P<name>{'|'.join(_MONTH_NUMBERS)})\.?"
_YEAR, _ANY_YEAR = "(?P<year>9999)", "(?P<year>9999|99)"
_DAY = "(?P<day>99?)(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = (
    r"(?:(?:t|,? +|:)(?P<hour>99?):(?P<minute>99)(?::(?P<second>99)(?:[.,](?P<fraction>9+))?)?"
    r"(?: ?(?P<half>[ap])m)? ?(?:z|utc|gmt)?(?:(?P<zone>[+-])(?P<ahead>99):?(?P<more>99)?)?)?"
)
_DAYS = (
    rf"{_YEAR}[-/.年](?P<month>99?)[-/.月](?P<day>99?)日?",
    rf"(?P<day>99?)\. ?(?P<month>99?)\. ?{_YEAR}",  # No country writes points and the month first.
    r"(?P<day>99)\.(?P<month>99)\.(?P<year>99)",
    rf"(?P<one>99?)[-/](?P<two>99?)[-/]{_ANY_YEAR}",
    rf"{_DAY}\.?[-/ ]?{_NAME}[-/, ]*{_ANY_YEAR}",
    rf"{_NAME}[-/ ]{_DAY}[-/, ]+{_ANY_YEAR}",
    rf"{_YEAR}[-/ ]{_NAME}[-/ ]{_DAY}",
)
_PERIODS = (
    rf"{_YEAR}(?:[-/]|\s?m)(?P<month>99)",
    rf"{_YEAR}[m/年](?P<month>99?)月?",
    rf"(?P<month>99?)/{_YEAR}",
    rf"{_NAME}[-/ ]?{_YEAR}",
    rf"{_NAME}-(?P<year>99)",
    rf"{_YEAR}[-/ ]{_NAME}",
    rf"{_YEAR}[-/: ]?q(?P<quarter>9)",
    rf"q(?P<quarter>9)[-/ ]?{_YEAR}",
)
_FORMS = [*(f"(?i){_WEEKDAY}{day}{_CLOCK}" for day in _DAYS), *(f"(?i){p}" for p in _PERIODS)]
_MAYBE_DATE = re.compile(r"(?i).*(?:9[-/.,年mq: ]+9|[a-z][-/., ]*99|99[-/ ][a-z])")
_FIELDS = ("year", "month", "day", "one", "two", "quarter", "hour", "minute", "second")


class Dates:
    """The fields of each cell that looks like a date. Other cells have no year."""

    def __init__(self, size: int, shapes: Iterable[Shape]) -> None:
        self._year = np.full(size, np.nan)
        self._month, self._day, self._clock = np.ones(size), np.ones(size), np.zeros(size)
        self._is_short = np.zeros(size, bool)  # with two digits for the year
        self._can_swap = np.zeros(size, bool)  # read with the day first, as 01/02/2024 may be
        self.ahead = np.zeros(size)  # of UTC, in seconds
        for shape in shapes:
            if _MAYBE_DATE.match(shape.pattern):
                matches = (re.fullmatch(form, shape.pattern) for form in _FORMS)
                if found := next(filter(None, matches), None):
                    self._read(shape, found)
        # Databases write 9999-12-31 and 0000-00-00 for no date.
        self.is_never: Bools = np.isin(self._year, (0, 9999)) & ~self._is_short
        is_over = {"day-first": self._day > 12, "month-first": self._month > 12}
        self.shows = {order: self._can_swap & is_over[order] for order in ORDERS}
        self.is_ambiguous: Bools = (
            self._can_swap & (self._day != self._month) & (np.maximum(self._day, self._month) <= 12)
        )

    def _read(self, shape: Shape, found: re.Match[str]) -> None:
        parts, places = found.groupdict(), shape.places
        field = {name: shape.whole(found.span(name)) for name in _FIELDS if parts.get(name)}
        month: Floats | float
        if "quarter" in field:
            month = 3 * field["quarter"] - 2
        elif parts.get("name"):
            month = _MONTH_NUMBERS[parts["name"].lower()]
        else:
            month = field["two"] if "two" in field else field["month"]
        if not field.keys() & {"day", "one"} and np.max(month) > 12:
            return  # Seasons such as 2011-12 and 2012-13 are no months.
        self._year[places], self._month[places] = field["year"], month
        self._day[places] = field.get("day", field.get("one", 1))
        self._is_short[places] = len(parts["year"]) == 2
        self._can_swap[places] = "one" in field
        if "hour" in field:
            hour = field["hour"]
            if parts["half"]:
                hour = hour % 12 + 12 * (parts["half"] in "Pp")
            seconds = field.get("second", 0) + shape.fraction(found.span("fraction"))
            clock = 3600 * hour + 60 * field["minute"] + seconds
            self._clock[places] = np.where((clock <= DAY) & (field["minute"] < 60), clock, np.nan)
        if parts.get("zone"):
            ahead = 3600 * shape.whole(found.span("ahead")) + 60 * shape.whole(found.span("more"))
            self.ahead[places] = ahead if parts["zone"] == "+" else -ahead

    @property
    def orders(self) -> set[Order]:
        """The orders that some cell leaves no doubt of."""
        return {order for order, is_shown in self.shows.items() if is_shown.any()}

    @property
    def first_year(self) -> int:
        """Where the century starts that keeps the two-digit years closest together."""
        years = np.unique(self._year[self._is_short])
        if years.size == 0:
            return FIRST_YEAR
        gaps = np.diff(years, append=years[0] + 100)
        last = FIRST_YEAR + (years[gaps.argmax()] - FIRST_YEAR) % 100
        return int(last + gaps.max() // 2 - 99)

    def moments(self, order: Order | None, first_year: int) -> Floats:
        """By the clock on the wall; NaN for no date. ``order`` settles only the ambiguous."""
        year = np.where(self._is_short, first_year + (self._year - first_year) % 100, self._year)
        is_swapped = self.shows["month-first"] | (self.is_ambiguous & (order == "month-first"))
        month = np.where(is_swapped, self._day, self._month)
        day = np.where(is_swapped, self._month, self._day)
        return _midnights(year, month, day) + self._clock


def _midnights(year: Floats, month: Floats, day: Floats) -> Floats:
    is_valid = (year >= _YEARS[0]) & (year <= _YEARS[1]) & (month >= 1) & (month <= 12)
    months = np.where(is_valid, 12 * (year - _YEARS[0]) + month - 1, 0).astype(np.int64)
    calendar = np.datetime64(f"{_YEARS[0]}-01") + np.arange(months.max(initial=0) + 2).astype(
        "m8[M]"
    )
    firsts = calendar.astype("datetime64[D]").astype(float)
    days = firsts[months] + day - 1
    return np.where(is_valid & (day >= 1) & (days < firsts[months + 1]), DAY * days, np.nan)


def are_run_together(low: Floats | float, high: Floats | float) -> Bools:
    """Whether numbers in this range could be dates like 20240131."""
    return np.asarray((low >= _RUN_TOGETHER[0]) & (high <= _RUN_TOGETHER[1]))


def from_numbers(numbers: Floats) -> Floats:
    """Numbers like 20240131, and a spreadsheet's count of days; NaN for any other."""
    is_joined = are_run_together(numbers, numbers) & (numbers % 1 == 0)
    joined = np.where(is_joined, numbers, np.nan)
    moments = _midnights(joined // 10_000, joined // 100 % 100, joined % 100)
    is_serial = (numbers >= _SERIALS[0]) & (numbers <= _SERIALS[1])
    return np.where(is_serial, np.round(DAY * (numbers - SERIAL_OF_1970)), moments)


def written(moment: float) -> str:
    text = str(np.datetime64(int(np.floor(moment)), "s"))
    return text.replace("T", " ").removesuffix(" 00:00:00")
