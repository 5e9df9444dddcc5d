"""A script that logs a record and prints the run's id.

Its arguments are a scratch folder and, for an embedded store, that store's folder. On stdin, an
empty line says that the record is in the scratch folder, and the run's pages follow.
It imports nothing of ours, so as to start quickly, and keeps to calls that MLflow 2.12 has.
"""

import gc
import json
import os
import re
import shutil
import sys
import time
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

if __name__ == "__main__":
    gc.disable()  # a short life, spent mostly on imports
    # MLflow would load these for nothing. A platform's own store may need them to sign in.
    if os.environ["MLFLOW_TRACKING_URI"].startswith("sqlite:"):
        unused = dict.fromkeys(["numpy", "pandas", "pyarrow", "pyspark", "scipy"])
        sys.modules.update(unused)  # type: ignore[arg-type]
    # Fabric 1.3's MLflow imports this only to log models, and today's setuptools has dropped it.
    if not find_spec("pkg_resources"):
        sys.modules["pkg_resources"] = ModuleType("pkg_resources")

from mlflow import MlflowClient, get_tracking_uri
from mlflow.entities import Metric, Param, Run, RunTag

if TYPE_CHECKING:
    from combocast.tracking.record import Record

_EMBEDDED = "mlflow.db"
_KEY = "combocast.run_id"
_PARENT = "mlflow.parentRunId"
_OUR_FOLDER = re.compile(r"file:.*/mlartifacts/(?=[^/]+$)")


def main(scratch: Path, folder: str) -> str:
    if get_tracking_uri().startswith("sqlite:"):
        import_module("mlflow.store.tracking.sqlalchemy_store")
    draft = _new_store(scratch) if folder and not Path(folder, _EMBEDDED).exists() else None
    if not sys.stdin.readline():
        shutil.rmtree(scratch, ignore_errors=True)
        sys.exit("The job has ended.")
    if folder:
        os.chdir(folder)
        _install(draft)
    client = MlflowClient()
    request = json.loads((scratch / "request.json").read_text())
    experiment = _experiment(client, request["experiment"], request["artifacts"])
    if request["artifacts"]:
        _follow_the_project(client, experiment, request["artifacts"], is_embedded=bool(folder))
    run_id = _log(client, experiment, request["record"], {})
    for name, text in json.load(sys.stdin).items():
        client.log_text(run_id, text, name)
    client.set_terminated(run_id)
    return run_id


def _new_store(scratch: Path) -> Path | None:
    """It takes a second to make, so it is made aside while the job is still at work."""
    with suppress(Exception):  # then MLflow makes it in place
        from mlflow.store.db.utils import _initialize_tables
        from sqlalchemy import create_engine

        _initialize_tables(create_engine(f"sqlite:///{scratch / _EMBEDDED}"))  # type: ignore[no-untyped-call]
        return scratch / _EMBEDDED
    return None


def _install(draft: Path | None) -> None:
    """Whole or not at all, and never over a store that another project has made meanwhile."""
    if draft:
        copy = Path(f".{draft.parent.name}")
        with suppress(OSError):
            os.link(shutil.copy(draft, copy), _EMBEDDED)
        copy.unlink(missing_ok=True)
    Path(_EMBEDDED).open("ab").close()  # if it cannot be opened, MLflow would try for two minutes


def _experiment(client: MlflowClient, name: str, artifacts: str | None) -> str:
    found = client.get_experiment_by_name(name)
    return str(found.experiment_id if found else client.create_experiment(name, artifacts))


def _follow_the_project(
    client: MlflowClient, experiment: str, artifacts: str, is_embedded: bool
) -> None:
    """A store holds whole paths, which a copied or moved project has left. No call changes them."""
    stored = client.get_experiment(experiment).artifact_location
    old, new = (_OUR_FOLDER.match(location) for location in (stored, artifacts))
    if not old or not new or old[0] == new[0]:
        return
    from sqlalchemy import create_engine, text

    # Only an embedded store travels with its earlier runs' files.
    columns = {"experiments": "artifact_location"} | (
        {"runs": "artifact_uri"} if is_embedded else {}
    )
    with create_engine(get_tracking_uri()).begin() as database:
        for table, column in columns.items():
            change = f"UPDATE {table} SET {column} = replace({column}, :old, :new)"
            values = {"old": old[0], "new": new[0], "id": experiment}
            database.execute(text(f"{change} WHERE experiment_id = :id"), values)


def _log(client: MlflowClient, experiment: str, record: "Record", lineage: dict[str, str]) -> str:
    run = _run(client, experiment, record, lineage)
    run_id, now = str(run.info.run_id), int(time.time() * 1000)
    # A parameter cannot be changed, and a job may resume on the other engine.
    params = {key: text for key, text in record["params"].items() if key not in run.data.params}
    client.log_batch(
        run_id,
        [Metric(key, value, now, 0) for key, value in record["metrics"].items()],
        [Param(key, text) for key, text in params.items()],
        [RunTag(key, text) for key, text in record["tags"].items()],
    )
    for name, text in record["files"].items():
        client.log_text(run_id, text, name)
    for child in record["children"]:
        client.set_terminated(_log(client, experiment, child, {_PARENT: run_id}))
    return run_id


def _run(client: MlflowClient, experiment: str, record: "Record", lineage: dict[str, str]) -> Run:
    """The run that an interrupted job began, or else a new one."""
    begun = client.search_runs([experiment], f"tags.`{_KEY}` = '{record['key']}'", max_results=1)
    if begun:
        return begun[0]
    tags = {_KEY: record["key"], **lineage}
    return client.create_run(experiment, tags=tags, run_name=record["name"][:250])


if __name__ == "__main__":
    try:
        print(main(Path(sys.argv[1]), sys.argv[2]), flush=True)
    except Exception as error:
        sys.exit(" ".join(str(error).split()) or repr(error))
    os._exit(0)  # everything is stored, and unloading MLflow takes half a second
