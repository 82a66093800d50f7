"""The MCP server, and the daemon's side of a client that has no adapter."""
