"""Work out each scenario on the workers, and write them side by side."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.codec import decode
from combocast.core.errors import UserError
from combocast.core.event import Event
from combocast.core.outcome import Outcome
from combocast.core.series import Combo, Keys
from combocast.core.task import Task
from combocast.hierarchy.levels import level_of
from combocast.hierarchy.overrides import Leaves, Override, apply_overrides
from combocast.inputs.placed_events import EventIndex
from combocast.planning.scenarios import DriverChange, WhatIf
from combocast.project.version import column_list
from combocast.runtime import Frame
from combocast.statements.overrides import unmet
from combocast.tables.intervals import INTERVALS
from combocast.tables.layout import Layout
from combocast.tables.results import FORECASTS, INPUT_DATA
from combocast.tables.scenarios import (
    SCENARIO_CHANGES,
    SCENARIO_COMPONENTS,
    SCENARIO_FORECASTS,
    SCENARIO_OVERRIDES,
)
from combocast.tables.table import NUMBER, TEXT, WHOLE
from combocast.workflows.job import Job
from combocast.workflows.stages.batches import Block, map_dealt
from combocast.workflows.stages.components import (
    BASELINE,
    OVERRIDES,
    component_name,
    through_formulas,
)
from combocast.workflows.stages.hierarchy import Structure, find_structure
from combocast.workflows.stages.measures import with_formulas
from combocast.workflows.stages.rows import ComboResult, derive

_MOST_GROWTH = 2  # a larger change is mostly an amount that somebody stated
_SIDES = pa.schema({"combo": TEXT, "_side": WHOLE})


@dataclass(frozen=True)
class Future:
    """A scenario once it is read. Its overrides include those of the version that still hold."""

    name: str
    drivers: Sequence[DriverChange]
    events: EventIndex | None
    overrides: Sequence[Override]

    def drivers_of(self, keys: Keys) -> list[DriverChange]:
        selectors = (
            tuple(key if at in level else None for at, key in enumerate(keys))
            for level in self._levels
        )
        rows = sorted(row for one in selectors for row in self._rows.get(one, ()))
        return [self.drivers[row] for row in rows]

    def events_of(self, combo: Combo) -> list[Event]:
        own = self.events.of(combo.keys, combo.series.volume) if self.events else ()
        return [one for one in own if one not in combo.series.events]

    @cached_property
    def _rows(self) -> dict[Keys, list[int]]:
        rows = defaultdict(list)
        for row, change in enumerate(self.drivers):
            rows[change.keys].append(row)
        return rows

    @cached_property
    def _levels(self) -> set[tuple[int, ...]]:
        return {level_of(keys) for keys in self._rows}


def scenario_stage(job: Job, futures: Sequence[Future]) -> None:
    _store_changes(job, futures)
    structure = find_structure(job.runtime, job.settings, job.layout, job.read(INPUT_DATA))
    names = pa.table({"scenario": [one.name for one in futures], "_place": range(len(futures))})
    modelled = job.sql(
        """
        SELECT *, model_forecast + coalesce(_gain, 0) AS _model
        FROM (SELECT * FROM {forecasts} CROSS JOIN {names}) AS copies LEFT JOIN (
            SELECT scenario, combo, `date`, sum(amount) AS _gain FROM {_scenario_changes}
            GROUP BY scenario, combo, `date`
        ) AS gains USING (scenario, combo, `date`)
        """,
        names=names,
    )
    overridden = _overridden(job, futures, modelled)
    job.write(SCENARIO_FORECASTS, _forecasts(job, structure, modelled, overridden))
    components = f"""
        SELECT scenario, combo, `date`, component, sum(amount) AS amount FROM (
            SELECT scenario, combo, `date`, component, amount
            FROM {{forecast_components}} CROSS JOIN {{names}} WHERE component <> '{OVERRIDES}'
            UNION ALL SELECT scenario, combo, `date`, '{BASELINE}', model_forecast
            FROM {{forecasts}} CROSS JOIN {{names}}
            WHERE combo NOT IN (SELECT combo FROM {{forecast_components}})
            UNION ALL SELECT scenario, combo, `date`, component, amount
            FROM {{_scenario_changes}} WHERE doubt IS NULL
            UNION ALL SELECT scenario, combo, `date`, '{OVERRIDES}', forecast - model_forecast
            FROM {{scenario_forecasts}} WHERE forecast <> model_forecast
        ) AS parts GROUP BY scenario, combo, `date`, component
    """
    parts = job.sql(components, names=names)
    job.write(SCENARIO_COMPONENTS, through_formulas(job, structure, parts, ["scenario"]))


def _store_changes(job: Job, futures: Sequence[Future]) -> None:
    rows = job.sql(
        """
        SELECT combo, series, outcome, CAST(0 AS BIGINT) AS horizon, CAST(0 AS DOUBLE) AS figure
        FROM {_series} JOIN {_outcomes} USING (combo) WHERE is_leaf
        UNION ALL SELECT combo, NULL, NULL, horizon, model_forecast FROM {forecasts}
        """
    )
    work, schema = partial(_changes, futures, job.task), SCENARIO_CHANGES.schema(job.layout)
    job.write(SCENARIO_CHANGES, job.map_lightly(rows, work, schema))


def _changes(futures: Sequence[Future], task: Task, rows: pd.DataFrame) -> Iterator[Block]:
    for _, own in rows.sort_values("horizon").groupby("combo"):
        combo, outcome = decode(Combo, own["series"].iat[0]), decode(Outcome, own["outcome"].iat[0])
        if not outcome.members:
            continue
        what_if = WhatIf(combo.series, outcome, own["figure"].to_numpy(float)[1:], task)
        dates = combo.series.dates_ahead(task.horizon)
        for future in futures:
            drivers, events = future.drivers_of(combo.keys), future.events_of(combo)
            gains, doubts = what_if.changes(drivers, events) if drivers or events else ({}, [])
            about = {"scenario": future.name, "combo": combo.name}
            for name, amounts in gains.items():
                changed = {"date": dates[amounts != 0], "amount": amounts[amounts != 0]}
                yield {**about, **changed, "component": component_name(name)}
            yield from ({**about, "component": name, "doubt": doubt} for name, doubt in doubts)


def _overridden(job: Job, futures: Sequence[Future], modelled: Frame) -> Frame | pa.Table:
    """The figures that overrides change. A worker holds all the leaves of one scenario."""
    places = [str(place) for place, one in enumerate(futures) if one.overrides]
    if not places:
        return SCENARIO_OVERRIDES.schema().empty_table()
    side = partial(_side, job.settings.negative_forecast)
    rows = job.sql(
        f"""
        SELECT combo, {column_list(job.layout.stored_keys)}, horizon, _model, _side,
            CAST(_place AS INT) AS batch, coalesce(_has_ended, false) AS _has_ended
        FROM {{modelled}} JOIN {{sides}} USING (combo) LEFT JOIN (
            SELECT combo, status = 'ok' AND best_model IS NULL AS _has_ended FROM {{best_runs}}
        ) AS ends USING (combo) WHERE _place IN ({", ".join(places)})
        """,
        modelled=modelled,
        sides=derive(job, side, _SIDES, "is_leaf"),
    )
    work = partial(_adjusted, futures, job.layout)
    adjusted = map_dealt(job.runtime, rows, work, SCENARIO_OVERRIDES.schema(), len(futures))
    job.write(SCENARIO_OVERRIDES, adjusted)
    faults = job.query("SELECT _fault FROM {_scenario_overrides} WHERE _fault IS NOT NULL")
    if len(faults):
        raise UserError(faults["_fault"].min())
    return job.read(SCENARIO_OVERRIDES)


def _side(negative_forecast: bool | None, result: ComboResult) -> Iterator[Block]:
    yield {"_side": result.combo.series.side(negative_forecast)}


def _adjusted(futures: Sequence[Future], layout: Layout, rows: pd.DataFrame) -> Iterator[Block]:
    future, rows = futures[rows["batch"].iat[0]], rows.sort_values(["combo", "horizon"])
    firsts = rows[rows["horizon"] == 1]
    keys = list(map(tuple, firsts[layout.stored_keys].to_numpy(object)))
    model = rows["_model"].to_numpy(float).reshape(len(keys), -1)
    leaves = Leaves(
        keys, model, firsts["_has_ended"].to_numpy(bool), firsts["_side"].to_numpy(float)
    )
    adjusted, verdicts = apply_overrides(future.overrides, leaves)
    if faults := unmet(verdicts):
        yield {"_fault": f"In the scenario {future.name}, with the version's own: {faults}"}
    moved = np.flatnonzero(adjusted.ravel() != model.ravel())
    columns = {name: rows[name].to_numpy()[moved] for name in ("combo", "horizon")}
    yield {"scenario": future.name, **columns, "_new": adjusted.ravel()[moved]}


def _forecasts(
    job: Job, structure: Structure, modelled: Frame, overridden: Frame | pa.Table
) -> Frame:
    """Intervals move with the forecast. If they span no zero they also grow, up to a point."""
    amounts = {name for name, kind in FORECASTS.columns.items() if kind == NUMBER}
    widest = INTERVALS[-1]
    growth = f"""CASE WHEN forecast > 0 AND least({widest.low}, _figure) >= 0
            OR forecast < 0 AND greatest({widest.high}, _figure) <= 0
        THEN least(_figure / forecast, {_MOST_GROWTH}) ELSE 1 END"""
    figures = {name: f"_figure + ({name} - forecast) * {growth}" for name in amounts}
    figures |= {"forecast": "_figure", "model_forecast": "_model"}
    columns = (
        f"{figures[name]} AS {name}" if name in figures else f"`{name}`"
        for name in SCENARIO_FORECASTS.schema(job.layout).names
    )
    query = """
        SELECT modelled.*, coalesce(_new, _model) AS _figure
        FROM {modelled} AS modelled LEFT JOIN {overridden} AS overridden
        ON modelled.scenario = overridden.scenario AND modelled.combo = overridden.combo
            AND modelled.horizon = overridden.horizon
    """
    rows = job.sql(query, modelled=modelled, overridden=overridden)
    rows = with_formulas(structure, rows, ["_figure", "_model"], ["scenario"])
    return job.sql(f"SELECT {', '.join(columns)} FROM {{given}} WHERE horizon > 0", given=rows)
