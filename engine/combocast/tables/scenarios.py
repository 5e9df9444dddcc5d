"""The tables of scenarios. They belong to the version that the scenarios were run on."""

from combocast.tables.hierarchy import RECONCILED
from combocast.tables.results import FORECAST_COMPONENTS, FORECASTS
from combocast.tables.table import NUMBER, TEXT, WHOLE, Table

SCENARIO_FORECASTS = Table(
    "scenario_forecasts",
    "As forecasts, once for each scenario, so filter on scenario before summing. The base is not "
    "among them: it is forecasts.",
    {"scenario": TEXT, **FORECASTS.columns},
    keyed=True,
)
SCENARIO_COMPONENTS = Table(
    "scenario_components",
    "As forecast_components, once for each scenario.",
    {"scenario": TEXT, **FORECAST_COMPONENTS.columns},
)
SCENARIO_ASSUMPTIONS = Table(
    "scenario_assumptions",
    "What each scenario states, as written, less what has expired. kind is an event's, "
    "'override', 'regressor' (with its name, and a label if it is text) or 'withdraw' (with the "
    "override's id as name).",
    {
        "scenario": TEXT,
        "position": WHOLE,
        **dict.fromkeys(["kind", "name", "combo", "start_period", "end_period", "moved_to"], TEXT),
        **dict.fromkeys(["value", "percent", "amount"], NUMBER),
        **dict.fromkeys(["label", "reason"], TEXT),
    },
)
SCENARIO_CHANGES = Table(
    "_scenario_changes",
    "The series and outcome of each node that a scenario changes. A row with an amount has what "
    "its drivers add to a leaf, and one with a doubt is a warning about a driver.",
    {
        **dict.fromkeys(["scenario", "combo", "series", "outcome", "component", "doubt"], TEXT),
        "horizon": WHOLE,
        "amount": NUMBER,
    },
)
SCENARIO_RECONCILED = Table(
    "_scenario_reconciled",
    "As _reconciled, once for each scenario.",
    {"scenario": TEXT, **RECONCILED.columns},
)
