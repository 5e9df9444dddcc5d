"""combocast mcp"""

from argparse import ArgumentParser, Namespace

from combocast.core.errors import UserError

HELP = "serve the agent's tools to an MCP client"
_HOST, _PORT = "127.0.0.1", 8765


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folders",
        metavar="FOLDER",
        nargs="*",
        help="where clients may read files and projects; by default, nowhere",
    )
    parser.add_argument("--http", action="store_true", help="streamable HTTP instead of stdio")
    parser.add_argument(
        "--host",
        default=_HOST,
        help="default %(default)s; beyond loopback, set a token in COMBOCAST_MCP_TOKEN",
    )
    parser.add_argument("--port", type=int, default=_PORT, help="default %(default)s; 0 picks one")


def run(arguments: Namespace) -> None:
    if not arguments.http and (arguments.host, arguments.port) != (_HOST, _PORT):
        raise UserError("--host and --port are for HTTP. Add --http.")
    from combocast.integrations.mcp.http import serve_http
    from combocast.integrations.mcp.public import public_server
    from combocast.integrations.mcp.server import serve_stdio

    server = public_server(arguments.folders)
    if arguments.http:
        serve_http(server, arguments.host, arguments.port)
    else:
        serve_stdio(server)
