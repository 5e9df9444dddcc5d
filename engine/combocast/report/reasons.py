"""Why a node has the models that it has, and what its history shows."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from combocast.inputs.wording import counted, some
from combocast.models.registry import PANEL_MODELS
from combocast.report.lines import Chart
from combocast.report.nodes import Node
from combocast.report.selection import Selection
from combocast.report.timeline import Timeline
from combocast.report.version import ReportedVersion, Row
from combocast.report.wording import relative, shortened
from combocast.tables.layout import Layout

_MOST_DRIVERS = 5
_LONGEST_RATIONALE = 2_000
_ENOUGH_PAIRS = 0.75
_STRONG, _CLEAR = 0.7, 0.4  # seasonal strengths
# Words that a planner knows, for features: the first that matches the start of a name.
_THEMES = {
    "Holidays": r"(before_|after_)?holiday",
    "The calendar": r"fiscal_|month_of_|day_of_month|weekday|(sin|cos)_\d+_month",
    "Seasonal pattern": r"(sin|cos)_\d|(second_|third_)?season|\w*swing|\w+_a_year_ago",
    "Trend": r"trend|(short|medium|long)_|change_over_season|(recent_)?steadiness"
    r"|slope|drift|line|(compound_)?growth",
    "How much it varies": r"uncertainty|noise|smoothing|recent_volatility|mean_reversion"
    r"|naive_error|autocorrelation|skew|roughness",
    "Its earlier values": r"lag_?\d|(rolling_)?mean|recent_|\w*level|median|naive|plain_forecast",
    "Periods of zero": r"zero_share|periods_since_nonzero|pause",
    "Length of its history": r"history_length",
    "How far ahead it looks": r"step",
    "Combos with the same keys": r"key column",
}


def reasons_of(
    node: Node, facts: dict[str, list[Row]], chart: Chart, timeline: Timeline
) -> dict[str, Any]:
    def shares(whose: str) -> list[tuple[str, float]]:
        return [(fact["name"], round(fact["value"], 3)) for fact in facts[whose]]

    return {
        "outliers": _outliers(facts, timeline),
        "pattern": [
            *_trend(chart, timeline),
            *_pattern(facts, timeline),
            *_regressors(node.choice),
        ],
        "drivers": shares("own"),
        "sharedDrivers": shares("shared"),
        **_choice(node.choice),
    }


def _choice(choice: Row) -> dict[str, Any]:
    members = json.loads(choice["members"] or "[]")
    rationale = choice["rationale"] or ""
    return {
        "blend": [[x["candidate"], weight] for x in members if (weight := round(x["weight"], 3))],
        "planner": choice["planner"],
        "rationale": shortened(rationale, _LONGEST_RATIONALE),
    }


def _regressors(choice: Row) -> Iterator[str]:
    if kept := json.loads(choice["regressors_kept"] or "[]"):
        yield f"Uses {some(kept, shown=_MOST_DRIVERS)}"
    dropped = defaultdict(list)
    for name, reason in json.loads(choice["regressors_dropped"] or "{}").items():
        dropped[reason].append(name)
    for reason, names in list(dropped.items())[:_MOST_DRIVERS]:
        yield f"Does not use {some(names, shown=_MOST_DRIVERS)}: {reason}"


def facts_of(selection: Selection) -> dict[str, dict[str, list[Row]]]:
    """By combo and section. A panel model's importances are `shared`, and the others' `own`."""
    version, shared = selection.version, ", ".join(f"'{name}'" for name in PANEL_MODELS)
    rows = version.rows(
        f"""
        WITH weighed AS (
            SELECT combo, theme AS name, sum(weight * value) AS weighed,
                CASE WHEN model IN ({shared}) THEN 'shared' ELSE 'own' END AS whose
            FROM {{model_summaries}} JOIN {{chosen}} USING (combo) JOIN {{themes}} USING (name)
            WHERE section = 'importance' GROUP BY 1, 2, 4
        ), drivers AS (
            SELECT *, weighed / sum(weighed) OVER (PARTITION BY combo, whose) AS value,
                row_number() OVER (PARTITION BY combo, whose ORDER BY weighed DESC, name) AS nth
            FROM weighed WHERE weighed > 0
        )
        SELECT combo, whose AS section, name, value, CAST(NULL AS STRING) AS text
        FROM drivers WHERE nth <= {_MOST_DRIVERS}
        UNION ALL
        SELECT combo, section, name, value, text FROM {{eda}} JOIN {{chosen}} USING (combo)
        WHERE name IN ('date', 'zero_share') OR section = 'seasonality'
        ORDER BY value DESC, name, text
        """,
        themes=_themes(version),
        chosen=selection.chosen,
    )
    facts: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        facts[row["combo"]][row["section"]].append(row)
    return facts


def _themes(version: ReportedVersion) -> pa.Table:
    query = "SELECT DISTINCT name FROM {model_summaries} WHERE section = 'importance'"
    names = [row["name"] for row in version.rows(query)]
    columns = {"name": names, "theme": [theme_of(name, version.layout) for name in names]}
    return pa.table(columns, pa.schema(dict.fromkeys(columns, pa.string())))


def _outliers(facts: dict[str, list[Row]], timeline: Timeline) -> list[int]:
    steps = sorted(timeline.step_of(fact["text"]) for fact in facts["outliers"])
    return [step for step in steps if step in timeline.steps]


def _trend(chart: Chart, timeline: Timeline) -> Iterator[str]:
    """What happened, over whole seasons. A slope carried on to a year could pass below zero."""
    actuals = chart.actuals[: 1 - chart.steps.start]
    known = len(actuals) - int(np.isfinite(actuals).argmax())
    season = timeline.layout.calendar.season
    length = min(timeline.frequency.year_lag, known // 2) // season * season
    if not length:
        return
    before, now = actuals[-2 * length :].reshape(2, length)
    paired = np.isfinite(before + now)
    was, came = before[paired].sum(), now[paired].sum()
    if was > 0 and came >= 0 and paired.mean() >= _ENOUGH_PAIRS:
        stretch = counted(length, timeline.layout.date_type)
        yield f"Over the last {stretch}, {relative(came / was - 1)} the {stretch} before"


def _pattern(facts: dict[str, list[Row]], timeline: Timeline) -> Iterator[str]:
    unit = timeline.layout.date_type
    for fact in facts["seasonality"]:
        kind, _, period = fact["name"].partition("_")
        if kind == "strength" and fact["value"] >= _CLEAR:
            strength = "Strong" if fact["value"] >= _STRONG else "Moderate"
            yield f"{strength} cycle of {period} {unit}s"
    for fact in facts["level_shift"]:
        yield f"Stepped to a new level in {timeline.label(timeline.step_of(fact['text']))}"
    for fact in facts["intermittency"]:
        if fact["value"] >= 0.1:
            yield f"Zero in {fact['value']:.0%} of {unit}s"
    if facts["outliers"]:
        yield f"{counted(len(facts['outliers']), 'outlier')} in its whole history"


def theme_of(feature: str, layout: Layout) -> str:
    """A regressor is its own theme, with all its lags and categories."""
    for regressor in sorted(layout.regressors, key=lambda one: -len(one.name)):
        spellings = f"{re.escape(regressor.name)}|{regressor.stored}"
        if re.fullmatch(rf"({spellings})(=.*)?(_lag\d+)?( effect)?", feature, re.DOTALL):
            return regressor.name
    return next((theme for theme, start in _THEMES.items() if re.match(start, feature)), feature)
