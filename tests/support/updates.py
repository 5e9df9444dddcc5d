"""Projects that are searched once and then updated."""

import shutil

import pandas as pd

import combocast
from support.projects import agent_for, table_of

NAIVE = {"models_to_run": ["naive"], "max_iter": 0}


def before(data, months):
    """The rows as they stood so many months ago."""
    return data[data["Date"] <= data["Date"].max() - pd.DateOffset(months=months)]


def copy_of(agent, folder):
    shutil.copytree(agent.settings.path, folder, dirs_exist_ok=True)
    return folder


def run_update(folder, data, **settings):
    """The project, and the summary's lines by their labels."""
    agent = agent_for(folder, data, **settings)
    lines = (line.partition(":") for line in str(combocast.update_forecast(agent)).splitlines())
    return agent, {label: text.strip() for label, _, text in lines}


def rows_of(agent, name, version):
    rows = table_of(agent, name)
    order = [one for one in ("combo", "candidate", "origin", "date") if one in rows]
    rows = rows[rows["agent_version"] == version].drop(columns="agent_version")
    return rows.sort_values(order).set_index("combo")


def current_version(agent):
    (version,) = table_of(agent, "current_forecast")["agent_version"].unique()
    assert combocast.get_agent_forecast(agent)["agent_version"].eq(version).all()
    return version
