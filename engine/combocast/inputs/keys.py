"""Check the key values, and name each row's combo."""

from collections import defaultdict
from collections.abc import Collection
from unicodedata import normalize

import pyarrow as pa

from combocast.core.errors import UserError
from combocast.inputs import sql, totals
from combocast.inputs.names import combo_name
from combocast.inputs.rows import Rows, warn
from combocast.inputs.totals import Keys
from combocast.inputs.wording import quoted, some

BLANK = "(blank)"


def name_combos(rows: Rows) -> Rows:
    """Adds `_combo`. The driver sees a row per combo, never the panel."""
    rows = totals.without_undated_totals(rows)
    if rows.settings.blank_keys == "fill_down":
        rows = _filled_down(rows)
    sums = _sums(rows)
    combos = sums.keys() - _totals_to_drop(rows, sums)
    _refuse_blanks(rows, combos)
    _warn_of_lookalikes(rows, combos)
    _warn_of_idle_selectors(rows, combos)
    return _named(rows, combos)


def _sums(rows: Rows) -> dict[Keys, float]:
    keys = ", ".join(rows.keys)
    sums = rows.ask(f"SELECT {keys}, coalesce(sum(_target), 0) FROM {{rows}} GROUP BY {keys}")
    if sums.empty:
        raise UserError("The input is empty below its header. Check `input_data`.")
    return {row[:-1]: row[-1] for row in sums.itertuples(index=False, name=None)}


def _filled_down(rows: Rows) -> Rows:
    """Pivot tables and merged cells write a key only where it changes."""
    rows.where("_row IS NULL").refuse(
        "`blank_keys: fill_down` needs rows in order, and Parquet, Delta and Spark have none",
        "Fill the keys in the source.",
    )
    last_filled = {
        f"_from{key}": f"max(CASE WHEN NOT {sql.is_blank(key)} THEN _row END) OVER (ORDER BY _row)"
        for key in rows.keys
    }
    filled = {key: f"max({key}) OVER (PARTITION BY _from{key})" for key in rows.keys}
    return rows.changing(last_filled).changing(filled).assuming("A blank key is the one above.")


def _totals_to_drop(rows: Rows, sums: dict[Keys, float]) -> set[Keys]:
    found = set() if rows.settings.total_rows == "keep" else totals.total_series(sums)
    if found and rows.settings.total_rows == "error":
        _named(rows, found).refuse("These rows look like totals", totals.REMEDY, "_target")
    return found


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


def _warn_of_lookalikes(rows: Rows, combos: Collection[Keys]) -> None:
    for position, name in enumerate(rows.keys.values()):
        spellings = defaultdict(list)
        for key in sorted({keys[position] for keys in combos}):
            spellings[normalize("NFKC", key).strip().casefold()].append(quoted(key))
        if alike := [" and ".join(keys) for keys in spellings.values() if len(keys) > 1]:
            warn(
                f"In {quoted(name)}, keys that look alike are kept apart: {some(alike)}."
            )


def _warn_of_idle_selectors(rows: Rows, combos: Collection[Keys]) -> None:
    names = rows.settings.combo_variables
    present: dict[tuple[int, ...], set[Keys]] = {}
    for selector in rows.settings.selectors:
        positions = tuple(map(names.index, selector))
        if positions not in present:
            present[positions] = {tuple(_shown(keys)[n] for n in positions) for keys in combos}
        if tuple(selector.values()) not in present[positions]:
            warn(f"No combo has the keys {selector}: check `discontinued` and `exclude_periods`.")


def _shown(keys: Keys) -> Keys:
    return tuple(key if key.strip() else BLANK for key in keys)


def _named(rows: Rows, combos: Collection[Keys]) -> Rows:
    """The rows of these combos, with `_combo` and the keys as stored, from `_stored_key0` on."""
    shown = [_shown(keys) for keys in combos]
    table = {
        **dict(zip(rows.keys, zip(*combos, strict=True), strict=True)),
        **{f"_stored{key}": [keys[n] for keys in shown] for n, key in enumerate(rows.keys)},
        "_combo": [combo_name(keys) for keys in shown],
    }
    query = f"SELECT * FROM {{rows}} JOIN {{combos}} USING ({', '.join(rows.keys)})"
    return rows.then(query, combos=pa.table(table))
