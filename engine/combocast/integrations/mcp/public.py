"""The server that `combocast mcp` runs."""

from collections.abc import Sequence
from typing import Any

from mcp.server.lowlevel import Server

from combocast.agent.llm_planner import INSTRUCTIONS
from combocast.integrations.mcp.loading import LoadSeries
from combocast.integrations.mcp.projects import QueryProject
from combocast.integrations.mcp.searching import AGENT_REQUESTS, GetForecast, Request
from combocast.integrations.mcp.server import build_server
from combocast.integrations.mcp.workspace import Workspace

_OPENING = """\
To forecast a series, call load_series, search as below, commit, then call get_forecast. Take the \
result of load_series as the first message. Files and projects may be read under: {folders}."""


def public_server(folders: Sequence[str]) -> Server[Any]:
    workspace = Workspace(folders)
    opening = _OPENING.format(folders=", ".join(map(str, workspace.folders)) or "no folder")
    requests: list[type[Request]] = [LoadSeries, *AGENT_REQUESTS, GetForecast, QueryProject]
    return build_server(workspace, requests, f"{opening}\n\n{INSTRUCTIONS}")
