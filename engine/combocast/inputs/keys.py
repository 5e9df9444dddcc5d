"""Check the key values, and name each row's combo."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable

import pandas as pd

from combocast.core.errors import UserError
from combocast.core.series import BLANK
from combocast.effects.days import country_code
from combocast.inputs import totals
from combocast.inputs.amounts import is_unbounded, refuse_unbounded
from combocast.inputs.columns import folded
from combocast.inputs.combos import combo_name
from combocast.inputs.rows import Rows
from combocast.inputs.totals import Keys
from combocast.inputs.wording import quoted, some, some_quoted, warn
from combocast.settings import Settings


def name_combos(rows: Rows) -> Rows:
    """Adds `_combo`. The driver sees a row per combo, never the panel."""
    rows, series = _with_sums(rows)
    keys = series[list(rows.keys)].itertuples(index=False, name=None)
    sums = dict(zip(keys, series["_sum"], strict=True))
    if dropped := _totals_to_drop(rows, series, sums):
        rows = rows.assuming(f"These series are totals, and are left out: {_listed(dropped)}.")
    combos = sums.keys() - dropped
    _refuse_blanks(rows, combos)
    for position, name in enumerate(rows.keys.values()):
        refuse_unknown_countries(name, (keys[position] for keys in combos), rows.settings)
    _refuse_lookalikes(rows, combos)
    return _named(rows, combos)


def _with_sums(rows: Rows) -> tuple[Rows, pd.DataFrame]:
    """Each series' keys, `_sum`, `_size` and `_position`. The same pass looks for wrong rows."""
    position = "_position" if "_position" in rows.types else "_row"
    keys, is_total = ", ".join(rows.keys), totals.is_undated_total(rows)
    found = rows.changing({"_is_total": is_total}).ask(
        f"""SELECT {keys}, coalesce(sum(_target), 0) AS _sum,
              coalesce(sum(abs(_target)), 0) AS _size, max({position}) AS _position, _is_total,
              count(CASE WHEN {is_unbounded(rows)} THEN 1 END) AS _unbounded
            FROM {{rows}} GROUP BY {keys}, _is_total"""
    )
    if found.pop("_unbounded").any():
        refuse_unbounded(rows)
    are_totals = found.pop("_is_total")
    if are_totals.any() or rows.settings.total_rows == "drop":
        rows = totals.without_totals(rows, is_total)
    if are_totals.all():
        raise UserError("The input is empty below its header. Check `input_data`.")
    return rows, found[~are_totals]


def _totals_to_drop(rows: Rows, series: pd.DataFrame, sums: dict[Keys, float]) -> set[Keys]:
    if rows.settings.total_rows == "keep":
        return set()
    named = totals.totals_by_name(sums)
    if named and rows.settings.total_rows == "error":
        _named(rows, named).refuse("These rows look like totals", totals.REMEDY, "_target")
    summed = totals.totals_by_sum(rows, series[[keys not in named for keys in sums]])
    doubtful = set(filter(totals.is_named_as_total, sums)) - named - summed
    if 0 < len(doubtful) < len(sums):
        warn(
            "These series are named like totals, but are kept, not being the sum of any others: "
            f"{_listed(doubtful)}. Remove them if they are totals, or set `total_rows: keep`."
        )
    if summed and rows.settings.total_rows == "error":
        cause = f"These rows look like totals, as {_listed(summed)} equals the sum of other series"
        _named(rows, summed).refuse(cause, totals.REMEDY, "_target")
    if summed:  # nothing in their names would tell the user that they go
        warn(f"These series are the sums of others, and are left out: {_listed(summed)}.")
    return named | summed


def _listed(combos: Collection[Keys]) -> str:
    return some(sorted(combo_name(_shown(keys)) for keys in combos))


def _refuse_blanks(rows: Rows, combos: Collection[Keys]) -> None:
    if rows.settings.blank_keys == "keep":
        return
    for position, name in enumerate(rows.keys.values()):
        if blank := [keys for keys in combos if not keys[position].strip()]:
            _named(rows, blank).refuse(
                f"The key {quoted(name)} is blank",
                f"Fill it in, or set `blank_keys`: `keep` forecasts these rows as {BLANK}, and "
                "`fill_down` repeats the key above, as in a pivot table.",
            )


def refuse_unknown_countries(key: str, labels: Iterable[str], settings: Settings) -> None:
    countries = set(labels) if key == settings.holiday_country else set()
    if unknown := sorted(name for name in countries if name.strip() and not country_code(name)):
        raise UserError(
            f"`holiday_country` names the column {quoted(key)}, but no holidays are known for "
            f"{some_quoted(unknown)}. Write codes such as US or DE-BY."
        )


def _refuse_lookalikes(rows: Rows, combos: Collection[Keys]) -> None:
    """Spellings are of different things only if one can see it, and they have dates in common."""
    if rows.settings.similar_keys == "keep":
        return
    for position, (column, name) in enumerate(rows.keys.items()):
        spellings = defaultdict(list)
        for key in sorted({keys[position] for keys in combos if keys[position].strip()}):
            # 1_11 and 11_1 have other numbers in them.
            spellings[folded(key).rstrip("."), *re.findall(r"\d+", _as_seen(key))].append(key)
        if not (alike := [keys for keys in spellings.values() if len(keys) > 1]):
            continue
        concurrent = _concurrent(rows, column, alike)
        named = [" and ".join(map(_spelt_out, keys)) for keys in alike]
        if same := [
            named[group]
            for group, keys in enumerate(alike)
            if group not in concurrent or len({*map(_as_seen, keys)}) < len(keys)
        ]:
            raise UserError(
                f"In {quoted(name)}, one key seems to be spelt in several ways, which would split "
                f"its history: {some(same)}. Spell it in one way, or set `similar_keys: keep` if "
                "they are different keys, or if an event renames one."
            )
        warn(f"In {quoted(name)}, keys that look alike are kept apart: {some(named)}.")


def _spelt_out(key: str) -> str:
    """An accent that is a character of its own would not show."""
    return quoted(key) if unicodedata.is_normalized("NFC", key) else ascii(key)


def _as_seen(key: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", re.sub("[\ufeff\u200b]", "", key)).split())


def _concurrent(rows: Rows, column: str, groups: list[list[str]]) -> set[int]:
    """The groups in which two spellings have a value on one date, with the other keys alike."""
    if rows.settings.repeated_rows == "sum" and rows.settings.input_layout == "long":
        return set()  # one series may have several lines on a date
    place = ", ".join(["_group", "_date", *(key for key in rows.keys if key != column)])
    spellings = pd.DataFrame({column: groups}).explode(column).reset_index(names="_group")
    found = rows.joining(spellings, column).ask(
        "SELECT DISTINCT _group FROM {rows} WHERE _target IS NOT NULL "
        f"GROUP BY {place} HAVING min({column}) < max({column})"
    )
    return set(found["_group"])


def _shown(keys: Keys) -> Keys:
    return tuple(key if key.strip() else BLANK for key in keys)


def _named(rows: Rows, combos: Collection[Keys]) -> Rows:
    """The rows of these combos, with `_combo` and the keys as stored, from `_stored_key0` on."""
    shown = [_shown(keys) for keys in combos]
    names = [combo_name(keys) for keys in shown]
    table = {
        **dict(zip(rows.keys, zip(*combos, strict=True), strict=True)),
        **{f"_stored{key}": [keys[n] for keys in shown] for n, key in enumerate(rows.keys)},
        "_combo": names,
        "_number": pd.factorize(pd.Series(names))[0],  # quicker to count than the name
    }
    return rows.joining(table, *rows.keys)
