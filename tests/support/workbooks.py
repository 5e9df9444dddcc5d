"""Read the planning workbook back, and hold it against the tables."""

import numpy as np
import pandas as pd

_COLUMNS = {
    "Actual": "actual",
    "Forecast": "forecast",
    "Outlook": "total",
    "High (80%)": "hi_80",
    "Budget": "budget_amount",
    "Against budget": "budget_variance",
    "Chance of reaching it": "budget_chance",
    "Last year": "last_year",
}


def sheet_of(file, name):
    """By label."""
    rows = pd.read_excel(file, name, header=None, skiprows=3, dtype=object).set_index(0)
    return rows[1:].set_axis(rows.iloc[0].tolist(), axis="columns").infer_objects()


def block_of(file, name, title):
    sheet = sheet_of(file, name)
    rows = sheet[sheet.index.get_loc(title) + 1 :]
    return rows[rows.notna().any(axis="columns").cummin()]


def assert_totals_match(file, totals, combos, year):
    """`combos` are the lines', from the top. `year` is the name of a whole one."""
    of_year = totals[totals["fiscal_year"] == int(year[-4:])]
    across = sheet_of(file, year)[: len(combos)]
    periods = across.filter(like="\n").astype(float)
    np.testing.assert_allclose(periods.sum(axis="columns"), across[year], atol=1e-4)
    for quarter, rows in of_year.groupby(of_year["fiscal_quarter"].fillna(0).astype(int)):
        stored, title = (
            rows.set_index("combo").loc[combos],
            f"Q{quarter} {year}" if quarter else year,
        )
        np.testing.assert_allclose(across[title], stored["total"], rtol=1e-12)
        block = block_of(file, "Quarters" if quarter else "Outlook", title)[: len(combos)]
        for heading in block.columns.intersection(list(_COLUMNS)):
            found = block[heading].astype(float)
            np.testing.assert_allclose(found, stored[_COLUMNS[heading]], 1e-12, err_msg=heading)
