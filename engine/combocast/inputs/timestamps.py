"""The day that a timestamp stands for."""

import pandas as pd
import pyarrow as pa

from combocast.inputs import sql
from combocast.inputs.date_text import day_part
from combocast.inputs.rows import warn

_UTC = "(Z|UTC|GMT|[+]00:?(00)?)$"


def stamp_sql(kind: pa.DataType) -> str:
    """`_date` to the minute at most, so that its distinct values are few."""
    if pa.types.is_timestamp(kind):
        return "date_trunc('minute', _date)" if kind.tz else "CAST(CAST(_date AS DATE) AS STRING)"
    text = f"trim({sql.as_text('_date', kind)})"
    utc = f"regexp_extract({text}, '^[^:]*:[0-9]+', 0) || 'Z'"
    return f"""CASE WHEN instr({text}, ':') = 0 THEN nullif({text}, '')
        WHEN {sql.matches(text, _UTC)} THEN {utc}
        ELSE regexp_extract({text}, '^[^:]*', 0) || ':00' END"""


def day_texts(stamps: pd.Series, time_zone: str | None) -> pd.Series:
    """The day as written, except that an instant in UTC is first moved to where it was meant."""
    is_text = stamps.dtype == object
    texts = stamps.map(day_part) if is_text else stamps.astype(str)
    zoned = stamps[stamps.str.endswith("Z")] if is_text else stamps
    instants = pd.to_datetime(zoned, format="ISO8601", utc=True, errors="coerce").dropna()
    if len(instants):
        local = instants.dt.tz_convert(time_zone) if time_zone else _at_midnight(instants)
        texts[local.index] = local.dt.date.astype(str)
    return texts


def _at_midnight(instants: pd.Series) -> pd.Series:
    """Midnight east of Greenwich is the evening before in UTC, at one hour or, in summer, two."""
    minutes = instants.dt.hour * 60 + instants.dt.minute
    evening = minutes.where(minutes > 0, 24 * 60)  # London's winter midnight ends the day
    is_fixed = evening.max() - evening.min() <= 60 and (minutes % 15 == 0).all()
    is_east = evening.min() >= 10 * 60 and set(minutes) != {12 * 60} and minutes.any()
    if is_fixed and is_east and (evening.min() > 12 * 60 or minutes.nunique() > 1):
        warn(
            f"Timestamps such as {instants.min():%Y-%m-%d %H:%M} UTC are taken as midnight of the "
            "next day, further east. Set `time_zone` to settle it."
        )
        return instants + pd.Timedelta(hours=14)
    if not is_fixed or minutes.min() >= 10 * 60:  # midnight on either side of the date line
        warn("Timestamps are put on their days in UTC. Set `time_zone` if the days are local.")
    return instants
