"""Settings for questions in plain English."""

from combocast.settings.group import Group


class AnalystSettings(Group):
    pass
