"""Claude Code: hooks tell what it does, and the MCP server carries wakes to its inbox."""
