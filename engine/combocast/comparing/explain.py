"""Why a forecast is what it is: its components, and a few plain sentences."""

import json
from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from combocast.comparing.account import Account, Figures, aligned, as_text
from combocast.comparing.breakdown import OTHERS, Breakdown
from combocast.comparing.nodes import find_node, name_of, rows_of
from combocast.comparing.outlook import Outlook
from combocast.core.series import Keys
from combocast.inputs.combos import keys_named
from combocast.inputs.wording import counted, quoted, some
from combocast.pipeline.results.components import BASELINE
from combocast.project.labels import VersionName
from combocast.project.runs import stored_run
from combocast.report.statements import overrides_by_statement
from combocast.report.version import ReportedVersion
from combocast.report.wording import relative, typed
from combocast.runtime import open_runtime
from combocast.settings import Settings
from combocast.summaries.ranking import first_rows
from combocast.tables.hierarchy import OVERRIDES, RECONCILED_FORECASTS
from combocast.tables.results import BEST_RUNS, NODE_RUNS

_MOST_TOLD = 4
_WIDEST_HEADING = 24
_OVER = {"flow": "over", "balance": "at the end of", "rate": "on average over"}
_SUBJECTS = {
    "calendar": "The calendar effect {}",
    "drivers": "The driver {}, against its usual value,",
    "events": "The event {}",
    "review": "The LLM's review",
    "skew": "Skew, for the point that point_forecast asks for,",
    "reconciliation": "Agreeing with the other levels of the hierarchy",
    "overrides": "Overriding",
}


def explain(
    settings: Settings, combo: str | None = None, version: VersionName | None = None
) -> Account:
    """By default, the total of all series."""
    with open_runtime(settings) as runtime:
        return explanation(Outlook.of(runtime, settings, stored_run(runtime, version)), combo)


def explanation(outlook: Outlook, combo: str | None) -> Account:
    node = find_node(outlook.job, outlook.job.read(BEST_RUNS), combo)
    return _Explanation(outlook, node).account()


class _Explanation:
    def __init__(self, outlook: Outlook, node: Keys) -> None:
        self._outlook, self._job, self._node = outlook, outlook.job, node
        self._timeline = ReportedVersion(self._job.runtime, self._job.run).timeline
        self._breakdown = Breakdown(outlook, node)
        self._name = name_of(node, self._job.layout)
        self._measure = self._job.layout.measures.of(node)
        self._unit = self._job.layout.date_type

    def account(self) -> Account:
        job = self._job
        if not len(self._breakdown.dates):
            lines = [f"Version {job.version} has no forecast for {self._name}.", *self._left_out()]
            return Account(job.version, as_text(lines), pd.DataFrame(columns=["date", "forecast"]))
        heading = f"{job.settings.target_variable} of {self._name}, in version {job.version}:"
        sentences = (self._level, self._baseline, self._causes, self._trust, self._left_out)
        lines = [heading, "", *self._table(), "", *(x for said in sentences for x in said())]
        return Account(job.version, as_text(lines), self._breakdown.by_date())

    @property
    def _totals(self) -> pd.DataFrame:
        return self._breakdown.totals

    @cached_property
    def _figures(self) -> Figures:
        return Figures.like(self._totals.iloc[1:].to_numpy().flat)

    @cached_property
    def _run(self) -> pd.Series | None:
        """Its choice and accuracy. A total outside the hierarchy has none."""
        table = NODE_RUNS if None in self._node else BEST_RUNS
        rows = rows_of(self._job, self._job.read(table), self._node)
        return rows.iloc[0] if len(rows) else None

    def _table(self) -> list[str]:
        figures, totals = self._figures, self._totals
        shown = [
            at
            for at in range(1, len(totals.columns) - 1)
            if any(map(figures.shows, totals.iloc[:, at]))
        ]

        def line(name: str, row: pd.Series) -> list[str]:
            effects = (figures.signed(row.iloc[at]) for at in shown)
            return [name, figures.plain(row.iloc[0]), *effects, figures.plain(row.iloc[-1])]

        heading = ["", BASELINE, *(_shortened(totals.columns[at]) for at in shown), "forecast"]
        steps = [line(self._timeline.label(step), totals.loc[step]) for step in totals.index[1:]]
        return aligned([heading, *steps, line("overall", totals.iloc[0])])

    def _level(self) -> Iterator[str]:
        total, steps = self._totals.iloc[0, -1], len(self._totals) - 1
        span = f"{_OVER[self._measure.kind]} {counted(steps, self._unit)}"
        text = f"The forecast is {self._figures.plain(total)} {span}"
        if last_year := self._breakdown.last_year():
            change = relative((total - last_year) / abs(last_year))
            text += f", {change} the {self._figures.plain(last_year)} of a year earlier"
        yield f"{text}."
        job, is_leaf = self._job, None not in self._node
        issued = self._outlook.forecasts if is_leaf else job.read(RECONCILED_FORECASTS)
        first = job.sql("SELECT combo, lo_80, hi_80 FROM {given} WHERE horizon = 1", given=issued)
        for row in rows_of(job, first, self._node).dropna().itertuples():
            low, high = map(self._figures.plain, (row.lo_80, row.hi_80))
            if low != high:
                yield f"The 80% interval for {self._timeline.label(1)} is {low} to {high}."

    def _baseline(self) -> Iterator[str]:
        baseline = self._figures.plain(self._totals.iloc[0, 0])
        yield f"The baseline is {baseline}. It holds the trend and the usual seasons."
        if self._measure.formula:
            yield f"It is worked out as {self._measure.formula}."
            return
        if None in self._node or (run := self._run) is None:
            return
        weights: dict[str, float] = {}
        for member in json.loads(run["members"] or "[]"):
            weights[member["model"]] = weights.get(member["model"], 0) + member["weight"]
        models = [f"{name} ({weight:.0%})" for name, weight in weights.items()]
        if models:
            source = f"a blend of {some(models, shown=4)}" if models[1:] else next(iter(weights))
            yield f"It comes from {source}."
        if run["status"] == "fallback":
            yield f"That is a fallback: {run['reason'].rstrip('.')}."
        for name, reason in json.loads(run["regressors_dropped"] or "{}").items():
            yield f"The driver {quoted(name)} is not used: {reason.rstrip('.')}."

    def _causes(self) -> Iterator[str]:
        figures, totals = self._figures, self._totals
        effects = {str(name): amounts for name, amounts in totals.iloc[:, 1:-1].items()}
        told = [
            name for name in effects if name != OTHERS and any(map(figures.shows, effects[name]))
        ]
        told.sort(key=lambda name: -effects[name].iloc[1:].abs().sum())
        for name in told[:_MOST_TOLD]:
            whole, steps = effects[name].iloc[0], effects[name].iloc[1:]
            peak = int(steps.abs().idxmax())
            size, when = steps[peak], f"in {self._timeline.label(peak)}"
            if sum(map(figures.shows, steps)) > 1:
                size, when = whole, f"overall, and is largest {when}, at {figures.signed(size)}"
            does = f"{'adds' if size > 0 else 'takes away'} {figures.plain(abs(size))}"
            does = does if figures.shows(size) else "comes to nothing"
            part = self._breakdown.parts[name]
            yield f"{_SUBJECTS[part].format(quoted(name))} {does} {when}."
        yield from self._reviews()
        yield from (overrides := list(self._overrides()))
        if not (told or overrides):
            yield "No holiday, driver, event or override changes it."

    def _reviews(self) -> Iterator[str]:
        query = f"""
            SELECT combo, remark, confidence, weight FROM {{reviews}}
            WHERE weight IS NOT NULL AND combo IN (SELECT combo FROM {{own}})
            ORDER BY weight * abs(proposed) DESC, combo LIMIT {_MOST_TOLD}
        """
        for row in self._job.query(query, own=self._breakdown.members).itertuples():
            name = name_of(keys_named(row.combo), self._job.layout)
            yield (
                f"The LLM revised {name} with {row.confidence} confidence, and {row.weight:.0%} of "
                f"that stands. Its reason: {row.remark!r}"
            )

    def _overrides(self) -> Iterator[str]:
        """Those that share a series with this node."""
        job, keys = self._job, self._job.layout.stored_labels
        if not job.runtime.exists(OVERRIDES.name):
            return
        meet = " AND ".join(f"coalesce(told.`{key}`, own.`{key}`) = own.`{key}`" for key in keys)
        query = f"""
            SELECT * FROM {{overrides}} WHERE status = 'applied' AND combo IN (
                SELECT told.combo FROM {{overrides}} AS told JOIN {{own}} AS own ON {meet}
            )
        """
        found = overrides_by_statement(job, job.sql(query, own=self._breakdown.members))
        for row in found[:_MOST_TOLD]:
            steps = (self._timeline.step_of(str(row[end])) for end in ("first_date", "last_date"))
            when = row["period"] or self._timeline.span(*steps)
            name = name_of(keys_named(row["combo"]), job.layout)
            text = f"{name} is overridden {typed(row)} for {when}"
            if row["added"] is not None:
                text += f", which comes to {self._figures.signed(row['added']) or 'nothing'}"
            yield f"{text}." + f" The reason given: {quoted(row['reason'])}." * bool(row["reason"])
        if more := len(found[_MOST_TOLD:]):
            yield f"The table `overrides` has {more:,} more."

    def _trust(self) -> Iterator[str]:
        run = self._run
        if run is None or pd.isna(run["holdout_wmape"]):
            return
        text = f"On {self._unit}s that were held back, the forecast was off by "
        text += f"{run['holdout_wmape']:.1%}"
        if pd.notna(naive := run["holdout_naive_wmape"]):
            text += f", and repeating the last season by {naive:.1%}"
        yield f"{text}."

    def _left_out(self) -> Iterator[str]:
        query = "SELECT * FROM {members} WHERE combo NOT IN (SELECT combo FROM {forecasts})"
        members = self._breakdown.members
        skipped, count = first_rows(self._job, query, "combo", _MOST_TOLD, members=members)
        if count and None in self._node:
            names = some(skipped["combo"], count)
            yield f"It leaves out the series that have no forecast: {names}."
        elif count:
            yield f"It was skipped: {skipped['reason'].iloc[0].rstrip('.')}."


def _shortened(name: str) -> str:
    return name if len(name) <= _WIDEST_HEADING else f"{name[: _WIDEST_HEADING - 3]}..."
