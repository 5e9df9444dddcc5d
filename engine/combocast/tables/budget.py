"""The table of what was planned."""

from combocast.tables.table import DATE, FLAG, NUMBER, TEXT, Table

BUDGET = Table(
    "budget",
    "The budget as it was given: a value for a combo or total, over the periods from date to "
    "last_date. period names a fiscal quarter or year, such as 'FY2026'. Rows may overlap, so do "
    "not sum them: forecast_totals has budget_amount for each fiscal period.",
    {
        "combo": TEXT,
        "level": TEXT,
        "is_leaf": FLAG,
        "date": DATE,
        "last_date": DATE,
        "period": TEXT,
        "value": NUMBER,
    },
    keyed=True,
)
