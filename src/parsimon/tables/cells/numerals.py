"""Numbers as people type them: with marks, money, percentages, brackets, units and clocks."""

import re
from collections.abc import Iterable
from typing import Literal

import numpy as np

from parsimon.runtime.arrays import Bools, Floats
from parsimon.tables.cells.shapes import Shape

type Mark = Literal[".", ","]

PERCENT, DURATION = "%", "h:mm:ss"
MARK_NAMES = {".": "points", ",": "commas"}

_CODES = (
    "AED ARS AUD BDT BGN BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY "
    "KES KRW MXN MYR NGN NOK NZD PEN PHP PKR PLN RMB RON RUB SAR SEK SGD THB TRY TWD UAH USD VND "
    "ZAR"
)
_CURRENCY = (
    rf"[A-Z]{{0,2}}\$|[¢£¥\u20a0-\u20bf฿￥円元]|{_CODES.replace(' ', '|')}"
    r"|(?:[Kk]r|Rs|Rp|Fr|RM|zł|Kč|Ft)\.?"
)
_UNIT = r"[%‰]|[°℃℉\u3380-\u33df][CF]?|[^\W\d_]{1,12}(?:/[^\W\d_]{1,6})?(?:(?<=m)9)?\.?"
_NUMERAL = re.compile(
    rf"(?P<open>\()?(?P<sign>[+-])? ?(?:(?P<before>{_CURRENCY}) *)?(?P<inner>[+(-])?"
    r"(?P<body>[.,]?9(?:[9.,' ]*9)?\.?)(?:[eE](?P<power>[+-]?9{1,3}))?"
    rf"(?P<early>\))? *(?P<after>{_CURRENCY}|{_UNIT})?(?P<close>[)-])?"
)
_BODIES = {
    ".": re.compile(r"(9*|9{1,3}(?:[, ']999)+|99?(?:,99)+,999)(?:\.9*)?"),
    ",": re.compile(r"(9*|9{1,3}(?:[. ']999)+)(?:,9+)?"),
}
_CLOCK = re.compile(
    r"(?P<sign>-)?(?:(?P<days>9+) days?,? \+?)?(?P<hours>9+):(?P<minutes>99)"
    r"(?::(?P<seconds>99)(?:\.(?P<fraction>9+))?)?(?: ?(?P<half>[AaPp])[Mm])?"
)
_ORDINALS = ("st", "nd", "rd", "th")
_ACCOUNTANTS_ZERO = re.compile(rf"(?:{_CURRENCY}) *-|- *(?:{_CURRENCY})")


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(_CURRENCY, unit))


def unit_key(unit: str) -> str:
    """What ``1 Year`` and ``2 years`` share. Short units stay: ``ms`` is not ``m``."""
    unit = unit.removesuffix(".")
    return unit.casefold().removesuffix("s") if len(unit) > 2 else unit


def other_mark(mark: Mark) -> Mark:
    return "," if mark == "." else "."


class Numerals:
    """Each cell's value if the decimal mark is a point, and if it is a comma; else NaN."""

    def __init__(self, cells: np.ndarray, shapes: Iterable[Shape]) -> None:
        self.by_mark = {mark: np.full(cells.size, np.nan) for mark in _BODIES}
        self.units = [""]
        self.unit = np.zeros(cells.size, np.int64)  # its place among the units
        self.is_padded = np.zeros(cells.size, bool)  # as 007 is
        self.is_grouped = np.zeros(cells.size, bool)  # with marks between thousands, or maybe so
        is_seen = np.zeros(cells.size, bool)
        for shape in shapes:
            is_seen[shape.places] = True
            if found := _NUMERAL.fullmatch(shape.pattern):
                self._read_numeral(shape, found, cells[shape.places[0]])
            elif found := _CLOCK.fullmatch(shape.pattern):
                self._read_clock(shape, found)
        for k in np.flatnonzero(~is_seen) if is_seen.any() else ():
            if _ACCOUNTANTS_ZERO.fullmatch(cells[k]):
                self.by_mark["."][k] = self.by_mark[","][k] = 0.0
        by_point, by_comma = (~np.isnan(values) for values in self.by_mark.values())
        self.is_number: Bools = by_point | by_comma
        self.is_ambiguous: Bools = by_point & by_comma & (self.by_mark["."] != self.by_mark[","])
        self.shows: dict[Mark, Bools] = {".": by_point & ~by_comma, ",": by_comma & ~by_point}

    @property
    def marks(self) -> set[Mark]:
        """The decimal marks that some cell leaves no doubt of."""
        return {mark for mark, is_shown in self.shows.items() if is_shown.any()}

    def values(self, mark: Mark) -> Floats:
        """``mark`` settles only the cells that could have either."""
        other = other_mark(mark)
        return np.where(self.shows[other], self.by_mark[other], self.by_mark[mark])

    def _read_numeral(self, shape: Shape, found: re.Match[str], example: str) -> None:
        signs = "".join(found[part] or "" for part in ("open", "sign", "inner", "early", "close"))
        unit = " ".join(filter(None, (found["before"], found["after"])))
        if signs not in ("", "+", "-", "()") or unit in _ORDINALS:
            return
        if unit.endswith("9"):  # as in m2
            unit = unit[:-1] + example.rstrip(".)-")[-1]
        body, digits = found["body"], shape.within(found.span("body"))
        has_zero_first = (digits[:, 0] == ord("0")) & body.startswith("9")
        power = shape.whole(found.span("power")) * (-1 if "-" in (found["power"] or "") else 1)
        power -= 2 * (unit == PERCENT)
        sign = -1.0 if signs in ("-", "()") else 1.0
        for mark, form in _BODIES.items():
            if parts := form.fullmatch(body):
                values = sign * _scaled(digits, power - body.count("9", parts.end(1)))
                if parts[1].strip("9"):  # No thousands start with a zero.
                    values[has_zero_first] = np.nan
                    self.is_grouped[shape.places] = ~has_zero_first
                self.by_mark[mark][shape.places] = values
        if body == shape.pattern and body.startswith("99"):
            self.is_padded[shape.places] = has_zero_first
        self._set_unit(shape, unit)

    def _read_clock(self, shape: Shape, found: re.Match[str]) -> None:
        days, hours, minutes, seconds = (
            shape.whole(found.span(part)) for part in ("days", "hours", "minutes", "seconds")
        )
        if found["half"]:
            hours = hours % 12 + 12 * (found["half"] in "Pp")
        clock = 3600 * hours + 60 * minutes + seconds + shape.fraction(found.span("fraction"))
        sign = -1 if found["sign"] else 1
        # Python and pandas write an hour before as "-1 day, 23:00:00".
        values = sign * 86400 * days + clock if found["days"] else sign * clock
        values[(minutes >= 60) | (seconds >= 60)] = np.nan
        for known in self.by_mark.values():
            known[shape.places] = values
        self._set_unit(shape, DURATION)

    def _set_unit(self, shape: Shape, unit: str) -> None:
        keys = [unit_key(known) for known in self.units]
        if unit_key(unit) not in keys:
            keys.append(unit_key(unit))
            self.units.append(unit)
        self.unit[shape.places] = keys.index(unit_key(unit))


def _scaled(digits: np.ndarray, power: Floats) -> Floats:
    """Rows of digits times ten to these powers, rounded as `float` would round them."""
    if digits.shape[1] <= 15 and np.abs(power).max() <= 22:  # Both factors are then exact.
        whole = (digits - ord("0")) @ 10.0 ** np.arange(digits.shape[1])[::-1]
        if np.ptp(power) == 0:
            return whole / 10.0 ** -power[0] if power[0] < 0 else whole * 10.0 ** power[0]
        return whole * 10.0 ** power.clip(0) / 10.0 ** (-power).clip(0)
    texts = np.ascontiguousarray(digits).view(f"S{digits.shape[1]}").ravel().tolist()
    return np.array([float(b"%se%d" % pair) for pair in zip(texts, power.tolist(), strict=True)])
