"""Projects to report on, and a report as a reader without scripts sees it."""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from bs4 import BeautifulSoup

from combocast.project.runs import stored_run
from combocast.runtime import open_runtime
from combocast.workflows.reporting import report_on
from support.projects import long_table, seasonal

SCRIPT = "<script>alert(1)</script>"
BREAKOUT = "\"><img src=x onerror=alert(2)> {{ 7 * 7 }} & #50% <!--\n'"
CHEAP = {"models_to_run": ["theta", "snaive"], "effort": "fast"}
LEDGER = CHEAP | {
    "project_name": "ledger",
    "combo_variables": ["Région", "size"],
    "target_variable": "<b>Net</b>",
    "fiscal_year_start": 7,
}
SHOPS = {
    "combo_variables": ["Country", "City", "Product"],
    "allow_hierarchical_forecast": True,
    "forecast_horizon": 3,
}


def ledger_rows():
    """Monthly, to December 2024."""
    spiked, jumped = seasonal(seed=1, level=2000), seasonal(seed=4, level=300)
    spiked[20] *= 3
    jumped[-3:] *= 3
    series = {
        ("North", "Steady"): seasonal(level=1000),
        ("North", "Spiked"): spiked,
        ("North", SCRIPT): seasonal(seed=2, level=500),
        ("Süd", BREAKOUT): seasonal(seed=3, level=400),
        ("Süd", "Jumped"): jumped,
        ("Süd", "New"): seasonal(9, seed=5, level=600, noise=1, period=2),
        ("West", "Ended"): np.append(seasonal(30, seed=6, level=900), np.full(18, np.nan)),
        ("West", "Small"): seasonal(seed=7, level=50, noise=1),
    }
    return _keyed(series, LEDGER).rename(columns={"value": LEDGER["target_variable"]})


def shop_rows():
    cities = [("France", "Paris"), ("France", "Lyon"), ("Spain", "Madrid"), ("Spain", "Vigo")]
    keys = [(*city, product) for city in cities for product in ("Tea", "Coffee")]
    return _keyed({one: seasonal(seed=n, level=100 * (n + 1)) for n, one in enumerate(keys)}, SHOPS)


def _keyed(series, settings):
    rows = long_table(dict(enumerate(series.values())))
    keys = pd.DataFrame(list(series), columns=settings["combo_variables"])
    return rows.join(keys, on="id").drop(columns="id")


def report_of(agent, version=None):
    with open_runtime(agent.settings) as runtime:
        run = stored_run(runtime, version)
        return Report(report_on(runtime, agent.settings, run))


@dataclass
class Report:
    html: str

    @cached_property
    def soup(self):
        return BeautifulSoup(self.html, "html.parser")

    def text(self, selector):
        return _words(self.soup.select_one(selector))

    def table(self, selector):
        rows = self.soup.select(f"{selector} tbody tr")
        return [[_words(cell) for cell in row.select("th, td")] for row in rows]

    @cached_property
    def nodes(self):
        """Each combo's and total's entry in the list, with its details, by name."""
        lines = (self.soup.find(id=name).string.split("\n") for name in ("listing", "details"))
        pairs = zip(*lines, strict=True)
        nodes = (json.loads(entry) | json.loads(detail or "{}") for entry, detail in pairs)
        return {node["name"]: node for node in nodes}

    @cached_property
    def context(self):
        return json.loads(self.soup.find(id="context").string)

    @property
    def total(self):
        return next(iter(self.nodes.values()))


def _words(element):
    return element and " ".join(element.get_text().split())
