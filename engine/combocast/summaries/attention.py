"""Work out the table `attention`: which combos deserve a second look, and why."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import pyarrow as pa
from scipy.special import stdtrit

from combocast.pipeline.earlier import as_renamed, issued_as_renamed, renames_by_version
from combocast.pipeline.job import Job
from combocast.planning.totals import GAP
from combocast.project.version import renamed_list, with_labels
from combocast.report.nodes import over_time
from combocast.report.points import Points, actuals_of
from combocast.report.version import ReportedVersion
from combocast.runtime import Frame
from combocast.tables import errors
from combocast.tables.attention import ATTENTION
from combocast.tables.hierarchy import OVERRIDES
from combocast.tables.results import BEST_RUNS, FORECASTS
from combocast.tables.table import NUMBER, TEXT, WHOLE

_WORSE = 1.5  # times seasonal naive's error, or the panel's
_LEAST_MARGIN = 0.1
_MATERIAL = 0.02  # of all combos' size. An amount above it is flagged however noisy the panel
_NEGLIGIBLE = 0.01  # of the average combo's size
_ORIGINS = range(4, 13)  # how many of the latest are tested for a bias
_BY_CHANCE = 0.01  # how often a forecast with no bias passes that test
_LEAST_BIAS = 0.02


class _Concern(NamedTuple):
    """All but the title are SQL over `_figures`."""

    title: str
    when: str
    text: str
    stake: str


def as_reported(job: Job) -> ReportedVersion:
    """It reads other versions under this one's names."""
    renames = cache(lambda: renames_by_version(job)[job.version])
    renamed = cache(lambda run: as_renamed(job.runtime, run, job.settings, renames()))
    return ReportedVersion(job.runtime, job.run, as_renamed=renamed)


def write_attention(job: Job, faults: Frame | None, is_held: bool = False) -> None:
    """`faults` has the `combo`, `reason` and `amount` of each series that failed a check."""
    job.write(ATTENTION, attention_of(job, faults, is_held))


def attention_of(job: Job, faults: Frame | None = None, is_held: bool = False) -> Frame:
    version = as_reported(job)
    keys, measure = ", ".join(version.keys), _by_measure(version)
    parts = {} if is_held else {"concerns": _concerns(job, version)}
    if faults is not None:
        parts["faults"] = _labelled(version, faults)
    rows = " UNION ALL ".join(
        f"SELECT combo, {keys}, reason, amount, {name == 'faults'} AS is_fault FROM {{{name}}}"
        for name in parts
    )
    # As a FLOAT, so that the order of a sum cannot break a tie.
    return job.sql(
        f"""
        SELECT combo, {renamed_list(version.keys, ATTENTION.labels(job.layout))},
            CAST(row_number() OVER (
                {measure} ORDER BY _is_fault DESC, CAST(_amount AS FLOAT) DESC, combo
            ) AS BIGINT) AS `rank`, reason, CAST(_amount AS DOUBLE) AS amount
        FROM (
            SELECT combo, {keys}, bool_or(is_fault) AS _is_fault, max(amount) AS _amount,
                concat_ws(chr(10), max(CASE WHEN is_fault THEN reason END),
                    max(CASE WHEN NOT is_fault THEN reason END)) AS reason
            FROM ({rows}) AS listed GROUP BY combo, {keys}
        ) AS combos
        """,
        **parts,
    )


def _labelled(version: ReportedVersion, faults: Frame) -> Frame:
    """A series at fault may have left the input, or be a total that was overridden."""
    labels, keys = f"SELECT combo, {version.renamed_keys}", ", ".join(version.keys)
    return version.sql(
        f"""
        SELECT combo, {keys}, reason, amount
        FROM (SELECT combo, reason, amount FROM {{faults}}) AS faults LEFT JOIN (
            SELECT *, row_number() OVER (PARTITION BY combo ORDER BY _age) AS nth FROM (
                {labels}, 0 AS _age FROM {{best_runs}} UNION ALL {labels}, 1 FROM {{nodes}}
                UNION ALL {labels}, 2 FROM {{earlier}}
            ) AS known
        ) AS labelled USING (combo) WHERE coalesce(nth, 1) = 1
        """,
        faults=faults,
        nodes=with_labels(version.runtime, version.layout, version.read(OVERRIDES)),
        earlier=version.read(BEST_RUNS, version.run.follows),
    )


def _concerns(job: Job, version: ReportedVersion) -> Frame:
    concerns = [_Concern("No forecast", "skipped", "reason", "size")] + [
        one._replace(when=f"NOT skipped AND {one.stake} > {_NEGLIGIBLE} * average AND {one.when}")
        for one in (*_about_accuracy(), *_about_movement())
    ]
    lines = (f"CASE WHEN {x.when} THEN '{x.title}: ' || {x.text} END" for x in concerns)
    stakes = (f"CASE WHEN {concern.when} THEN {concern.stake} END" for concern in concerns)
    return job.sql(
        f"""
        SELECT * FROM (
            SELECT combo, {", ".join(version.keys)}, greatest({", ".join(stakes)}) AS amount,
                concat_ws(chr(10), {", ".join(lines)}) AS reason FROM {{figures}}
        ) AS judged WHERE amount IS NOT NULL
        """,
        figures=_figures(job, version),
    )


def _about_accuracy() -> Iterator[_Concern]:
    yield _Concern("Fallback", "status = 'fallback'", "reason", "size")
    is_untested = "best_model IS NOT NULL AND error IS NULL AND volume IS NULL"
    yield _Concern("Untested", is_untested, "'No backtest measures its error.'", "margin * size")
    text = "'Its actuals were all zero in the test, so its error is unknown.'"
    yield _Concern("Zero when tested", "error IS NULL AND volume >= 0", text, "abs(forecast)")

    stake, own = "least(error, 1) * size", f"'Its error was ' || {_percent('error')}"
    is_behind = f"error > {_WORSE} * naive AND error > margin / 2"
    text = f"{own} || ', and seasonal naive’s only ' || {_percent('naive')} || '.'"
    yield _Concern("Behind naive", is_behind, text, stake)
    most = _bar(stake, f"greatest({2 * _LEAST_MARGIN}, {_WORSE} * usual)", "2 * margin")
    text = f"{own} || ', against ' || {_percent('usual')} || ' overall.'"
    is_large = f"error > {most} AND NOT coalesce({is_behind}, false)"
    yield _Concern("Large error", is_large, text, stake)

    text = f"""'Its last ' || CAST(origins AS STRING) || ' forecasts were ' || {_relative("bias")}
        || ' the actuals on average, too steadily for chance.'"""
    yield _Concern("Lasting bias", f"abs(bias) > {_LEAST_BIAS}", text, "least(abs(bias), 1) * size")


def _about_movement() -> Iterator[_Concern]:
    for title, subject, other, now, before, margins in (
        ("Unlike last year", "It is", "last year", "compared", "last_year", 2),
        ("Revised", "It is", "the earlier forecast", "revised", "previous", 1),
        ("Missed", "Its new actuals are", "what was forecast", "arrived", "expected", 2),
    ):
        stake, change = f"abs({now} - {before})", f"({now} - {before}) / nullif(abs({before}), 0)"
        when = f"abs({change}) > {margins} * {_bar(stake, str(_LEAST_MARGIN), 'margin')}"
        yield _Concern(title, when, f"'{subject} ' || {_relative(change)} || ' {other}.'", stake)


def _bar(stake: str, if_material: str, otherwise: str) -> str:
    return f"CASE WHEN {stake} > {_MATERIAL} * whole THEN {if_material} ELSE {otherwise} END"


def _percent(share: str) -> str:
    return f"CAST(CAST(least(100 * abs({share}), 1e15) AS DECIMAL(18, 1)) AS STRING) || '%'"


def _relative(share: str) -> str:
    return f"{_percent(share)} || CASE WHEN {share} > 0 THEN ' above' ELSE ' below' END"


def _by_measure(version: ReportedVersion) -> str:
    key = version.layout.measures.key
    return "" if key is None else f"PARTITION BY {version.keys[key]}"


def _figures(job: Job, version: ReportedVersion) -> Frame:
    """Each combo's, beside the `usual` error, `whole` size and `average` size of its measure."""
    timeline, points = version.timeline, Points(version).of_combos(version.first_new)
    summed = over_time(version, points, "bool_or(skipped) AS skipped")
    usual = """coalesce(sum(held_missed) OVER peers / nullif(sum(held_volume) OVER peers, 0),
        sum(missed) OVER peers / nullif(sum(volume) OVER peers, 0), 0)"""
    return job.sql(
        f"""
        WITH sized AS (
            SELECT combo, {", ".join(version.keys)}, skipped, forecast,
                compared, last_year, revised, previous, arrived, expected,
                size / CASE WHEN _kind = 'flow' THEN 1 ELSE {timeline.outlook} END AS size
            FROM {{summed}}
        ), chosen AS (
            SELECT combo, status, replace(coalesce(reason, ''), chr(10), ' ') AS reason, best_model,
                coalesce(holdout_wmape, weighted_mape) AS error,
                if(holdout_wmape IS NULL, naive_wmape, holdout_naive_wmape) AS naive
            FROM {{best_runs}}
        ), tested AS (
            SELECT combo, {errors.missed()} AS missed, {errors.volume()} AS volume,
                {errors.missed()} FILTER (WHERE is_holdout) AS held_missed,
                {errors.volume()} FILTER (WHERE is_holdout) AS held_volume
            FROM {{backtests}} WHERE is_best GROUP BY combo
        )
        SELECT *, {usual} AS usual, greatest({_LEAST_MARGIN}, {usual}) AS margin,
            sum(size) OVER peers AS whole, avg(size) OVER peers AS average
        FROM sized JOIN chosen USING (combo) LEFT JOIN tested USING (combo)
            LEFT JOIN {{biases}} USING (combo)
        WINDOW peers AS ({_by_measure(version)})
        """,
        summed=version.totaller.with_kinds(summed),
        biases=_lasting_biases(job, version),
    )


def _lasting_biases(job: Job, version: ReportedVersion) -> Frame | pa.Table:
    """By Student's t over the latest origins' errors, as issued.

    Each origin counts once, for the periods up to the next. Further ahead they overlap, and one
    surprise would count as many.
    """
    earlier = version.earlier if job.version > _ORIGINS[0] else []
    runs = {run.read_layout().end: run for run in earlier if job.run.has_same_subject(run)}
    end = job.layout.end
    origins = sorted(origin for origin in runs if origin < end)[-_ORIGINS[-1] :]
    if len(origins) not in _ORIGINS:
        return pa.schema({"combo": TEXT, "origins": WHOLE, "bias": NUMBER}).empty_table()
    due = [
        {"agent_version": runs[origin].agent_version, "_from": origin - end, "_to": until - end}
        for origin, until in pairwise([*origins, end])
    ]
    bars = [{"origins": n, "bar": float(stdtrit(n - 1, 1 - _BY_CHANCE / 2))} for n in _ORIGINS]
    return job.sql(
        f"""
        WITH issued AS (
            SELECT agent_version, combo, _from + horizon AS step, forecast
            FROM {{issued}} JOIN {{due}} USING (agent_version) WHERE _from + horizon <= _to
        ), misses AS (
            SELECT combo, avg(forecast - actual) AS miss, avg(abs(actual)) AS volume
            FROM issued JOIN {{actuals}} USING (combo, step) WHERE actual <> {GAP}
            GROUP BY combo, agent_version
        )
        SELECT combo, origins, miss / nullif(volume, 0) AS bias FROM (
            SELECT combo, count(*) AS origins, avg(miss) AS miss, stddev_samp(miss) AS spread,
                avg(volume) AS volume FROM misses GROUP BY combo
        ) AS record JOIN {{bars}} USING (origins) WHERE abs(miss) * sqrt(origins) > bar * spread
        """,
        issued=issued_as_renamed(job, FORECASTS, [runs[origin] for origin in origins]),
        actuals=actuals_of(version),
        due=pa.Table.from_pylist(due),
        bars=pa.Table.from_pylist(bars),
    )
