"""The checks that a version can fail by itself, weighing each series by its volume."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.typing import DataFrameGroupBy

from combocast.core.calendar import periods_of
from combocast.gate.faults import NAMED, Finding, culprits, largest, moved_the_total
from combocast.inputs.wording import amount, quoted
from combocast.pipeline.earlier import newly_told
from combocast.pipeline.job import Job
from combocast.planning.measures import Measure
from combocast.report.timeline import Timeline
from combocast.runtime import Frame
from combocast.summaries.suggestions import advice_on_renames, double_counts
from combocast.tables.results import FORECASTS

Check = Callable[[float], Finding | None]  # given its limit

# Set by judgement, then checked by replaying real files (docs/update.md).
_RECENT_PERIODS = 7  # that show how many series usually report; of hours, so many days
DISCONTINUED = "SELECT combo FROM {best_runs} WHERE status = 'ok' AND best_model IS NULL"
_LAUNCHED = "SELECT combo FROM {events} WHERE kind = 'launch'"


def as_near_as_told(expected: str, found: str) -> str:
    """For a query: what was expected, moved as far towards what was found as new events allow."""
    room = f"coalesce(told.share * abs({expected}) + told.amount, 0)"
    return f"greatest({expected} - {room}, least({expected} + {room}, {found}))"


class Checks:
    """Of one measure. Each looks for the series at fault only once it has failed."""

    def __init__(self, job: Job, earlier: Job | None, measure: Measure) -> None:
        self._job, self._earlier = job, earlier
        self._periods = job.settings.forecast_horizon if measure.kind == "flow" else 1
        # With no earlier version, the last period is the new one; of hours, the last day.
        layout = job.layout
        self._known_until = earlier.layout.end if earlier else layout.end - layout.frequency.per_day

    def double_count(self, limit: float) -> Finding | None:
        """Of those that the earlier version did not count twice already."""
        if not (found := double_counts(self._job)):
            return None
        known = double_counts(self._earlier) if self._earlier else []
        if not (olds := {pair.old for pair in found} - {pair.old for pair in known}):
            return None
        volumes = self._job.query(
            """
            SELECT *, (SELECT coalesce(sum(was), 0) FROM {volumes}) AS whole FROM {volumes}
            WHERE combo IN (SELECT combo FROM {named})
            """,
            volumes=self._volumes,
            named=pa.table({"combo": sorted(olds)}),
        )
        if volumes["now"].sum() <= limit * max(volumes["whole"], default=0):
            return None
        pairs = [pair for pair in found if pair.old in olds]
        both = pa.table({"combo": sorted(olds | {pair.new for pair in pairs})})
        return Finding(
            advice_on_renames(pairs, self._job.layout),
            "One series ended as another began, so a rename may count twice.",
            self._sized("combo IN (SELECT combo FROM {named})", named=both),
        )

    def missing_values(self, limit: float) -> Finding | None:
        job, since = self._job, self._known_until
        if job.layout.end <= since or job.settings.absent_rows == "zero":
            return None
        reported = self._history["reported"]
        if gap := self._gap(reported.index.to_numpy()):
            return gap
        recent = _RECENT_PERIODS * job.layout.frequency.per_day
        usual, last = reported.loc[:since].tail(recent).min(), reported.index[-1]
        if last <= since or not reported[last] < (1 - limit) * usual:
            return None
        series, day = self._absent(last, recent), self._day(last)
        text = (
            f"Series with {1 - reported[last] / usual:.0%} of the volume have no value for {day}: "
            f"{largest(job, series)}. If that period is still loading, leave it out with "
            "hist_end_date."
        )
        return Finding(text, f"The value for {self._span(last, last)} is missing.", series)

    def _absent(self, period: int, recent: int) -> Frame:
        """Those stand out that had a value last time, and in most recent periods or since birth."""
        since = self._known_until
        suspects = f"""
            SELECT combo, was AS amount,
                _latest > 0 AND (2 * _recent > {recent} OR _recent = _known) AS stands_out
            FROM {{volumes}} LEFT JOIN (
                SELECT combo, bool_or({self._since(period)}) AS _is_there,
                    count(*) FILTER (WHERE NOT {self._since(since + 1)}) AS _known,
                    {self._count_between(since + 1 - recent, since)} AS _recent,
                    {self._count_between(since, since)} AS _latest
                FROM {{input_data}} WHERE target IS NOT NULL GROUP BY combo
            ) AS seen USING (combo)
            WHERE was IS NOT NULL AND NOT coalesce(_is_there, false)
                AND combo NOT IN (SELECT combo FROM {{told}} WHERE is_now)
        """
        return culprits(self._job, suspects, volumes=self._volumes, told=self._told)

    @cached_property
    def _history(self) -> pd.DataFrame:
        """By period, of those with a value. `volume` is the size of them all.

        The rest leave out series that are known to have stopped or changed: `reported` is the
        usual volume of those with a value, `given` their number and `filled` how many are not zero.
        """
        dated = self._job.query(
            f"""
            SELECT `date`, sum(abs(target)) AS volume,
                sum(CASE WHEN excused IS NULL THEN was END) AS reported,
                count(*) FILTER (WHERE excused IS NULL) AS given,
                count(*) FILTER (WHERE excused IS NULL AND target <> 0) AS filled
            FROM (SELECT combo, `date`, target FROM {{input_data}}) AS history
            LEFT JOIN {{volumes}} USING (combo) LEFT JOIN (
                SELECT combo AS excused FROM {{told}} WHERE is_now UNION {DISCONTINUED}
            ) AS known ON combo = excused
            WHERE target IS NOT NULL GROUP BY `date`
            """,
            volumes=self._volumes,
            told=self._told,
        )
        return self._by_period(dated).sum()

    @cached_property
    def _volumes(self) -> Frame:
        """Each combo's mean forecast in either version, null where it has none."""
        mean = "SELECT combo, avg(abs(model_forecast))"
        volumes = self._job.sql(
            f"""
            SELECT * FROM ({mean} AS was FROM {{earlier}} GROUP BY combo) AS earlier
            FULL JOIN ({mean} AS now FROM {{forecasts}} GROUP BY combo) AS later USING (combo)
            WHERE combo NOT IN ({DISCONTINUED})
                AND (was IS NOT NULL OR combo NOT IN ({_LAUNCHED}))
            """,
            earlier=(self._earlier or self._job).read(FORECASTS),
        )
        return self._job.runtime.cached(volumes)

    @cached_property
    def _told(self) -> Frame:
        return newly_told(self._job, self._earlier, self._known_until)

    @cached_property
    def _nearest(self) -> Frame:
        """The version's own backtests, which reach its newest periods and skip excluded ones."""
        job, since = self._job, self._known_until
        return job.sql(
            f"""
            SELECT combo, `date`, actual, CASE WHEN {self._since(since + 1)}
                THEN {as_near_as_told("forecast", "actual")} ELSE forecast END AS forecast
            FROM (
                SELECT combo, `date`, min_by(actual, horizon) AS actual,
                    min_by(forecast, horizon) AS forecast
                FROM {{backtests}} WHERE is_best AND combo IN (SELECT combo FROM {{best_runs}})
                GROUP BY combo, `date`
            ) AS nearest LEFT JOIN (SELECT * FROM {{told}} WHERE is_now) AS told USING (combo)
            """,
            told=self._told,
        )

    @cached_property
    def _totals(self) -> pd.DataFrame:
        """Of those, by period. `typical` is the median series' actual over its forecast.

        It is the higher of two middle ones, so that one small series of two decides nothing.
        """
        dated = self._job.query(
            """
            SELECT `date`, sum(actual) AS actual, sum(forecast) AS forecast,
                sum(abs(forecast)) AS expected, sum(abs(actual)) AS volume,
                -percentile_disc(0.5) WITHIN GROUP (ORDER BY -actual / nullif(forecast, 0))
                    AS typical
            FROM {nearest} GROUP BY `date`
            """,
            nearest=self._nearest,
        )
        periods = self._by_period(dated)
        totals = periods.sum().assign(typical=periods["typical"].median())
        # In a dead season next to nothing is expected, and anything would be a large share of it.
        least = totals["volume"].loc[: self._known_until].mean() / 2
        return totals.assign(size=np.fmax(totals["expected"], least))

    def _gap(self, observed: np.ndarray) -> Finding | None:
        """New periods in which no series has a value, more in a row than there ever were."""
        layout = self._job.layout
        ends = np.append(observed[1:], layout.end + 1)
        empty = ends - observed - 1
        is_stray = (ends == layout.end) & (empty > layout.frequency.spans.patience)
        is_new = is_stray | (ends > self._known_until + 1)
        if empty[is_new].max(initial=0) <= empty[~is_new].max(initial=0):
            return None
        at = int(np.argmax(empty * is_new))
        first, last = self._day(observed[at] + 1), self._day(ends[at] - 1)
        after = (
            f"SELECT combo FROM {{input_data}} WHERE target IS NOT NULL AND {self._since(ends[at])}"
        )
        is_past_the_data = ends[at] > layout.end
        series = self._sized("true" if is_past_the_data else f"combo IN ({after})")
        cause = (
            "hist_end_date is past the data"
            if is_past_the_data
            else f"Look for a stray row in {largest(self._job, series)}"
        )
        text = (
            f"No series has a value from {first} to {last}, and these periods get no forecast, "
            f"since the history ends on {layout.hist_end_date}. {cause}."
        )
        reason = "The history ends with" if is_past_the_data else "A value comes after"
        span = self._span(observed[at] + 1, ends[at] - 1)
        return Finding(text, f"{reason} a stretch with no data at all: {span}.", series)

    def _surprised_by(self, totals: pd.DataFrame) -> Finding:
        job, (first, last) = self._job, totals.index[[0, -1]]
        is_new = self._since(first)
        misses = f"""
            SELECT combo, sum(actual) FILTER (WHERE {is_new}) AS found,
                sum(forecast) FILTER (WHERE {is_new}) AS expected,
                avg(abs(actual - forecast)) FILTER (WHERE NOT {self._since(self._known_until + 1)})
                    * sqrt(count(*) FILTER (WHERE {is_new})) AS usual
            FROM {{nearest}} GROUP BY combo HAVING bool_or({is_new})
        """
        series = moved_the_total(job, job.sql(misses, nearest=self._nearest))
        query = f"""
            SELECT * FROM {{nearest}} WHERE {is_new} AND combo IN (SELECT combo FROM {{series}})
            ORDER BY abs(actual - forecast) DESC, combo, `date` LIMIT {NAMED}
        """
        cells = "; ".join(
            f"{quoted(row.combo)} on {row.date} is {amount(row.actual)}, not {amount(row.forecast)}"
            for row in job.query(query, nearest=self._nearest, series=series).itertuples()
        )
        when = " to ".join(dict.fromkeys([self._day(first), self._day(last)]))
        actual, forecast = totals["actual"].sum(), totals["forecast"].sum()
        text = (
            f"The actuals for {when} total {amount(actual)}, where {amount(forecast)} was "
            f"expected: {cells}. If the period is still loading, leave it out with hist_end_date; "
            "if it was a one-off, say so in `events`."
        )
        side = "above" if actual > forecast else "below"
        span = self._span(first, last)
        return Finding(text, f"The actuals for {span} are far {side} what was expected.", series)

    def _sized(self, where: str, **frames: Frame) -> Frame:
        """The series that meet a condition, each with its whole forecast at stake."""
        size = f"coalesce(now, was) * {self._periods}"
        query = f"SELECT combo, {size} AS amount FROM {{volumes}} WHERE {where}"
        return self._job.sql(query, volumes=self._volumes, **frames)

    def _by_period(self, dated: pd.DataFrame) -> DataFrameGroupBy:
        periods = periods_of(dated["date"].tolist(), self._job.layout.frequency)
        return dated.drop(columns="date").astype(float).groupby(periods)

    def _day(self, period: int) -> str:
        return str(self._job.layout.calendar.dates(period))

    def _span(self, first: int, last: int) -> str:
        """As a report writes it."""
        layout = self._job.layout
        return Timeline(layout, 0).span(first - layout.end, last - layout.end)

    def _count_between(self, first: int, last: int) -> str:
        return f"count(*) FILTER (WHERE {self._since(first)} AND NOT {self._since(last + 1)})"

    def _since(self, period: int) -> str:
        return f"`date` >= {self._job.start_of(period)}"
