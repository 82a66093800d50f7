"""Our entries in a `hooks` block, which has the same shape in Claude Code and in Codex."""

import json
from collections.abc import Mapping
from typing import Any

from wakeful.home import Home
from wakeful.hosts.common.json_file import JsonFile

MODULE = "wakeful.hosts.hook"
TOOL_PREFIX = "mcp__wakeful__"  # of our tools' names, as a hook sees them


def hook_command(home: Home, host: str) -> list[str]:
    command = home.command()
    return [*command[: command.index("-m") + 1], MODULE, host, str(home.path)]


def is_ours(group: object) -> bool:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    return isinstance(hooks, list) and bool(hooks) and all(MODULE in json.dumps(hook) for hook in hooks)


def set_hooks(file: JsonFile, matchers: Mapping[str, str], hook: Mapping[str, Any]) -> None:
    """Have the hook run on these events, and on no other. One that is right already keeps its place."""
    wanted = {
        event: ({"matcher": matcher} if matcher else {}) | {"hooks": [{"type": "command", **hook}]}
        for event, matcher in matchers.items()
    }
    for event, group in wanted.items():
        file.append(("hooks", event), group)
    present = file.get("hooks")
    for event, groups in present.items() if isinstance(present, dict) else ():
        if isinstance(groups, list):
            stale = [group for group in groups if is_ours(group) and group != wanted.get(event)]
            file.discard(("hooks", event), stale.__contains__)
