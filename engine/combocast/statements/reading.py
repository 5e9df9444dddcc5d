"""The one reader of statements. A `Form` says which headings each kind of file has."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache
from itertools import repeat
from typing import Any

import pandas as pd

from combocast.core.errors import UserError
from combocast.core.event import KINDS
from combocast.core.series import Keys
from combocast.inputs.amount_text import mixed_currencies
from combocast.inputs.columns import folded, loose_label
from combocast.inputs.date_text import day_part, needs_order
from combocast.inputs.dates import FIRST_YEAR, LAST_YEAR
from combocast.inputs.sheet import NEVER, UNDER, Sheet, or_none
from combocast.inputs.small_table import SmallTable, read_small_table
from combocast.inputs.wording import quoted, some, warn
from combocast.runtime import Runtime
from combocast.settings import Settings
from combocast.statements.names import Names
from combocast.statements.statement import Kind, Statement

# Every form has these.
COMMON = {"who": "combo node", "reason": "reason why", "known_on": "known_on", "id": "statement id"}

Headings = dict[str, str | None]  # by role
_FIELDS = Statement.__dataclass_fields__
_DATES = ("start", "end", "to", "known_on")
_TEXTS = ("reason", "name", "label", "source", "id", "quote", "proposal")
_FIGURES = ("value", "percent", "amount", "service_level")
_WORDS = ("reason", "name", "id", "quote", "proposal")  # no figure is lost if these go unread
_KINDS = {folded(kind): kind for kind in KINDS}
_ALIKE = 0.8
_YEARLESS = r"[a-z]+\W*(\d|\d\d?(st|nd|rd|th))|(\d|\d\d?(st|nd|rd|th)( of)?)\W*[a-z]+"
_DAY_FIRST = r"\d\d\W*[a-z]+"  # `25-Mar` is also how a spreadsheet saves the month `Mar-25`


@dataclass(frozen=True)
class Form:
    setting: str
    noun: str
    kind: Kind | None  # None where a column gives it
    # For each role, in order of preference. {date} and {target} are the history's own headings.
    headings: Mapping[str, str | list[str]]
    needs: Sequence[str]  # of each of these, one of its roles
    advice: str  # what they need
    is_strict: bool = False  # whether a column of numbers or dates must mean something
    before_keys: Sequence[str] = ()  # the roles that a key of the same name gives way to
    # Where each cell under many headings is a statement: turns them into rows.
    unpivot: Callable[[Sheet, Headings], pd.DataFrame] | None = None

    def names(self, role: str, settings: Settings) -> list[str]:
        own = {"{date}": settings.date_variable, "{target}": settings.target_variable}
        names = self.headings[role]
        return [own.get(name, name) for name in names.split()] if isinstance(names, str) else names

    def has(self, heading: str, settings: Settings) -> bool:
        ours = (name for role in self.headings for name in self.names(role, settings))
        return folded(heading) in map(folded, ours)


def read_statements(
    form: Form, source: object, settings: Settings, runtime: Runtime, names: Names | None = None
) -> list[Statement]:
    """`source` is a location or a frame, or None. `names` show up a key under another heading."""
    if source is None:
        return []
    sought = [*settings.combo_variables, *(form.names(role, settings)[0] for role in form.headings)]
    table = read_small_table(source, form.setting, sought, settings, runtime, as_shown=True)
    return statements_in(form, table, names)


def statements_in(form: Form, table: SmallTable, names: Names | None = None) -> list[Statement]:
    sheet = Sheet(table, form.noun)
    attributes = [column.name for column in names.layout.attributes] if names else []
    headings = headings_of(form, sheet, attributes)
    cells = form.unpivot(sheet, headings) if form.unpivot else by_role(sheet, headings)
    has = {"who" if role in _labels(headings) else role for role in cells}
    if not all(has.intersection(roles.split()) for roles in form.needs):
        found = some([quoted(heading) for heading in table.cells], shown=12)
        raise UserError(
            f"The {form.noun} need the columns {form.advice}. They have {found}, and the keys are "
            f"{list(table.settings.combo_variables)}."
        )
    _refuse_unknown_columns(form, sheet, headings, names)
    if sheet.unused:
        unused = some([quoted(heading) for heading in sheet.unused], shown=12)
        warn(f"These columns of the {form.noun} are not used: {unused}.")
    if cells.empty:
        return []
    return _parsed(form, Sheet(replace(table, cells=cells), form.noun), headings, names)


def by_role(sheet: Sheet, headings: Headings) -> pd.DataFrame:
    cells = sheet.table.cells
    found = {role: cells[heading] for role, heading in headings.items() if heading}
    return pd.DataFrame(found, cells.index)


def _labels(headings: Headings) -> list[str]:
    """The roles of the keys, and then of the attributes."""
    return [role for role in headings if role.startswith("key ")]


def headings_of(form: Form, sheet: Sheet, attributes: Sequence[str] = ()) -> Headings:
    """An attribute with the name of one of the form's own columns gives way to it."""
    settings, headings = sheet.settings, Headings()
    keys = settings.combo_variables
    for role in form.before_keys:  # another name, or letter case, tells it from the key
        ours = sorted(form.names(role, settings), key=lambda x: folded(x) in map(folded, keys))
        headings[role] = sheet.claim(*ours)
    headings |= {f"key {at}": sheet.claim(key) for at, key in enumerate(keys)}
    for role in form.headings:
        if role not in headings:
            headings[role] = sheet.claim(*form.names(role, settings))
    headings["period"] = headings.get("year") and sheet.claim("fiscal_period")
    headings |= {f"key {at}": sheet.claim(name) for at, name in enumerate(attributes, len(keys))}
    if headings.get("value") == "amount" != settings.target_variable and "amount" in headings:
        warn(
            f"In the {form.noun}, amount has the target's name, so it is the new figure. To add "
            "it to the forecast, name the column adjustment."
        )
    return headings


def _refuse_unknown_columns(
    form: Form, sheet: Sheet, headings: Headings, names: Names | None
) -> None:
    """Remarks may be left unread. A key, a date or a size under another heading may not."""
    settings = sheet.settings
    attributes = [column.name for column in names.layout.attributes] if names else []
    sheet.refuse_misspelt_keys([headings[role] for role in _labels(headings)], attributes)
    labels = [*settings.combo_variables, *attributes]
    absent = [role for role in form.headings if not headings[role] and role not in _WORDS]
    meant = {name.casefold(): name for role in absent for name in form.names(role, settings)}
    retired = [folded(x.name) for x in names.layout.retired if x.kind == "text"] if names else []
    columns = sheet.table.cells
    for heading, column in columns.loc[:, columns.columns.isin(sheet.unused)].items():
        cells = column[column.fillna("").str.strip(" -–—") != ""]
        if len(cells) and folded(heading) in retired:
            raise UserError(
                f"The {form.noun} have a column {quoted(heading)}, which is no longer a key or an "
                "attribute. Put it back in `attributes`, or take it out with the rows that need it."
            )
        near = [meant[name] for name in get_close_matches(heading.casefold(), meant, 1, _ALIKE)]
        for at, role in enumerate(_labels(headings)):
            is_absent = not (headings[role] or headings["who"])
            if names and is_absent and len(cells) and names.present.are_labels(at, cells):
                near = [labels[at]]
        has_figures = len(cells) and not cells.str.contains(r"[^\W\d_]{4}").any()
        if near or (form.is_strict and has_figures and cells.str.contains(r"\d").all()):
            known = (form.names(role, settings)[0] for role in form.headings)
            raise UserError(
                f"The {form.noun} have a column {quoted(heading)}, which means nothing here. "
                + (f"Did you mean {near[0]}? " if near else "")
                + f"Their columns are {', '.join([*labels, *known])}."
            )


def _parsed(form: Form, sheet: Sheet, headings: Headings, names: Names | None) -> list[Statement]:
    """`sheet` has a column for each role that was given."""
    cells = sheet.table.cells
    column = {role: role for role in cells}.get
    whos = sheet.nodes(labels := list(map(column, _labels(headings))), column("who"))
    count = len(sheet.settings.combo_variables)
    has_no_keys = pd.Series([not any(who[:count]) for who in whos], cells.index)
    fault = "give both a name and attributes; give the keys in place of the name"
    sheet.refuse(sheet.is_filled(column("who")) & has_no_keys, fault, column("who"))
    if "who" in form.needs and not any(labels):
        sheet.refuse(~sheet.is_filled("who"), "name no node; the grand total is Total")
    kinds = [form.kind] * len(cells) if form.kind else _kinds(sheet)
    if names and names.layout.attributes:
        whos = _without_remarks(form, sheet, whos, kinds, names)
    fields: dict[str, Sequence[object]] = {
        "kind": kinds,
        "who": whos,
        "row": cells.index.tolist(),
        **{role: sheet.texts(role).str.strip().tolist() for role in filter(column, _TEXTS)},
        **{role: _figures(form, sheet, role, whos) for role in filter(column, _FIGURES)},
        **_dates(form, sheet, headings),
    }
    if column("source"):
        fields["source"] = sheet.texts("source").where(sheet.is_filled("source"), "").tolist()
    ids = _ids(fields, is_row_of_cells=cells.index.has_duplicates)
    return list(map(Statement, *_in_order(fields | {"id": ids}, *_FIELDS)))


def _without_remarks(
    form: Form, sheet: Sheet, whos: list[Keys | str], kinds: Sequence[object], names: Names
) -> list[Keys | str]:
    """A launch or a rename keeps all its attributes, which are for its new series."""
    briefly, stale, rows = cache(names.briefly), names.at_odds(whos), []
    for at, (row, who, kind) in enumerate(zip(sheet.table.cells.index, whos, kinds, strict=True)):
        if kind not in ("launch", "renamed"):
            whos[at] = briefly(who)
            rows += [row] * (who in stale)
    if rows:
        warn(
            f"In row {some(sorted(set(rows)))} of the {form.noun}, the keys are of series with "
            "other attributes than those given. The keys count."
        )
    return whos


def _in_order(fields: Mapping[str, Sequence[object]], *roles: str) -> list[Iterable[Any]]:
    return [fields.get(role) or repeat(_FIELDS[role].default) for role in roles]


def _figures(form: Form, sheet: Sheet, role: str, whos: list[Keys | str]) -> list[object]:
    if role in ("value", "amount"):
        _refuse_mixed_currencies(sheet, role, whos)
        if form.kind != "budget":  # which may be of a margin, and has no `percent`
            fault = f"have a percentage as their {role}; put it under percent, or write 0.1 for 10%"
            sheet.refuse(sheet.has_percent(role), fault, role)
    figures = sheet.percents(role) if role == "percent" else sheet.numbers(role)
    return list(or_none(figures.round(12) if role == "service_level" else figures))


def _kinds(sheet: Sheet) -> Sequence[object]:
    kinds = sheet.texts("kind").map(lambda text: _KINDS.get(folded(text.replace("-", ""))))
    sheet.refuse(kinds.isna(), f"have an unknown kind; the kinds are {', '.join(KINDS)}", "kind")
    return list(kinds)


def _dates(form: Form, sheet: Sheet, headings: Headings) -> dict[str, Sequence[object]]:
    column = {role: role for role in sheet.table.cells}.get
    texts = {role: sheet.texts(role) for role in filter(column, _DATES)}
    if column("year"):
        texts["start"] = sheet.dates_or_fiscal(*map(column, ("start", "year", "quarter", "period")))
    titles = {role: headings.get(role) or headings.get("year") or "the headings" for role in texts}
    dates: dict[str, Sequence[object]] = {}
    for role, whens in _whens(sheet, {x: texts[x].rename(titles[x]) for x in texts}).items():
        years = whens.map(lambda when: when.first.year if when else 0)
        is_read = years.between(FIRST_YEAR, LAST_YEAR)
        if role == "end":  # systems write a far date, such as 9999-12-31, for one that never comes
            never = (years > LAST_YEAR) | (texts[role].str.strip().str.lower() == NEVER.label)
            whens, is_read = whens.mask(never, NEVER), is_read | never
        is_needed = role == "start" and form.kind != "regressor"
        fault = f"have no date that can be read under {titles[role]}; try 2025-01-31"
        sheet.refuse((sheet.is_filled(column(role)) | is_needed) & ~is_read, fault, column(role))
        if form.kind != "budget" and not sheet.settings.date_format:
            fault = "may name a day with no year, or a month; write 2025-03-15 or 2025-03"
            yearless = _YEARLESS if sheet.settings.frequency.months else f"{_YEARLESS}|{_DAY_FIRST}"
            doubtful = [x for x in texts[role].unique() if re.fullmatch(yearless, x.strip(), re.I)]
            sheet.refuse(texts[role].isin(doubtful), fault, column(role))
        dates[role] = whens.tolist()
    return dates


def _whens(sheet: Sheet, texts: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """A `known_on` keeps to no periods, so it is read with the rest only to settle its order."""
    whens, known = {}, texts.get("known_on")
    if known is not None and not any(needs_order(day_part(text)) for text in known.unique()):
        (whens["known_on"],) = sheet.whens(texts.pop("known_on"), by_day=True)
    return whens | dict(zip(texts, texts and sheet.whens(*texts.values()), strict=True))


def _refuse_mixed_currencies(sheet: Sheet, role: str, whos: list[Keys | str]) -> None:
    texts = sheet.texts(role)
    if mixed_currencies(texts.unique()):
        names = sheet.texts("name" if "name" in sheet.table.cells else None)  # of regressors
        by_series = texts.groupby(list(map(repr, zip(whos, names, strict=True))))
        is_mixed = by_series.transform(lambda cells: bool(mixed_currencies(cells))).astype(bool)
        sheet.refuse(is_mixed, "give one series several currencies; convert them to one")
        sheet.table.written(role).warn_of_currencies()


def _ids(fields: Mapping[str, Sequence[object]], is_row_of_cells: bool) -> list[object]:
    """Where none is given: from the kind, who, start and reason, so that a new size keeps it."""

    @cache
    def digest(kind: str, who: Keys | str, *rest: object) -> str:
        labels = [who] if isinstance(who, str) else filter(None, who)
        about = repr((kind, [*map(loose_label, labels)], *rest))
        # With letters first, so that no spreadsheet takes it for a number.
        return "id" + hashlib.sha256(about.encode()).hexdigest()[:12]

    kinds, whos, starts, *words = _in_order(fields, "kind", "who", "start", "source", "reason")
    days = (None if is_row_of_cells else when and when.first for when in starts)
    given = zip(map(digest, kinds, whos, days, *words), *_in_order(fields, "id", "proposal"))  # noqa: B905
    return [own or proposal or ours for ours, own, proposal in given]


def stacked(
    sheet: Sheet, cells: pd.DataFrame, headings: Mapping[str, str], role: str
) -> pd.DataFrame:
    """A row for each cell under these headings: `value` is the cell, and `role` its key."""
    parts = [
        cells.assign(**{role: name, "value": sheet.table.cells[heading], UNDER: heading})
        for name, heading in headings.items()
    ]
    none = cells.assign(**{role: "", "value": ""})[:0]
    return pd.concat(parts or [none]).sort_index(kind="stable")
