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
        f"{says_total(date)} OR ({sql.is_blank(date)} "
        f"AND ({says_total(keys)} OR {sql.is_blank(keys)}))"
    )
    return without_totals(rows, is_total, "Rows of totals are left out.")


def without_totals(rows: Rows, is_total: str, assumed: str) -> Rows:
    if rows.settings.total_rows == "drop":
        return rows.where(f"NOT ({is_total})").assuming(assumed)
    rows.where(is_total).refuse(
        "These rows look like totals", "Set `total_rows: drop` to leave them out.", "_target"
    )
    return rows


def says_total(text: str) -> str:
    return sql.matches(f"lower({text})", f"(^| ){_WORD}($|[ :])")


def is_named_as_total(keys: Keys) -> bool:
    return any(map(_LABEL.search, keys))


def total_series(sums: dict[Keys, float]) -> set[Keys]:
    """Of series with these sums, those that are named as totals and do add up their parts.

    A name alone does not tell: Total Care may be a product.
    """
    named = set(filter(is_named_as_total, sums))
    plain = {keys: amount for keys, amount in sums.items() if keys not in named}
    scopes = {keys: tuple(_LABEL.sub("", key).strip() for key in keys) for keys in named}
    parts = _sums_by_scope(plain, {tuple(map(bool, scope)) for scope in scopes.values()})
    whole = sum(plain.values()) if len(plain) > 1 else math.nan  # as under `Total Revenue`
    return {
        keys
        for keys, scope in scopes.items()
        if (plain and not any(scope))
        or math.isclose(sums[keys], parts.get(scope, whole), rel_tol=_ROUNDING)
    }


def _sums_by_scope(sums: dict[Keys, float], masks: set[tuple[bool, ...]]) -> dict[Keys, float]:
    parts: dict[Keys, float] = defaultdict(float)
    for mask in masks:
        for keys, amount in sums.items():
            parts[tuple(key * kept for key, kept in zip(keys, mask, strict=True))] += amount
    return parts
