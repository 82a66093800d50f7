"""What the adapters of Claude Code, Codex and OpenCode share."""
