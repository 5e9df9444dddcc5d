"""Find what is wrong with the hierarchy or the overrides before anything is fitted."""

from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.tables.layout import Layout
from combocast.workflows.hierarchy.structure import find_structure


def describe_hierarchy(runtime: Runtime, settings: Settings, layout: Layout, rows: Frame) -> str:
    structure = find_structure(runtime, settings, layout, rows)
    if structure.has_totals:
        return structure.describe(rows)
    if settings.allow_hierarchical_forecast:
        return f"none found; for a total, declare hierarchy: [{settings.combo_variables[0]}]"
    return "none: allow_hierarchical_forecast is off"
