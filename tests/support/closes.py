"""Two monthly closes and an override. Series are flat, so every change has a known size.

                 to August (1)          to September (2, and 3 with the override)
North--Bikes     100 at a price of 2    the price for November is now 1.8
North--Boats     200                    September came in at 230
South--Bikes     300                    March is restated as 310; an order of 50 in December
South--Kick      400                    renamed South--Scooters, and overridden by +20 in October
South--Skis      50                     gone from the input
North--Tents                            new, at 60
"""

import numpy as np
import pandas as pd

import combocast
from combocast.settings import load_settings
from support.events import QUICK, sheet
from support.projects import agent_for

SETTINGS = {
    "combo_variables": ["Region", "Component"],
    "external_regressors": ["price"],
    "hierarchy": ["Region"],
    "reconciliation_method": "bottom_up",
    "models_to_run": ["theta"],
    "max_iter": 0,
    "gate": "off",
    **QUICK,
}
EVENTS = """
    Region,Component,kind,start,amount,from,reason
    South,Bikes,one_off,2024-12,50,,Fleet order
    South,Scooters,renamed,2024-09,,South--Kick,
"""
OVERRIDES = "Region,Component,date,value,reason\nSouth,Scooters,2024-10-01,420,Trade fair"
_MONTHS = pd.date_range("2021-01-01", "2025-03-01", freq="MS")


def history(end, levels):
    varying = 2 * np.exp(np.random.default_rng(0).normal(0, 0.1, len(_MONTHS)))
    varying[_MONTHS >= "2023-08"] = 2
    frames = []
    for combo, level in levels.items():
        keys = dict(zip(SETTINGS["combo_variables"], combo.split("--"), strict=True))
        price = varying if combo == "North--Bikes" else np.full(len(_MONTHS), 2.0)
        value = np.where(end >= _MONTHS, level * (price / 2) ** -2, np.nan)
        frames.append(pd.DataFrame({**keys, "Date": _MONTHS, "value": value, "price": price}))
    return pd.concat(frames, ignore_index=True)


def three_versions(folder, **settings):
    staying = {"North--Bikes": 100, "North--Boats": 200, "South--Bikes": 300}
    august = history("2024-08-01", staying | {"South--Kick": 400, "South--Skis": 50})
    combocast.iterate_forecast(agent_for(folder, august, **SETTINGS | settings))

    september = history("2024-09-01", staying | {"South--Scooters": 400, "North--Tents": 60})
    cells = september.set_index(["Region", "Component", "Date"]).sort_index()
    cells.loc[("North", "Bikes", "2024-11-01"), "price"] = 1.8
    cells.loc[("North", "Boats", "2024-09-01"), "value"] = 230
    cells.loc[("South", "Bikes", "2024-03-01"), "value"] = 310
    agent = agent_for(folder, cells.reset_index(), events=sheet(EVENTS), **SETTINGS | settings)
    combocast.update_forecast(agent)
    combocast.reconcile_forecast(agent, overrides=sheet(OVERRIDES))
    return agent


def agent_of(settings_file, *changes):
    settings = load_settings(settings_file, changes)
    return combocast.set_agent_info(combocast.set_project_info(**dict(settings)))
