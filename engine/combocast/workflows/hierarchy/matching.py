"""Match each override to a node, on a worker, which can hold every leaf's keys."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.calendar import periods_of
from combocast.core.codec import decode, encode
from combocast.core.errors import UserError
from combocast.hierarchy.levels import Keys, Level
from combocast.hierarchy.overrides import Leaves, Override, Verdict, apply_overrides
from combocast.inputs import combo_name
from combocast.inputs.wording import quoted
from combocast.runtime import Frame
from combocast.settings import Settings
from combocast.tables.layout import Layout
from combocast.workflows.batches import Block, map_dealt
from combocast.workflows.hierarchy.directory import Directory
from combocast.workflows.hierarchy.overrides_file import Entry, listed
from combocast.workflows.hierarchy.structure import Structure, leaf_keys

_MATCHES = pa.schema([("override", pa.string()), ("fault", pa.string())])
_FAULTS = {
    "conflict": "These overrides cannot all hold; change or remove some",
    "no_forecast": "These overrides are for combos that were skipped, so have nothing to adjust",
}


def match_overrides(
    entries: Sequence[Entry], structure: Structure, settings: Settings, rows: Frame
) -> list[Override]:
    """Raise for a node that does not exist, and for values that contradict each other."""
    if not entries:
        return []
    runtime, layout = structure.runtime, structure.layout
    query = "SELECT *, CAST(0 AS INT) AS batch FROM {leaves}"
    leaves = runtime.sql(query, leaves=leaf_keys(runtime, layout, rows))
    match = partial(_match, entries, structure.levels, layout, settings)
    matches = runtime.collect(map_dealt(runtime, leaves, match, _MATCHES, 1))
    if len(faults := matches["fault"].dropna()):
        raise UserError(faults.iloc[0])
    return sorted((decode(Override, one) for one in matches["override"]), key=lambda one: one.row)


def unmet(verdicts: Sequence[Verdict]) -> str:
    """Names the overrides that fall within the horizon but could not be applied."""
    found = {
        heading: [_describe(one) for one in verdicts if one.status == status]
        for status, heading in _FAULTS.items()
    }
    return "\n".join(
        listed(heading, lines, len(lines)) for heading, lines in found.items() if lines
    )


def _describe(verdict: Verdict) -> str:
    one = verdict.override
    amount = f"= {one.value:,.10g}" if one.percent is None else f"{one.percent:+g}%"
    if one.percent is not None and verdict.model_forecast is not None:
        amount += f" = {one.target(verdict.model_forecast):,.10g}"
    return f"row {one.row}: {quoted(combo_name(one.keys))} on {one.date} {amount}"


def _match(
    entries: Sequence[Entry],
    levels: Sequence[Level],
    layout: Layout,
    settings: Settings,
    rows: pd.DataFrame,
) -> Iterator[Block]:
    leaves = sorted(map(tuple, rows[layout.stored_keys].to_numpy(object)))
    directory = Directory(leaves, levels)
    overrides, unknown = [], []
    for entry, keys in zip(entries, directory.find([one.node for one in entries]), strict=True):
        step = int(periods_of(np.datetime64(entry.date), layout.date_type)) - layout.end - 1
        if keys is not None:
            overrides.append(
                Override(
                    keys, entry.date, step, entry.value, entry.percent, entry.reason, entry.row
                )
            )
        elif step >= 0:  # an expired override may outlive its combo
            unknown.append(entry)
    if unknown:
        heading = "These overrides name no single combo or total; give each one's keys in full"
        lines = (f"row {entry.row}: {directory.hint(entry.node)}" for entry in unknown)
        yield {"fault": listed(heading, lines, len(unknown))}
    elif conflicts := _conflicts_of_values(overrides, leaves, settings):
        yield {"fault": conflicts}
    else:
        yield {"override": [encode(one) for one in overrides]}


def _conflicts_of_values(overrides: list[Override], keys: list[Keys], settings: Settings) -> str:
    """Whether values can all hold does not depend on the forecast, so any will do."""
    values = [one for one in overrides if one.value is not None]
    forecasts = np.zeros((len(keys), settings.forecast_horizon))
    leaves = Leaves(keys, forecasts, np.zeros(len(keys), bool), settings.negative_forecast)
    return unmet(apply_overrides(values, leaves)[1])
