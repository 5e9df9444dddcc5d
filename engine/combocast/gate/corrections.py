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
_PRIME = 2**31 - 1  # which keeps a sum of hashes within 64 bits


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
    changes = (HistoryChange(view, view.in_view(data.frame), data.layout) for view in views)
    return any(change.largest("changed") > _CONTRADICTION for change in changes)


@dataclass(frozen=True)
class HistoryChange:
    """Over the periods that both inputs cover. Dropping the oldest ones changes nothing."""

    before: Version
    rows: Frame  # like `input_data`
    layout: Layout

    @cached_property
    def inputs(self) -> Frame:
        """`combo`, `date`, `target` and `is_new`, for each value of either."""
        query = """
            SELECT combo, `date`, target, true AS is_new FROM {given} WHERE target IS NOT NULL
            UNION ALL SELECT combo, `date`, target, false FROM {input_data} WHERE target IS NOT NULL
        """
        return self.before.sql(query, given=self.rows)

    @property
    def counts(self) -> tuple[int, int]:
        """Of the values in each whole input, the earlier one first."""
        counts = self._days.groupby("is_new")["points"].sum()
        return int(counts.get(False, 0)), int(counts.get(True, 0))

    def largest(self, kind: Literal["restated", "changed"]) -> float:
        """As a share of the volume of a period, or of a month of shorter ones.

        `restated` counts values that were altered or blanked. `changed` also counts those that
        were filled in, and series that came or went.
        """
        days = self._shared
        signed = days["digest"].where(days["is_new"], -days["digest"])
        if (differing := days[signed.groupby(days["period"]).transform("sum") != 0]).empty:
            return 0.0
        changes = self.before.query(
            """
            SELECT period, sum(abs(coalesce(now, 0) - coalesce(was, 0))) AS changed,
                sum(CASE WHEN stays THEN abs(coalesce(now, 0) - was) END) AS restated
            FROM {cells} GROUP BY period
            """,
            cells=self._cells(differing),
        )
        volumes = days["volume"].mask(days["is_new"], 0).groupby(days["period"]).sum()
        totals = volumes.to_frame().join(changes.set_index("period"))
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
        return culprits(self.before, suspects, cells=self._cells(self._shared))

    def largest_restated(self, series: Frame, count: int) -> pd.DataFrame:
        query = f"""
            SELECT combo, `date`, was, now FROM {{cells}} WHERE was IS NOT NULL
            AND (now IS NULL OR now <> was) AND combo IN (SELECT combo FROM {{series}})
            ORDER BY abs(coalesce(now, 0) - was) DESC, combo, `date` LIMIT {count}
        """
        return self.before.query(query, cells=self._cells(self._shared), series=series)

    @cached_property
    def _days(self) -> pd.DataFrame:
        """Of each input. Few periods change as a rule, and their digests show which to pair."""
        query = f"""
            SELECT is_new, `date`, count(*) AS points, sum(abs(target)) AS volume,
                CAST(sum(hash(combo, target) % {_PRIME}) AS BIGINT) AS digest
            FROM {{inputs}} GROUP BY is_new, `date`
        """
        days = self.before.query(query, inputs=self.inputs)
        return days.assign(period=periods_of(days["date"].tolist(), self.layout.frequency))

    @cached_property
    def _shared(self) -> pd.DataFrame:
        days, last = self._days, min(self.before.layout.end, self.layout.end)
        return days[days["period"].between(days.groupby("is_new")["period"].min().max(), last)]

    def _cells(self, days: pd.DataFrame) -> Frame:
        """Paired by period, since a file may start to date its months differently."""
        return self.before.sql(
            """
            SELECT combo, period, _earlier AS `date`, was, now, _stays IS NOT NULL AS stays FROM (
                SELECT combo, period, max(`date`) FILTER (WHERE NOT is_new) AS _earlier,
                    max(target) FILTER (WHERE NOT is_new) AS was,
                    max(target) FILTER (WHERE is_new) AS now
                FROM {inputs} JOIN {days} USING (`date`) GROUP BY combo, period
            ) AS paired LEFT JOIN (
                SELECT DISTINCT combo, 1 AS _stays FROM {inputs} JOIN {shared} USING (`date`)
                WHERE is_new
            ) AS staying USING (combo)
            """,
            inputs=self.inputs,
            days=self._calendar(days),
            shared=self._calendar(self._shared),
        )

    def _calendar(self, days: pd.DataFrame) -> pa.Table:
        schema = pa.schema({"date": date_column(self.layout), "period": pa.int64()})
        return pa.Table.from_pandas(days.drop_duplicates("date"), schema, preserve_index=False)
