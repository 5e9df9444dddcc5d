"""Whether the history and the regressors reach as far as the horizon needs."""

import pandas as pd
import pyarrow as pa

from combocast.core.errors import UserError
from combocast.inputs.combos import combos_from_rows
from combocast.inputs.rows import Rows, warn
from combocast.inputs.wording import SHOWN, counted
from combocast.runtime import Frame
from combocast.settings import Settings
from combocast.tables.layout import Layout

MAX_PERIODS = 50_000


def check_length(longest: int, settings: Settings) -> None:
    horizon = settings.forecast_horizon
    history = f"the longest history is {counted(longest, settings.date_type)}"
    if longest > MAX_PERIODS:
        raise UserError(
            f"A series may span {MAX_PERIODS:,} periods, but {history}. Set `hist_start_date`."
        )
    if horizon > longest:
        raise UserError(
            f"`forecast_horizon` is {horizon}, but {history}. Add history, or lower it to "
            f"{longest} at most; a third of the history leaves room for backtests."
        )
    if 2 * horizon > longest:
        warn(f"`forecast_horizon` is {horizon} and {history}, so backtests will say little.")


def warn_of_partial_futures(
    combos: pd.DataFrame, rows: Rows, stored: Frame, layout: Layout
) -> None:
    """Name the first few combos. Each of the rest carries its note into `best_runs`."""
    runtime, settings = rows.runtime, rows.settings
    given = combos[list(rows.regressors)]
    partial = combos.index[((given > 0) & (given < settings.forecast_horizon)).any(axis=1)]
    if partial.empty:
        return
    first = runtime.frame(pa.table({"combo": partial[:SHOWN].tolist()}))
    chosen = runtime.sql("SELECT * FROM {all} JOIN {first} USING (combo)", all=stored, first=first)
    for combo in combos_from_rows(runtime.collect(chosen), layout, settings):
        warn(f"{combo.name}: {' '.join(combo.notes)}")
    if len(partial) > SHOWN:
        warn(f"Future regressor values are also partial in {len(partial) - SHOWN:,} more series.")
