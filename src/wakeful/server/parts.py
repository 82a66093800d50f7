"""The table of the daemon's parts. Each is a module with `routes(engine)`, which also sets the part up."""

PARTS = (
    "wakeful.server.control",
    "wakeful.server.hooks",
    "wakeful.server.nodes_api",
    "wakeful.server.state",
    "wakeful.server.importing",
    "wakeful.server.settings_api",
    "wakeful.server.notify_api",
    "wakeful.hosts.mcp.adapter",
    "wakeful.server.pages.routes",
)
