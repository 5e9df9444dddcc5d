"""An MCP server for a set of tools."""

import json
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from combocast.agent.search import ToolError
from combocast.agent.toolbox import compact, parse_call
from combocast.core.errors import CombocastError
from combocast.integrations.mcp.searching import Request
from combocast.integrations.mcp.workspace import Workspace
from combocast.llm.tools import tool_spec


def build_server(
    workspace: Workspace, requests: Sequence[type[Request]], instructions: str | None = None
) -> Server[Any]:
    tools = {request.name: request for request in requests}
    specs = [tool_spec(name, tool.__doc__ or "", tool) for name, tool in tools.items()]
    listed = [
        types.Tool(name=spec.name, description=spec.description, input_schema=spec.parameters)
        for spec in specs
    ]

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            request = parse_call(tools, call.name, json.dumps(call.arguments or {}))
            return _reply(await anyio.to_thread.run_sync(request.serve, workspace))
        except (ToolError, CombocastError, OSError) as error:
            return _reply({"error": str(error)}, is_error=True)

    return Server(
        "combocast",
        version=version("combocast"),
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _reply(result: object, is_error: bool = False) -> types.CallToolResult:
    content = types.TextContent(text=compact(result))
    return types.CallToolResult(content=[content], is_error=is_error)


def serve_stdio(server: Server[Any]) -> None:
    async def serve() -> None:
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    anyio.run(serve)
