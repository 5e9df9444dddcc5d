"""Read a planner's overrides."""

from combocast.runtime import Runtime
from combocast.settings import Settings


def overrides_fingerprint(settings: Settings, runtime: Runtime | None = None) -> str:
    return ""
