"""From the user's source to a validated frame, and the fingerprint of its content."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain

from combocast.core.errors import CombocastError, UserError
from combocast.inputs import sql
from combocast.inputs.amounts import read_amounts
from combocast.inputs.attributes import (
    Attribute,
    checked_fingerprint,
    read_attributes,
    with_attributes,
)
from combocast.inputs.columns import required_headings
from combocast.inputs.combos import keys_named
from combocast.inputs.dates import read_dates
from combocast.inputs.fingerprint import digest_sql, fingerprint_of, joined
from combocast.inputs.fiscal_table import require_covered
from combocast.inputs.gaps import check_absent_rows
from combocast.inputs.history import sums_by_day, within_history
from combocast.inputs.keys import name_combos
from combocast.inputs.long_rows import long_rows
from combocast.inputs.measures import with_formula_rows
from combocast.inputs.profile import Profile, checked_profile, survey_combos
from combocast.inputs.repeats import one_row_per_period
from combocast.inputs.rows import Rows
from combocast.inputs.sources import Sought, open_source
from combocast.inputs.wording import quoted
from combocast.inputs.year_column import with_a_date
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.tables.layout import Column, Layout, stored_columns

_VALUES_PER_STEP = 50  # each step of the horizon is backtested in several folds by several models


@dataclass(frozen=True)
class Input:
    frame: Frame  # with the layout's input columns
    layout: Layout
    fingerprint: str
    profile: Profile
    source: tuple[Rows, str] | None = None  # rows that may change, and the fingerprint they had
    attributes: Sequence[Attribute] = ()

    def require_unchanged(self) -> None:
        """Once it is stored: Spark reads a frame or a view anew for each query."""
        if self.source is None:
            return
        rows, fingerprint = self.source
        found = rows.ask(f"SELECT {digest_sql(rows)} FROM {{rows}}").dropna()
        if fingerprint_of(rows, found) != fingerprint:
            raise CombocastError(
                "The input changed while it was being read, so nothing was forecast. Run the job "
                "again. If it changes all the time, give `input_data` the name or the folder of a "
                "Delta table, which is read at one commit."
            )


def read_input(
    source: object,
    settings: Settings,
    runtime: Runtime,
    previous: Layout | None = None,
    described: object = None,
) -> Input:
    """Read and check a path, a pandas frame or a Spark frame. Nothing is written.

    Each query is a pass over the rows, so the checks share a few: by the form of each amount, by
    keys, by date and by combo. Only a sign of a fault leads to more. `described` is a frame
    that takes the place of the setting `attributes`.
    """
    if described is None:
        described = settings.attribute_table
    else:
        settings = settings.model_copy(update={"attributes": None})
    is_keyless = settings.input_layout == "column_per_series" and not settings.combo_variables[1:]
    if is_keyless and settings.attribute_columns:
        raise UserError("A column per series leaves no room for `attributes`: give their file.")
    raw = with_a_date(open_source(source, sought_by(settings), runtime), settings, runtime)
    rows = Rows(runtime, settings, raw.frame, is_history=True, has_earlier=previous is not None)
    rows = read_amounts(long_rows(rows, raw), raw.delimiter).cached()
    rows, days = read_dates(name_combos(rows))
    attributes = read_attributes(rows, days, described)
    if days.repeats.any() or not days.period.is_unique:
        rows = one_row_per_period(rows, days)
        days = sums_by_day(rows)
    rows, end = within_history(rows, days)
    rows = with_formula_rows(rows)

    layout = _layout(rows, end, previous, attributes)
    _refuse_unknown_labels(settings, layout)
    frame = with_attributes(runtime, layout, _stored(rows, layout), attributes)
    combos, stored = survey_combos(rows, layout), rows.holding(frame)
    profile = checked_profile(combos, rows, stored, layout)
    check_absent_rows(combos, stored, layout)
    require_covered(layout, profile.first_day, settings.forecast_horizon)
    history = profile.span * (1 + len(layout.regressors))
    layout = replace(
        layout, values_per_combo=history + _VALUES_PER_STEP * settings.forecast_horizon
    )
    fingerprint = fingerprint_of(rows, combos)
    source = (rows, fingerprint) if raw.may_change else None
    if attributes:
        series = list(map(keys_named, combos.index))
        fingerprint = joined(fingerprint, checked_fingerprint(attributes, series, settings))
    return Input(frame, layout, fingerprint, profile, source, attributes)


def sought_by(settings: Settings) -> Sought:
    return Sought("input_data", required_headings(settings), settings, settings.sheet)


def _layout(
    rows: Rows, end: date, previous: Layout | None, attributes: Sequence[Attribute]
) -> Layout:
    settings, earlier = rows.settings, previous.columns if previous else ()
    wanted = [
        Column(name, "", "text" if column in rows.keys or rows.is_text(column) else "number")
        for column, name in (rows.keys | rows.regressors).items()
    ]
    if Column(settings.constrained_variable or "", "", "text") in wanted:
        raise UserError(
            f"{quoted(settings.constrained_variable)} has other text than yes and no. Mark "
            "each constrained period with 1, true or yes."
        )
    columns = tuple(stored_columns([*wanted, *(Column(x.name, "") for x in attributes)], earlier))
    keys, regressors = columns[: len(rows.keys)], columns[len(rows.keys) : len(wanted)]
    retired = tuple(column for column in earlier if column not in columns)
    measures = settings.read_measures()
    layout = Layout(settings.date_type, end, keys, regressors, retired, measures, settings.fiscal)
    given_by = tuple(attribute.given_by for attribute in attributes)
    return replace(layout, attributes=columns[len(wanted) :], given_by=given_by)


def _refuse_unknown_labels(settings: Settings, layout: Layout) -> None:
    """The settings cannot tell by themselves, where the attributes are a table's."""
    names = [label.name for label in layout.labels]
    named = {
        "`hierarchy`": chain(*settings.chains),
        "`discontinued` or `exclude_periods`": chain(*settings.selectors),
        "`holiday_country`": filter(None, [settings.country_label]),
    }
    for setting, wanted in named.items():
        if unknown := [name for name in wanted if name not in names]:
            raise UserError(
                f"{setting} names {quoted(unknown[0])}, but the keys and attributes are {names}."
            )


def _stored(rows: Rows, layout: Layout) -> Frame:
    ours = [*rows.identity, "_day", "_target", *rows.regressors]
    names = ["combo", *layout.stored_keys, "date", "target", *(x.stored for x in layout.regressors)]
    return rows.then(f"SELECT {sql.named(dict(zip(names, ours, strict=True)))} FROM {{rows}}").frame
