"""Find each combo's lead time, and write the demand to expect over it."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from combocast.core.arrays import Flags
from combocast.core.distribution import summed
from combocast.core.errors import UserError
from combocast.inputs.wording import counted, quoted, some, warn
from combocast.pipeline.batches import Block
from combocast.pipeline.job import Job
from combocast.pipeline.results.issuing import Issued
from combocast.planning.totals import Totaller
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.tables.layout import Layout
from combocast.tables.results import INPUT_DATA

_SHOWN = 5


def check_lead_times(
    runtime: Runtime, settings: Settings, layout: Layout, rows: Frame, table: pa.Table | None
) -> None:
    """Raise for a lead time that cannot be used. `table` has them by combo, if a file gave them."""
    given, horizon = settings.lead_time, settings.forecast_horizon
    if given is None:
        if "service_level" in settings.decisive():
            warn("service_level is not used, since lead_time is not set.")
        return
    if layout.measures.key is None and (kind := layout.measures.lead.kind) != "flow":
        raise UserError(f"A {kind} does not add up over time, so it takes no lead_time.")
    remedy = f"Give it in {settings.date_type}s, or raise forecast_horizon."
    if not isinstance(given, str):
        if given > horizon:
            raise UserError(f"lead_time is {given:g}, but forecast_horizon is {horizon}. {remedy}")
        return
    if layout.measures:
        kinds = Totaller(runtime, layout.measures, layout.stored_keys).with_kinds(rows)
        rows = runtime.sql("SELECT * FROM {kinds} WHERE _kind = 'flow'", kinds=kinds)
    found = _by_combo(runtime, settings, layout, rows, table)
    faults = f"lead_time IS NULL OR lead_time < 0 OR lead_time > {horizon}"
    query = f"""
        SELECT *, count(*) OVER () AS combos FROM {{found}} WHERE {faults}
        ORDER BY lead_time IS NULL, combo LIMIT {_SHOWN}
    """
    amiss = runtime.collect(runtime.sql(query, found=found))
    for row in amiss.dropna(subset="lead_time").itertuples():
        raise UserError(
            f"The lead time of {quoted(row.combo)} is {row.lead_time:g}, but must be from 0 to "
            f"forecast_horizon, which is {horizon}. {remedy}"
        )
    if len(amiss):
        count = int(amiss["combos"].iloc[0])
        warn(
            f"There is no lead time for {counted(count, 'combo')} ({some(amiss['combo'], count)}), "
            "so lead_time_demand leaves them out."
        )


def _by_combo(
    runtime: Runtime, settings: Settings, layout: Layout, rows: Frame, table: pa.Table | None
) -> Frame:
    if table is not None:
        query = """
            SELECT combo, lead_time, service_level
            FROM (SELECT DISTINCT combo FROM {given}) AS combos LEFT JOIN {own} USING (combo)
        """
        return runtime.sql(query, given=rows, own=runtime.frame(table))
    lead_time = (
        _latest(settings, layout) if isinstance(settings.lead_time, str) else settings.lead_time
    )
    return runtime.sql(
        f"""
        SELECT combo, CAST({lead_time} AS DOUBLE) AS lead_time,
            CAST('{settings.service_level}' AS DOUBLE) AS service_level
        FROM {{given}} GROUP BY combo
        """,
        given=rows,
    )


def _latest(settings: Settings, layout: Layout) -> str:
    """For a query: a combo's last value in the column of lead times."""
    name = quoted(str(settings.lead_time))
    column = next((one for one in layout.regressors if one.name == settings.lead_time), None)
    if column is None:
        raise UserError(
            f"The stored input has no column {name} of lead times. Run `combocast update`, which "
            "reads it, or give lead_time a number or a table."
        )
    if column.kind == "text":
        raise UserError(f"{name} has text. A lead time is a number of {settings.date_type}s.")
    return f"max_by(`{column.stored}`, CASE WHEN `{column.stored}` IS NOT NULL THEN `date` END)"


def lead_times_of(job: Job, table: pa.Table | None) -> Frame:
    return _by_combo(job.runtime, job.settings, job.layout, job.read(INPUT_DATA), table)


def demand_rows(issued: Issued, where: Flags) -> Iterator[Block]:
    """Only a flow adds up over time."""
    results = issued.results
    lead_times, levels = results.given("lead_time"), results.given("service_level")
    where = where & ~np.isnan(lead_times) & (results.kinds == "flow")
    shares = np.clip(np.nan_to_num(lead_times)[:, None, None] - np.arange(results.horizon), 0, 1)
    demand, mean = issued.forecast.distribution.sums(shares), summed(shares, issued.expected)[:, 0]
    value = np.zeros_like(mean)
    for level in set(levels[where].tolist()):
        value[levels == level] = demand[levels == level].quantile(level)[:, 0]
    figures = {"mean": mean, "value": value, "safety_stock": value - mean}
    yield results.rows(where, {"lead_time": lead_times, "service_level": levels, **figures})
