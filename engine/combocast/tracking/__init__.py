"""One MLflow run per version. Nothing that goes wrong here can lose a forecast."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress

from combocast.runtime import Runtime
from combocast.settings import Settings
from combocast.tracking.record import record_of
from combocast.tracking.store import Connection, Store

__all__ = ["Tracker"]


class Tracker(ExitStack):
    """Logs a version through a process of its own, which ends with the logging or the block."""

    _connection: Connection | None = None

    def warm_up(self, settings: Settings) -> None:
        """Load MLflow while the job goes on. Nothing is stored yet, and any fault is told later."""
        if settings.mlflow.enabled:
            with suppress(Exception):
                self._started(settings)

    def log_version(
        self,
        runtime: Runtime,
        settings: Settings,
        version: int,
        *,
        kind: str,
        metrics: Mapping[str, float],
        tables: Sequence[str],
        pages: Callable[[], Mapping[str, str]] = dict,
    ) -> str | None:
        """The run's id, or None if tracking is off or failed. `pages` gives HTML by file name."""
        if not settings.mlflow.enabled:
            return None
        try:
            connection = self._started(settings)
            connection.send(record_of(runtime, settings, version, kind, metrics, tables))
            return connection.finish(pages())
        except Exception as error:
            logging.getLogger("combocast").warning(
                "Version %s was not logged to MLflow, but its tables are unaffected: %s",
                version,
                error,
            )
            return None
        finally:
            self._connection = None
            self.close()

    def _started(self, settings: Settings) -> Connection:
        if self._connection is None:
            self._connection = self.enter_context(Store.of(settings).connect())
        return self._connection
