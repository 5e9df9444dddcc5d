"""What the LLM is told about the project, before any table."""

from combocast.analyst.database import identifier
from combocast.analyst.dialogue import prompt
from combocast.analyst.sources import ProjectTables
from combocast.inputs.wording import counted
from combocast.tables.layout import Column
from combocast.tables.results import NODE_RUNS


def subject(project: ProjectTables, description: str) -> str:
    """Enough to word an answer."""
    layout, stored = project.run.read_layout(), project.run.read_settings()
    keys = ", ".join(key.name for key in layout.keys)
    text = (
        f"# The project\nIt forecasts {stored['target_variable']} by {layout.date_type}. "
        f"A combo is one series, named by its {keys}. History ends on {layout.hist_end_date}, "
        f"and the forecast covers the next {counted(stored['forecast_horizon'], layout.date_type)}."
    )
    return f"{text}\nThe user describes it so: {description}" if description else text


def briefing(project: ProjectTables, description: str) -> str:
    """Enough to write code."""
    layout, stored = project.run.read_layout(), project.run.read_settings()
    return prompt(
        "briefing",
        subject=subject(project, description),
        target=stored["target_variable"],
        keys=_columns(layout.keys),
        regressors=_columns(layout.regressors) or "none",
        absent_rows="is zero" if stored["absent_rows"] == "zero" else "is unknown, not zero",
        hierarchy=f"{prompt('hierarchy')}\n" if _has_hierarchy(project) else "",
        fiscal_year_start=stored["fiscal_year_start"],
        version=project.version,
        versions=", ".join(map(str, project.versions[-12:])),
    )


def _has_hierarchy(project: ProjectTables) -> bool:
    totals = project.sources.get(NODE_RUNS.name)
    return bool(totals and totals.rows.count_rows())


def _columns(columns: tuple[Column, ...]) -> str:
    return ", ".join(
        identifier(one.stored) + ("" if one.stored == one.name else f" (the user's {one.name})")
        for one in columns
    )
