"""Statements through the real reader, and onto the series of a history, with no fit."""

from combocast.inputs import combos_from_rows, read_input
from combocast.pipeline.totals.hierarchy import find_structure
from combocast.runtime import open_runtime
from combocast.statements.event_placer import EventPlacer
from combocast.statements.plan import Plan, Told
from combocast.statements.reading import read_statements


def read(form, source, settings):
    with open_runtime(settings) as runtime:
        return read_statements(form, source, settings, runtime)


def plan_for(data, settings, **frames):
    return resolve(data, settings, **frames)[0]


def resolve(data, settings, **frames):
    """The plan, the events, and the series that have them."""
    with open_runtime(settings) as runtime:
        placer = EventPlacer(runtime, settings, read_input(data, settings, runtime))
        layout = placer.data.layout
        told = Told.read(placer.names, None, **frames)
        given, events = placer.place(told.events)
        levels = find_structure(runtime, settings, layout, given.frame).levels
        plan = Plan.of(told, events.names, levels)
        combos = combos_from_rows(runtime.collect(given.frame), layout, settings, events.placed)
        return plan.with_events(events, layout, settings.forecast_horizon), events, combos
