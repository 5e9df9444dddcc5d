"""Work out totals in any frame of leaves' rows, by what each series measures.

A frame has the stored keys, `date`, columns of amounts (`values`), and any columns `by` that tell
a series' rows for one date apart, such as `scenario`.
"""

from collections.abc import Sequence

import pyarrow as pa

from combocast.core.calendar import periods_of
from combocast.pipeline.totals.hierarchy import Structure
from combocast.project.version import column_list
from combocast.runtime import Frame


def totalled(
    structure: Structure,
    rows: Frame,
    values: Sequence[str],
    spans: pa.Table | None = None,
    by: Sequence[str] = (),
) -> Frame:
    """`combo`, the keys, `level`, `is_leaf`, `by`, `date` and `values`, for each node.

    `spans` has a row for each `date` and each span that holds it, or a `_share` of it. Its other
    columns name the span, and take the place of `date` in the result. Formulas must have been
    worked out already.
    """
    runtime, layout = structure.runtime, structure.layout
    columns = column_list([*layout.stored_labels, *by, *values])
    rows = runtime.sql(f"SELECT {columns}, `date` FROM {{given}}", given=rows)
    if spans is None:
        return structure.totals(rows, values, [*by, "date"])
    named = [name for name in spans.schema.names if name not in ("date", "_share")] or ["date"]
    share = "_share" if "_share" in spans.schema.names else "1"
    periods = pa.array(periods_of(spans["date"].to_pylist(), layout.frequency))
    rows = runtime.sql(
        f"""
        SELECT {columns}, {column_list(named)}, _period, {share} AS _share
        FROM {{given}} JOIN {{spans}} USING (`date`)
        """,
        given=rows,
        spans=runtime.frame(spans.append_column("_period", periods)),
    )
    return structure.totals(rows, values, [*by, *named], "_period", share)
