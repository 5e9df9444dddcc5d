"""The tables of scenarios. They belong to the version that the scenarios were run on."""

from combocast.tables.results import FORECAST_COMPONENTS, FORECASTS
from combocast.tables.table import DATE, NUMBER, TEXT, WHOLE, Table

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
SCENARIO_CHANGES = Table(
    "_scenario_changes",
    "What each scenario adds to each component. A row with a doubt is a warning about a driver.",
    {
        "scenario": TEXT,
        "combo": TEXT,
        "date": DATE,
        "component": TEXT,
        "amount": NUMBER,
        "doubt": TEXT,
    },
)
SCENARIO_OVERRIDES = Table(
    "_scenario_overrides",
    "The figures that overrides change in each scenario, or why they cannot hold.",
    {"scenario": TEXT, "combo": TEXT, "horizon": WHOLE, "_new": NUMBER, "_fault": TEXT},
)
