"""What the MCP server does for Claude Code: it carries wakes to the session's inbox.

Claude Code holds a stranger's message for review, and takes one from its own child at once.
"""

import json
import os
import socket
from collections.abc import Callable
from typing import Any

CAPABILITIES: dict[str, dict[str, Any]] = {}
INBOX = "CLAUDE_CODE_MESSAGING_SOCKET"


def handlers() -> dict[str, Callable[..., object]]:
    return {"send": send} if INBOX in os.environ and hasattr(socket, "AF_UNIX") else {}


def send(text: str) -> None:
    lines = (
        {"type": "auth", "token": os.environ.get("CLAUDE_CODE_MESSAGING_TOKEN", "")},
        {"type": "user", "message": {"role": "user", "content": text}},
    )
    with socket.socket(socket.AF_UNIX) as inbox:
        inbox.connect(os.environ[INBOX])
        inbox.sendall("".join(json.dumps(line) + "\n" for line in lines).encode())
