"""The rows of a replay: those that one origin issues, and then all of them beside the actuals."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.arrays import Floats
from combocast.core.codec import decode
from combocast.core.series import Combo
from combocast.evaluation.grids import Histories, by_step
from combocast.hierarchy.overrides import Override
from combocast.pipeline.batches import Block
from combocast.pipeline.job import Job
from combocast.pipeline.results import forecast_rows
from combocast.pipeline.results.issuing import Issuer, calibrated, once_solved, reconciled_outcomes
from combocast.pipeline.results.result_tables import require_a_forecast
from combocast.pipeline.rows import ComboResult, Results, derive_together
from combocast.pipeline.totals.hierarchy import Structure, find_structure
from combocast.pipeline.totals.measures import totalled
from combocast.pipeline.totals.solving import solve
from combocast.project.version import column_list
from combocast.runtime import Frame
from combocast.tables.events import EVENTS
from combocast.tables.hierarchy import RECONCILED
from combocast.tables.intervals import BOUNDS
from combocast.tables.replay import AMOUNTS, NAIVE, OURS, REPLAY_FORECASTS, REPLAYED
from combocast.tables.results import INPUT_DATA
from combocast.tables.table import NUMBER, TEXT, WHOLE, date_column


def issued_rows(job: Job, overrides: Sequence[Override], request: str) -> Frame:
    """For `_replayed`, once the combos are forecast. Use the result once."""
    require_a_forecast(job)
    structure = find_structure(job.runtime, job.settings, job.layout, job.read(INPUT_DATA))
    issuer = calibrated(job, widening=1.0)
    if structure.is_linked or overrides:
        job.write(RECONCILED, solve(job, structure, overrides, issuer))
        issuer = once_solved(job, structure, issuer)
    work, schema = partial(_issued, issuer, request), REPLAYED.schema(job.layout)
    rows = derive_together(job, work, schema, given=[reconciled_outcomes(job)])
    if not (structure.is_linked and (job.count(EVENTS) or job.settings.revises)):
        return rows
    job.write(REPLAYED, rows)
    return _with_amounts_totalled(job, structure)


def _issued(issuer: Issuer, request: str, results: Results) -> Iterator[Block]:
    if not (issued := issuer.issue(results)):
        return
    results, point, steps = issued.results, issued.forecast.point, results.horizon
    nodes = issuer.publishes(results)
    columns = {
        "_naive": _seasonal_naive(results),
        "_event_amount": by_step(map(_added_by_events, results.each), steps, absent=0),
        "_review_amount": by_step(
            (outcome.review for outcome in results.outcomes), steps, absent=0
        ),
        "_override_amount": point - results.reconciled("model_forecast", point),
    }
    (forecasts,) = forecast_rows.reconciled(issued, nodes)
    about = {"origin": results.layout.hist_end_date, "_request": request}
    yield {**forecasts, **results.rows(nodes[:, None], columns), **about}


def _seasonal_naive(results: Results) -> Floats:
    """The value of a season before or, where there is none, the last one."""
    histories, steps = results.histories, np.arange(1, results.horizon + 1)
    season = histories.frequency.season
    values = histories.at((histories.end + steps - season * -(-steps // season))[None])
    last_seen = histories.end - np.array([[series.silence] for series in results.series])
    return np.where(np.isnan(values), histories.at(last_seen), values)


def _added_by_events(result: ComboResult) -> Floats | None:
    """A launch has nothing to be added to."""
    stated = {event.name for event in result.combo.series.events if event.kind != "launch"}
    parts = [part for name, part in result.outcome.components.items() if name in stated]
    return np.sum(parts, axis=0) if parts and result.combo.is_leaf else None


def _with_amounts_totalled(job: Job, structure: Structure) -> Frame:
    """Ratios do not add up, so each total and formula is worked out before and after each step."""
    stages = ["_plain", "_told", "_reviewed"]
    leaves = job.sql(
        f"""
        SELECT {structure.keys}, `date`, _reviewed - _review_amount - _event_amount AS _plain,
            _reviewed - _review_amount AS _told, _reviewed
        FROM (SELECT *, forecast - _override_amount AS _reviewed FROM {{_replayed}} WHERE is_leaf)
        AS leaves
        """
    )
    totals = totalled(structure, structure.totaller.with_formulas(leaves, stages, ["date"]), stages)
    amounts = {"_event_amount": "_told - _plain", "_review_amount": "_reviewed - _told"}
    columns = (
        f"{amounts[name]} AS {name}" if name in amounts else f"`{name}`"
        for name in REPLAYED.schema(job.layout).names
    )
    query = f"""
        SELECT {", ".join(columns)} FROM {{_replayed}} LEFT JOIN (
            SELECT combo, `date`, {", ".join(stages)} FROM {{totals}}
        ) AS totals USING (combo, `date`)
    """
    return job.sql(query, totals=totals)


def with_actuals(today: Job, replayed: Frame, origins: Sequence[int]) -> Frame:
    """Rows for `replay_forecasts`, of these origins. `today` has the whole history's series."""
    layout = today.layout
    columns = {"combo": TEXT, "origin": date_column(layout), "horizon": WHOLE, "actual": NUMBER}
    dates = layout.calendar.dates(origins)
    look_up = partial(_actuals, np.array(origins), dates, today.settings.forecast_horizon)
    series = today.sql("SELECT combo, series FROM {_series}")
    is_ours = f"_source = '{OURS}'"
    figures = {name: f"CASE WHEN {is_ours} THEN {name} END" for name in BOUNDS}
    figures |= {name: f"CASE WHEN {is_ours} THEN _{name} END" for name in AMOUNTS}
    figures |= {REPLAY_FORECASTS.label(name): f"`{name}`" for name in layout.stored_labels}
    figures["source"] = "_source"
    figures["forecast"] = f"CASE WHEN {is_ours} THEN forecast ELSE _naive END"
    names = REPLAY_FORECASTS.schema(layout).names[1:]
    selected = (f"{figures.get(name, column_list([name]))} AS `{name}`" for name in names)
    return today.sql(
        f"""
        SELECT {", ".join(selected)} FROM {{replayed}} JOIN {{origins}} USING (origin)
        LEFT JOIN {{actuals}} USING (combo, origin, horizon) CROSS JOIN {{sources}}
        WHERE {is_ours} OR _naive IS NOT NULL
        """,
        replayed=replayed,
        origins=pa.table({"origin": pa.array(dates.tolist(), date_column(layout))}),
        actuals=today.map_combos(series, look_up, pa.schema(columns)),
        sources=pa.table({"_source": [OURS, NAIVE]}),
    )


def _actuals(
    origins: np.ndarray, dates: np.ndarray, horizon: int, rows: pd.DataFrame
) -> Iterator[Block]:
    """From the series, not the input's rows, so that absent_rows and exclude_periods count."""
    histories = Histories.of([decode(Combo, text).series for text in rows["series"]])
    values = histories.after(origins[None], horizon)
    combo, origin, step = np.nonzero(is_seen := ~np.isnan(values))
    names = rows["combo"].to_numpy(object)[combo]
    yield {"combo": names, "origin": dates[origin], "horizon": step + 1, "actual": values[is_seen]}
