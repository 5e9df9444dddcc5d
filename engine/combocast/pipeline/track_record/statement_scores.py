"""Score each event and override by itself, with the others left as they were.

Each has a component of the forecast, which it may share: all overrides have one, and so do events
of one name. It gets what it stated, and a part of whatever that leaves.
"""

from collections import defaultdict
from collections.abc import Sequence

from combocast.hierarchy.levels import level_of
from combocast.inputs.combos import keys_named, node_name_sql
from combocast.pipeline.earlier import issued_as_renamed
from combocast.pipeline.job import Job
from combocast.pipeline.results import components
from combocast.project.runs import Run
from combocast.project.version import column_list
from combocast.runtime import Frame
from combocast.tables.accuracy import FORECAST_ACCURACY, STATEMENT_ACCURACY
from combocast.tables.events import EVENTS
from combocast.tables.hierarchy import OVERRIDES
from combocast.tables.results import FORECAST_COMPONENTS, FORECASTS

_ABOUT = "statement, kind, node, reason"
_TRACE = 1e-12  # so that what is shared among zeros is shared evenly
# A launch has nothing to be added to, and the other kinds correct the history.
_STATED = f"""
    SELECT agent_version, coalesce(statement, name) AS statement, kind, combo AS node, reason,
        name AS component, least(start_date, coalesce(moved_to, start_date)) AS _first,
        CASE WHEN kind <> 'level_change' AND end_date IS NOT NULL
            THEN greatest(end_date, coalesce(moved_to, end_date)) END AS _last,
        `percent` AS _percent, amount / combos AS _each, CAST(NULL AS DOUBLE) AS _in_all
    FROM {{told}} WHERE kind NOT IN ('launch', 'renamed', 'constrained') AND combos > 0
    UNION ALL SELECT agent_version, override, 'override', combo, nullif(reason, ''),
        '{components.OVERRIDES}', `date`, last_date, NULL, NULL, `change`
    FROM {{adjusted}} WHERE status = 'applied'
"""


def score_statements(job: Job, runs: Sequence[Run]) -> None:
    """After `forecast_accuracy`. A version that was dropped keeps the scores that it had."""
    if not any(job.runtime.exists(table.name) for table in (EVENTS, OVERRIDES)):
        return
    whole = [run for run in runs if run.is_whole and run.has_same_subject(job.run)]
    added = issued_as_renamed(job, STATEMENT_ACCURACY, whole, _added(job, whole))
    columns = column_list(STATEMENT_ACCURACY.schema(job.layout).names)
    scores = job.sql(
        f"""
        SELECT {columns} FROM (
            SELECT *, abs(_miss - added) - abs(_miss) AS value_added FROM {{added}} JOIN (
                SELECT agent_version, combo, `date`, horizon, is_superseded, error, model_error
                FROM {{scored}}
            ) AS scored USING (agent_version, combo, `date`)
        ) AS fresh
        UNION ALL SELECT {columns} FROM {{stored}}
        WHERE {_among([run for run in runs if run not in whole])}
        """.replace("_miss", "if(kind = 'override', error, model_error)"),
        added=added,
        scored=job.read_all(FORECAST_ACCURACY),
        stored=job.read_all(STATEMENT_ACCURACY),
    )
    job.runtime.write(scores, STATEMENT_ACCURACY.name)


def _added(job: Job, runs: Sequence[Run]) -> Frame:
    """By statement, leaf and date, under the names that each version had."""
    stated = job.sql(
        f"""
        SELECT * FROM ({_STATED}) AS stated
        WHERE {_among(runs)} AND _first < {job.start_of(job.layout.end + 1)}
        """,
        told=job.read_all(EVENTS),
        adjusted=job.read_all(OVERRIDES),
    )
    size, cell = f"(abs(model_forecast) + {_TRACE})", "agent_version, combo, `date`, component"
    return job.sql(
        f"""
        WITH dated AS (
            SELECT stated.*, `date` FROM {{stated}} AS stated
            JOIN (SELECT DISTINCT agent_version, `date` FROM {{leaves}}) AS days
            ON days.agent_version = stated.agent_version
                AND `date` >= _first AND (_last IS NULL OR `date` <= _last)
        ), claimed AS (
            SELECT {cell}, {_ABOUT}, measure, coalesce(amount, 0) AS _amount, coalesce(
                _percent / 100 * (model_forecast - coalesce(amount, 0)), _each,
                _in_all * {size} / sum({size})
                    OVER (PARTITION BY agent_version, statement, node, _first, _in_all), 0
            ) AS _own FROM dated JOIN {{leaves}} AS leaves USING (agent_version, node, `date`)
            LEFT JOIN {{parts}} AS parts USING ({cell})
        ), shared AS (
            SELECT *, sum(_own) OVER figure AS _all,
                (abs(_own) + {_TRACE}) / sum(abs(_own) + {_TRACE}) OVER figure AS _share
            FROM claimed WINDOW figure AS (PARTITION BY {cell})
        )
        SELECT agent_version, `date`, {_ABOUT}, measure, combo,
            sum(_amount * _share + (_own - _all * _share)) AS added
        FROM shared GROUP BY agent_version, `date`, {_ABOUT}, measure, combo HAVING added <> 0
        """,
        stated=stated,
        leaves=_leaves_by_node(job, stated, runs),
        parts=job.read_all(FORECAST_COMPONENTS),
    )


def _leaves_by_node(job: Job, stated: Frame, runs: Sequence[Run]) -> Frame:
    """Each forecast, once for each level at which something was stated."""
    nodes = job.query("SELECT DISTINCT agent_version, node FROM {stated}", stated=stated)
    null = "CAST(NULL AS STRING)"
    naming = defaultdict[str, list[Run]](list)  # each names its nodes by its own attributes
    for run in runs:
        layout, own = run.read_layout(), nodes["node"][nodes["agent_version"] == run.agent_version]
        for level in {level_of(keys_named(node)) for node in own}:
            labels = enumerate(layout.stored_labels)
            kept = [f"`{label}`" if at in level else null for at, label in labels]
            naming[node_name_sql(kept, layout)].append(run)
    at = job.layout.measures.key
    measure = null if at is None else f"`{job.layout.stored_keys[at]}`"
    query = " UNION ALL ".join(
        f"SELECT agent_version, combo, `date`, model_forecast, {measure} AS measure, "
        f"{name} AS node FROM {{issued}} WHERE {_among(naming[name])}"
        for name in sorted(naming) or [null]
    )
    return job.sql(query, issued=job.read_all(FORECASTS))


def _among(runs: Sequence[Run]) -> str:
    return f"agent_version IN ({', '.join(str(run.agent_version) for run in runs) or 'NULL'})"
