"""Settings for hierarchies, reconciliation and overrides."""

from combocast.settings.group import Group


class HierarchySettings(Group):
    allow_hierarchical_forecast: bool = False
