"""`python -m wakeful.hosts.hook HOST HOME`: pass a hook's event to the daemon, and print its answer.

The host waits for this on every event, so it imports little, and it never fails.
"""

import json
import os
import sys

from wakeful import transport
from wakeful.core.errors import WakefulError
from wakeful.core.variables import is_secret
from wakeful.home import Home

TIMEOUT_SECONDS = 10


def relay(host: str, home: Home, data: bytes) -> object:
    event = json.loads(data)
    variables = {name: text for name, text in os.environ.items() if not is_secret(name)}
    body = well_formed({"event": event, "pid": os.getppid(), "env": variables})
    try:
        return transport.call(home, "POST", f"/hosts/{host}/hook", body, TIMEOUT_SECONDS)
    except transport.NotRunning:
        # Only a host's start and a tool call bring back a daemon that the person has stopped.
        if home.stopped.exists() and not (
            event["hook_event_name"] == "SessionStart" or "__wakeful__" in event.get("tool_name", "")
        ):
            return None
    from wakeful import launch

    launch.start(home)
    return transport.call(home, "POST", f"/hosts/{host}/hook", body, TIMEOUT_SECONDS)


def well_formed(value: object) -> object:
    """A text that was cut inside a character, or a variable that is not UTF-8, must not lose the event."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


if __name__ == "__main__":
    try:
        if answer := relay(sys.argv[1], Home(sys.argv[2]), sys.stdin.buffer.read()):
            print(json.dumps(answer))
    except (WakefulError, ValueError) as error:
        print(f"wakeful: {error}", file=sys.stderr)
