"""How new input differs from a version's, and whether it corrects a suspect version."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import pandas as pd
import pyarrow as pa

from combocast.core.calendar import periods_of
from combocast.gate.faults import culprits
from combocast.inputs import Input
from combocast.project.runs import Run, complete_runs
from combocast.project.version import Version
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.tables.layout import Layout
from combocast.tables.table import date_column

_CONTRADICTION = 0.1  # of a period's volume; late postings stay well below it
_MOST_CORRECTED = 6  # versions


def version_to_follow(runtime: Runtime, settings: Settings, data: Input) -> Run | None:
    """The current version or, if the new input corrects it, the last one from before the fault.

    The fault is in a version that was published despite the gate's findings. The new input must
    contradict it and all since, and agree with the one before.
    """
    runs = complete_runs(runtime)[-_MOST_CORRECTED - 1 :]
    if not any(run.findings for run in runs):
        return runs[-1] if runs else None
    for later, run in zip([None, *runs[:0:-1]], reversed(runs), strict=True):
        if not run.has_subject_of(settings):
            break
        if not _contradicts(Version(runtime, run), data):
            is_corrected = later and later.findings and data.layout.end >= run.read_layout().end
            return run if is_corrected else runs[-1]
    return runs[-1]


def _contradicts(version: Version, data: Input) -> bool:
    if data.layout.end < version.layout.end:
        # An old file must not undo a sound version, or one that somebody accepted.
        return bool(version.run.findings) and version.run.gate == "warn"
    views = (version.only(name, data.layout) for name in version.measure_names(data.layout))
    changes = (HistoryChange(one, one.in_view(data.frame), data.layout) for one in views)
    return any(one.largest("changed") > _CONTRADICTION for one in changes)


@dataclass(frozen=True)
class HistoryChange:
    """Over the periods that both inputs cover. Dropping the oldest ones changes nothing."""

    before: Version
    rows: Frame  # like `input_data`
    layout: Layout

    def largest(self, kind: Literal["restated", "changed"]) -> float:
        """As a share of the volume of a period, or of a month of shorter ones.

        `restated` counts values that were altered or blanked. `changed` also counts those that
        were filled in, and series that came or went.
        """
        totals = self.before.query(
            """
            SELECT period, sum(abs(was)) AS volume, count(now) AS points,
                sum(abs(coalesce(now, 0) - coalesce(was, 0))) AS changed,
                sum(CASE WHEN stays THEN abs(coalesce(now, 0) - was) END) AS restated
            FROM {cells} GROUP BY period ORDER BY period
            """,
            cells=self._cells,
        )
        per_year = self.layout.frequency.per_year
        totals = totals.astype(float).fillna(0)
        sums = totals.rolling(max(round(per_year / 12), 1), min_periods=1).sum()
        usual = sums["volume"].tail(round(per_year)).mean()
        shares = sums[kind] / sums["volume"].clip(lower=usual)
        return float(shares.max()) if usual > 0 else 0.0

    def restated_series(self, limit: float) -> Frame:
        """One stands out if a value changed by that share of its usual one, as few postings do."""
        change = "abs(coalesce(now, 0) - was)"
        suspects = f"""
            SELECT combo, sum({change}) AS amount,
                max({change}) > {limit} * avg(abs(was)) AS stands_out
            FROM {{cells}} WHERE stays AND was IS NOT NULL GROUP BY combo
        """
        return culprits(self.before, suspects, cells=self._cells)

    def largest_restated(self, series: Frame, count: int) -> pd.DataFrame:
        query = f"""
            SELECT combo, `date`, was, now FROM {{cells}} WHERE was IS NOT NULL
            AND (now IS NULL OR now <> was) AND combo IN (SELECT combo FROM {{series}})
            ORDER BY abs(coalesce(now, 0) - was) DESC, combo, `date` LIMIT {count}
        """
        return self.before.query(query, cells=self._cells, series=series)

    @cached_property
    def _cells(self) -> Frame:
        """Paired by period, since a file may start to date its months differently."""
        before, observed = self.before, "WHERE target IS NOT NULL"
        dates = before.query(
            f"""
            SELECT DISTINCT `date`, true AS is_new FROM {{given}} {observed}
            UNION ALL SELECT DISTINCT `date`, false FROM {{input_data}} {observed}
            """,
            given=self.rows,
        )
        dates["period"] = periods_of(dates["date"].tolist(), self.layout.frequency)
        first = max(dates.groupby("is_new")["period"].min())
        shared = dates[dates["period"].between(first, min(before.layout.end, self.layout.end))]
        calendar = pa.schema({"_day": date_column(self.layout), "_period": pa.int64()})
        days = shared[["date", "period"]].drop_duplicates().set_axis(calendar.names, axis=1)
        placed = f"JOIN {{days}} ON `date` = _day {observed}"
        return before.sql(
            f"""
            SELECT *, max(now) OVER (PARTITION BY combo) IS NOT NULL AS stays FROM (
                SELECT combo, _period AS period, `date`, target AS was FROM {{input_data}} {placed}
            ) AS earlier FULL JOIN (
                SELECT combo, _period AS period, target AS now FROM {{given}} {placed}
            ) AS later USING (combo, period)
            """,
            given=self.rows,
            days=pa.Table.from_pandas(days, calendar, preserve_index=False),
        )
