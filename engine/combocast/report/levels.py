"""The levels that a reader can walk, from the total down to the combos."""

from combocast.hierarchy.levels import Level, level_of
from combocast.report.source import Source
from combocast.tables.hierarchy import RECONCILED_FORECASTS
from combocast.tables.results import BEST_RUNS

_MOST_GROUPS = 500


def total_levels(source: Source) -> list[Level]:
    """Those above the combos: the hierarchy's, or else one for each key that groups them."""
    levels = {(), *(_of_hierarchy(source) or _of_single_keys(source))}
    return sorted(levels, key=lambda level: (len(level), level))


def _of_hierarchy(source: Source) -> list[Level]:
    if len(source.keys) == 1:
        return []
    kept = ", ".join(f"min(`{key}`) AS `{key}`" for key in source.layout.stored_keys)
    examples = source.rows(
        f"SELECT {kept} FROM {{nodes}} WHERE NOT is_leaf GROUP BY level",
        nodes=source.read(RECONCILED_FORECASTS),
    )
    return [level for keys in examples if (level := level_of(tuple(keys.values())))]


def _of_single_keys(source: Source) -> list[Level]:
    if len(source.keys) == 1:
        return []
    counts = ", ".join(f"count(DISTINCT `{key}`) AS `{key}`" for key in source.layout.stored_keys)
    [labels] = source.rows(f"SELECT {counts} FROM {{best}}", best=source.read(BEST_RUNS))
    most = min(_MOST_GROUPS, source.run.combos - 1)
    return [(position,) for position, count in enumerate(labels.values()) if 1 < count <= most]
