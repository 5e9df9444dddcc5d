"""What each scenario assumes, in words."""

from collections.abc import Sequence
from typing import Any

from combocast.inputs.combos import keys_named
from combocast.report.alternatives import Alternative
from combocast.report.version import ReportedVersion, Row
from combocast.report.wording import component, label_of, shortened
from combocast.tables.scenarios import SCENARIO_ASSUMPTIONS

MOST_ASSUMPTIONS = 20  # of each scenario
_LONGEST_REASON = 400


def assumptions_of(version: ReportedVersion, alternatives: Sequence[Alternative]) -> list[Any]:
    """For each of them, the first `rows` and the `count` of all. None where none are stored."""
    names = [one.name if one.is_scenario else None for one in alternatives]
    if not (any(names) and version.has(SCENARIO_ASSUMPTIONS)):
        return []
    rows = version.rows(
        f"""
        SELECT * FROM (
            SELECT *, count(*) OVER (PARTITION BY scenario) AS peers FROM {{scenario_assumptions}}
        ) AS counted WHERE position <= {MOST_ASSUMPTIONS} ORDER BY position
        """
    )
    owns = ([row for row in rows if row["scenario"] == name] for name in names)
    return [
        {"count": own[0]["peers"], "rows": [*map(_worded, own)]} if own else None for own in owns
    ]


def _worded(row: Row) -> dict[str, str]:
    keys = keys_named(row["combo"]) if row["combo"] else ()
    periods = dict.fromkeys(filter(None, [row["start_period"], row["end_period"]]))
    return {
        "when": " to ".join(periods) or "Throughout",
        "where": shortened(label_of(keys)) if any(keys) else "All combos" * bool(keys),
        "what": shortened(" ".join(_change(row)), _LONGEST_REASON),
        "reason": shortened(row["reason"] or "", _LONGEST_REASON),
    }


def _change(row: Row) -> list[str]:
    kind, sign = row["kind"], "" if row["kind"] == "moved" else "+"
    subjects = {"regressor": row["name"], "withdraw": f"Without the override {row['name']}"}
    forms = {
        "value": "set to {:,.10g}",
        "label": "set to {}",
        "percent": f"{{:{sign}g}}%",
        "amount": f"{{:{sign},.10g}}",
        "moved_to": "to {}",
    }
    sizes = (form.format(row[name]) for name, form in forms.items() if row[name] is not None)
    return [subjects.get(kind) or component(kind), *sizes]
