"""Periods with no row, in an input that leaves out its zeros."""

import numpy as np
import pandas as pd

from combocast.core.arrays import Floats
from combocast.core.errors import UserError
from combocast.inputs.combos import combos_from_rows
from combocast.inputs.profile import gaps_in
from combocast.inputs.rows import Rows
from combocast.inputs.wording import some, warn
from combocast.tables.layout import Layout

_SHARE = 0.1  # of all periods, beyond which it matters what the gaps are
_SAMPLE = 30  # series
_FEWEST_RUNS = 5  # fewer are outages


def check_absent_rows(combos: pd.DataFrame, stored: Rows, layout: Layout) -> None:
    """Ledgers have no row for a period with no sale, and unknown periods raise the forecast."""
    settings, whose = stored.settings, ""
    if settings.repeated_rows == "sum":  # order lines, where best sellers must not hide slow ones
        combos = combos[gaps_in(combos) > _SHARE * (gaps_in(combos) + combos.points)]
        whose = f" of {some(combos.index)}"
    gaps = gaps_in(combos).sum()
    is_said = "absent_rows" in settings.model_fields_set
    # A stray zero, such as a sale and its return, does not show that zeros are written.
    writes_zeros = combos.zeros.sum() > _SHARE * gaps
    if is_said or writes_zeros or gaps <= _SHARE * (gaps + combos.points.sum()):
        return
    names = combos.index[combos.points > 0]
    sample = {"combo": names[:: -(-len(names) // _SAMPLE)].tolist()}
    cells = stored.joining(sample, "combo").ask("SELECT * FROM {rows}")
    if settings.input_layout != "long":  # an empty cell is an absent row
        cells = cells.dropna(subset="target")
    as_zeros = settings.model_copy(update={"absent_rows": "zero"})
    periods = absent = doubtful = runs = 0
    readings = (combos_from_rows(cells, layout, reading) for reading in (settings, as_zeros))
    for combo, filled in zip(*readings, strict=True):
        values = combo.series.values
        span = len(np.trim_zeros(~np.isnan(values), "b"))
        is_absent = np.isnan(values[:span]) & (filled.series.values[: len(values)][:span] == 0)
        periods, absent = periods + span, absent + is_absent.sum()
        if is_absent.any() and _may_be_zero(values[:span]):
            doubtful += is_absent.sum()
            runs += (np.diff(is_absent.astype(int)) == 1).sum()
    if absent <= _SHARE * periods:
        return
    share = f"{absent / periods:.0%} of the periods{whose}"
    cause = f"{share} have no row, and few values or none are zero."
    remedy = "Set `absent_rows` to zero if nothing happened in them, or to unknown if data is lost."
    if doubtful > _SHARE * periods and runs >= _FEWEST_RUNS:
        raise UserError(f"{cause} {remedy}")
    warn(f"{cause} They are taken as unknown. {remedy}")


def _may_be_zero(values: Floats) -> bool:
    """A series that is mostly there, and always far from zero, has only lost some rows."""
    sizes = np.abs(values[~np.isnan(values)])
    return bool(2 * len(sizes) < len(values) or sizes.min() <= max(1, np.median(sizes) / 3))
