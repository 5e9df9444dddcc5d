"""Private tables that carry records between stages, as JSON. Later jobs start from them."""

from combocast.tables.table import FLAG, NUMBER, TEXT, TIME, WHOLE, Table

SERIES = Table(
    "_series",
    "A Combo per row. The digest is of its values, and so orders combos without their keys.",
    {"combo": TEXT, "is_leaf": FLAG, "digest": WHOLE, "series": TEXT},
)
PANEL_CHOICE = Table("_panel_choice", "One PanelChoice per version.", {"choice": TEXT})
PANEL = Table(
    "_panel",
    "The global model's Forecast per combo and origin.",
    {"combo": TEXT, "origin": WHOLE, "forecast": TEXT},
)
FOUNDATION = Table(
    "_foundation",
    "A PanelForecast per combo and foundation model.",
    {"combo": TEXT, "model": TEXT, "forecasts": TEXT},
)
OUTCOMES = Table(
    "_outcomes",
    "An Outcome per combo.",
    {"combo": TEXT, "status": TEXT, "tokens": WHOLE, "outcome": TEXT},
)
CLAIMS = Table(
    "_claims",
    "The job at work on the project. agent_version is a random ticket, so two never clash.",
    {"kind": TEXT, "host": TEXT, "process": WHOLE, "process_started": NUMBER, "lapses_at": TIME},
)
