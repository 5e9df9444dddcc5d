"""Numbers and names as a reader expects them. `static/format.js` writes numbers the same way."""

import re

NOTHING = "–"
_MINUS = "−"
_SCALES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "K"), (0, ""))
_LONGEST_LABEL = 80


def amount(value: float | None) -> str:
    """Three significant digits, as in 1.20M."""
    if value is None:
        return NOTHING
    size = float(f"{abs(value):.3g}")
    scale, suffix = next(one for one in _SCALES if size >= one[0])
    digits = f"{size / (scale or 1):#.3g}".removesuffix(".") if size else "0"
    return _MINUS * (value < 0) + digits + suffix


def signed_amount(value: float) -> str:
    return "+" * (value > 0) + amount(value)


def percent(fraction: float | None) -> str:
    if fraction is None:
        return NOTHING
    return f"{fraction:,.0%}" if abs(fraction) >= 0.9995 else f"{fraction:.1%}"


def signed_percent(fraction: float | None) -> str:
    if fraction is None:
        return NOTHING
    rounded = round(fraction, 3)
    return "+" * (rounded > 0) + _MINUS * (rounded < 0) + percent(abs(fraction))


def relative(fraction: float) -> str:
    """To be followed by what it is relative to."""
    if not round(fraction, 3):
        return "level with"
    return f"{percent(abs(fraction))} {'above' if fraction > 0 else 'below'}"


def shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"


def plain_feature(name: str) -> str:
    if lag := re.fullmatch(r"lag_(\d+)", name):
        return f"value {lag[1]} back"
    return name
