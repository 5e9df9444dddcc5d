"""The report's scorecards. A project with a replay and no version gets them as a page."""

from collections.abc import Sequence

from combocast.report.templating import joined, rendered
from combocast.scorecard.card import Scorecard


def scorecard_section(cards: Sequence[Scorecard]) -> str:
    return rendered("scorecard.html", cards=cards) if cards else ""


def scorecard_page(cards: Sequence[Scorecard], project_name: str) -> str:
    style = joined(("page", "tables", "scorecard"), "css")
    return rendered("scorecard_page.html", cards=cards, project_name=project_name, style=style)
