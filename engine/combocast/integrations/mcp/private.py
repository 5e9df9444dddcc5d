"""The server that a forecaster starts for one search, which it hands over in a file."""

import sys
from pathlib import Path

import cloudpickle

from combocast.agent.tools import Result
from combocast.core.codec import encode
from combocast.integrations.mcp.searching import AGENT_REQUESTS, SearchRequest
from combocast.integrations.mcp.server import build_server, serve_stdio
from combocast.integrations.mcp.workspace import Workspace


class GetTrials(SearchRequest):
    """Every backtest so far."""

    name = "get_trials"

    def serve(self, workspace: Workspace) -> Result:
        with workspace.session(self.search_id) as session:
            return {"trials": [encode(trial) for trial in session.study.backtester.trials]}


if __name__ == "__main__":
    search_id, session = cloudpickle.loads(Path(sys.argv[1]).read_bytes())
    workspace = Workspace()
    workspace.open(session, search_id)
    serve_stdio(build_server(workspace, [*AGENT_REQUESTS, GetTrials]))
