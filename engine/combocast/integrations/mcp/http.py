"""Serve over streamable HTTP: openly on loopback, and behind a token anywhere."""

import os
import secrets
import socket
import sys
from dataclasses import dataclass, field
from typing import Any

import uvicorn
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.lowlevel import Server
from pydantic import AnyHttpUrl

from combocast.core.errors import UserError

TOKEN_VARIABLE = "COMBOCAST_MCP_TOKEN"
_SHORTEST_TOKEN = 16
_LOOPBACK = ("127.0.0.1", "localhost", "::1")  # those that the SDK guards against DNS rebinding
# The SDK checks tokens only if told of an OAuth issuer. It never shows or calls this one.
_AUTH = AuthSettings(issuer_url=AnyHttpUrl("http://localhost"), resource_server_url=None)


@dataclass(frozen=True)
class _Verifier:
    expected: str = field(repr=False)

    async def verify_token(self, token: str) -> AccessToken | None:
        is_right = secrets.compare_digest(token.encode(), self.expected.encode())
        return AccessToken(token=token, client_id="combocast", scopes=[]) if is_right else None


def token_for(host: str) -> str:
    """Empty where none is needed and none is set."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if len(token) < _SHORTEST_TOKEN and (token or host not in _LOOPBACK):
        raise UserError(
            f"To serve on {host!r}, set {TOKEN_VARIABLE} to a secret of {_SHORTEST_TOKEN} "
            "characters or more. Clients send it as a bearer token."
        )
    return token


def serve_http(server: Server[Any], host: str, port: int) -> None:
    token = token_for(host)
    app = server.streamable_http_app(
        host=host,
        stateless_http=True,
        auth=_AUTH if token else None,
        token_verifier=_Verifier(token) if token else None,
    )
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise UserError(
            f"Cannot listen on {shown}:{port}: {error}. See --host and --port."
        ) from None
    print(f"Serving MCP at http://{shown}:{listener.getsockname()[1]}/mcp", file=sys.stderr)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
