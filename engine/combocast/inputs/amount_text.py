"""Amounts as people write them."""

import re
from collections.abc import Iterable
from typing import Literal

from combocast.inputs import sql

Mark = Literal["point", "comma"]

_BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "\\n"})
_SPACES = " \u00a0\u202f\u2009’"  # with the apostrophe, these group digits under either mark
_MINUS = "-−–—"
# Each currency's code, and the other ways to write it.
_CURRENCIES = """
    USD $ US$, CAD $ C$ CA$, AUD $ A$ AU$, NZD $ NZ$, SGD $ S$, HKD $ HK$, MXN $ MX$, BRL R$,
    EUR €, GBP £, JPY ¥ ￥ 円, CNY RMB ¥ ￥ 元, INR ₹, KRW ₩, TRY ₺, PLN zł, CZK Kč, HUF Ft,
    SEK kr kr., NOK kr kr., DKK kr kr., CHF, ZAR, AED
"""
_SPELLINGS = [set(currency.split()) for currency in _CURRENCIES.split(",")]
_CURRENCY = re.compile(
    r"[A-Z]{0,2}[$¢£¤¥\u20a0-\u20bf฿￥]|(?<![A-Za-z])(?:kr\.?|"
    + "|".join(sorted(filter(str.isalpha, set.union(*_SPELLINGS))))
    + ")(?![A-Za-z])"
)
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def _grammar(decimal: str, group: str) -> re.Pattern[str]:
    gap = f"[{group}{_SPACES}']"
    whole = rf"\d+|[1-9]\d{{0,2}}({gap}\d{{2,3}})*{gap}\d{{3}}"
    number = rf"(({whole})([{decimal}]\d+)?|[{decimal}]\d+)([eE][-+]?\d{{1,3}}| *%)?"
    signed = rf"[{_MINUS}+]? *{number}|{number} *[{_MINUS}]|\( *{number} *\)"
    return re.compile(f"{signed}|[{_MINUS}]", re.ASCII)


_GRAMMARS: dict[Mark, re.Pattern[str]] = {"point": _grammar(".", ","), "comma": _grammar(",", ".")}


def is_blank(text: str) -> bool:
    return text.strip().casefold() in _BLANKS


def is_dash(text: str) -> bool:
    """Accounting formats show zero as a dash."""
    return _bare(text) in tuple(_MINUS)


def marks_that_fit(text: str) -> set[Mark]:
    """The decimal marks under which `text` is an amount."""
    bare = _bare(text)
    return {mark for mark, form in _GRAMMARS.items() if form.fullmatch(bare)}


def mixed_currencies(texts: Iterable[str]) -> list[str]:
    """An amount in each currency, or none if all the signs may stand for one."""
    examples = {sign: text for text in texts for sign in _CURRENCY.findall(text)}
    is_one = len(examples) < 2 or any(examples.keys() <= signs for signs in _SPELLINGS)
    return [] if is_one else list(examples.values())


def _bare(text: str) -> str:
    if text[:1].isdecimal() and text[-1].isdecimal():
        return text
    ends = re.fullmatch(r"(\D*)(.*\d|)(\D*)", text, re.DOTALL)
    assert ends
    before, digits, after = ends.groups()
    return (
        "".join(_CURRENCY.sub("", before).split())
        + digits
        + "".join(_CURRENCY.sub("", after).split())
    )


def amount_sql(text: str, examples: list[str], mark: Mark) -> str:
    """The number in a column whose every form is among `examples`, all blanks or amounts."""
    if mark == "point" and all(_PLAIN.fullmatch(cell) for cell in examples):
        return f"CAST({text} AS DOUBLE)"
    gaps = f"'{_SPACES}{',' if mark == 'point' else '.'}' || chr(39)"
    ungrouped = f"replace(translate(replace({text}, 'kr.', ''), {gaps}, ''), ',', '.')"
    digits = f"regexp_extract({ungrouped}, '[0-9]*[.]?[0-9]+([eE][-+]?[0-9]+)?', 0)"
    percent = f"CASE WHEN instr({text}, '%') > 0 THEN 'e-2' ELSE '' END"
    size = f"TRY_CAST({digits} || {percent} AS DOUBLE)"
    is_negative = sql.matches(text, f"^[^0-9]*[{_MINUS}(]|[{_MINUS}][^0-9]*$")
    return f"CASE WHEN {is_negative} THEN 0 - coalesce({size}, 0) ELSE {size} END"
