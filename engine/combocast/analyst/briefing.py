"""What the LLM is told about the project, before any table."""

from combocast.analyst.database import identifier
from combocast.analyst.dialogue import prompt
from combocast.analyst.sources import ProjectTables
from combocast.tables.layout import Column


def subject(project: ProjectTables, description: str) -> str:
    """Enough to word an answer."""
    layout, target = project.run.read_layout(), project.run.read_settings()["target_variable"]
    keys = ", ".join(key.name for key in layout.keys)
    text = (
        f"# The project\nIt forecasts {target} by {layout.date_type}. "
        f"A combo is one series, named by its {keys}."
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
        hist_end_date=layout.hist_end_date,
        fiscal_year_start=stored["fiscal_year_start"],
        version=project.version,
        versions=", ".join(map(str, project.versions[-12:])),
    )


def _columns(columns: tuple[Column, ...]) -> str:
    return ", ".join(
        identifier(one.stored) + ("" if one.stored == one.name else f" (the user's {one.name})")
        for one in columns
    )
