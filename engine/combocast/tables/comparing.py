"""The tables that name versions, and say how they differ."""

from combocast.tables.table import DATE, FLAG, NUMBER, TEXT, TIME, WHOLE, Table

LABELS = Table(
    "labels",
    "Names that people gave to versions, such as 'Board, March'. A version may have several.",
    {"label": TEXT, "labelled_at": TIME},
)

COMPARED = {"comparison": TEXT, "against_version": WHOLE, "scenario": TEXT}
# In the order that a bridge takes them.
PARTS = (
    *("restated", "actuals", "no_actual", "baseline", "calendar", "drivers", "events"),
    *("review", "reconciliation", "overrides", "new_series", "lost_series"),
)
PRICE_PARTS = ("price", "volume", "mix")  # the same change, divided in another way
BRIDGE = Table(
    "bridge",
    "Why a fiscal quarter's or year's total changed: total_before plus the columns from restated "
    "to lost_series is total_after. comparison is 'version' (from against_version), 'scenario' "
    "(from the base), 'budget' or 'last_year'. Filter on those three columns, period and level "
    "before summing. Where a formula multiplies a rate by a flow, price, volume and mix add up to "
    "the same change. "
    "Both totals stop at last_date. actuals is actuals less what was forecast or budgeted. "
    "no_actual takes out what was forecast for periods whose actual is missing.",
    {
        **COMPARED,
        "combo": TEXT,
        "level": TEXT,
        "is_leaf": FLAG,
        "period": TEXT,
        "fiscal_year": WHOLE,
        "fiscal_quarter": WHOLE,
        "last_date": DATE,
        "is_complete": FLAG,
        **dict.fromkeys(["total_before", *PARTS, "total_after", *PRICE_PARTS], NUMBER),
    },
)
