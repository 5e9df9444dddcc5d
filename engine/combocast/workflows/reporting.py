"""Give the report what only a job can work out: the bridges from other versions."""

from collections.abc import Sequence
from dataclasses import replace

from combocast.hierarchy.levels import Level
from combocast.project.runs import Run
from combocast.report import build_report
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.workflows.comparing.bridge import Bridge
from combocast.workflows.comparing.outlook import Outlook


def report_on(runtime: Runtime, settings: Settings, run: Run) -> str:
    """The page's HTML. Nothing is stored."""

    def bridge_from(other: Run, levels: Sequence[Level]) -> Frame:
        sides = (Outlook.of(runtime, settings, one) for one in (other, run))
        return replace(Bridge.between(*sides), levels=tuple(levels)).rows()

    return build_report(runtime, run, settings.project_name, bridge_from)
