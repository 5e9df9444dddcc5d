"""One series' or total's forecast as a baseline and the components that are added to it."""

from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.comparing.nodes import members_of, rows_of
from combocast.comparing.outlook import EFFECTS, Outlook
from combocast.core.arrays import Dates, Ints
from combocast.core.calendar import periods_of
from combocast.core.series import Keys
from combocast.hierarchy.levels import level_of
from combocast.pipeline.results.components import BASELINE, SKEW
from combocast.pipeline.totals.hierarchy import Structure
from combocast.pipeline.totals.measures import totalled
from combocast.runtime import Frame
from combocast.statements.gaps import actuals_to_total
from combocast.statements.history import distinct_dates
from combocast.tables.results import BEST_RUNS

_MOST_COLUMNS = 8  # of effects; smaller ones are shown together
OTHERS = "other effects"
_ORDER = (SKEW, *EFFECTS)


class Breakdown:
    """A component is how far adding it moves the total, so they add up for a rate as well."""

    def __init__(self, outlook: Outlook, node: Keys) -> None:
        self._outlook, self._job, self._node = outlook, outlook.job, node
        self._structure = Structure(self._job.runtime, self._job.layout, [level_of(node)])
        self.members = members_of(self._job, self._job.read(BEST_RUNS), node)
        # A rate's weights, and a ratio's operands, are other measures of the same things.
        measure = self._job.layout.measures.key
        self._kin = tuple(None if at == measure else label for at, label in enumerate(node))

    @cached_property
    def dates(self) -> Dates:
        """Empty where it has no forecast."""
        ahead = members_of(self._job, self._outlook.forecasts, self._node)
        return distinct_dates(self._job.runtime, self._job.layout, ahead)

    def by_date(self) -> pd.DataFrame:
        dates = pd.Series(self.dates, self._steps, "datetime64[ns]").groupby(level=0).max()
        return pd.concat([dates.rename("date"), self.totals.iloc[1:]], axis=1).reset_index(
            drop=True
        )

    @property
    def _steps(self) -> Ints:
        return periods_of(self.dates, self._job.layout.frequency) - self._job.layout.end

    @cached_property
    def _effects(self) -> Frame:
        return self._job.sql(
            """
            SELECT * FROM {effects} JOIN (SELECT combo FROM {kin}) AS kin USING (combo)
            LEFT JOIN (SELECT combo, 1 AS _own FROM {members}) AS members USING (combo)
            """,
            effects=self._outlook.effects,
            kin=members_of(self._job, self._job.read(BEST_RUNS), self._kin),
            members=self.members,
        )

    @cached_property
    def parts(self) -> dict[str, str]:
        """The largest components, in the order that they are added, each with its part."""
        largest = self._job.query(
            f"""
            SELECT component, min(part) AS part FROM {{effects}} GROUP BY component
            ORDER BY max(_own) DESC, sum(abs(amount)) DESC, component LIMIT {_MOST_COLUMNS + 1}
            """,
            effects=self._effects,
        )
        pairs = list(zip(largest["component"], largest["part"], strict=True))
        named = sorted(pairs[:_MOST_COLUMNS], key=lambda pair: _ORDER.index(pair[1]))
        return dict(named + [(OTHERS, "")] * (len(pairs) > _MOST_COLUMNS))

    @cached_property
    def totals(self) -> pd.DataFrame:
        """The baseline, each component and the forecast: by step, and as step 0 for all of them."""
        job, structure, names = self._job, self._structure, list(self.parts)
        steps = [f"_with{count}" for count in range(len(names) + 1)]
        figures = (
            f"max(_figure) - sum(CASE WHEN _place >= {at} THEN _amount ELSE 0 END) AS {step}"
            for at, step in enumerate(steps)
        )
        stepped = job.sql(
            f"""
            SELECT {structure.keys}, `date`, {", ".join(figures)} FROM (
                SELECT combo, {structure.keys}, `date`, forecast AS _figure FROM {{ahead}}
            ) AS ahead LEFT JOIN (
                SELECT combo, `date`, amount AS _amount, coalesce(_at, {len(names) - 1}) AS _place
                FROM {{effects}} LEFT JOIN {{places}} USING (component)
            ) AS effects USING (combo, `date`) GROUP BY {structure.keys}, `date`
            """,
            ahead=members_of(job, self._outlook.forecasts, self._kin),
            effects=self._effects,
            places=pa.table({"component": [*names, ""], "_at": range(len(names) + 1)}),
        )
        spans = {"date": np.tile(self.dates, 2), "horizon": np.append(self._steps, 0 * self._steps)}
        totals = totalled(structure, stepped, steps, pa.table(spans))
        found = rows_of(job, totals, self._node).set_index("horizon")[steps]
        columns = [found[steps[0]], found.diff(axis="columns")[steps[1:]], found[steps[-1]]]
        table = pd.concat(columns, axis="columns").sort_index()
        matters = [True, *table.iloc[:, 1:-1].any(), True]
        return table.set_axis([BASELINE, *names, "forecast"], axis="columns").loc[:, matters]

    def last_year(self) -> float | None:
        """Of the same series, over the same periods if all of them are in the history."""
        job, lag = self._job, self._job.layout.frequency.year_lag
        first, last = self._outlook.end + 1 - lag, self._outlook.last - lag
        if last > self._outlook.end:
            return None
        query = f"""
            SELECT {self._structure.keys}, `date`, target FROM {{marked}}
            WHERE target IS NOT NULL AND combo IN (SELECT combo FROM {{forecasts}})
                AND `date` >= {job.start_of(first)} AND `date` < {job.start_of(last + 1)}
        """
        rows = members_of(job, job.sql(query, marked=actuals_to_total(job)), self._kin)
        dates = distinct_dates(job.runtime, job.layout, rows)
        seen = set(periods_of(dates, job.layout.frequency).tolist())
        if not seen or (len(seen) <= last - first and job.settings.absent_rows != "zero"):
            return None
        whole = pa.table({"date": dates, "horizon": [0] * len(dates)})
        totals = totalled(self._structure, rows, ["target"], whole)
        found = rows_of(job, totals, self._node)["target"].dropna()
        return float(found.sum()) if len(found) else None
