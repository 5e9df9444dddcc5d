"""Rows that add up other rows, and would be counted twice."""

import math
import re
from collections import defaultdict

from combocast.inputs import sql
from combocast.inputs.rows import Rows

Keys = tuple[str, ...]

REMEDY = "Set `total_rows: drop` to leave them out, or `keep` if they are series of their own."

_WORD = "(grand ?|sub-? ?)?(totals?|sum|summe|gesamt|totaal|totale|合計)"
_LABEL = re.compile(rf"^\s*{_WORD}\b[\s:]*|\s+{_WORD}[\s:]*$", re.IGNORECASE)
_ROUNDING = 0.005


def without_undated_totals(rows: Rows) -> Rows:
    """Those at the foot of a table: `Total` in place of a date, or beside none."""
    date = "CAST(_date AS STRING)"
    keys = f"concat_ws(' ', {', '.join(rows.keys)})"
    is_total = (
        f"{_says_total(date)} OR ({sql.is_blank(date)} "
        f"AND ({_says_total(keys)} OR {sql.is_blank(keys)}))"
    )
    if rows.settings.total_rows == "drop":
        return rows.where(f"NOT ({is_total})").assuming("Rows of totals are left out.")
    rows.where(is_total).refuse(
        "These rows look like totals", "Set `total_rows: drop` to leave them out.", "_target"
    )
    return rows


def _says_total(text: str) -> str:
    return sql.matches(f"lower({text})", f"(^| ){_WORD}($|[ :])")


def total_series(sums: dict[Keys, float]) -> set[Keys]:
    """Of series with these sums, those that are named as totals and do add up their parts.

    A name alone does not tell: Total Care may be a product.
    """
    named = {keys for keys in sums if any(map(_LABEL.search, keys))}
    plain = {keys: amount for keys, amount in sums.items() if keys not in named}
    scopes = {keys: tuple(_LABEL.sub("", key).strip() for key in keys) for keys in named}
    parts = _sums_by_scope(plain, {tuple(map(bool, scope)) for scope in scopes.values()})
    return {
        keys
        for keys, scope in scopes.items()
        if scope in parts
        and (not any(scope) or math.isclose(sums[keys], parts[scope], rel_tol=_ROUNDING))
    }


def _sums_by_scope(sums: dict[Keys, float], masks: set[tuple[bool, ...]]) -> dict[Keys, float]:
    parts: dict[Keys, float] = defaultdict(float)
    for mask in masks:
        for keys, amount in sums.items():
            parts[tuple(key * kept for key, kept in zip(keys, mask, strict=True))] += amount
    return parts
