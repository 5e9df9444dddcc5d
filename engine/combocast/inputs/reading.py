"""From the user's source to a validated frame."""

import hashlib
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from combocast.inputs.names import combo_name
from combocast.inputs.profile import Profile
from combocast.inputs.storing import stored_columns
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.tables.layout import Column, Layout


@dataclass(frozen=True)
class Input:
    frame: Frame
    layout: Layout
    fingerprint: str
    profile: Profile


def read_input(
    source: object, settings: Settings, runtime: Runtime, previous: Layout | None = None
) -> Input:
    names = list(settings.combo_variables)
    if isinstance(source, pd.DataFrame):
        raw = source
    elif str(source).endswith(".csv"):
        raw = pd.read_csv(source, dtype=dict.fromkeys(names, str))
    else:
        form = "parquet" if str(source).endswith(".parquet") else "delta"
        raw = runtime.collect(runtime.load(str(source), form))
    kinds = {
        n: "text" if raw[n].dtype == object else "number" for n in settings.external_regressors
    }
    columns = stored_columns(
        [Column(n, "", kinds.get(n, "text")) for n in [*names, *kinds]],
        (*previous.keys, *previous.regressors) if previous else (),
    )
    keys, regressors = columns[: len(names)], columns[len(names) :]
    rows = pd.DataFrame({key.stored: raw[key.name].astype(str) for key in keys})
    rows.insert(0, "combo", [combo_name(one) for one in rows.to_numpy()])
    rows["date"] = pd.to_datetime(raw[settings.date_variable]).dt.date
    rows["target"] = raw[settings.target_variable].astype(float)
    for one in regressors:
        rows[one.stored] = raw[one.name].astype(float if one.kind == "number" else object)
    end = settings.hist_end_date or rows.date[rows.target.notna()].max()
    rows.loc[(rows.date > end) | (rows.date < (settings.hist_start_date or end.min)), "target"] = (
        None
    )
    rows = rows.sort_values(["combo", "date"])
    return Input(
        runtime.frame(pa.Table.from_pandas(rows, preserve_index=False)),
        Layout(settings.date_type, end, tuple(keys), tuple(regressors)),
        hashlib.sha256(rows.to_csv(index=False).encode()).hexdigest(),
        Profile(rows.combo.nunique(), int(rows.target.count())),
    )
