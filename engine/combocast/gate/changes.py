"""The checks that compare a version with the one that it follows."""

from functools import cached_property
from itertools import permutations

import pandas as pd

from combocast.gate.checks import DISCONTINUED, Check, Checks, as_near_as_told
from combocast.gate.corrections import HistoryChange
from combocast.gate.faults import NAMED, USUAL_MISSES, Finding, culprits, largest, moved_the_total
from combocast.inputs.wording import amount, quoted
from combocast.pipeline.job import Job
from combocast.pipeline.results.components import REVIEW
from combocast.planning.measures import Measure
from combocast.tables.intervals import INTERVALS
from combocast.tables.results import FORECAST_COMPONENTS, FORECASTS, INPUT_DATA


class Changes(Checks):
    def __init__(self, job: Job, before: Job, measure: Measure) -> None:
        super().__init__(job, before, measure)
        self._before = before
        self._history_change = HistoryChange(before, job.read(INPUT_DATA), job.layout)

    def by_limit(self) -> dict[str, Check]:
        return {
            "max_lost_volume": self.lost_series,
            "max_new_volume": self.new_series,
            "max_double_count": self.double_count,
            "max_missing_volume": self.missing_values,
            "max_lost_history": self.lost_history,
            "max_restatement": self.restatement,
            "max_surprise": self.surprise,
            "max_forecast_change": self.forecast_change,
        }

    def lost_series(self, limit: float) -> Finding | None:
        if (share := self._shares["lost"]) <= limit:
            return None
        series = self._sized("now IS NULL")
        text = (
            f"Series with {share:.0%} of the volume have no forecast now: "
            f"{largest(self._job, series)}. Look for a file that was cut off or filtered, "
            "or keys that changed; best_runs has the reason for any that is still in the input."
        )
        return Finding(text, "There was a forecast last time, and there is none now.", series)

    def new_series(self, limit: float) -> Finding | None:
        if (share := self._shares["added"]) <= limit:
            return None
        plain = "lower(replace(replace(combo, ' ', ''), chr(160), ''))"
        suspects = f"""
            SELECT combo, amount, known IS NOT NULL AS stands_out FROM {{added}} LEFT JOIN (
                SELECT DISTINCT {plain} AS known FROM {{volumes}} WHERE was IS NOT NULL
            ) AS earlier ON {plain} = known
        """
        job, added = self._job, self._sized("was IS NULL")
        series = culprits(job, suspects, added=added, volumes=self._volumes)
        if alike := largest(job, series, "stands_out"):
            cause = f"{alike}, which differ from earlier keys only in case or spaces"
        else:
            cause = f"{largest(job, series)}. Look for renamed keys, or totals"
        text = f"New series add {share:.0%} to the volume: {cause}."
        return Finding(text, "The name is new, and new names add a lot to the total.", series)

    def lost_history(self, limit: float) -> Finding | None:
        job, before = self._job, self._before
        if job.layout.end < before.layout.end and not job.settings.hist_end_date:
            text = (
                f"The history ends on {job.layout.hist_end_date}, where version {before.version}'s "
                f"ended on {before.layout.hist_end_date}. Look for an old or cut-off file."
            )
            query = f"""
                SELECT combo, sum(abs(target)) AS amount FROM {{input_data}}
                WHERE target IS NOT NULL AND {self._since(job.layout.end + 1)} GROUP BY combo
            """
            return Finding(text, "The history ends sooner than it did.", before.sql(query))
        starts = {version.run.read_settings()["hist_start_date"] for version in (job, before)}
        if job.layout.end < before.layout.end or len(starts) > 1:  # as was asked
            return None
        was, now = self._history_change.counts
        if now >= (1 - limit) * was:
            return None
        text = (
            f"The input has {now:,} values, where version {before.version} had {was:,}. A job fits "
            "on these alone, so give it the whole history."
        )
        suspects = f"""
            SELECT combo, (was - now) * size AS amount, now < {1 - limit} * was AS stands_out
            FROM (
                SELECT combo, count_if(is_new) AS now, count_if(NOT is_new) AS was,
                    avg(abs(target)) FILTER (WHERE NOT is_new) AS size
                FROM {{inputs}} GROUP BY combo
            ) AS counts WHERE now < was
        """
        series = culprits(job, suspects, inputs=self._history_change.inputs)
        return Finding(text, "Much of the history is missing.", series)

    def restatement(self, limit: float) -> Finding | None:
        change = self._history_change
        if (share := change.largest("restated")) <= limit:
            return None
        series = change.restated_series(limit)
        cells = "; ".join(
            f"{quoted(row.combo)} on {row.date} was {amount(row.was)} and is {amount(row.now)}"
            for row in change.largest_restated(series, NAMED).itertuples()
        )
        text = (
            f"Past values changed, by up to {share:,.0%} of a period's volume: {cells}. Look for a "
            "slip of the keyboard, or a change of units or sign."
        )
        return Finding(text, "Past values have changed by a lot.", series)

    def surprise(self, limit: float) -> Finding | None:
        job, since = self._job, self._known_until
        if job.layout.end <= since:
            return None
        totals = self._totals
        if (new := totals.loc[since + 1 :]).empty:
            return None
        size, error = totals["size"], totals["actual"] - totals["forecast"]
        misses = (error.abs() / size).loc[:since]
        # Capped, or one shock would hide the next.
        usual = misses.clip(upper=USUAL_MISSES * misses.mean()).mean()
        bar = limit if pd.isna(usual) else max(limit, USUAL_MISSES * usual)
        for span in (totals.index[-job.layout.frequency.per_day :], new.index):
            if abs(error[span].sum()) > bar * size[span].sum() > 0:
                return self._surprised_by(totals.loc[span])
        return None

    def forecast_change(self, limit: float) -> Finding | None:
        """Before overrides, and only beyond the narrowest interval, which is wide where sparse."""
        paired = self._job.sql(
            f"""
            SELECT now.combo, sum(now.model_forecast) AS now,
                sum({as_near_as_told("was.model_forecast", "now.model_forecast")}) AS was,
                sum(was.{INTERVALS[0].high} - was.forecast) AS margin
            FROM {{forecasts}} AS now JOIN {{earlier}} AS was
            ON now.combo = was.combo AND now.`date` = was.`date`
            LEFT JOIN {{told}} AS told ON now.combo = told.combo AND NOT told.is_now
            WHERE now.combo NOT IN ({DISCONTINUED}) GROUP BY now.combo
            """,
            told=self._told,
            earlier=self._before.read(FORECASTS),
        )
        query = """
            SELECT sum(was), sum(now), greatest(sum(abs(was)), sum(abs(now))), sum(margin)
            FROM {paired}
        """
        was, now, size, margin = self._job.query(query, paired=paired).astype(float).iloc[0]
        if not abs(now - was) > max(limit * size, margin):
            return None
        query = f"""
            SELECT combo, now AS found, was AS expected, margin / {USUAL_MISSES} AS usual
            FROM {{paired}}
        """
        series = moved_the_total(self._job, self._job.sql(query, paired=paired))
        text = (
            f"The forecast's total over the dates that both versions cover went from {amount(was)} "
            f"to {amount(now)}, most of all in {largest(self._job, series)}.{self._reviews_part()}"
        )
        side = "above" if now > was else "below"
        return Finding(text, f"The forecast is far {side} the last one.", series)

    def _reviews_part(self) -> str:
        """Or people would look for the cause in the data."""
        query = f"""
            SELECT coalesce(sum(amount), 0) FROM {{parts}} JOIN {{other}} USING (combo, `date`)
            WHERE component = '{REVIEW}'
        """
        was, now = (
            self._job.query(query, parts=one.read(FORECAST_COMPONENTS), other=other.read(FORECASTS))
            for one, other in permutations((self._before, self._job))
        )
        change = float(now.iat[0, 0] - was.iat[0, 0])
        return f" The LLM's reviews account for {amount(change, '+')} of that." * bool(change)

    @cached_property
    def _shares(self) -> pd.Series:
        query = """
            SELECT sum(CASE WHEN now IS NULL THEN was END) / nullif(sum(was), 0) AS lost,
                sum(CASE WHEN was IS NULL THEN now END) / nullif(sum(was), 0) AS added
            FROM {volumes}
        """
        return self._job.query(query, volumes=self._volumes).astype(float).fillna(0).iloc[0]
