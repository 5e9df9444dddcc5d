"""The agent's tools over the Model Context Protocol."""

from combocast.core.errors import UserError
from combocast.models.needs import Needs

if _remedy := Needs("mcp", ("mcp",)).unmet():
    raise UserError(f"MCP needs its SDK: {_remedy}.")
