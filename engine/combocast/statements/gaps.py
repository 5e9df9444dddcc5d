"""Mark the balances and rates that are missing, so that no total over them looks whole."""

import pyarrow as pa

from combocast.planning.totals import GAP, Totaller
from combocast.project.version import Version, column_list
from combocast.runtime import Frame, Runtime
from combocast.statements.history import with_periods
from combocast.tables.layout import Layout
from combocast.tables.results import INPUT_DATA
from combocast.tables.table import TEXT, date_column

_FORECAST = "SELECT combo FROM {best_runs} WHERE best_model IS NOT NULL"


def actuals_to_total(version: Version) -> Frame:
    """Its `input_data`, in which a series that it forecasts has not ended."""
    rows, is_zero = version.read(INPUT_DATA), version.run.read_settings()["absent_rows"] == "zero"
    return with_gaps(version.runtime, version.layout, rows, is_zero, version.sql(_FORECAST))


def with_gaps(
    runtime: Runtime,
    layout: Layout,
    rows: Frame,
    absent_is_zero: bool,
    alive: Frame | None = None,
) -> Frame:
    """Rows like `input_data`, with a `GAP` where a series lacks a period that its measure has.

    That is from its first value to its last or, if its `combo` is in `alive`, to the history's end.
    """
    measures, keys = layout.measures, column_list(layout.stored_labels)
    if all(measure.kind == "flow" for measure in measures.listed):
        return rows
    dated = Totaller(runtime, measures, layout.stored_keys).with_kinds(
        with_periods(runtime, layout, rows)
    )
    measure = "_kind" if measures.key is None else f"`{layout.stored_keys[measures.key]}`"
    query = f"""
        SELECT {measure} AS _label, _period AS _at, max(`date`) AS _day FROM {{dated}}
        WHERE _kind <> 'flow' AND target IS NOT NULL GROUP BY {measure}, _period
    """
    # Fetched, since Spark plans a frame anew wherever it is named.
    periods = runtime.collect(runtime.sql(query, dated=dated))
    schema = pa.schema({"_label": TEXT, "_at": pa.int64(), "_day": date_column(layout)})
    until = "max(CASE WHEN target IS NOT NULL THEN _period END) OVER (PARTITION BY combo)"
    if alive is not None:
        query = (
            "SELECT * FROM {dated} LEFT JOIN (SELECT DISTINCT combo AS _alive FROM {alive}) AS x"
        )
        dated = runtime.sql(f"{query} ON combo = _alive", dated=dated, alive=alive)
        until = f"CASE WHEN _alive IS NULL THEN {until} ELSE {layout.end} END"
    in_order = "OVER (PARTITION BY combo ORDER BY _period)"
    lives = runtime.sql(
        f"""
        SELECT *, {measure} AS _measure, count(target) {in_order} > 0 AS _has_begun,
            {until} AS _until, coalesce(lead(_period) {in_order}, {layout.end + 1}) AS _next
        FROM {{dated}}
        """,
        dated=dated,
    )
    is_due = "_measure = _label AND _has_begun AND _at <= _until"
    regressors = [f", `{column.stored}`" for column in layout.regressors]
    return runtime.sql(
        f"""
        SELECT combo, {keys}, `date`,
            coalesce(target, CASE WHEN _at IS NOT NULL THEN {GAP} END) AS target
            {"".join(regressors)}
        FROM {{lives}} LEFT JOIN {{periods}} ON _at = _period AND {is_due}
        UNION ALL SELECT combo, {keys}, _day, {GAP}{", NULL" * len(regressors)}
        FROM {{lives}} JOIN {{periods}} ON _at > _period AND _at < _next AND {is_due}
        WHERE _next > _period + 1 AND (_kind = 'rate' OR {not absent_is_zero})
        """,
        lives=lives,
        periods=runtime.frame(pa.Table.from_pandas(periods, schema, False)),
    )
