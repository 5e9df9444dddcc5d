"""Settings for the update job."""

from combocast.settings.group import Group


class UpdateSettings(Group):
    allow_iterate_forecast: bool = False
