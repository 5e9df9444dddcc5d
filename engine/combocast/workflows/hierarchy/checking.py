"""Find what is wrong with the hierarchy or the overrides before anything is fitted."""

from combocast.inputs.wording import counted
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.tables.layout import Layout
from combocast.workflows.hierarchy.matching import match_overrides
from combocast.workflows.hierarchy.overrides_file import read_overrides
from combocast.workflows.hierarchy.structure import find_structure


def describe_hierarchy(runtime: Runtime, settings: Settings, layout: Layout, rows: Frame) -> str:
    structure = find_structure(runtime, settings, layout, rows)
    overrides = match_overrides(read_overrides(runtime, settings), structure, settings, rows)
    if structure.has_totals:
        described = structure.describe(rows)
    elif settings.allow_hierarchical_forecast:
        described = f"none found; for a total, set hierarchy: [{settings.combo_variables[0]}]"
    else:
        described = "none: allow_hierarchical_forecast is off"
    return f"{described}; {counted(len(overrides), 'override')}" if overrides else described
