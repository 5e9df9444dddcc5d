"""One row for each combo and period."""

import math

import numpy as np

from combocast.inputs import sql
from combocast.inputs.dates import period_starts, spacing_of
from combocast.inputs.measures import refuse_sums_of_non_flows
from combocast.inputs.rows import Rows
from combocast.inputs.wording import quoted, warn


def one_row_per_period(rows: Rows) -> Rows:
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
    is_loaded_again = _is_all_copies(rows)
    if rows.settings.repeated_rows == "error":
        are_copies = is_loaded_again or 2 * repeats.copied > repeats.filled
        _refuse_repeats(rows, bool(repeats.spread), are_copies)
    refuse_sums_of_non_flows(rows)
    if is_loaded_again:
        warn(
            "Every row has an exact copy, as if the data had been loaded twice, and "
            "`repeated_rows: sum` adds the copies in. Remove them if they are not real."
        )
    return _rolled_up(rows) if repeats.spread else _summed(rows, "_day")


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


def _is_all_copies(rows: Rows) -> bool:
    """Equal transactions come in any number, but a second load doubles every count."""
    counts = rows.ask(
        "SELECT DISTINCT count(*) AS times FROM {rows} WHERE _target <> 0 "
        "GROUP BY _combo, _day, _target"
    )
    return math.gcd(*counts.times) > 1


def _refuse_repeats(rows: Rows, is_spread: bool, are_copies: bool) -> None:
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
        found = spacing_of(_days(rows))
        apart = f"a {found} apart" if found else "closer than that"
        cause = f"`date_type` is {date_type}, but the dates are {apart}, so these rows repeat one"
        remedy = f"Change `date_type`, or set `repeated_rows: sum` to add them up by {date_type}."
    if rows.settings.frequency.has_clock and not rows.settings.time_zone:
        remedy += " If the clocks went back in that hour, set `time_zone`."
    first.refuse(cause, remedy, "_target")


def _days(rows: Rows) -> np.ndarray:
    days = rows.ask("SELECT DISTINCT _day FROM {rows} WHERE _target IS NOT NULL ORDER BY 1")
    return np.array(days["_day"].tolist(), rows.settings.frequency.date_dtype)


def _rolled_up(rows: Rows) -> Rows:
    _warn_of_part_periods(rows)
    date_type = rows.settings.date_type
    edge = "last" if date_type == "week" and rows.settings.fiscal.has_weeks else "first"
    said = f"Each {date_type} is dated by its {edge} day."
    return _summed(rows, "_start").assuming(said)


def _warn_of_part_periods(rows: Rows) -> None:
    """A period is whole if the next date, at the usual distance, would lie in another."""
    settings, days = rows.settings, _days(rows)
    if len(days) < 2:
        return
    step = np.quantile(np.diff(days).astype(int), 0.9, method="higher").astype(int)
    edges = {"start": (days[0], days[0] - step), "end": (days[-1], days[-1] + step)}
    for edge, pair in edges.items():
        inner, outer = period_starts(np.array(pair), settings)
        if inner == outer and not getattr(settings, f"hist_{edge}_date"):
            warn(
                f"The rows of {quoted(settings.target_variable)} {edge} on {pair[0]}, so that "
                f"{settings.date_type} looks incomplete. Set `hist_{edge}_date` to leave it out."
            )


def _summed(rows: Rows, day: str) -> Rows:
    """The target is summed, numbers are averaged, and a category takes its first label."""
    types = rows.types
    numbers = ["_target", *(one for one in rows.regressors if not sql.is_text(types[one]))]
    keys = ", ".join(rows.identity)
    repeats = f"OVER (PARTITION BY _combo, {day})"
    # The sums are in stored fingerprints, so the grain must not change.
    grids = {f"_grid{one}": sql.summing_grain(one, repeats, bits=52) for one in numbers}
    values = {one: f"min({one})" for one in rows.regressors}
    values |= {one: _unless_alike(one, f"{_sum(one)} / count({one})") for one in numbers}
    values["_target"] = _unless_alike("_target", _sum("_target"), " * count(_target)")
    query = (
        f"SELECT {keys}, {day} AS _day, {sql.named(values)} FROM {{rows}} GROUP BY {keys}, {day}"
    )
    return rows.changing(grids).then(query).assuming("Repeated rows are summed.")


def _sum(number: str) -> str:
    return f"sum(floor({number} / _grid{number} + 0.5)) * max(_grid{number})"


def _unless_alike(number: str, otherwise: str, times: str = "") -> str:
    return f"CASE WHEN min({number}) = max({number}) THEN min({number}){times} ELSE {otherwise} END"
