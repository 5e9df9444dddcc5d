"""Set forecasts that were made elsewhere beside ours, at the same origins and with the actuals."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from combocast.core.calendar import periods_of
from combocast.core.series import BLANK
from combocast.hierarchy.levels import level_of
from combocast.inputs import sql
from combocast.pipeline.earlier import history_of
from combocast.pipeline.job import Job
from combocast.pipeline.totals.hierarchy import Structure
from combocast.pipeline.track_record.scoring import issued_forecasts
from combocast.project.runs import earlier_runs
from combocast.project.version import column_list, renamed_list
from combocast.runtime import Frame
from combocast.scorecard.records import in_force
from combocast.statements.history import History, with_periods
from combocast.statements.other_forecasts import OtherForecast
from combocast.tables.accuracy import FORECAST_ACCURACY, OTHER_ACCURACY
from combocast.tables.layout import Layout
from combocast.tables.replay import OURS, REPLAY_FORECASTS
from combocast.tables.table import FLAG, TEXT, date_column


def score_others(job: Job, others: Sequence[OtherForecast]) -> list[str]:
    """After `forecast_accuracy`. Their files are the record, so the table is written afresh."""
    runtime, schema = job.runtime, OTHER_ACCURACY.schema(job.layout)
    if not others:
        if runtime.exists(OTHER_ACCURACY.name):
            runtime.write(runtime.frame(schema.empty_table()), OTHER_ACCURACY.name)
        return []
    ours = in_force(job, job.read_all(FORECAST_ACCURACY))
    theirs, described = beside(ours, others, history_of(job))
    labels = renamed_list(REPLAY_FORECASTS.labels(job.layout), OTHER_ACCURACY.labels(job.layout))
    combo, *figures = OTHER_ACCURACY.columns
    scores = job.sql(
        f"""
        SELECT agent_version, {combo}, {labels}, {column_list(figures)}
        FROM (SELECT *, forecast - actual AS error FROM {{theirs}} WHERE actual IS NOT NULL) AS due
        JOIN (SELECT DISTINCT agent_version, origin FROM {{ours}}) AS versions USING (origin)
        """,
        theirs=theirs,
        ours=ours,
    )
    runtime.write(_with_our_totals(job, others, scores), OTHER_ACCURACY.name)
    return described


def _with_our_totals(job: Job, others: Sequence[OtherForecast], scores: Frame) -> Frame:
    """Like theirs, ours include the series for which no actual came."""
    layout, structure = job.layout, _structure(others, history_of(job)).upper
    if not structure.levels:
        return scores
    labels = {label: f"coalesce(`{label}`, '{BLANK}')" for label in layout.stored_labels}
    leaves = job.sql(
        f"SELECT {sql.named(labels)}, agent_version, horizon, forecast AS _ours FROM {{issued}}",
        issued=issued_forecasts(job, earlier_runs(job.runtime, job.run)),
    )
    ours = {"source": f"'{OURS}'", "forecast": "_ours", "error": "_ours - actual"}
    columns = {name: ours.get(name, f"`{name}`") for name in OTHER_ACCURACY.schema(layout).names}
    return job.sql(
        f"""
        SELECT * FROM {{scores}} UNION ALL SELECT DISTINCT {sql.named(columns)} FROM {{scores}}
        JOIN (SELECT combo, agent_version, horizon, _ours FROM {{totals}}) AS ours
        USING (combo, agent_version, horizon)
        """,
        scores=scores,
        totals=structure.totals(leaves, ["_ours"], ["agent_version", "horizon"]),
    )


def beside(
    ours: Frame, others: Sequence[OtherForecast], history: History
) -> tuple[Frame, list[str]]:
    """Their rows from our origins, and a sentence on each of them. There must be some `others`.

    `ours` has `combo`, `origin`, `horizon`, `date` and `actual`, for one source. The rows have the
    columns of `replay_forecasts`, all but `agent_version`.
    """
    runtime, layout = history.runtime, history.layout
    days = runtime.collect(runtime.sql("SELECT DISTINCT origin FROM {ours}", ours=ours))["origin"]
    origins = periods_of(days.tolist(), layout.frequency)
    stated = " UNION ALL ".join(
        f"SELECT {at} AS _source, combo, _period, horizon, forecast FROM {{other{at}}}"
        for at in range(len(others))
    )
    reach = runtime.sql(
        f"SELECT DISTINCT _period + horizon AS _due FROM ({stated}) AS stated",
        **(frames := {f"other{at}": other.rows for at, other in enumerate(others)}),
    )
    due = np.array(runtime.collect(reach)["_due"], np.int64)
    labels = REPLAY_FORECASTS.labels(layout)
    known = {
        "origin": "origins.origin",
        "date": "coalesce(ours.`date`, _day)",
        "actual": "if(ours._is_ours, ours.actual, _actual)",
        **{name: f"stated.{name}" for name in ("combo", "horizon", "forecast")},
        **{name: f"`{name}`" for name in ("source", "level", "is_leaf", *labels)},
    }
    columns = {
        name: known.get(name, "CAST(NULL AS DOUBLE)")
        for name in REPLAY_FORECASTS.schema(layout).names[1:]
    }
    day = date_column(layout)
    tables = {
        "sources": pa.table({"_source": range(len(others)), "source": [x.name for x in others]}),
        "origins": pa.table({"origin": pa.array(days.tolist(), day), "_at": origins}),
        "days": pa.table({"_day": pa.array(layout.calendar.dates(due)).cast(day), "_due": due}),
        "nodes": _nodes(others, layout),
    }
    rows = runtime.sql(
        f"""
        SELECT {sql.named(columns)} FROM ({stated}) AS stated
        JOIN {{sources}} AS sources ON sources._source = stated._source
        JOIN {{origins}} AS origins ON _at = stated._period
        JOIN {{days}} AS days ON _due = stated._period + stated.horizon
        JOIN {{nodes}} AS nodes ON nodes.combo = stated.combo
        LEFT JOIN {{actuals}} AS actuals ON _node = stated.combo AND _when = _due
        LEFT JOIN (SELECT combo, origin, horizon, `date`, actual, true AS _is_ours FROM {{ours}})
        AS ours ON ours.combo = stated.combo AND ours.origin = origins.origin
            AND ours.horizon = stated.horizon
        """,
        **frames,
        **{name: runtime.frame(table) for name, table in tables.items()},
        ours=ours,
        actuals=_actuals(others, history),
    )
    return rows, [other.describe(set(origins.tolist())) for other in others]


def _nodes(others: Sequence[OtherForecast], layout: Layout) -> pa.Table:
    nodes = {name: labels for other in others for name, labels in other.nodes.items()}
    levels = {level: layout.level_name(level) for level in set(map(level_of, nodes.values()))}
    columns = REPLAY_FORECASTS.labels(layout)
    rows = [
        dict(zip(columns, labels, strict=True))
        | {"combo": name, "level": levels[level_of(labels)], "is_leaf": None not in labels}
        for name, labels in nodes.items()
    ]
    texts = dict.fromkeys(["combo", "level", *columns], TEXT)
    return pa.Table.from_pylist(rows, pa.schema(texts | {"is_leaf": FLAG}))


def _actuals(others: Sequence[OtherForecast], history: History) -> Frame:
    """For the series and totals that we did not forecast."""
    runtime, first = history.runtime, min(min(other.counts) for other in others)
    query = f"SELECT * FROM {{given}} WHERE _period > {first} AND target IS NOT NULL"
    rows = runtime.sql(query, given=with_periods(runtime, history.layout, history.rows))
    return runtime.sql(
        "SELECT combo AS _node, _period AS _when, target AS _actual FROM {totals}",
        totals=_structure(others, history).totals(rows, ["target"], ["_period"]),
    )


def _structure(others: Sequence[OtherForecast], history: History) -> Structure:
    """The levels at which they forecast, which need not be ours."""
    levels = {level_of(labels) for other in others for labels in other.nodes.values()}
    return Structure(history.runtime, history.layout, sorted(levels))
