"""Events as people type them, through the real reader to series, and through whole jobs."""

from io import StringIO

import numpy as np
import pandas as pd

import combocast
from combocast.agent.combo import Agent, Case
from combocast.inputs import combos_from_rows, read_input
from combocast.runtime import open_runtime
from combocast.statements.event_placer import EventPlacer
from combocast.statements.events import EVENTS
from combocast.statements.reading import read_statements
from support.causes import pooled
from support.inputs import settings_with
from support.projects import IN_PROCESS

QUICK = {"effort": "fast", **IN_PROCESS}


def sheet(text):
    """A frame of text cells, from a CSV whose lines may be indented."""
    lines = "\n".join(line.strip() for line in text.strip().splitlines())
    return pd.read_csv(StringIO(lines), dtype=str)


def told(data, events, **changes):
    """The settings, the combos by name and the events. `events` is a CSV's text, or a source."""
    usual = {"combo_variables": ["id"], "target_variable": "value", "forecast_horizon": 12}
    settings = settings_with(**usual | {"effort": "fast"} | changes)
    with open_runtime(settings) as runtime:
        placer = EventPlacer(runtime, settings, read_input(data, settings, runtime))
        source = sheet(events) if isinstance(events, str) else events
        given, stated = placer.place(
            read_statements(EVENTS, source, settings, runtime, placer.names)
        )
        combos = combos_from_rows(
            runtime.collect(given.frame), given.layout, settings, stated.placed
        )
    return settings, {combo.name: combo for combo in combos}, stated


def outcome_told(data, events, name="a", **changes):
    settings, combos, _ = told(data, events, **changes)
    task = pooled([combo.series for combo in combos.values()], settings.task)
    return Agent(task, ["id"])(Case(combos[name]))


def forecasts_of(agent, column="forecast"):
    """A row per combo, and a column per step."""
    rows = combocast.get_agent_forecast(agent)
    return rows.pivot(index="combo", columns="horizon", values=column)


def steady(level, length=48, seed=0, noise=0.01):
    return level * np.random.default_rng(seed).normal(1, noise, length)
