"""Write a call's settings as a file, for the commands to run on a schedule."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import pyarrow as pa
import pyarrow.parquet
import yaml
from pydantic_core import to_jsonable_python

from combocast.api.info import AgentInfo
from combocast.core.errors import UserError
from combocast.core.redaction import bare_url
from combocast.inputs.reading import sought_by
from combocast.inputs.sources import open_source
from combocast.inputs.sources.arrow import is_spark
from combocast.runtime import open_runtime
from combocast.settings import Settings, validate_settings
from combocast.settings.group import Mark
from combocast.storage.files import file_exists, saving
from combocast.storage.locations import expanded, shown

_LOCATED = {*Settings.marked(Mark.LOCATION), "scenarios"}
_HEADER = "# For `combocast iterate`, and then `update`. Keys and passwords are left out.\n"


def write_settings(
    file: str,
    agent: AgentInfo,
    given: Mapping[str, Any],
    changes: Mapping[str, Any],
    overwrite: bool,
) -> None:
    file = expanded(file)
    frames = {"input_data": agent.source, **agent.frames}
    frames = {name: one for name, one in frames.items() if one is not None and name not in changes}
    for name in (name for name, frame in frames.items() if is_spark(frame)):
        raise UserError(f"A file cannot name a Spark frame. Give `{name}`: its table or folder.")
    stem = file.removesuffix(PurePath(file).suffix)
    places = {name: f"{stem}_{name}.parquet" for name in frames}
    located = _LOCATED & (given.keys() | {"input_data"})
    values = {**given, **{name: getattr(agent.settings, name) for name in located}}
    values = _as_written({**values, **places, **changes})
    values |= {name: f"./{PurePath(place).name}" for name, place in places.items()}
    for place in filter(file_exists, () if overwrite else (file, *places.values())):
        raise UserError(f"{place} exists. Choose another name, or pass overwrite=True.")
    for name, frame in frames.items():
        with saving(places[name]) as draft:
            pyarrow.parquet.write_table(_as_read(frame, agent.settings), draft)
    with saving(file) as draft:
        draft.write_text(_HEADER + yaml.safe_dump(values, allow_unicode=True), "utf-8")


def _as_written(values: dict[str, Any]) -> Any:
    """In the user's words, but with no secret and no path that depends on the working folder."""
    settings = validate_settings({"path": "out", **values})
    checked = settings.model_dump(include={*_LOCATED, "llm"} & values.keys(), exclude_unset=True)
    values |= {name: shown(x) if isinstance(x, str) else x for name, x in checked.items()}
    if "mlflow" in values:
        uri = settings.mlflow.uri
        values["mlflow"] = settings.mlflow.model_dump(exclude_unset=True)
        values["mlflow"] |= {"uri": bare_url(uri)} if uri and "://" in uri else {}
    return to_jsonable_python({"path": "out", **values}, fallback=str)


def _as_read(frame: object, settings: Settings) -> pa.Table:
    """The cells that the reader takes from a frame, so that the file is read in the same way."""
    with open_runtime(settings) as runtime:
        raw = open_source(frame, sought_by(settings), runtime)
        if raw.above or raw.below:
            raise UserError(
                "Parquet cannot hold a header of several rows. Save the frame as CSV or a "
                "workbook, and give that file as `input_data`."
            )
        cells = runtime.collect(raw.frame).sort_values("_row").drop(columns="_row")
        schema = runtime.schema(raw.frame).remove(0)
    return pa.Table.from_pandas(cells, schema).rename_columns(raw.names).replace_schema_metadata()
