"""Check a new version against the one that it follows, weighing each series by its volume."""

import logging
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.calendar import periods_of
from combocast.core.errors import HeldError
from combocast.inputs.wording import quoted
from combocast.project.runs import Run, current_run
from combocast.project.version import Version
from combocast.runtime import Frame, Runtime
from combocast.tables.intervals import INTERVALS
from combocast.tables.results import FORECASTS, INPUT_DATA
from combocast.workflows.corrections import HistoryChange
from combocast.workflows.earlier import as_renamed, newly_told, renames_by_version
from combocast.workflows.job import Job
from combocast.workflows.suggestions import advice_on_renames, double_counts
from combocast.workflows.summary import amount

# Set by judgement, then checked by replaying real files (docs/publishing.md).
_USUAL_MISSES = 3  # a total is a surprise only beyond this many times its mean backtest error
_RECENT_PERIODS = 7  # that show how many series usually report; of hours, so many days
_NAMED = 3
_DISCONTINUED = "SELECT combo FROM {best_runs} WHERE status = 'ok' AND best_model IS NULL"
_LAUNCHED = "SELECT combo FROM {events} WHERE kind = 'launch'"


def findings_against(job: Job, follows: Run) -> list[str]:
    """A sentence or two for each check that fails. Another subject cannot be compared."""
    if job.run.kind == "reconcile" or not job.run.has_same_subject(follows):
        return []
    renames = renames_by_version(job)[job.version]
    before, layout = as_renamed(job.runtime, follows, job.settings, renames), job.layout
    if layout.measures.key is None:
        return _findings(job, before)
    present, findings = job.measure_names(layout), []
    for name in Version(job.runtime, follows).measure_names(layout):
        found = _findings(job.only(name, layout), before.only(name, layout), name not in present)
        findings += [f"{name}: {one}" for one in found]
    return findings


def _findings(job: Job, before: Version, has_vanished: bool = False) -> list[str]:
    compared = _Comparison(job, before)
    checks: dict[str, Callable[[float], str | None]] = {
        "max_lost_volume": compared.lost_series,
        "max_new_volume": compared.new_series,
        "max_double_count": compared.double_count,
        "max_missing_volume": compared.missing_values,
        "max_lost_history": compared.lost_history,
        "max_restatement": compared.restatement,
        "max_surprise": compared.surprise,
        "max_forecast_change": compared.forecast_change,
    }
    if has_vanished:
        checks = {"max_lost_volume": compared.lost_series}
    limits = dict(job.settings.gate)
    return [
        _with_limit(finding, name, limits[name])
        for name, check in checks.items()
        if limits[name] is not None and (finding := check(limits[name]))
    ]


def _with_limit(finding: str, name: str, limit: float) -> str:
    words, *rows_to_paste = finding.partition("\n")
    return "".join([f"{words} (gate.{name} is {limit:g})", *rows_to_paste])


def hold(runtime: Runtime, run: Run, findings: Sequence[str]) -> HeldError:
    version = run.agent_version
    return HeldError(
        f"Version {version} is held, and version {current_run(runtime).agent_version} is still "
        f"current.{_listed(findings)}\nIf the data is wrong, correct it and run the job again. If "
        f"it is right, accept it with `combocast publish SETTINGS --agent-version {version}` (in "
        "Python, publish_forecast).",
        version,
    )


def warn_of(run: Run, findings: Sequence[str]) -> None:
    logging.getLogger("combocast").warning(
        "Version %s is published, but its data looks wrong.%s\nTo go back, run `combocast publish "
        "SETTINGS --agent-version %s`. To stop such versions in future, set `gate: hold`.",
        run.agent_version,
        _listed(findings),
        run.follows,
    )


def _listed(findings: Sequence[str]) -> str:
    return "".join(f"\n- {finding}" for finding in findings)


def _as_near_as_told(expected: str, found: str) -> str:
    """For a query: what was expected, moved as far towards what was found as new events allow."""
    room = f"coalesce(told.share * abs({expected}) + told.amount, 0)"
    return f"greatest({expected} - {room}, least({expected} + {room}, {found}))"


class _Comparison:
    """Each check takes its limit. It asks for the rows to name only once it has failed."""

    def __init__(self, job: Job, before: Version) -> None:
        self._job, self._before = job, before

    def lost_series(self, limit: float) -> str | None:
        if (share := self._shares["lost"]) <= limit:
            return None
        return (
            f"Series with {share:.0%} of the volume have no forecast now: "
            f"{self._largest('now IS NULL', 'was')}. Look for a file that was cut off or filtered, "
            "or keys that changed; best_runs has the reason for any that is still in the input."
        )

    def new_series(self, limit: float) -> str | None:
        if (share := self._shares["added"]) <= limit:
            return None
        plain = "lower(replace(replace(combo, ' ', ''), chr(160), ''))"
        earlier = f"SELECT {plain} FROM {{volumes}} WHERE was IS NOT NULL"
        respelt = f"was IS NULL AND {plain} IN ({earlier})"
        if alike := self._largest(respelt, "now"):
            cause = f"{alike}, which differ from earlier keys only in case or spaces"
        else:
            cause = f"{self._largest('was IS NULL', 'now')}. Look for renamed keys, or totals"
        return f"New series add {share:.0%} to the volume: {cause}."

    def double_count(self, limit: float) -> str | None:
        """Of those that the earlier version did not count twice already."""
        if not (found := double_counts(self._job)):
            return None
        volumes = self._job.query(
            """
            SELECT *, (SELECT coalesce(sum(was), 0) FROM {volumes}) AS whole FROM {volumes}
            WHERE combo IN (SELECT combo FROM {named})
            """,
            volumes=self._volumes,
            named=pa.table({"combo": [name for one in found for name in (one.old, one.new)]}),
        ).set_index("combo")
        fresh = set(volumes.index[volumes["was"].isna()])
        olds = {one.old for one in found if one.new in fresh}
        twice = volumes["now"][volumes.index.isin(olds)].sum()
        if twice <= limit * max(volumes["whole"], default=0):
            return None
        return advice_on_renames([one for one in found if one.old in olds], self._job.layout)

    def missing_values(self, limit: float) -> str | None:
        job, since = self._job, self._before.layout.end
        if job.layout.end <= since or job.settings.absent_rows == "zero":
            return None
        dated = job.query(
            """
            SELECT `date`, coalesce(sum(was), 0) AS volume
            FROM (SELECT combo, `date` FROM {input_data} WHERE target IS NOT NULL) AS observed
            LEFT JOIN (
                SELECT * FROM {volumes} WHERE combo NOT IN (SELECT combo FROM {told} WHERE is_now)
            ) AS volumes USING (combo) GROUP BY `date`
            """,
            volumes=self._volumes,
            told=self._told,
        )
        reported = dated.groupby(self._periods(dated))["volume"].sum()
        if gap := self._gap(reported.index.to_numpy()):
            return gap
        recent = _RECENT_PERIODS * job.layout.frequency.per_day
        usual, last = reported.loc[:since].tail(recent).min(), reported.index[-1]
        if last <= since or not reported[last] < (1 - limit) * usual:
            return None
        observed = (
            f"SELECT combo FROM {{input_data}} WHERE target IS NOT NULL AND {self._since(last)}"
        )
        return (
            f"Series with {1 - reported[last] / usual:.0%} of the volume have no value for "
            f"{self._day(last)}: {self._largest(f'combo NOT IN ({observed})', 'was')}. If that "
            "period is still loading, leave it out with hist_end_date."
        )

    def lost_history(self, limit: float) -> str | None:
        job, before = self._job, self._before
        then = before.run.read_settings()
        if job.layout.end < before.layout.end and not job.settings.hist_end_date:
            return (
                f"The history ends on {job.layout.hist_end_date}, where version {before.version}'s "
                f"ended on {before.layout.hist_end_date}. Look for an old or cut-off file."
            )
        is_as_asked = job.layout.end < before.layout.end or (
            job.run.read_settings()["hist_start_date"] != then["hist_start_date"]
        )
        now, was = (one.count(INPUT_DATA, of="target") for one in (job, before))
        if is_as_asked or now >= (1 - limit) * was:
            return None
        return (
            f"The input has {now:,} values, where version {before.version} had {was:,}. A job fits "
            "on these alone, so give it the whole history."
        )

    def restatement(self, limit: float) -> str | None:
        change = HistoryChange(self._before, self._job.read(INPUT_DATA), self._job.layout)
        if (share := change.largest("restated")) <= limit:
            return None
        cells = "; ".join(
            f"{quoted(row.combo)} on {row.date} was {amount(row.was)} and is {amount(row.now)}"
            for row in change.largest_restated(_NAMED).itertuples()
        )
        return (
            f"Past values changed, by up to {share:,.0%} of a period's volume: {cells}. Look for a "
            "slip of the keyboard, or a change of units or sign."
        )

    def surprise(self, limit: float) -> str | None:
        """By the version's own backtests, which reach its newest periods and skip excluded ones."""
        job, since = self._job, self._before.layout.end
        if job.layout.end <= since:
            return None
        nearest = job.sql(
            f"""
            SELECT combo, `date`, actual, CASE WHEN {self._since(since + 1)}
                THEN {_as_near_as_told("forecast", "actual")} ELSE forecast END AS forecast
            FROM (
                SELECT combo, `date`, min_by(actual, horizon) AS actual,
                    min_by(forecast, horizon) AS forecast
                FROM {{backtests}} WHERE is_best AND combo IN (SELECT combo FROM {{best_runs}})
                GROUP BY combo, `date`
            ) AS nearest LEFT JOIN (SELECT * FROM {{told}} WHERE is_now) AS told USING (combo)
            """,
            told=self._told,
        )
        dated = job.query(
            """
            SELECT `date`, sum(actual) AS actual, sum(forecast) AS forecast,
                sum(abs(forecast)) AS expected, sum(abs(actual)) AS volume
            FROM {nearest} GROUP BY `date`
            """,
            nearest=nearest,
        )
        totals = dated.drop(columns="date").groupby(self._periods(dated)).sum()
        past, new = totals.loc[:since], totals.loc[since + 1 :]
        if new.empty:
            return None
        # In a dead season next to nothing is expected, and anything would be a large share of it.
        size = np.maximum(totals["expected"], past["volume"].mean() / 2 if len(past) else 0)
        error = totals["actual"] - totals["forecast"]
        usual = (error.abs() / size).loc[:since].mean()
        bar = limit if pd.isna(usual) else max(limit, _USUAL_MISSES * usual)
        for span in (totals.index[-job.layout.frequency.per_day :], new.index):
            if abs(error[span].sum()) > bar * size[span].sum() > 0:
                return self._surprised_by(totals.loc[span], nearest)
        return None

    def forecast_change(self, limit: float) -> str | None:
        """Before overrides, and only beyond the narrowest interval, which is wide where sparse."""
        paired = self._job.sql(
            f"""
            SELECT now.combo, sum(now.model_forecast) AS now,
                sum({_as_near_as_told("was.model_forecast", "now.model_forecast")}) AS was,
                sum(was.{INTERVALS[0].high} - was.forecast) AS margin
            FROM {{forecasts}} AS now JOIN {{earlier}} AS was
            ON now.combo = was.combo AND now.`date` = was.`date`
            LEFT JOIN {{told}} AS told ON now.combo = told.combo AND NOT told.is_now
            WHERE now.combo NOT IN ({_DISCONTINUED}) GROUP BY now.combo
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
        return (
            f"The forecast's total over the dates that both versions cover went from {amount(was)} "
            f"to {amount(now)}, most of all in {self._largest('true', 'abs(now - was)', paired)}."
        )

    @cached_property
    def _volumes(self) -> Frame:
        """Each combo's mean forecast in either version, null where it has none."""
        mean = "SELECT combo, avg(abs(model_forecast))"
        return self._job.sql(
            f"""
            SELECT * FROM ({mean} AS was FROM {{earlier}} GROUP BY combo) AS earlier
            FULL JOIN ({mean} AS now FROM {{forecasts}} GROUP BY combo) AS later USING (combo)
            WHERE combo NOT IN ({_DISCONTINUED})
                AND (was IS NOT NULL OR combo NOT IN ({_LAUNCHED}))
            """,
            earlier=self._before.read(FORECASTS),
        )

    @cached_property
    def _told(self) -> Frame:
        return newly_told(self._job, self._before)

    @cached_property
    def _shares(self) -> pd.Series:
        query = """
            SELECT sum(CASE WHEN now IS NULL THEN was END) / nullif(sum(was), 0) AS lost,
                sum(CASE WHEN was IS NULL THEN now END) / nullif(sum(was), 0) AS added
            FROM {volumes}
        """
        return self._job.query(query, volumes=self._volumes).astype(float).fillna(0).iloc[0]

    def _gap(self, observed: np.ndarray) -> str | None:
        """New periods in which no series has a value, more in a row than there ever were."""
        ends = np.append(observed[1:], self._job.layout.end + 1)
        empty, is_new = ends - observed - 1, ends > self._before.layout.end + 1
        if empty[is_new].max(initial=0) <= empty[~is_new].max(initial=0):
            return None
        at = int(np.argmax(empty * is_new))
        first, last = self._day(observed[at] + 1), self._day(ends[at] - 1)
        stray = self._largest(
            f"combo IN (SELECT combo FROM {{input_data}} WHERE target IS NOT NULL "
            f"AND {self._since(ends[at])})",
            "now",
        )
        cause = f"Look for a stray row in {stray}" if stray else "hist_end_date is past the data"
        return (
            f"No series has a value from {first} to {last}, and these periods get no forecast, "
            f"since the history ends on {self._job.layout.hist_end_date}. {cause}."
        )

    def _surprised_by(self, totals: pd.DataFrame, nearest: Frame) -> str:
        first, last = totals.index[[0, -1]]
        query = f"""
            SELECT * FROM {{nearest}} WHERE {self._since(first)}
            ORDER BY abs(actual - forecast) DESC, combo, `date` LIMIT {_NAMED}
        """
        cells = "; ".join(
            f"{quoted(row.combo)} on {row.date} is {amount(row.actual)}, not {amount(row.forecast)}"
            for row in self._job.query(query, nearest=nearest).itertuples()
        )
        when = " to ".join(dict.fromkeys([self._day(first), self._day(last)]))
        return (
            f"The actuals for {when} total {amount(totals['actual'].sum())}, where "
            f"{amount(totals['forecast'].sum())} was expected: {cells}. If the period is still "
            "loading, leave it out with hist_end_date; if it was a one-off, say so in `events`."
        )

    def _largest(self, where: str, size: str, rows: Frame | None = None) -> str:
        found = self._job.query(
            f"""
            SELECT combo, count(*) OVER () AS combos FROM {{volumes}}
            WHERE {where} AND {size} IS NOT NULL ORDER BY {size} DESC, combo LIMIT {_NAMED}
            """,
            volumes=self._volumes if rows is None else rows,
        )
        more = int(found["combos"].max()) - len(found) if len(found) and rows is None else 0
        return ", ".join(map(quoted, found["combo"])) + (f" and {more:,} more" if more else "")

    def _periods(self, rows: pd.DataFrame) -> np.ndarray:
        return periods_of(rows["date"].tolist(), self._job.layout.frequency)

    def _day(self, period: int) -> str:
        return str(self._job.layout.calendar.dates(period))

    def _since(self, period: int) -> str:
        return f"`date` >= {self._job.start_of(period)}"
