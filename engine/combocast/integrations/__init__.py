"""The agent on one series at a time, for sktime and for MCP clients. Each is an optional extra."""
