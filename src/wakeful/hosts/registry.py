"""The table of hosts: the module that has `attach`, and the one that has `install` and `uninstall`."""

HOSTS = {
    "dsh": ("wakeful.hosts.dsh.adapter", "wakeful.hosts.dsh.install"),
    "claude": ("wakeful.hosts.claude.adapter", "wakeful.hosts.claude.install"),
    "codex": ("wakeful.hosts.codex.adapter", "wakeful.hosts.codex.install"),
    "opencode": ("wakeful.hosts.opencode.adapter", "wakeful.hosts.opencode.install"),
}
# Those whose installer also has `examine`, for `wakeful doctor`.
OTHER_HOSTS = ("claude", "codex", "opencode")
# Those that reach the tools through `wakeful mcp`, with the module that says what it does for them.
MCP_RELAYS = {"claude": "wakeful.hosts.claude.relay", "codex": "wakeful.hosts.codex.relay"}
