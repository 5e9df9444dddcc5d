"""What the input holds, for `check`, and what in it deserves a warning from every job."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import pandas as pd

from combocast.core.errors import UserError
from combocast.inputs.combos import combos_from_rows
from combocast.inputs.fingerprint import digest_sql
from combocast.inputs.measures import describe_measures
from combocast.inputs.rows import Rows
from combocast.inputs.wording import SHOWN, counted, some, warn
from combocast.settings import Settings
from combocast.tables.catalogue import other_names
from combocast.tables.layout import Layout
from combocast.tables.results import INPUT_DATA

MAX_PERIODS = 50_000


@dataclass(frozen=True)
class Profile:
    combos: int
    points: int  # observed values
    first_day: date
    longest: int  # periods from the first value of any series to the end of history
    span: int  # the same for the average series
    lines: tuple[tuple[str, str], ...]

    def describe(self) -> list[tuple[str, str]]:
        return list(self.lines)


def checked_profile(combos: pd.DataFrame, rows: Rows, stored: Rows, layout: Layout) -> Profile:
    longest, usual = (
        layout.end + 1 - int(first) for first in combos.first_period.agg(["min", "mean"])
    )
    first_day, points = combos.first_day.dropna().min(), int(combos.points.sum())
    span = f"{first_day} to {layout.hist_end_date}, {counted(longest, layout.date_type)}"
    lines = (("Series", _series(combos, layout)), ("Span", span), *_findings(combos, rows, layout))
    profile = Profile(len(combos), points, first_day, longest, usual, lines)
    _check_length(rows, profile)
    _warn_of_partial_futures(combos, rows, stored, layout)
    _warn_of_negatives(combos, rows.settings)
    return profile


def survey_combos(rows: Rows, layout: Layout) -> pd.DataFrame:
    """A row of counts per combo, by name, with its part of the fingerprint."""
    end = layout.end
    future = f"_period BETWEEN {end + 1} AND {end + rows.settings.forecast_horizon}"
    regressors = [f", {_future_values(x, rows, end, future)} AS {x}" for x in _drivers(rows)]
    combos = rows.ask(
        f"""SELECT _combo AS combo, count(_target) AS points, {digest_sql(rows)},
              min(CASE WHEN _target IS NOT NULL THEN _day END) AS first_day,
              min(CASE WHEN _target IS NOT NULL THEN _period END) AS first_period,
              max(CASE WHEN _target IS NOT NULL THEN _period END) AS last_period,
              count(CASE WHEN _target = 0 THEN 1 END) AS zeros,
              count(CASE WHEN _target < 0 THEN 1 END) AS negatives{"".join(regressors)}
            FROM {{rows}} GROUP BY _combo"""
    )
    return combos.set_index("combo").sort_index()


def _drivers(rows: Rows) -> dict[str, str]:
    drivers = rows.settings.external_regressors
    return {column: name for column, name in rows.regressors.items() if name in drivers}


def _future_values(column: str, rows: Rows, end: int, future: str) -> str:
    """Where a regressor only marks occasions, a blank is a value too."""
    past = f"CASE WHEN _period <= {end} THEN {column} END"
    is_mark = "true" if rows.is_text(column) else f"min({past}) = 1 AND max({past}) = 1"
    return f"""CASE WHEN count(_target) = 0
        OR ({is_mark} AND 2 * count({past}) BETWEEN 1 AND count(_target) - 1)
        THEN count(CASE WHEN {future} THEN 1 END)
        ELSE count(CASE WHEN {future} THEN {column} END) END"""


def _findings(combos: pd.DataFrame, rows: Rows, layout: Layout) -> Iterator[tuple[str, str]]:
    if layout.date_type == "week":
        yield "Weeks", _weeks(layout)
    if layout.fiscal.is_named_for_start or not layout.fiscal.has_months:
        yield "Fiscal year", _fiscal_year(layout)
    yield from (("Measure", text) for text in describe_measures(layout.measures))
    for attribute, keys in zip(layout.attributes, layout.given_by, strict=True):
        yield "Attribute", f"{attribute.name}, for each {layout.level_name(keys)}"
    yield from (("Column", text) for text in other_names(layout))
    gaps, zeros, points = gaps_in(combos), combos.zeros.sum(), combos.points.sum()
    yield "Gaps", _spread_over(gaps)
    yield "Zeros", f"{zeros:,} of {points:,} values ({zeros / points:.0%})"
    yield "Negatives", _spread_over(combos.negatives)
    for column, regressor in zip(_drivers(rows), layout.regressors, strict=False):
        known = int((combos[column] == rows.settings.forecast_horizon).sum())
        role = f"known in advance for {known:,} series, used through lags for the rest"
        role = {0: "used through lags alone", len(combos): "known in advance"}.get(known, role)
        kind = "numeric" if regressor.kind == "number" else "categorical"
        yield "Regressor", f"{regressor.name}: {kind}, {role}"
    yield from (("Assumed", statement) for statement in rows.assumed)
    absent = f"an absent row is {rows.settings.absent_rows} (`absent_rows`)."
    if gaps.any():
        absent += " Gaps that recur by a rhythm, such as weekends, are zeros."
    yield "Assumed", f"A blank is unknown, and {absent}"


def _weeks(layout: Layout) -> str:
    day, before = layout.hist_end_date, layout.calendar.days_before
    first, last = (day + timedelta(days - before) for days in (0, 6))
    text = f"the week dated {day} runs from {first:%A} {first} to {last:%A} {last}"
    other = f"{'starts' if before else 'ends'} on its date, set week_dated_by: "
    other += "first_day" if before else "last_day"
    return text if layout.fiscal.week_dated_by else f"{text}. If it {other}"


def _fiscal_year(layout: Layout) -> str:
    year, quarter, period = map(int, layout.fiscal.place(layout.hist_end_date))
    first, last = layout.fiscal.days_of(year)
    return f"FY{year} runs from {first} to {last}. History ends in its Q{quarter}, P{period}"


def _series(combos: pd.DataFrame, layout: Layout) -> str:
    groups = {
        "with no values": combos.points == 0,
        "starting late": combos.first_period > combos.first_period.min(),
        "ending early": combos.last_period < layout.end,
    }
    remarks = [
        f"; {chosen.sum():,} {remark} ({some(combos.index[chosen])})"
        for remark, chosen in groups.items()
        if chosen.any()
    ]
    keys = ", ".join(key.name for key in layout.keys)
    return f"{len(combos):,}, by {keys}{''.join(remarks)}"


def gaps_in(combos: pd.DataFrame) -> pd.Series:
    return (combos.last_period - combos.first_period + 1 - combos.points).fillna(0).astype(int)


def _spread_over(counts: pd.Series) -> str:
    names = counts.index[counts > 0]
    return f"{counts.sum():,} in {len(names):,} series ({some(names)})" if len(names) else "none"


def _check_length(rows: Rows, profile: Profile) -> None:
    settings, longest = rows.settings, profile.longest
    horizon = settings.forecast_horizon
    history = f"the longest history is {counted(longest, settings.date_type)}"
    if longest > MAX_PERIODS:
        raise UserError(
            f"A series may span {MAX_PERIODS:,} periods, but {history}. Set `hist_start_date`."
        )
    if horizon > longest:
        _refuse_new_rows_alone(rows, profile)
        raise UserError(
            f"`forecast_horizon` is {horizon}, but {history}. Add history, or lower it to "
            f"{longest} at most; a third of the history leaves room for backtests."
        )
    if 2 * horizon > longest:
        warn(f"`forecast_horizon` is {horizon} and {history}, so backtests will say little.")


def _refuse_new_rows_alone(rows: Rows, profile: Profile) -> None:
    """A shorter horizon would let the job through, and it would fit on these few rows."""
    if not (rows.has_earlier and rows.runtime.exists(INPUT_DATA.name)):
        return
    query = "SELECT `date` FROM {rows} WHERE target IS NOT NULL ORDER BY 1 LIMIT 1"
    earlier = rows.holding(rows.runtime.read(INPUT_DATA.name)).ask(query)
    if len(earlier) and earlier.date[0] < profile.first_day and not rows.settings.hist_start_date:
        raise UserError(
            f"The input has only {counted(profile.longest, rows.settings.date_type)}, from "
            f"{profile.first_day}, but this project's history starts on {earlier.date[0]}. "
            "A job fits on its input alone, so give it the whole history, not only the new rows."
        )


def _warn_of_partial_futures(
    combos: pd.DataFrame, rows: Rows, stored: Rows, layout: Layout
) -> None:
    """Name the first few combos. Each of the rest carries its note into `best_runs`."""
    settings, given = rows.settings, combos[list(_drivers(rows))]
    partial = combos.index[((given > 0) & (given < settings.forecast_horizon)).any(axis=1)]
    if partial.empty:
        return
    first = stored.joining({"combo": partial[:SHOWN].tolist()}, "combo")
    for combo in combos_from_rows(first.ask("SELECT * FROM {rows}"), layout, settings):
        warn(f"{combo.name}: {' '.join(combo.notes)}")
    if len(partial) > SHOWN:
        warn(f"Future regressor values are also partial in {len(partial) - SHOWN:,} more series.")


def _warn_of_negatives(combos: pd.DataFrame, settings: Settings) -> None:
    negative = combos.index[combos.negatives > 0]
    if len(negative) and settings.negative_forecast is False:
        warn(
            f"The history of {some(negative)} has negative values, but no forecast goes below "
            "zero, since `negative_forecast` is false. Leave it out to keep each series' signs."
        )
