"""Dates as people write them. Day first or month first is decided from the whole column."""

import re
from collections.abc import Collection
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

import numpy as np

from combocast.core.calendar import periods_of
from combocast.core.errors import UserError
from combocast.core.frequency import FREQUENCIES, DateType
from combocast.inputs.wording import quoted, some
from combocast.settings import Settings

# The order of a date such as 01/02/03, which the date alone does not tell.
Order = Literal["dmy", "mdy", "ymd"]
Reading = dict[str, date | None]

_WORDS: dict[Order, str] = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_SET_THE_FORMAT = (
    "Set `date_format`, such as '%d/%m/%Y' for day first or '%m/%d/%Y' for month first."
)


# In English, German, French, Spanish, Italian, Portuguese and Dutch.
_NAMES = """
    january januar jänner janvier enero gennaio janeiro januari,
    february februar février febrero febbraio fevereiro februari,
    march märz mrz mars marzo março maart mrt, april avril abril aprile,
    may mai mayo maggio maio mei, june juni juin junio giugno junho,
    july juli juillet julio luglio julho, august août agosto augustus,
    september septembre septiembre settembre setembro, october oktober octobre octubre ottobre
    outubro, november novembre noviembre novembro,
    december dezember décembre diciembre dicembre dezembro
"""
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_NAMES.split(","), 1)
    for name in names.split()
    for length in (3 + name.startswith("jui"), 4, len(name))
}
_FILLER = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|of|actuals?|[年月日]")
_UNITS = {
    word: word[0].upper() for word in ("q", "qtr", "quarter", "w", "wk", "week", "m", "p", "period")
}
_PERIODS = {"B": "month", "Mn": "number", "n": "number", "Pn": "period", "Wn": "week"}
_PERIODS |= {"Qn": "quarter", "nQ": "quarter", "S": "calendar_quarter"}
_SPANS = {(1, 3): 1, (4, 6): 2, (7, 9): 3, (10, 12): 4}  # such as `Jan-Mar`
_CLOCK = re.compile(r"(?<![\sT,])[\sT,]+\d{1,2}:\d\d.*", re.DOTALL)
_ISO = "%Y-%m-%d"
_EXCEL_EPOCH = date(1899, 12, 30)

# What each part of a date means. In a form, Y is four digits, n is fewer, B is a month's name,
# and S is a quarter that is named by its span of months.
_FIELDS = {
    "Y": "y",
    "Yn": "ym",
    "nY": "my",
    "YMn": "y-m",
    "Ynn": "ymd",
    "BY": "my",
    "Bn": "my",
    "YB": "ym",
    "nB": "ym",
    "nBY": "dmy",
    "nBn": "dmy",
    "BnY": "mdy",
    "Bnn": "mdy",
    "YBn": "ymd",
    "YQn": "y-q",
    "QnY": "-qy",
    "Qnn": "-qy",
    "nQY": "q-y",
    "SY": "qy",
    "YS": "yq",
    "YWn": "y-w",
    "WnY": "-wy",
    "YWnn": "y-wd",
}
_UNIT_OF_FIELD: dict[str, DateType] = {"d": "day", "w": "week", "m": "month", "y": "year"}


class Period(NamedTuple):
    """Of any year. The unit of a bare number is `number`."""

    unit: str
    number: int


def read_days(
    texts: Collection[str], settings: Settings, are_scattered: bool = False
) -> tuple[Reading, list[str]]:
    """Each text's date, or None, and what had to be assumed. A side table's are scattered."""
    if pattern := settings.date_format:
        # Real date cells may stand among those that need the format.
        return {x: _parse_formatted(x, pattern) or _parse_formatted(x, _ISO) for x in texts}, []
    doubtful = sorted(filter(needs_order, texts))
    sure = {text: _parse_date(text, "ymd") for text in set(texts).difference(doubtful)}
    if not doubtful:
        _refuse_januarys(sure, settings)
        return sure, []
    readings = {
        order: sure | {text: _parse_date(text, order) for text in doubtful}
        for order in get_args(Order)
    }
    order = _choose(readings, doubtful, settings, are_scattered)
    _refuse_half_converted(readings[order], doubtful)
    return readings[order], [f"Dates such as {quoted(doubtful[-1])} are {_WORDS[order]}."]


def _choose(
    readings: dict[Order, Reading], doubtful: list[str], settings: Settings, are_scattered: bool
) -> Order:
    failures = {order: [*map(days.get, doubtful)].count(None) for order, days in readings.items()}
    orders = [order for order in readings if failures[order] == min(failures.values())]
    best, *others = sorted(orders, key=lambda order: -_fit(readings[order], settings))
    rivals = [order for order in others if readings[order] != readings[best]]
    if failures[best] or not rivals:
        return best
    fit, second = _fit(readings[best], settings), _fit(readings[rivals[0]], settings)
    # Rows that may crowd into a period fit a wrong reading far more easily.
    fits_best = fit >= 0.5 and second < (0.5 if settings.repeated_rows == "sum" else 0.9) * fit
    if fits_best and (not are_scattered or _are_periods_own(readings[best], doubtful, settings)):
        return best
    if are_scattered and "dmy" in orders and all("." in text for text in doubtful):
        return "dmy"  # as in every country that writes its dates with points
    one, other = readings[best], readings[rivals[0]]
    text = next(text for text in doubtful if one[text] != other[text])
    raise UserError(
        f"In {quoted(settings.date_variable)}, {quoted(text)} may be {one[text]} or {other[text]}, "
        f"and `date_type: {settings.date_type}` does not settle it. {_SET_THE_FORMAT}"
    )


def _are_periods_own(reading: Reading, texts: list[str], settings: Settings) -> bool:
    """Firsts of months, or one day of the week. Other dates may be in a row by chance."""
    days = [day for text in texts if (day := reading[text])]
    if settings.date_type == "week":
        return len({day.weekday() for day in days}) == 1
    return bool(settings.frequency.months) and all(day.day == 1 for day in days)


def _fit(reading: Reading, settings: Settings) -> float:
    """1 if the dates fill consecutive periods, one date to each."""
    days = np.array(sorted(set(filter(None, reading.values()))), "datetime64[D]")
    periods = np.unique(periods_of(days, settings.frequency))
    if len(periods) < 2:
        return 0.0
    crowd = 0 if settings.repeated_rows == "sum" else len(days)
    return len(periods) / max(int(periods[-1] - periods[0]) + 1, crowd)


def _refuse_januarys(reading: Reading, settings: Settings) -> None:
    """A spreadsheet in the other convention turns the firsts of the months into January's days."""
    days = set(filter(None, reading.values()))
    is_crowded = len(days) > len({day.year for day in days})
    in_january = all(day.month == 1 and day.day <= 12 for day in days)
    if 0 < settings.frequency.months < 12 and is_crowded and in_january:
        raise UserError(
            f"All dates in {quoted(settings.date_variable)} are in early January "
            f"({some(sorted(days))}): a spreadsheet has probably swapped their days and months. "
            "To swap them back, set `date_format: '%Y-%d-%m'`."
        )


def _refuse_half_converted(reading: Reading, doubtful: list[str]) -> None:
    """A spreadsheet in the other convention swaps the dates that it can, and leaves the rest."""
    texts = set(doubtful)
    left = [day.day for text, day in reading.items() if day and text in texts]
    converted = [day.day for text, day in reading.items() if day and text not in texts]
    if left and len(set(converted)) > 1 and max(converted) <= 12 < min(left):
        raise UserError(
            f"Dates after the 12th are text, such as {quoted(doubtful[0])}, and the others are "
            "not: a spreadsheet has probably swapped their days and months. Import the dates "
            "again as text, or set `date_format` to accept them as they are."
        )


def day_part(text: str) -> str:
    return _CLOCK.sub("", text).strip()


def needs_order(text: str) -> bool:
    return _parts(text)[0] in ("nnY", "nnn")


def unit_named(text: str, date_format: str | None = None) -> DateType:
    """The stretch that it names: `2024-W05` is a week, and anything unknown is a day."""
    if date_format and _parse_formatted(text, date_format):
        if re.search("%[djUVWcx]", date_format):
            return "week" if _has_week_alone(date_format) else "day"
        return "month" if re.search("%[mbB]", date_format) else "year"
    form = _parts(text)[0]
    if "Q" in form or "S" in form:
        return "quarter"
    fields = _FIELDS.get(form, "d")
    return next(unit for field, unit in _UNIT_OF_FIELD.items() if field in fields)


def months_spanned(text: str, date_format: str | None) -> int:
    """12 for a year, 3 for a quarter, 1 for a month, and 0 for a week or a day."""
    return FREQUENCIES[unit_named(text, date_format)].months


def full_year(digits: int) -> int:
    """From its last two."""
    return digits + (2000 if digits < 69 else 1900)


def _has_week_alone(pattern: str) -> bool:
    return bool(re.search("%[UVW]", pattern)) and not re.search("%[uwaA]", pattern)


def _parse_date(text: str, order: Order) -> date | None:
    form, numbers = _parts(text)
    if re.fullmatch(r"[1-7]\d{4}", text):  # a spreadsheet's date that has lost its format
        return _EXCEL_EPOCH + timedelta(int(text))
    fields = order if form == "nnn" or (form == "nnY" and order != "ymd") else _FIELDS.get(form)
    if fields is None:
        return None
    values = dict(zip(fields, numbers, strict=True))
    if form[fields.index("y")] == "n":
        values["y"] = full_year(values["y"])
    try:
        return _date_of(values)
    except ValueError:
        return None


def _parse_formatted(text: str, date_format: str) -> date | None:
    """strptime, with any time of day left out and with a week standing for its Monday."""
    pattern = re.sub(r"[\sT,]+%[HI]:.*", "", date_format)
    if _has_week_alone(pattern):
        text, pattern = f"{text} 1", f"{pattern} %u"
    try:
        return datetime.strptime(text, pattern).date()
    except (ValueError, re.error):
        return None


def looks_like_a_date(text: str, settings: Settings) -> bool:
    """Even a wrong one, such as `2024-13`, which is better refused than left out."""
    day = day_part(text)
    if settings.date_format:
        return _parse_formatted(day, settings.date_format) is not None
    return _parts(day)[0] in _FIELDS or needs_order(day) or _parse_date(day, "dmy") is not None


def period_in(text: str) -> Period | None:
    """Such as `Jul`, `Q1` or `P13`, if that is all that `text` holds."""
    form, numbers = _parts(text)
    return Period(_PERIODS[form], max(numbers)) if form in _PERIODS else None


def holds_a_date(text: str) -> bool:
    """A month or a day with other words about it, as in `Dec 2024 (p)`."""
    return _parts(text)[0].strip("?P") in ("BY", "Bn", "Yn", "Ynn", "nnY", "nBY", "BnY")


@lru_cache(2**14)  # each date is asked several questions
def _parts(text: str) -> tuple[str, tuple[int, ...]]:
    if compact := re.fullmatch(r"(\d{4})(\d\d)(\d\d)?", text):
        text = " ".join(compact.groups(""))
    words = re.findall(r"\d+|[^\W\d_]+", text.casefold())
    parts = [_part(word) for word in words if not _FILLER.fullmatch(word)]
    form, numbers = "".join(kind for kind, _ in parts), [number for _, number in parts]
    if (at := form.find("BB")) >= 0 and (span := tuple(numbers[at : at + 2])) in _SPANS:
        form, numbers[at : at + 2] = form.replace("BB", "S", 1), [_SPANS[span]]
    return form, tuple(numbers)


def _part(word: str) -> tuple[str, int]:
    if word.isdecimal() and len(word) in (1, 2, 4):
        return "Y" if len(word) == 4 else "n", int(word)
    return ("B", _MONTHS[word]) if word in _MONTHS else (_UNITS.get(word, "?"), 0)


def _date_of(values: dict[str, int]) -> date:
    if "w" in values:
        return date.fromisocalendar(values["y"], values["w"], values.get("d", 1))
    month = 3 * values["q"] - 2 if "q" in values else values.get("m", 1)
    return date(values["y"], month, values.get("d", 1))
