"""Give the report what only a job can work out: other versions' bridges and renamed series."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from combocast.comparing.bridge import Bridge
from combocast.comparing.outlook import Outlook
from combocast.hierarchy.levels import Level
from combocast.pipeline.earlier import as_renamed, renames_by_version
from combocast.project.runs import Run
from combocast.project.version import Version
from combocast.report import build_report
from combocast.report.version import ReportedVersion
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings


def report_on(runtime: Runtime, settings: Settings, run: Run) -> str:
    """The page's HTML. Nothing is stored."""

    def bridge_from(other: Run, levels: Sequence[Level]) -> Frame:
        sides = (Outlook.of(runtime, settings, one) for one in (other, run))
        return replace(Bridge.between(*sides), levels=tuple(levels)).rows()

    renames = renames_by_version(Version(runtime, run))[run.agent_version]
    renamed = cache(lambda other: as_renamed(runtime, other, settings, renames))
    version = ReportedVersion(runtime, run, as_renamed=renamed)
    return build_report(version, settings.project_name, bridge_from)
