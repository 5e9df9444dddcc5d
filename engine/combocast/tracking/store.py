"""Where runs go, and the process that takes them there.

MLflow is configured through globals and the environment, logs to the screen and retries a dead
server for minutes. In a process of its own it can do none of that to the caller.
"""

import json
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired
from tempfile import TemporaryDirectory
from typing import Self

from combocast.core.errors import CombocastError
from combocast.settings import Settings
from combocast.storage.locations import expanded, is_on_disk
from combocast.storage.mounts import lacks_random_writes
from combocast.tracking.record import Record

_WRITER = Path(__file__).with_name("writer.py")
_UNLESS_SET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
}
# From `://` to the last `@`, or a query. A password may hold any character.
_CREDENTIALS = re.compile(r"(?<=://).*(?=@)|(?<=\?).*")


@dataclass(frozen=True)
class Store:
    uri: str
    experiment: str
    timeout: float
    folder: Path | None = None  # where an embedded store lives
    artifacts: str | None = None  # a server has its own place for them

    @classmethod
    def of(cls, settings: Settings) -> Self:
        chosen = settings.mlflow
        uri = chosen.uri or os.environ.get("MLFLOW_TRACKING_URI")
        store = partial(
            cls,
            experiment=chosen.experiment or settings.project_name,
            timeout=chosen.timeout_seconds,
        )
        if not is_on_disk(settings.path):
            if not uri:
                raise CombocastError(
                    "the embedded store needs `path` to be a folder. "
                    "Set mlflow.uri, or set mlflow.enabled to false."
                )
            return store(uri)
        folder = Path(expanded(settings.path))
        artifacts = (folder / "mlartifacts" / settings.project_name).as_uri()
        if not uri and lacks_random_writes(str(folder)):
            raise CombocastError(
                f"the embedded store changes its file in place, which {folder} refuses, as volumes "
                "and other mounted buckets do. Set mlflow.uri, or set mlflow.enabled to false."
            )
        if not uri:  # relative, since a URI would misread a folder with `?` or `%` in its name
            return store("sqlite:///mlflow.db", folder=folder, artifacts=artifacts)
        return store(uri, artifacts=artifacts if uri.startswith("sqlite:") else None)

    @contextmanager
    def connect(self) -> Iterator["Connection"]:
        """Start the writer, which loads MLflow and waits."""
        environment = {
            **_UNLESS_SET,
            **os.environ,
            **self._sign_in(),
            "MLFLOW_TRACKING_URI": self.uri,
        }
        with TemporaryDirectory(prefix="combocast-", ignore_cleanup_errors=True) as scratch:
            command = [sys.executable, "-P", str(_WRITER), scratch, str(self.folder or "")]
            with Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=environment) as writer:
                try:
                    yield Connection(self, writer, Path(scratch))
                finally:
                    writer.kill()

    def _sign_in(self) -> dict[str, str]:
        """On Databricks a job's credentials live in its own process, not in its environment."""
        if not (self.uri.startswith("databricks") and "DATABRICKS_RUNTIME_VERSION" in os.environ):
            return {}
        from mlflow.utils.databricks_utils import get_databricks_env_vars

        return dict(get_databricks_env_vars(self.uri))  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class Connection:
    """To the writer, which waits for each of these steps."""

    store: Store
    writer: Popen[bytes]
    scratch: Path

    def send(self, record: Record) -> None:
        """Through a file, so that the caller can go on to make its pages."""
        store = self.store
        request = {"experiment": store.experiment, "artifacts": store.artifacts, "record": record}
        (self.scratch / "request.json").write_text(json.dumps(request))
        assert self.writer.stdin
        with suppress(OSError):  # `finish` tells why the writer has ended
            os.write(self.writer.stdin.fileno(), b"\n")

    def finish(self, pages: Mapping[str, str]) -> str:
        """The run's id."""
        store = self.store
        try:
            output, log = self.writer.communicate(json.dumps(pages).encode(), store.timeout)
        except TimeoutExpired:
            raise CombocastError(
                f"it took over {store.timeout:g} seconds. "
                "Check mlflow.uri, or raise mlflow.timeout_seconds."
            ) from None
        if self.writer.returncode:
            raise CombocastError(self._without_secrets(_last_line(log)) or "its process died.")
        return _last_line(output)

    def _without_secrets(self, message: str) -> str:
        for credentials in _CREDENTIALS.findall(self.store.uri):
            secret = credentials.partition(":")[2] or credentials
            message = message.replace(secret, "***") if secret else message
        return message[:500]


def _last_line(output: bytes) -> str:
    return output.decode(errors="replace").strip().rpartition("\n")[2]
