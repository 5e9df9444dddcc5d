"""A project at its monthly review, with all that a report can show."""

import numpy as np
import pandas as pd

import combocast
from support.events import QUICK, sheet
from support.notes import briefing, claim, concluding
from support.projects import agent_for, long_table, seasonal
from support.reports import SCRIPT
from support.scripted_llm import ScriptedLlm

BOARD = "Board, <i>October</i>"
ORDER = "A fleet order for 60 is due in February."
_SERIES = {
    "North--Bikes": seasonal(level=1000),
    "North--Helmets": seasonal(seed=1, level=200),
    "South--Bikes": seasonal(seed=2, level=700) * np.repeat([1, 2], [47, 1]),
    "South--Helmets": np.append(np.linspace(300, 0, 12), np.zeros(36)),
    "South--Scooters": seasonal(seed=3, level=40, noise=1),
}
_SETTINGS = {
    "combo_variables": ["Region", "Product"],
    "hierarchy": ["Region", "Product"],
    "models_to_run": ["theta"],
    "quantiles": [0.05, 0.25, 0.5, 0.75, 0.95],
    "gate": "warn",
    **QUICK,
}
_EVENTS = """
    Region,Product,kind,start,percent,amount,reason
    North,Bikes,one_off,2024-11,,400,Wishful order
    South,,level_change,2025-03,10,,Prices rise
"""


def reviewed_project(folder):
    """Forecast to October 2024 and labelled, updated to December, then overridden by `reconcile`.

    In December South's bikes doubled, and its scooters left the file. Its helmets are dormant.
    """
    rows = long_table(_SERIES)
    rows[["Region", "Product"]] = rows.pop("id").str.split("--", expand=True)
    told = {"events": sheet(_EVENTS), **_SETTINGS}
    lucky = _override("South", "Bikes", "2024-12-01", 1300, "A hunch")
    first = _agent(folder, rows.query("Date <= '2024-10-01'"), overrides=lucky, **told)
    combocast.iterate_forecast(first)
    combocast.label_forecast(first, BOARD)
    notes = pd.DataFrame([{"date": "2024-12-10", "text": ORDER}])
    with ScriptedLlm(_proposes_the_order) as server:
        later = rows.query("Product != 'Scooters'")
        agent = _agent(folder, later, notes=notes, llm=server.settings(), **told)
        combocast.update_forecast(agent)
    contract = _override("North", "Helmets", "2025-02-01", 1375.4, SCRIPT)
    combocast.reconcile_forecast(agent, overrides=contract, budget=_budget(later))
    shut = sheet("Region,kind,start,end\nNorth,closed,2025-04,2025-04")
    stretch = _override("South", "Bikes", "2025-01-01", 5000, "Stretch")
    combocast.run_scenarios(agent, {"Shut": {"events": shut}, "Stretch": {"overrides": stretch}})
    return agent


def _agent(folder, rows, overrides=None, **settings):
    """Frames become files, as settings name them."""
    for name in ("events", "notes"):
        if name in settings:
            settings[name].to_csv(folder / f"{name}.csv", index=False)
            settings[name] = str(folder / f"{name}.csv")
    if overrides is not None:
        overrides.to_csv(folder / "overrides.csv", index=False)
        settings["overrides"] = str(folder / "overrides.csv")
    return agent_for(folder, rows, **settings)


def _override(*cells):
    return pd.DataFrame([cells], columns=["Region", "Product", "date", "value", "reason"])


def _budget(rows):
    """A tenth above 2024."""
    last_year = rows.query("Date >= '2024-01-01'")
    return last_year.assign(
        Date=last_year["Date"] + pd.DateOffset(years=1), value=1.1 * last_year["value"]
    )


def _proposes_the_order(request):
    if "series" in briefing(request):
        return concluding()(request)
    order = claim("one_off", "2025-02", ORDER, amount=60, per="total", series=["North--Bikes"])
    return concluding(reader={"events": [order]})(request)
