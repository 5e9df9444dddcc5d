"""One row for each combo and period."""

import math

import numpy as np
import pandas as pd

from combocast.core.arrays import Dates
from combocast.core.errors import UserError
from combocast.inputs import sql
from combocast.inputs.dates import spacing_of
from combocast.inputs.measures import refuse_sums_of_non_flows
from combocast.inputs.part_periods import without_part_periods
from combocast.inputs.rows import Rows
from combocast.inputs.wording import quoted

_FEWEST_COPIES = 20  # distinct rows of one period, which do not all come in pairs by chance


def one_row_per_period(rows: Rows, days: pd.DataFrame) -> Rows:
    """`days` are as `read_dates` gives them."""
    if "_may_recur" in rows.types and rows.settings.repeated_rows == "error":
        rows = _with_each_hour_once(rows)
    repeats = rows.ask(
        """SELECT count(*) AS periods, count(CASE WHEN several THEN 1 END) AS spread,
             count(CASE WHEN size > 0 THEN 1 END) AS filled,
             count(CASE WHEN size > 0 AND alike AND NOT several THEN 1 END) AS copied
           FROM (
             SELECT min(_day) < max(_day) AS several, max(abs(_target)) AS size,
               min(_target) = max(_target) AND count(_target) > 1 AS alike
             FROM {rows} GROUP BY _combo, _period HAVING count(*) > 1)"""
    ).iloc[0]
    if not repeats.periods:
        return rows
    dates = np.array(days.day.tolist(), rows.settings.frequency.date_dtype)
    observed, doubled = np.unique(dates[days.points > 0]), _rows_loaded_again(rows)
    if rows.settings.repeated_rows == "error":
        are_copies = doubled is not None or 2 * repeats.copied > repeats.filled
        _refuse_repeats(rows, observed, bool(repeats.spread), are_copies)
    refuse_sums_of_non_flows(rows)
    if doubled is not None:
        doubled.refuse(
            f"Every row of a {rows.settings.date_type} has an exact copy, as if data had been "
            "loaded twice",
            "Remove the copies: `repeated_rows: sum` would add them in. If they are real, add the "
            "column that tells them apart to `combo_variables`, or add them up in the source.",
            "_target",
        )
    return _rolled_up(rows, np.unique(dates), observed) if repeats.spread else _summed(rows, "_day")


def _with_each_hour_once(rows: Rows) -> Rows:
    """When the clocks go back, one hour passes twice. It gets the mean of the two."""
    hour = "PARTITION BY _combo, _day"
    offsets = f"coalesce(min(_offset) OVER ({hour}) < max(_offset) OVER ({hour}), true)"
    is_twice = f"_may_recur AND count(*) OVER ({hour}) = 2 AND {offsets}"
    order = ", ".join(["_offset DESC", "_target", *rows.regressors])
    rows = rows.changing(
        {
            "_target": f"CASE WHEN {is_twice} THEN avg(_target) OVER ({hour}) ELSE _target END",
            "_is_again": f"{is_twice} AND row_number() OVER ({hour} ORDER BY {order}) = 2",
        }
    )
    return rows.where("NOT _is_again")


def _rows_loaded_again(rows: Rows) -> Rows | None:
    """Equal transactions come in any number, but a second load doubles every count."""
    counts = rows.ask(
        """SELECT _period, times, count(*) AS kinds FROM (
             SELECT _period, count(*) AS times FROM {rows} WHERE _target <> 0
             GROUP BY _combo, _period, _day, _target
           ) AS copies GROUP BY _period, times"""
    )
    if math.gcd(*counts.times) > 1:
        return rows
    periods = counts.groupby("_period")
    is_doubled = periods.times.agg(np.gcd.reduce).gt(1) & periods.kinds.sum().ge(_FEWEST_COPIES)
    if not is_doubled.any():
        return None
    return rows.joining({"_period": is_doubled.index[is_doubled]}, "_period")


def _refuse_repeats(rows: Rows, observed: Dates, is_spread: bool, are_copies: bool) -> None:
    date_type = rows.settings.date_type
    first = rows.then(
        """SELECT * FROM {rows} JOIN (
             SELECT _combo, _period FROM (
               SELECT _combo, _period, min(_row) AS first_row, count(*) AS times
               FROM {rows} GROUP BY _combo, _period
             ) AS periods WHERE times > 1 ORDER BY first_row, _combo, _period LIMIT 1
           ) AS repeated USING (_combo, _period)"""
    )
    cause = f"A combo has several rows for one {date_type}, first here"
    remedy = (
        "Set `repeated_rows: sum` to add them up, or add the column that tells them apart to "
        "`combo_variables`."
    )
    if are_copies:
        cause = "Rows have exact copies, as if data had been loaded twice, first here"
        remedy = (
            "Remove the copies: adding them up would count them twice. If the rows are distinct "
            "and only happen to be equal, see `combo_variables` and `repeated_rows`."
        )
    elif is_spread:
        found = spacing_of(observed)
        apart = f"a {found} apart" if found else "closer than that"
        cause = f"`date_type` is {date_type}, but the dates are {apart}, so these rows repeat one"
        remedy = f"Change `date_type`, or set `repeated_rows: sum` to add them up by {date_type}."
    if rows.settings.frequency.has_clock and not rows.settings.time_zone:
        remedy += " If the clocks went back in that hour, set `time_zone`."
    first.refuse(cause, remedy, "_target")


def _rolled_up(rows: Rows, dates: Dates, observed: Dates) -> Rows:
    date_type = rows.settings.date_type
    edge = "last" if date_type == "week" and rows.settings.fiscal.has_weeks else "first"
    said = f"Each {date_type} is dated by its {edge} day."
    if rows.settings.week_dated_by not in (None, f"{edge}_day"):
        raise UserError(f"The rows are added up into weeks. {said} Take out `week_dated_by`.")
    return _summed(without_part_periods(rows, dates, observed), "_start").assuming(said)


def _summed(rows: Rows, day: str) -> Rows:
    """The target is summed, a number follows its rule, and a category takes its first label."""
    rules = {"_target": ("sum", None), **_rules(rows)}
    terms = {column: column for column in rules}
    values = {column: f"min({column})" for column in rows.regressors}
    for column, (method, weight) in rules.items():
        mean = f"{_sum(column)} / count({column})"
        if weight:  # a return weighs as a sale does, or the mean could leave the values' range
            terms[f"_weighted{column}"] = f"{column} * abs({weight})"
            terms[f"_weights{column}"] = f"0 * {column} + abs({weight})"
            weighted = f"{_sum(f'_weighted{column}')} / nullif({_sum(f'_weights{column}')}, 0)"
            mean = f"coalesce({weighted}, {mean})"
        values[column] = {
            "sum": _unless_alike(column, _sum(column), f" * count({column})"),
            "mean": _unless_alike(column, mean),
        }.get(method, f"{method}({column})")
    keys = ", ".join(rows.identity)
    repeats = f"OVER (PARTITION BY _combo, {day})"
    # The sums are in stored fingerprints, so the grain must not change.
    grids = {
        f"_grid{name}": sql.summing_grain(term, repeats, bits=52) for name, term in terms.items()
    }
    query = (
        f"SELECT {keys}, {day} AS _day, {sql.named(values)} FROM {{rows}} GROUP BY {keys}, {day}"
    )
    return rows.changing(terms | grids).then(query).assuming("Repeated rows are summed.")


def _rules(rows: Rows) -> dict[str, tuple[str, str | None]]:
    """For each numeric regressor's column: how it combines, and the column that weights it."""
    settings = rows.settings
    numbers = {name: column for column, name in rows.amounts.items() if not rows.is_text(column)}
    for name in settings.regressor_aggregation:
        _, weight = settings.aggregation_of(name)
        if texts := {name, weight or name} - numbers.keys():
            raise UserError(
                f"{quoted(min(texts))} has categories, and `regressor_aggregation` is for numbers."
            )
    rules = {name: settings.aggregation_of(name) for name in rows.regressors.values()}
    return {
        numbers[name]: (method, weight and numbers[weight])
        for name, (method, weight) in rules.items()
        if name in numbers
    }


def _sum(number: str) -> str:
    return f"sum(floor({number} / _grid{number} + 0.5)) * max(_grid{number})"


def _unless_alike(number: str, otherwise: str, times: str = "") -> str:
    return f"CASE WHEN min({number}) = max({number}) THEN min({number}){times} ELSE {otherwise} END"
