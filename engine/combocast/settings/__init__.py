"""One validated model of the settings, from a file or from Python."""

from combocast.settings.loading import load_settings, validate_settings
from combocast.settings.model import Settings

__all__ = ["Settings", "load_settings", "validate_settings"]
