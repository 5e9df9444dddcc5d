"""The tables of what people have stated."""

from combocast.tables.table import DATE, FLAG, NUMBER, TEXT, WHOLE, Table

EVENT_COLUMNS = {
    "start_date": DATE,
    "end_date": DATE,
    "percent": NUMBER,
    "amount": NUMBER,
    "moved_to": DATE,
    "from_combo": TEXT,
    "reason": TEXT,
    "known_on": DATE,
}
EVENTS = Table(
    "events",
    "The events that a version was told of. combo has (all) for a key that was left blank, and "
    "combos counts the series that it touches. name is its component in forecast_components. "
    "percent is a change for one_off, level_change and recurring, a share for moved and renamed, "
    "and a scale for launch. One that the LLM proposed has a proposal, and perhaps a quote. "
    "is_merged marks a rename to a series that has another history too, and is_spread an "
    "amount that is each period's part of one for them all.",
    {
        "combo": TEXT,
        "kind": TEXT,
        "name": TEXT,
        **EVENT_COLUMNS,
        "combos": WHOLE,
        "proposal": TEXT,
        "quote": TEXT,
        "statement": TEXT,
        "is_merged": FLAG,
        "is_spread": FLAG,
    },
)
STATEMENTS = Table(
    "statements",
    "Each row of the events, overrides, budget and lead times that a version was told of, as it "
    "was written, and what became of it. statement is its id. kind is an event's, or 'override', "
    "'budget' or 'lead_time'. start_period and end_period are text, such as '2025-07' or 'FY2026 "
    "Q1'. status is 'applied', 'expired', 'beyond_horizon', 'not_yet_known', 'no_series', "
    "'no_forecast', 'conflict', 'overruled', 'repeated' or 'withdrawn'.",
    {
        "statement": TEXT,
        "kind": TEXT,
        "row_number": WHOLE,
        "combo": TEXT,
        "start_period": TEXT,
        "end_period": TEXT,
        "value": NUMBER,
        "percent": NUMBER,
        "amount": NUMBER,
        "reason": TEXT,
        "known_on": TEXT,
        "status": TEXT,
    },
)
