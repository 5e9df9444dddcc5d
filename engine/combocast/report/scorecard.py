"""The report's scorecards. A project with a replay and no version gets them as a page."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from math import isnan

from jinja2 import Environment, PackageLoader, StrictUndefined

from combocast.inputs.wording import counted
from combocast.report import wording
from combocast.scorecard import findings
from combocast.scorecard.card import Cut, Scorecard


def scorecard_section(cards: Sequence[Scorecard]) -> str:
    return _environment().get_template("scorecard.html").render(cards=cards) if cards else ""


def scorecard_page(cards: Sequence[Scorecard], project_name: str) -> str:
    static = files("combocast.report") / "static"
    style = "\n".join(
        (static / f"{name}.css").read_text("utf-8") for name in ("page", "tables", "scorecard")
    )
    page = _environment().get_template("scorecard_page.html")
    return page.render(cards=cards, project_name=project_name, style=style)


def _widest(cut: Cut) -> float:
    """The differences of one table share a scale."""
    bounded = (score.difference for score in cut.scores if score.difference.is_bounded)
    return max((abs(gap.value) + gap.margin for gap in bounded), default=0) or 1


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("combocast.report"), autoescape=True, undefined=StrictUndefined
    )
    environment.globals.update(method=findings.METHOD, findings=findings.findings, widest=_widest)
    environment.filters.update(
        counted=counted,
        name=findings.name_of,
        percent=lambda share: wording.percent(None if isnan(share) else share),
        points=lambda share: wording.signed_percent(share).removesuffix("%"),
        shortened=wording.shortened,
        verdict=findings.verdict,
    )
    return environment
