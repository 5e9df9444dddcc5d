"""The tool that reads a stored project, through the analyst's sealed database."""

import io
import json

from pydantic import Field

from combocast.agent.search import ToolError
from combocast.agent.tools import Result
from combocast.analyst.limits import StepError
from combocast.analyst.printing import print_json
from combocast.analyst.sources import open_project
from combocast.analyst.worker import query_rows, run_limited
from combocast.integrations.mcp.searching import Request
from combocast.integrations.mcp.workspace import Workspace
from combocast.integrations.options import settings_for
from combocast.settings.analyst import Ask
from combocast.tables.results import RUNS

_LIMITS = Ask(max_rows=1000)


class QueryProject(Request):
    """Read a batch job's stored results with DuckDB SQL. Without a query, list its tables."""

    name = "query_project"
    project: str = Field(pattern=r"^[^\x00]*$", description="Its folder: <path>/<project_name>")
    query: str | None = Field(None, description="A table's name shows the newest version")

    def serve(self, workspace: Workspace) -> Result:
        folder = workspace.admit(self.project)
        if not (folder / RUNS.name).is_dir():
            raise ToolError(f"{folder} is not a project. Name the folder that holds `runs`.")
        settings = settings_for({}, (), path=str(folder.parent), project_name=folder.name)
        project = open_project(settings)
        sources = list(project.sources.values())
        if not self.query:
            plain = [one for one in sources if "." not in one.name]
            tables = {one.name: {"about": one.about, "columns": one.columns} for one in plain}
            return {"agent_version": project.version, "tables": tables}
        try:
            rows = run_limited(_LIMITS, query_rows, self.query, sources, _LIMITS)
        except StepError as error:
            raise ToolError(str(error)) from None
        print_json(rows.to_reader(), printed := io.StringIO())
        return {"agent_version": project.version, "rows": json.loads(printed.getvalue())}
