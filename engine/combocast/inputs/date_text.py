"""Dates as people write them."""

import re
from datetime import date, datetime, timedelta
from typing import Literal

from combocast.settings import Settings

# The order of a date such as 01/02/03, which the date alone does not tell.
Order = Literal["dmy", "mdy", "ymd"]

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_NAMES.split(), 1)
    for length in (3, 4, len(name))
}
_FILLER = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|of|[年月日]")
_UNITS = {"q": "Q", "qtr": "Q", "w": "W", "wk": "W", "week": "W", "m": "M"}
_CLOCK = re.compile(r"[\sT,]+\d{1,2}:\d\d.*", re.DOTALL)
_EXCEL_EPOCH = date(1899, 12, 30)

# What each part of a date means. In a form, Y is four digits, n is fewer, and B is a month's name.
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
    "YWn": "y-w",
    "WnY": "-wy",
    "YWnn": "y-wd",
}


def day_part(text: str) -> str:
    return _CLOCK.sub("", text).strip()


def needs_order(text: str) -> bool:
    return _parts(text)[0] in ("nnY", "nnn")


def months_named(text: str) -> int:
    """12 for a bare year, 3 for a quarter, and 1 for a month or less."""
    form = _parts(text)[0]
    return 12 if form == "Y" else 3 if "Q" in form else 1


def parse_date(text: str, order: Order) -> date | None:
    form, numbers = _parts(text)
    if re.fullmatch(r"[1-7]\d{4}", text):  # a spreadsheet's date that has lost its format
        return _EXCEL_EPOCH + timedelta(int(text))
    fields = order if form == "nnn" or (form == "nnY" and order != "ymd") else _FIELDS.get(form)
    if fields is None:
        return None
    values = dict(zip(fields, numbers, strict=True))
    if form[fields.index("y")] == "n":
        values["y"] += 2000 if values["y"] < 69 else 1900
    try:
        return _date_of(values)
    except ValueError:
        return None


def parse_formatted(text: str, date_format: str) -> date | None:
    """strptime, with any time of day left out and with a week standing for its Monday."""
    pattern = re.sub(r"[\sT,]+%[HI]:.*", "", date_format)
    if re.search("%[UVW]", pattern) and not re.search("%[uwaA]", pattern):
        text, pattern = f"{text} 1", f"{pattern} %u"
    try:
        return datetime.strptime(text, pattern).date()
    except (ValueError, re.error):
        return None


def looks_like_a_date(text: str, settings: Settings) -> bool:
    """Even a wrong one, such as `2024-13`, which is better refused than left out."""
    day = day_part(text)
    if settings.date_format:
        return parse_formatted(day, settings.date_format) is not None
    return _parts(day)[0] in _FIELDS or needs_order(day) or parse_date(day, "dmy") is not None


def _parts(text: str) -> tuple[str, list[int]]:
    if compact := re.fullmatch(r"(\d{4})(\d\d)(\d\d)?", text):
        text = " ".join(compact.groups(""))
    words = re.findall(r"\d+|[^\W\d_]+", text.casefold())
    parts = [_part(word) for word in words if not _FILLER.fullmatch(word)]
    return "".join(kind for kind, _ in parts), [number for _, number in parts]


def _part(word: str) -> tuple[str, int]:
    if word.isdecimal() and len(word) in (1, 2, 4):
        return "Y" if len(word) == 4 else "n", int(word)
    return ("B", _MONTHS[word]) if word in _MONTHS else (_UNITS.get(word, "?"), 0)


def _date_of(values: dict[str, int]) -> date:
    if "w" in values:
        return date.fromisocalendar(values["y"], values["w"], values.get("d", 1))
    month = 3 * values["q"] - 2 if "q" in values else values.get("m", 1)
    return date(values["y"], month, values.get("d", 1))
