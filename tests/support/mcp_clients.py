"""`combocast mcp` as a real process, and the official client."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

from mcp import StdioServerParameters

_COMMAND = ["-m", "combocast", "mcp"]


def stdio_command(*folders):
    arguments = [*_COMMAND, *map(str, folders)]
    return StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))


@contextmanager
def http_server(*folders, token=""):
    """Gives the address that the server announces."""
    command = [sys.executable, *_COMMAND, *folders, "--http", "--port", "0"]
    environment = {**os.environ, "COMBOCAST_MCP_TOKEN": token}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            announcement = server.stderr.readline()
            assert announcement.startswith("Serving"), announcement + server.stderr.read()
            yield announcement.split()[-1]
        finally:
            server.terminate()


async def use(client, tool, **arguments):
    reply = await client.call_tool(tool, arguments)
    result = json.loads(reply.content[0].text)
    assert reply.is_error == ("error" in result)
    return result
