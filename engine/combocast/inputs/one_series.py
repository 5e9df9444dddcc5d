"""A table of one series, which has no key column."""

from dataclasses import replace

from combocast.inputs.sources import Raw
from combocast.runtime import Runtime
from combocast.settings import Settings

NO_KEYS = ("(series)",)  # as `combo_variables`
ONLY_COMBO = "series"


def with_a_key(raw: Raw, settings: Settings, runtime: Runtime) -> Raw:
    """Every later step may then count on one."""
    if settings.combo_variables != NO_KEYS or settings.input_layout != "long":
        return raw
    query = f"SELECT *, '{ONLY_COMBO}' AS c{len(raw.names)} FROM {{raw}}"
    frame, names = runtime.sql(query, raw=raw.frame), [*raw.names, *NO_KEYS]
    more = [with_a_key(sheet, settings, runtime) for sheet in raw.more]
    return replace(raw, frame=frame, names=names, more=more)
