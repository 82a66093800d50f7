"""What the MCP server does for Codex: it asks to be told the caller's sandbox."""

from collections.abc import Callable
from typing import Any

SANDBOX_STATE = "codex/sandbox-state"
CAPABILITIES: dict[str, dict[str, Any]] = {SANDBOX_STATE: {}}


def handlers() -> dict[str, Callable[..., object]]:
    return {}
