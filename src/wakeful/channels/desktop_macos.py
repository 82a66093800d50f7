"""Desktop notices through osascript. The script is constant, and the text goes as its arguments."""

import os
from collections.abc import Mapping

from wakeful.channels.program import Popup, run
from wakeful.core.delivery import Outcome


def command(popup: Popup) -> list[str]:
    show = "display notification (item 2 of argv) with title (item 1 of argv)"
    if popup.sound:
        show += ' sound name "Glass"'
    script = ["-e", "on run argv", "-e", show, "-e", "end run"]
    return ["/usr/bin/osascript", *script, "--", popup.title, popup.body]


class Osascript:
    def available(self, environment: Mapping[str, str]) -> bool:
        return True

    async def show(self, popup: Popup, environment: Mapping[str, str], timeout: float) -> Outcome:
        return await run("osascript", command(popup), os.environ, timeout)

    async def close(self) -> None:
        pass
