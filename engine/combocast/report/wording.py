"""Numbers as a reader expects them. `static/format.js` writes numbers the same way."""

import re
from collections.abc import Mapping
from decimal import Decimal
from math import floor, isnan, log10
from typing import Any

from combocast.core.series import Keys

NOTHING = "–"
_MINUS = "−"
_SCALES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "K"), (0, ""))
_LONGEST_LABEL = 80
_SPELLINGS = {"one_off": "One-off", "level_change": "Level change"}


def brief(value: float) -> float:
    """As the page's data holds it."""
    return float(f"{value:.9g}")


def amount(value: float | None) -> str:
    """Three significant digits, as in 1.20M."""
    if value is None:
        return NOTHING
    size = float(f"{Decimal(str(brief(abs(value)))):.3g}")  # a tie goes as it does in the script
    scale, suffix = next(one for one in _SCALES if size >= one[0])
    size /= scale or 1
    digits = f"{size:,.{max(2 - floor(log10(size)), 0)}f}" if size else "0"
    return (_MINUS if value < 0 else "") + digits + suffix


def signed_amount(value: float) -> str:
    return _sign(value) + amount(abs(value))


def percent(fraction: float | None) -> str:
    if fraction is None or isnan(fraction):
        return NOTHING
    text = f"{fraction:,.0%}" if abs(fraction) >= 0.9995 else f"{fraction:.1%}"
    return text.replace("-", _MINUS)


def signed_percent(fraction: float | None) -> str:
    if fraction is None:
        return NOTHING
    return _sign(round(fraction, 3)) + percent(abs(fraction))


def relative(fraction: float) -> str:
    """To be followed by what it is relative to."""
    if not round(fraction, 3):
        return "level with"
    return f"{percent(abs(fraction))} {'above' if fraction > 0 else 'below'}"


def typed(override: Mapping[Any, Any]) -> str:
    """The size of a row of the table `overrides`, as it was given."""
    if override["value"] is not None:
        return f"to {override['value']:,.10g}"
    if override["percent"] is not None:
        return f"by {override['percent']:+g}%"
    return f"by {override['adjustment']:+,.10g}"


def component(name: str) -> str:
    """An event's kind is put in plain words. A name with capitals of its own keeps them."""
    kind, rest = re.split(r"(?=: | on |$)", name, maxsplit=1)
    return _SPELLINGS.get(kind, kind.capitalize() if kind.islower() else kind) + rest


def label_of(keys: Keys) -> str:
    return " · ".join(key or "(blank)" for key in keys if key is not None) or "Total"


def shortened(text: str, longest: int = _LONGEST_LABEL) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _sign(value: float) -> str:
    return "+" if value > 0 else _MINUS if value < 0 else ""
