"""Finds the numbers and dates in prose, each with the precision that it claims."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)
_END = r"(?![\w%]|[.,]\d)"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4})"
_DATES = [
    re.compile(rf"(?<![\w.]){form}{_END}")
    for form in (
        rf"{_YEAR}-(?P<month>0[1-9]|1[0-2])(?:-(?P<day>\d\d))?",
        rf"{_DAY} {_MONTH}(?:,? {_YEAR})?",
        rf"{_MONTH} {_DAY}(?:,? {_YEAR})?",
        rf"{_MONTH},? {_YEAR}",
    )
]
_SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "mn": 1e6, "million": 1e6}
_SCALES |= {"b": 1e9, "bn": 1e9, "billion": 1e9, "trillion": 1e12}
_NUMBER = re.compile(
    r"""(?P<bound>\b(?i:above|below|over|under|beyond|within|exceed(?:s|ed|ing)?
            |than|at\ least|at\ most)\ ±?|[<>]=?\ ?)?
        (?P<minus>(?<![\w%)-])[-−])?[$€£¥]?
        (?:(?<![A-Za-z\d_.])|(?<=USD|EUR|GBP))
        (?P<digits>\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+)
        (?:[eE](?P<power>[-+]?\d\d?)\b)?
        (?:(?P<percent>\s?(?:%|per\ ?cent(?:age)?\b|pp\b))
          |(?P<scale>(?:[kKmMB]|mn|bn|\ (?:thousand|million|billion|trillion|bn))\b))?""",
    re.VERBOSE,
)
_RANGE = re.compile(r" (?:to|and|or) | ?[-\N{EN DASH}] ?")
# List numbers and the names of our two intervals claim nothing about the data.
_NO_CLAIM = re.compile(
    r"^\s*\d\d?[.)]\s|(?:80% (?:and|or) )?\b(?:80|95)% (?:\w+ )?(?:interval|band|range|bound)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Number:
    text: str
    value: float  # a percentage as a fraction
    slack: float = 0.0  # what rounding may have hidden
    is_percent: bool = False
    is_bound: bool = False  # as in "above 20%" or "> 0.2"
    in_range: "Number | None" = None  # with the unit of the next, as in "3.6 to 4.3 million"

    @property
    def is_count(self) -> bool:
        return self.text.isdigit() and self.value <= 366

    def stands_for(self, value: float) -> bool:
        """Words may carry the sign ("fell by 3"), but a written minus must be right."""
        value = value if self.value < 0 else abs(value)
        return abs(value - self.value) <= self.slack * 1.001 + 1e-12


@dataclass(frozen=True)
class Day:
    """A date, or as much of one as was written."""

    text: str
    year: int | None
    month: int | None = None
    day: int | None = None

    def stands_for(self, other: "Day") -> bool:
        parts = ((self.year, other.year), (self.month, other.month), (self.day, other.day))
        return all(mine in (None, theirs) for mine, theirs in parts)


def figures_in(text: str) -> Iterator[Number | Day]:
    text = _NO_CLAIM.sub(" ", text)
    for form in _DATES:
        yield from map(_day, form.finditer(text))
        text = form.sub(" ", text)
    for found, following in pairwise([*_NUMBER.finditer(text), None]):
        assert found
        number, has_unit = _number(found, found), found["percent"] or found["scale"]
        if following and not has_unit and _RANGE.fullmatch(text, found.end(), following.start()):
            number = replace(number, in_range=_number(found, following))
        yield number


def _day(found: re.Match[str]) -> Day:
    year, month, day = (found.groupdict().get(part) for part in ("year", "month", "day"))
    assert month
    number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
    return Day(found[0], int(year) if year else None, number, int(day) if day else None)


def _number(found: re.Match[str], units: re.Match[str]) -> Number:
    unit = _SCALES[units["scale"].strip().lower()] if units["scale"] else 1.0
    unit *= 10.0 ** int(found["power"] or 0) / (100 if units["percent"] else 1)
    value = float(found["digits"].replace(",", "")) * unit * (-1 if found["minus"] else 1)
    text, slack = found[0].removeprefix(found["bound"] or ""), _last_place(found["digits"]) / 2
    return Number(text, value, slack * unit, bool(units["percent"]), bool(found["bound"]))


def _last_place(written: str) -> float:
    """12,000 may be 12,345 rounded, but at least two digits must be right."""
    whole, _, decimals = written.replace(",", "").partition(".")
    if decimals or not ("," in written or len(whole) > 4):
        return 10.0 ** -len(decimals)
    return 10.0 ** min(len(whole) - len(whole.rstrip("0")), len(whole) - 2, 18)
