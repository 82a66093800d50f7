"""Small programs that treat Wakeful as the real hosts do, for the tests that cannot wait for those.

`hosts_real` runs the same contract on the real programs, which keeps these true. Each takes a prompt or an
answer from every line of its input. While `~/deaf` exists, it accepts wakes and starts no turn for them.
"""

import subprocess
import sys
from pathlib import Path
from uuid import uuid4

from tests.support.waiting import until

HERE = Path(__file__).parent


def make_programs(folder):
    for name in "claude", "codex":
        (folder / name).write_text(
            f"#!{sys.executable}\nimport sys\nsys.path.insert(0, {str(HERE)!r})\nimport stand_in_{name}\n"
        )
    (folder / "opencode").write_text(f'#!/bin/sh\nexec node "{HERE}/stand_in_opencode.mjs" "$@"\n')
    for program in folder.iterdir():
        program.chmod(0o755)
    return folder


class Pipe:
    """In place of a terminal."""

    def __init__(self, folder, argv, env, cwd):
        self._file = folder / f"{uuid4().hex[:4]}.out"
        with self._file.open("w") as out:
            self._child = subprocess.Popen(
                argv, env=env, cwd=cwd, stdin=subprocess.PIPE, stdout=out, stderr=out, text=True, bufsize=1
            )
        self.pid = self._child.pid

    @property
    def screen(self):
        return self._file.read_text()

    def wait_for(self, text):
        until(lambda: text in self.screen or self._child.poll() is not None, f"{text!r} on the screen")
        assert text in self.screen

    def press_until_gone(self, key, text):
        self.say("")

    def say(self, line):
        print(line, file=self._child.stdin)

    def close(self):
        self._child.wait()
