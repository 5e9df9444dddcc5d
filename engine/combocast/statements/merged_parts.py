"""A forecast of some parts of a merged series is no forecast of the whole."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from math import inf

import pandas as pd
import pyarrow as pa

from combocast.runtime import Frame, Runtime
from combocast.statements.renames import Rename, Router


def partly_forecast(runtime: Runtime, rows: Frame, renames: Sequence[Rename]) -> pd.DataFrame:
    """The `combo` (its name today), `_period` and `horizon` of each such forecast.

    `rows` have those columns, with the names as they were written.
    """
    arrivals, flows = defaultdict(list), Router(renames).flows()
    for rename in renames:
        arrivals[rename.new].append(rename)

    @cache
    def is_whole(name: str, origin: int, given: frozenset[str], before: float = inf) -> bool:
        olds = {
            x: is_whole(x.old, origin, given, x.start) for x in arrivals[name] if x.start < before
        }
        parts = [old for old in olds if old.is_merged]
        if name in given or any(olds[old] for old in olds if not old.is_merged):
            return all(olds[part] for part in parts if part.start > origin)
        # Several may have merged under a new name, which then had no forecast of its own.
        return len(parts) > 1 and all(olds[part] and not part.has_own_past for part in parts)

    merged = {flow.new for flow in flows if flow.is_merged}
    flows = [flow for flow in flows if flow.new in merged]
    named = pa.table({"combo": pa.array({flow.old for flow in flows}, pa.string())})
    query = "SELECT combo, _period, horizon FROM {given} JOIN {named} USING (combo)"
    stated = runtime.collect(runtime.sql(query, given=rows, named=runtime.frame(named)))
    found = []
    for (origin, horizon), combos in stated.groupby(["_period", "horizon"])["combo"]:
        given = frozenset(combos)
        reached = {x.new for x in flows if x.old in given and x.since <= origin < x.until}
        found += [(new, origin, horizon) for new in reached if not is_whole(new, origin, given)]
    return pd.DataFrame(found, columns=["combo", "_period", "horizon"])
