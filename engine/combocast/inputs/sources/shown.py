"""Cells that show `150%`, `Mar-16` or midnight. The workbook reader gives just 1.5, or a day."""

import re
from datetime import date
from decimal import Decimal
from functools import cache

from combocast.inputs.sources.raw import spelled

_BUILT_IN = {9: "0%", 10: "0.00%", 17: "mmm-yy", 22: "m/d/yy h:mm"}
_LITERAL = re.compile(r'"[^"]*"|\\.')
_UNSEEN = re.compile(rf"({_LITERAL.pattern})|\[[^]]*\]|[_*].")  # colours, locales and padding


def as_shown(cell: object, code: str, decimal_mark: str | None) -> str | None:
    """With all its digits. None where the format adds nothing to the cell's meaning."""
    shown, active = _parts(code)
    if isinstance(cell, date):
        return cell.strftime(_date_form(code)) or None
    if "%" not in shown or type(cell) not in (int, float):
        return None
    number = Decimal(f"{cell:.15g}").scaleb(2 * ("%" in active))
    sign = "+" * (number >= 0 and "+" in shown.split(";")[0])
    return f"{sign}{spelled(number, decimal_mark)}%"


@cache
def _parts(code: str) -> tuple[str, str]:
    shown = _UNSEEN.sub(r"\1", code)
    return shown, _LITERAL.sub("", shown)


@cache
def _date_form(code: str) -> str:
    """Empty for a day."""
    fields = {*re.findall("[ymdhs]", _parts(code)[1].lower())} - {"y"}
    return "%b %Y" if fields == {"m"} else "%Y-%m-%d %H:%M:%S" if "h" in fields else ""


def telling_formats(styles: list[int], own: dict[int, str]) -> dict[int, str]:
    """By style, from each one's number of a format. Most workbooks have none that tells."""
    found = enumerate((_BUILT_IN | own).get(number, "") for number in styles)
    return {style: code for style, code in found if "%" in code or _date_form(code)}
