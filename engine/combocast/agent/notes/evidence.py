"""Whether a note bears out what the LLM took from it: the words, the dates and the size."""

import calendar
import re
import unicodedata
from collections.abc import Collection, Iterator
from datetime import date
from itertools import permutations
from math import isclose

_LEAST_QUOTED = 8  # bytes, so that a few Chinese characters count as the words that they are
_FURTHEST_DAYS = 731
_TOLERANCE = 0.02
_NUMBER = re.compile(r"\d+(?:[.,'’]\d+| \d{3}(?!\d))*")
_PART = re.compile(r"(?:\d[\d.,]*%? ?(?:-|to|and) ?)?\d[\d.,]* ?(?:%|per ?cent) of\b")
_OLD_RATE = re.compile(r"\b(?:place of|instead of|from|than|was) (\d[\d.,]*) ?(?:%|per ?cent)")
_ISO_MONTH = re.compile(r"\d{4}-(\d\d)")
_MONTHS = {
    name: number
    for names in (calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names)
    if name
}
_MONTH = rf"\b(?:{'|'.join(_MONTHS)})\b"
_DAY = r"\b\d\d?(?:st|nd|rd|th)?\b(?![.,]\d| ?%)"
_DATE = re.compile(
    rf"\d{{4}}-\d\d(?:-\d\d)?|(?:{_DAY} {_MONTH}|{_MONTH}(?: {_DAY})?)(?:,? (?:19|20)\d\d\b)?"
)
# Thousands, millions and billions; lakh and crore; 万 and 億. The history may be kept in any.
_POWERS = (0, 3, 4, 5, 6, 7, 8, 9, -3, -6)
_COUNTED = """
    one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty
"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety hundred"
_WORDS = {
    **{word: at + 1.0 for at, word in enumerate(_COUNTED.split())},
    **{word: 10.0 * (at + 2) for at, word in enumerate(_TENS.split())},
    **dict.fromkeys(("thousand", "million", "billion"), 1.0),
    "dozen": 12.0,
}
# By the start of a word, in the commonest languages of business.
_SHARES = {
    1 / 2: "half halv hälfte halb moitié mitad metade metà 半",
    1 / 3: "third drittel tiers tercio terço terzo 三分",
    1 / 4: "quarter viertel quart cuart 四分",
    1 / 5: "fifth fünftel cinquième quint 五分",
    1 / 10: "tenth zehntel dixième décim 成 割",
    1: "doubl twice doppel verdoppel dobl dobr dupli raddoppi 倍 翻",
    2: "tripl trebl dreifach verdreifach",
}


def is_quoted(quote: str, text: str) -> bool:
    """Whatever the case, spacing and marks. An ellipsis may stand for words left out."""
    pieces, whole = [_bare(piece) for piece in re.split(r"\.{3}|…", quote)], _bare(text)
    is_long = max(len(piece.encode()) for piece in pieces) >= _LEAST_QUOTED
    return is_long and all(piece in whole for piece in pieces)


def _bare(text: str) -> str:
    """Letters, and each number whole, so that neither 45 nor 5 is found in 4.5."""
    pieces = re.findall(rf"({_NUMBER.pattern})|([^\W\d_]+)", _folded(text))
    return "".join(letters or f"<{number}>" for number, letters in pieces)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def doubt_about_dates(dates: Collection[date], quote: str, text: str, written: date) -> str | None:
    """Words such as "next spring" cannot be checked, but a slip of the year or month can."""
    if not all(
        abs((day - written).days) <= _FURTHEST_DAYS or str(day.year) in text for day in dates
    ):
        return "A date is over two years from the note's, in a year that the note does not name."
    named = {_MONTHS[word] for word in re.findall(r"\w+", quote) if word in _MONTHS}
    named |= set(map(int, _ISO_MONTH.findall(quote)))
    if named and not any(
        (day.month - month) % 12 in (0, 1, 11) for day in dates for month in named
    ):
        return "Its dates are not in or next to a month that the quote names."
    return None


def has_percent(quote: str, percent: float) -> bool:
    """A change to a part of the series, such as "60% of the bill", counts only for that part."""
    parts, changes = " ".join(_PART.findall(quote)), _percents(_PART.sub(" ", quote))
    shares = [figure / 100 for figure in _figures(parts)] or [1]
    scaled = [share * change for share in shares for change in changes]
    # A new rate reads like a part: "22.5% of the price, in place of 20%".
    before = _figures(" ".join(_OLD_RATE.findall(quote)))
    rates = [
        100 * abs(100 * share / old - 1) for share in shares for old in before if old and parts
    ]
    return _is_among(abs(percent), [*_percents(parts), *scaled, *rates])


def _percents(quote: str) -> list[float]:
    """As written, as what is left, as a multiple, or from two figures such as two prices."""
    figures, shares = _figures(quote), _shares(quote)
    found = [*figures, *shares]
    found += [abs(100 - number) for number in found]
    found += [100 * abs(figure - 1) for figure in figures]
    found += [count * share for count in figures for share in shares]
    for first, second in permutations(filter(None, figures), 2):
        found += [100 * first / second, 100 * abs(first / second - 1), (first + second) / 2]
    return found


def has_amount(quote: str, amount: float) -> bool:
    """As written, or from two figures: their sum, difference, product or midpoint."""
    found = [*(figures := _figures(quote))]
    for first, second in permutations(figures, 2):
        found += [first + second, first - second, first * second, (first + second) / 2]
    return any(_is_among(abs(amount) / 10**power, found) for power in _POWERS)


def _is_among(size: float, found: list[float]) -> bool:
    return any(isclose(size, number, rel_tol=_TOLERANCE) for number in found)


def _figures(quote: str) -> list[float]:
    text = _folded(_DATE.sub("", quote))
    written = [number for digits in _NUMBER.findall(text) for number in _readings(digits)]
    spelt = [_WORDS[word] for word in re.findall(r"\w+", text) if word in _WORDS]
    numerals = [unicodedata.numeric(letter, 0.0) for letter in quote if not letter.isdecimal()]
    return [*written, *spelt, *filter(None, numerals)]


def _readings(digits: str) -> Iterator[float]:
    """Its last mark may group thousands, or start the decimals."""
    *whole, last = re.split(r"\D", digits)
    if not whole or len(last) == 3:
        yield float("".join([*whole, last]))
    if whole:
        yield float(f"{''.join(whole)}.{last}")


def _shares(quote: str) -> list[float]:
    """As percentages."""
    text = _folded(quote)
    return [
        100 * share
        for share, stems in _SHARES.items()
        if any(re.search(rf"(?<![a-z]){stem}", text) for stem in stems.split())
    ]
