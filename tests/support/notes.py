"""A scripted reader of notes, and a small panel for it to read about."""

import json

import pandas as pd

from support.events import QUICK, steady
from support.projects import long_table
from support.scripted_llm import calls

PLAIN = {"models_to_run": ["theta"], "llm_events": "apply", **QUICK}


def shops(names=("north", "south"), length=48):
    """Each is steady at 100 until December 2024."""
    return long_table({name: steady(100, length, seed) for seed, name in enumerate(names)})


def notes_of(*rows):
    """Each is a key or None, and a text. All were written on 10 December 2024."""
    return pd.DataFrame([{"id": key, "date": "2024-12-10", "text": text} for key, text in rows])


def briefing(request):
    return json.loads(request.opening)


def claim(kind, start, quote, **more):
    return {"kind": kind, "start": start, "reason": "News", "note": 1, "quote": quote, **more}


def concluding(**conclusions):
    """A script. Each argument is a series, or `reader`, and what its chat concludes."""

    def script(request):
        found = dict(conclusions.get(briefing(request).get("series", "reader"), {}))
        routing = [("route_notes", {"routes": found.pop("routes")})] if "routes" in found else []
        return calls(*routing, ("conclude", found))

    return script


def subjects(server):
    """Of the chats that were begun."""
    first = (one for one in server.requests if one.turn == 0)
    return sorted(briefing(one).get("series", "reader") for one in first)


def figures(lines):
    """Of a briefing's history or forecast."""
    return [float(text) for line in lines for text in line.rpartition(": ")[2].split()]
