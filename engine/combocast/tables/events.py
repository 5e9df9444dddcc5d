"""The table of what people have stated."""

from combocast.tables.table import DATE, NUMBER, TEXT, WHOLE, Table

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
    "and a scale for launch. One that the LLM proposed has a proposal, and perhaps a quote.",
    {
        "combo": TEXT,
        "kind": TEXT,
        "name": TEXT,
        **EVENT_COLUMNS,
        "combos": WHOLE,
        "proposal": TEXT,
        "quote": TEXT,
    },
)
