"""Read what describes a series without naming it, from the input's columns or from a table."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import pandas as pd
import pyarrow as pa

from combocast.core.errors import UserError
from combocast.core.series import BLANK, Keys
from combocast.hierarchy.levels import Level
from combocast.inputs import sql
from combocast.inputs.columns import folded, loose_label
from combocast.inputs.combos import combo_name
from combocast.inputs.fingerprint import joined
from combocast.inputs.history import is_inside
from combocast.inputs.keys import refuse_unknown_countries
from combocast.inputs.rows import Rows
from combocast.inputs.sheet import Sheet, listed
from combocast.inputs.small_table import read_small_table
from combocast.inputs.wording import quoted, some, warn
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.settings.data import MAX_ATTRIBUTES
from combocast.tables.layout import Layout

_MOST_ROWS = 1_000_000
_WHOLE_NUMBER = re.compile(r"^0*(\d+)(?:\.0+)?$")


@dataclass(frozen=True)
class Attribute:
    name: str
    given_by: Level  # the keys from which it follows, as a brand does from the product
    values: dict[Keys, str]  # by those keys. It may know series that have no rows yet.
    rivals: tuple["Attribute", ...] = ()  # the same by other keys, which fit the input as well

    def of(self, keys: Keys) -> str:
        return self.values.get(self.place_of(keys), BLANK)

    def including(self, more: Iterable[tuple[Keys, str | None]]) -> Self:
        """What it knows already stands."""
        new = {self.place_of(keys): value for keys, value in more if value and value != BLANK}
        return replace(self, values=new | self.values)

    def place_of(self, keys: Keys) -> Keys:
        return tuple(keys[at] for at in self.given_by)


def read_attributes(rows: Rows, days: pd.DataFrame, source: object) -> list[Attribute]:
    """`rows` are named and dated. `source` is a location or a frame, or None for their columns."""
    settings = rows.settings
    if source is None and not rows.attributes:
        return []
    # A formula or a weight joins the measures of one thing, so they share their attributes.
    level = tuple(at for at in range(len(rows.keys)) if at != settings.read_measures().key)
    if not level:
        raise UserError("`attributes` need a key other than the measure_variable to describe.")
    if source is not None:
        return _from_table(source, rows, level)
    return _from_columns(rows, days, level)


def with_attributes(
    runtime: Runtime, layout: Layout, rows: Frame, attributes: Sequence[Attribute]
) -> Frame:
    """Rows like those of `input_data`. Any attributes that they have are replaced."""
    if not attributes:
        return rows
    keys, columns, joins, tables = layout.stored_keys, {}, [], {}
    for at, (attribute, column) in enumerate(zip(attributes, layout.attributes, strict=True)):
        cells = {
            keys[key]: [own[n] for own in attribute.values]
            for n, key in enumerate(attribute.given_by)
        }
        joins.append(f"LEFT JOIN {{values{at}}} USING ({', '.join(f'`{key}`' for key in cells)})")
        cells[f"_value{at}"] = list(attribute.values.values())
        schema = pa.schema(dict.fromkeys(cells, pa.string()))
        tables[f"values{at}"] = runtime.frame(pa.table(cells, schema))
        columns[column.stored] = f"coalesce(_value{at}, '{BLANK}')"
    selected = sql.named({name: columns.get(name, f"`{name}`") for name in layout.input_columns})
    return runtime.sql(f"SELECT {selected} FROM {{given}} {' '.join(joins)}", given=rows, **tables)


def checked_fingerprint(
    attributes: Sequence[Attribute], series: Collection[Keys], settings: Settings
) -> str:
    """Of the values that these series have. A file's other rows count for nothing."""
    content = []
    for attribute in attributes:
        places = attribute.values.keys() & map(attribute.place_of, series)
        used = {place: attribute.values[place] for place in sorted(places)}
        refuse_unknown_countries(attribute.name, used.values(), settings)
        content.append((attribute.name, attribute.given_by, used))
    return joined(repr(content))


def _from_columns(rows: Rows, days: pd.DataFrame, level: Level) -> list[Attribute]:
    """One pass finds when each series last had each set of values."""
    keys = ", ".join(rows.identity[1 + at] for at in level)
    columns = ", ".join([keys, *rows.attributes])
    rows = rows.then(
        f"""
        SELECT {columns}, max(CASE WHEN _inside AND _target IS NOT NULL THEN _day END) AS _seen,
            max(_day) AS _listed
        FROM {{rows}} JOIN {{days}} USING (_day) GROUP BY {columns}
        """,
        days={"_day": days.day, "_inside": is_inside(days.day, rows.settings)},
    ).cached()
    return [_latest(rows, keys, column, level) for column in rows.attributes]


def _latest(rows: Rows, keys: str, column: str, level: Level) -> Attribute:
    """A series has its latest value in the history or, failing that, the latest of any row."""
    name = rows.attributes[column]
    found = rows.ask(
        f"""
        WITH ranked AS (
            SELECT {keys}, _text, count(_text) OVER (PARTITION BY {keys}) AS _spellings,
                max(max(_seen)) OVER (PARTITION BY {keys}) AS _last,
                rank() OVER (
                    PARTITION BY {keys}
                    ORDER BY _text IS NULL, max(_seen) DESC NULLS LAST, max(_listed) DESC
                ) AS _place
            FROM (
                SELECT *, CASE WHEN _blank IS NULL THEN trim({column}) END AS _text
                FROM {{rows}} LEFT JOIN {{blanks}} ON lower(trim({column})) = _blank
            ) AS cells GROUP BY {keys}, _text
        )
        SELECT {keys}, _text, _spellings, _last, _text_last FROM (
            SELECT *, max(_last) OVER (PARTITION BY _text) AS _text_last FROM ranked
        ) AS dated WHERE _place = 1
        """,
        blanks={"_blank": _blanks(rows.settings)},
    )
    is_changed, values = found.pop("_spellings") > 1, _tidied(found.pop("_text"), name, rows)
    last, text_last = (pd.to_datetime(found.pop(name)) for name in ("_last", "_text_last"))
    found.columns = pd.Index(level)
    if len(clashing := _clashing(found, values)):
        lines = sorted(
            _names(found.loc[clashing]).map(quoted) + ": " + values[clashing].map(quoted)
        )
        cause = f"{quoted(name)} has several values for a series on its latest date"
        raise UserError(f"{listed(cause, lines, len(lines))}\nCorrect them, or make it a key.")
    if names := sorted(set(_names(found[is_changed]))):
        warn(
            f"{quoted(name)} changes over time for {len(names):,} series "
            f"({some(names)}). The latest value counts for the whole history."
        )
    # A value that no running series ever had, such as `Delisted`, is meant for those that ended.
    is_stale = (last < last.max()) & (text_last == last.max())
    order = pd.DataFrame({"is_stale": is_stale, "age": last.max() - last, "value": values})
    order = order.sort_values(list(order)).index
    return _by_fewest_keys(name, found.loc[order], values[order], is_stale[order], rows.settings)


def _by_fewest_keys(
    name: str, keys: pd.DataFrame, values: pd.Series, is_stale: pd.Series, settings: Settings
) -> Attribute:
    """Blank and stale values give way to the first that a series with the same keys has."""
    known, declared = values.where(values != BLANK), _key_below(name, settings) & {*keys}
    level: Level = tuple(keys)

    def filled(by: Level) -> pd.Series:
        return known.groupby([keys[at] for at in by]).transform("first").fillna(BLANK)

    def fits(by: Level) -> bool:
        if len(_clashing(keys[list(by)], known[~is_stale])):
            return False
        # A mark on a few series, such as `Clearance`, must not spread to as many others.
        return {*by} == declared or (filled(by) != values).sum() < max(known.count(), 1)

    counts = keys.nunique()
    for size in range(1, len(level) + 1):
        if fitting := list(filter(fits, combinations(level, size))):
            break
    # Coarse keys are the likeliest to fit by chance.
    fitting.sort(key=lambda by: ({*by} == declared, counts[list(by)].sum(), by), reverse=True)
    if declared and declared < {*fitting[0]}:
        split = keys.loc[_clashing(keys[list(declared)], known[~is_stale]), list(declared)]
        raise UserError(
            f"`hierarchy` puts {some(sorted({*_names(split)}))} under several values of "
            f"{quoted(name)}. Correct them, or give it an entry of its own in `hierarchy`."
        )
    if names := sorted(_names(keys[filled(fitting[0]) != values])):
        by = " and ".join(settings.combo_variables[at] for at in fitting[0])
        warn(f"These series take the {name} that their {by} has elsewhere: {some(names)}.")
    best, *rivals = (_attribute(name, keys[list(by)], filled(by)) for by in fitting)
    return best if {*best.given_by} == declared else replace(best, rivals=tuple(rivals))


def _key_below(name: str, settings: Settings) -> set[int]:
    """The one that `hierarchy` puts next under an attribute, if any."""
    keys = settings.combo_variables
    below = (x for chain in settings.chains if name in chain for x in chain[chain.index(name) :])
    return next(({keys.index(label)} for label in below if label in keys), set())


def _from_table(source: object, rows: Rows, level: Level) -> list[Attribute]:
    settings, names = rows.settings, rows.settings.combo_variables
    table = read_small_table(source, "attributes", names, settings, rows.runtime, most=_MOST_ROWS)
    sheet = Sheet(table, "attributes")
    headings = [sheet.claim(name) for name in names]
    series = rows.ask(f"SELECT DISTINCT {', '.join(rows.identity[1:])} FROM {{rows}}")
    absent = series.loc[:, [not heading for heading in headings]]
    labels = {loose_label(label) for key in absent for label in absent[key].unique()}
    alike = [x for x in sheet.unused if labels & {*map(loose_label, sheet.texts(x).unique())}]
    sheet.refuse_misspelt_keys(headings, among=alike)
    level, columns = tuple(at for at in level if headings[at]), list(map(sheet.claim, sheet.unused))
    _refuse_unfit_columns(sheet, bool(level), list(map(str, columns)))
    keys = pd.DataFrame(index=table.cells.index)
    for at in level:
        texts, is_blank = sheet.texts(headings[at]), sheet.texts(headings[at]).str.strip() == ""
        sheet.refuse(is_blank & (settings.blank_keys != "keep"), f"leave {headings[at]} blank")
        keys[at] = _as_in_history(texts.mask(is_blank, BLANK), set(series.iloc[:, at]))
    described, sold = _names(keys), set(_names(series.iloc[:, list(level)]))
    _check_strays(described, sold)
    attributes, is_sold = [], described.isin(sold)
    for heading in map(str, columns):
        values = _tidied(sheet.texts(heading), name := heading.strip(), rows, is_sold)
        is_clashing = keys.index.isin(_clashing(keys, values[values != BLANK]))
        fault = f"give one series several values under {name}; keep one"
        sheet.refuse(is_sold & is_clashing, fault, heading)
        attributes.append(_attribute(name, keys, values.mask(is_clashing, BLANK)))
    return attributes


def _refuse_unfit_columns(sheet: Sheet, has_keys: bool, columns: Sequence[str]) -> None:
    settings = sheet.settings
    if not (has_keys and 0 < len(columns) <= MAX_ATTRIBUTES):
        keys = [key for key in settings.combo_variables if key != settings.measure_variable]
        raise UserError(
            f"The attributes need a column for some of the keys {keys}, and 1 to {MAX_ATTRIBUTES} "
            f"others with values in them. They have {sheet.columns}."
        )
    taken = [*settings.columns, *columns]
    if twice := [name for name in columns if [*map(folded, taken)].count(folded(name)) > 1]:
        raise UserError(
            f"The attributes have a column {quoted(twice[0])}, which has another role already. "
            "Rename it there, or remove it."
        )


def _check_strays(described: pd.Series, series: set[str]) -> None:
    """A master file has more rows than the input has series. If it also lacks some, say so."""
    strays = described[~described.isin(series)]
    if len(strays) == len(described):
        raise UserError(
            f"The attributes describe none of the input's series. They have {some(strays)}, and "
            f"the input has {some(sorted(series))}."
        )
    if len(strays) and series - set(described):
        rows = [f"row {row} ({quoted(name)})" for row, name in strays.items()]
        warn(f"These rows of the attributes describe no series: {some(rows)}. Check their keys.")


def _as_in_history(texts: pd.Series, labels: Collection[str]) -> pd.Series:
    """Another system may write a key in another case, or 007 as 7."""

    def plain(text: str) -> str:
        return _WHOLE_NUMBER.sub(r"\1", loose_label(text))

    lacking = pd.Series(sorted({*labels} - {*texts}), dtype=object)
    forms = lacking.map(plain).drop_duplicates(keep=False)
    spelt = dict(zip(forms, lacking[forms.index], strict=True))
    return texts.map({x: x if x in labels else spelt.get(plain(x), x) for x in {*texts}})


def _blanks(settings: Settings) -> list[str]:
    """Not `NA` or `None`, which may be a region and a kind of promotion."""
    return ["", "#n/a", *(word.strip().lower() for word in settings.missing_values)]


def _tidied(texts: pd.Series, name: str, rows: Rows, is_used: pd.Series | bool = True) -> pd.Series:
    """Values that differ only in case, spacing or a `.0` get the spelling that most series have."""
    texts = texts.fillna("").astype(str).str.strip()
    texts = texts.mask(texts.str.lower().isin(_blanks(rows.settings)), BLANK)
    if rows.settings.similar_keys == "keep":
        return texts
    uses = pd.Series(is_used, texts.index).groupby(texts).sum()
    spellings = uses.sort_values(ascending=False, kind="stable").index
    forms = pd.Series([loose_label(" ".join(text.split())) for text in spellings], spellings)
    forms = forms.str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    usual = spellings.to_series().groupby(forms).transform("first")
    changed = usual[(usual != spellings) & (uses[spellings] > 0)]
    if changes := [f"{quoted(old)} as {quoted(new)}" for old, new in changed.items()]:
        warn(f"In {quoted(name)}, spellings that look alike are one value: {some(changes)}.")
    return texts.map(usual)


def _clashing(keys: pd.DataFrame, values: pd.Series) -> pd.Index:
    """The rows whose keys have another value too."""
    counts = values.groupby([keys[at] for at in keys]).transform("nunique")
    return values.index[counts > 1]


def _names(keys: pd.DataFrame) -> pd.Series:
    return pd.Series(list(map(combo_name, keys.to_numpy())), keys.index, object)


def _attribute(name: str, keys: pd.DataFrame, values: pd.Series) -> Attribute:
    is_known = values != BLANK
    found = dict(zip(map(tuple, keys[is_known].to_numpy()), values[is_known], strict=True))
    return Attribute(name, tuple(map(int, keys.columns)), found)
