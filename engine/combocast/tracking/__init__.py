"""One MLflow run per version. Nothing that goes wrong here can lose a forecast."""

import logging
from collections.abc import Mapping, Sequence

from combocast.runtime import Runtime
from combocast.settings import Settings
from combocast.tracking.record import record_of
from combocast.tracking.store import Store

__all__ = ["log_version"]


def log_version(
    runtime: Runtime,
    settings: Settings,
    version: int,
    *,
    kind: str,
    metrics: Mapping[str, float],
    tables: Sequence[str],
    pages: Mapping[str, str] = {},
) -> str | None:
    """The MLflow run's id, or None if tracking is off or failed. `pages` is HTML by file name."""
    if not settings.mlflow.enabled:
        return None
    try:
        with Store.of(settings).open() as send:
            return send(record_of(runtime, settings, version, kind, metrics, tables, pages))
    except Exception as error:
        logging.getLogger("combocast").warning(
            "Version %s was not logged to MLflow, but its tables are unaffected: %s", version, error
        )
        return None
