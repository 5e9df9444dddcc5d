"""A table whose dates are in two columns: Year, and Month or Quarter."""

from dataclasses import replace

from combocast.inputs import sql
from combocast.inputs.columns import folded
from combocast.inputs.date_parts import JOINT, year_in
from combocast.inputs.date_text import period_in
from combocast.inputs.sources.raw import MARGIN, Raw
from combocast.runtime import Runtime
from combocast.settings import Settings

_PERIOD_HEADINGS = {"month": ["month"], "quarter": ["month", "quarter"]}  # by `date_type`


def with_a_date(raw: Raw, settings: Settings, runtime: Runtime) -> Raw:
    """The two become one, where `date_variable` names either, or is a `Date` that is not there."""
    raw = replace(raw, more=[with_a_date(sheet, settings, runtime) for sheet in raw.more])
    date = folded(settings.date_variable)
    taken = {*map(folded, settings.columns)} - {date}
    free = {name: at for at, name in enumerate(map(folded, raw.names)) if name not in taken}
    periods = [name for name in _PERIOD_HEADINGS.get(settings.date_type, ()) if name in free]
    is_meant = date in ("year", *periods) or (date == "date" and date not in free)
    is_whole = periods and free.keys() & {"year", "week", "day"} == {"year"}
    if not (is_meant and is_whole and settings.input_layout in ("long", "column_per_series")):
        return raw
    unit, schema = date if date in periods else periods[0], runtime.schema(raw.frame)
    at, year_at = free[unit], free["year"]
    period, year = (sql.as_text(f"c{n}", schema.field(f"c{n}").type) for n in (at, year_at))
    query = f"SELECT {period} AS _within, {year} AS _year FROM {{raw}} LIMIT {MARGIN}"
    cells = runtime.collect(runtime.sql(query, raw=raw.frame)).dropna().to_numpy()
    if not any(period_in(within) and year_in(text) for within, text in cells):
        return raw  # such as a Month of whole dates
    if unit == "quarter" and all(within.isdecimal() for within, _ in cells):
        period = f"'Q' || {period}"  # or 3, 4, 1, 2 would be months
    columns, names = {name: name for name in schema.names}, list(raw.names)
    for part in free.keys() & {"year", "quarter", "month"}:  # which would pass for series
        columns[f"c{free[part]}"], names[free[part]] = "CAST(NULL AS STRING)", ""
    columns[f"c{at}"], names[at] = f"concat_ws('{JOINT}', {period}, {year})", settings.date_variable
    frame = runtime.sql(f"SELECT {sql.named(columns)} FROM {{raw}}", raw=raw.frame)
    said = f"The date is in two columns, {raw.names[year_at]} and {raw.names[at]}."
    return replace(raw, frame=frame, names=names, assumed=(*raw.assumed, said))
