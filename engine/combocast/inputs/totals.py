"""Rows and series that add up others, and would be counted twice."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from combocast.inputs import sql
from combocast.inputs.rows import Rows

Keys = tuple[str, ...]

REMEDY = "Set `total_rows: drop` to leave them out, or `keep` if they are series of their own."

_WORD = "(grand ?|sub-? ?)?(totals?|sum|summe|gesamt|totaal|totale|合計)"
_LABEL = re.compile(rf"^\s*{_WORD}\b[\s:]*|\s+{_WORD}[\s:]*$", re.IGNORECASE)
_ROUNDING = 0.005
_LEEWAY = 0.1  # the share of a total that blanks and corrections may spoil
_FEWEST_SUMS = 5  # different ones, since small counts and flat amounts add up by chance
_MOST_GROUPINGS = 70  # by the same number of keys: all that eight keys have
_LONGEST_BLOCK = 200
_FEW_SERIES = 300  # beyond them, most series come within the leeway of some block by chance

# What is left over must be small beside the total's swings and beside the lesser parts, or any
# steady series, or any near twin, would pass.
_MISS = "avg(CASE WHEN fits THEN miss END)"
_PROOF = f"""count(DISTINCT CASE WHEN fits AND lesser > 0 THEN total END) >= {_FEWEST_SUMS}
    AND {_MISS} < {_LEEWAY} * least(stddev_pop(total), avg(lesser))"""
# Among fixed shares of one amount, such as 10, 20, 30 and 40%, some block often adds up.
_PROOF_OF_BLOCK = f"""{_PROOF} AND {_MISS} / avg(size) + 1e-9
    < {_LEEWAY} * stddev_pop(largest / nullif(size, 0))"""


def is_undated_total(rows: Rows) -> str:
    """Those at the foot of a table: `Total` in place of a date, or beside none."""
    date = "CAST(_date AS STRING)"
    keys = f"concat_ws(' ', {', '.join(rows.keys)})"
    return f"""CASE WHEN {sql.is_blank(date)} THEN {says_total(keys)} OR {sql.is_blank(keys)}
        ELSE {says_total(date)} END"""


def without_totals(rows: Rows, is_total: str) -> Rows:
    if rows.settings.total_rows == "drop":
        return rows.where(f"NOT ({is_total})").assuming("Rows of totals are left out.")
    rows.where(is_total).refuse(
        "These rows look like totals", "Set `total_rows: drop` to leave them out.", "_target"
    )
    return rows


def says_total(text: str) -> str:
    may_have_words = f"{text} >= 'A' OR instr({text}, ' ') > 0"  # as most dates have not
    return sql.both(may_have_words, sql.matches(f"lower({text})", f"(^| ){_WORD}($|[ :])"))


def is_named_as_total(keys: Keys) -> bool:
    return any(map(_LABEL.search, keys))


def totals_by_name(sums: dict[Keys, float]) -> set[Keys]:
    """Of series with these sums, those that are named as totals and do add up their parts.

    A name alone does not tell: Total Care may be a product.
    """
    named = set(filter(is_named_as_total, sums))
    plain = {keys: amount for keys, amount in sums.items() if keys not in named}
    scopes = {keys: tuple(_LABEL.sub("", key).strip() for key in keys) for keys in named}
    parts: dict[Keys, float] = defaultdict(float)
    for mask in {tuple(map(bool, scope)) for scope in scopes.values()}:
        for keys, amount in plain.items():
            parts[tuple(key * kept for key, kept in zip(keys, mask, strict=True))] += amount
    whole = sum(plain.values()) if len(plain) > 1 else math.nan  # as under `Total Revenue`
    return {
        keys
        for keys, scope in scopes.items()
        if (plain and not any(scope))
        or math.isclose(sums[keys], parts.get(scope, whole), rel_tol=_LEEWAY)
    }


def totals_by_sum(rows: Rows, series: pd.DataFrame) -> set[Keys]:
    """Series that equal, date by date, the sum of others that share their keys or stand by them.

    `series` has a row for each: its keys, its `_position` in the input, its `_sum` and its `_size`,
    the sum of absolute values. Subtotals are found first and set aside, so that a grand total is
    compared with leaves alone.
    """
    left = _without_totals_of_groups(rows, series)
    while blocks := _totals_of_blocks(rows, left):
        left = _without_totals_of_groups(rows, left.drop(blocks))
    return set(series[list(rows.keys)].drop(left.index).itertuples(index=False, name=None))


def _without_totals_of_groups(rows: Rows, series: pd.DataFrame) -> pd.DataFrame:
    keys, left, seen = list(rows.keys), series, set()
    for shared in _groupings([key for key in keys if series[key].nunique() > 1]):
        groups = _numbered(left, shared)
        if (grouping := hash(groups.to_numpy().tobytes())) not in seen:
            seen.add(grouping)
            labels = [key for key in keys if key not in shared]
            left = left.drop(_totals_of_groups(rows, left.assign(_group=groups), labels))
    return left


def _numbered(series: pd.DataFrame, shared: list[str]) -> pd.Series:
    return series.groupby(shared or np.zeros(len(series)), sort=False).ngroup()


def _totals_of_blocks(rows: Rows, series: pd.DataFrame) -> list[int]:
    """Those that add up the series just before or just after them, as people lay out a table."""
    if series["_position"].isna().any():
        return []
    keys, measure = list(rows.keys), rows.settings.read_measures().key
    always = [] if measure is None else [keys[measure]]  # Revenue is no total of Cost and Profit
    others = [[key for key in keys if key != varying] for varying in keys if varying not in always]
    blocks: set[tuple[int, ...]] = set()
    for shared in {*map(tuple, [always, *others])}:
        ordered = series.assign(_group=_numbered(series, list(shared)))
        ordered = ordered.sort_values(["_group", "_position"])
        blocks |= {*_nearest_blocks(ordered), *_nearest_blocks(ordered[::-1])}
    if not blocks:
        return []
    members = pd.DataFrame({"member": sorted(blocks)}).explode("member")
    tried = series.loc[members["member"], keys].assign(_group=members.index)
    tried["_is_total"] = ~members.index.duplicated()
    return list(_proven_totals(rows, tried, _PROOF_OF_BLOCK).index.unique())


def _nearest_blocks(series: pd.DataFrame) -> list[tuple[int, ...]]:
    """Each series that is about the sum of those after it in its group, and then those."""
    sums, sizes, groups = (series[name].to_numpy() for name in ("_sum", "_size", "_group"))
    running = np.cumsum(sums)
    gaps = sizes * (_LEEWAY if len(series) <= _FEW_SERIES else _ROUNDING)
    lengths = np.zeros(len(series), int)
    for length in range(2, min(_LONGEST_BLOCK + 1, len(series))):
        gap = np.abs(running[length:] - running[:-length] - sums[:-length])
        is_nearer = (gap < gaps[:-length]) & (groups[length:] == groups[:-length])
        gaps[:-length][is_nearer], lengths[:-length][is_nearer] = gap[is_nearer], length
    return [tuple(series.index[at : at + 1 + lengths[at]]) for at in np.flatnonzero(lengths)]


def _groupings(keys: list[str]) -> Iterator[list[str]]:
    for count in reversed(range(len(keys))):
        if math.comb(len(keys), count) <= _MOST_GROUPINGS:
            yield from map(list, combinations(keys, count))


def _totals_of_groups(rows: Rows, series: pd.DataFrame, labels: list[str]) -> list[int]:
    """Once `All` is proven a total, an `All` that has one part or few values is one too."""
    groups = series.groupby("_group")
    gaps = (2 * series["_sum"] - groups["_sum"].transform("sum")).abs()
    is_near = gaps < _LEEWAY * groups["_size"].transform("sum") / 2
    near = series.assign(_gap=gaps, _members=groups["_sum"].transform("size"))[is_near]
    near = near.sort_values(["_gap", *rows.keys])
    proven = _adding_up(rows, series, near[near["_members"] > 2], _PROOF)
    if not len(proven):
        return []
    known = set[str]().union(*map(_words, proven[labels].to_numpy()))
    rest = near[~near["_group"].isin(proven["_group"])]
    rest = rest.assign(_alike=[len(known & _words(names)) for names in rest[labels].to_numpy()])
    alike = rest[rest["_alike"] > 0].sort_values("_alike", ascending=False, kind="stable")
    return [*proven.index, *_adding_up(rows, series, alike, "true").index]


def _words(labels: Collection[str]) -> set[str]:
    return {word for label in labels for word in label.casefold().split() or [""]}


def _adding_up(
    rows: Rows, series: pd.DataFrame, candidates: pd.DataFrame, proof: str
) -> pd.DataFrame:
    """Try each group's first candidate against the rest of its group, where the rows lie."""
    candidates = candidates.drop_duplicates("_group")
    if candidates.empty:
        return candidates
    members = series.loc[series["_group"].isin(candidates["_group"]), [*rows.keys, "_group"]]
    members["_is_total"] = members.index.isin(candidates.index)
    return _proven_totals(rows, members, proof)


def _proven_totals(rows: Rows, members: pd.DataFrame, proof: str) -> pd.DataFrame:
    keys = ", ".join(rows.keys)
    # Each whole number may have been rounded by a half.
    rounded = "CASE WHEN total = round(total) THEN least(terms / 2, 0.05 * size) ELSE 0 END"
    found = rows.ask(
        f"""WITH amounts AS (
              SELECT _group, _date, _is_total, sum(_target) AS amount
              FROM {{rows}} JOIN {{members}} USING ({keys})
              GROUP BY {keys}, _group, _date, _is_total
            ), dates AS (
              SELECT _group, count(amount) AS terms,
                max(CASE WHEN _is_total THEN amount END) AS total,
                abs(sum(CASE WHEN _is_total THEN amount ELSE -amount END)) AS miss,
                sum(CASE WHEN _is_total THEN 0 ELSE abs(amount) END) AS size,
                max(CASE WHEN _is_total THEN 0 ELSE abs(amount) END) AS largest
              FROM amounts GROUP BY _group, _date
            ), judged AS (
              SELECT *, size - largest AS lesser,
                miss <= greatest({_ROUNDING} * size, {rounded}) AS fits
              FROM dates WHERE abs(total) + size > 0
            )
            SELECT _group FROM judged GROUP BY _group
            HAVING count(CASE WHEN NOT fits THEN 1 END) <= greatest({_LEEWAY} * count(*), 1)
              AND count(CASE WHEN fits THEN 1 END) > count(*) / 2
              AND {proof}""",
        members=members,
    )
    return members[members["_is_total"] & members["_group"].isin(found["_group"])]
