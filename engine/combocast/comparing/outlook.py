"""One side of a comparison: a version's actuals, and its forecast or that of a scenario."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pyarrow as pa

from combocast.core.event import KINDS
from combocast.core.siblings import others_name
from combocast.inputs.placed_events import DISCONTINUED
from combocast.pipeline.job import Job, as_forecast
from combocast.pipeline.results.components import (
    BASELINE,
    OVERRIDES,
    RECONCILIATION,
    REVIEW,
    SKEW,
    component_name,
)
from combocast.project.runs import Run
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.tables.results import FORECAST_COMPONENTS, FORECASTS, INPUT_DATA
from combocast.tables.scenarios import SCENARIO_COMPONENTS, SCENARIO_FORECASTS
from combocast.tables.table import TEXT, Table

# What is added to the baseline, in turn. The first is all that is none of the others.
EFFECTS = ("calendar", "drivers", "events", REVIEW, RECONCILIATION, OVERRIDES)

# By its name, since the events of a scenario or of the settings are in no table.
_EVENT_NAMES = [*(f"{kind}{rest}%" for kind in KINDS for rest in (": ", " on ")), DISCONTINUED]
_IS_EVENT = " OR ".join(f"component LIKE '{name}'" for name in _EVENT_NAMES)


@dataclass(frozen=True)
class Outlook:
    job: Job
    scenario: str | None = None
    without: tuple[str, ...] = ()  # parts that its `effects` leave out

    @classmethod
    def of(cls, runtime: Runtime, settings: Settings, run: Run) -> Self:
        return cls(Job(runtime, run, as_forecast(settings, run)))

    @property
    def end(self) -> int:
        """The last period of history."""
        return self.job.layout.end

    @property
    def last(self) -> int:
        """The last period of the forecast."""
        return self.end + self.job.settings.task.horizon

    @cached_property
    def forecasts(self) -> Frame:
        return self._own(FORECASTS, SCENARIO_FORECASTS)

    def figures(self, since: int) -> Frame:
        """`combo`, `date` and `amount`: the actuals from that period on, then the forecast."""
        job = self.job
        return job.sql(
            f"""
            SELECT combo, `date`, target AS amount FROM {{history}}
            WHERE `date` >= {job.start_of(since)} AND `date` < {job.start_of(self.end + 1)}
            UNION ALL SELECT combo, `date`, forecast FROM {{ahead}}
            """,
            history=job.read(INPUT_DATA),
            ahead=self.forecasts,
        )

    @cached_property
    def effects(self) -> Frame:
        """`combo`, `date`, `component`, `amount`, and the `part` of EFFECTS that it belongs to.

        A bridge's baseline is whatever those parts leave of the forecast, with any skew.
        """
        names = [column.name for column in self.job.layout.regressors]
        drivers = [*{*map(component_name, names), *map(others_name, names)}]
        effects = self.job.sql(
            f"""
            SELECT combo, `date`, component, amount, CASE
                WHEN component IN ('{REVIEW}', '{SKEW}', '{RECONCILIATION}') THEN component
                WHEN _driver IS NOT NULL THEN 'drivers'
                WHEN {_IS_EVENT} THEN 'events' ELSE 'calendar' END AS part
            FROM {{given}} LEFT JOIN {{drivers}} ON component = _driver
            WHERE component NOT IN ('{BASELINE}', '{OVERRIDES}')
            UNION ALL SELECT combo, `date`, '{OVERRIDES}', forecast - model_forecast, '{OVERRIDES}'
            FROM {{ahead}} WHERE forecast <> model_forecast
            """,
            given=self._own(FORECAST_COMPONENTS, SCENARIO_COMPONENTS),
            drivers=pa.table({"_driver": pa.array(drivers, TEXT)}),
            ahead=self.forecasts,
        )
        query = f"SELECT * FROM {{given}} WHERE part NOT IN {self.without}"
        return self.job.sql(query, given=effects) if self.without else effects

    def _own(self, of_base: Table, of_scenarios: Table) -> Frame:
        if self.scenario is None:
            return self.job.read(of_base)
        return self.job.sql(
            "SELECT * FROM {given} JOIN {chosen} USING (scenario)",
            given=self.job.read(of_scenarios),
            chosen=pa.table({"scenario": [self.scenario]}),
        )
