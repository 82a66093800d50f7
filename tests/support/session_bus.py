"""A real session bus of the test's own, and a small notification server on it."""

import shutil
import subprocess
import tempfile
import threading
from collections import namedtuple
from pathlib import Path

from jeepney import DBusAddress, HeaderFields, MessageType, new_error, new_method_return, new_signal
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

NAME = "org.freedesktop.Notifications"
ADDRESS = DBusAddress("/org/freedesktop/Notifications", interface=NAME)
# It names no folder of services, so the bus can start nothing.
CONFIG = """<busconfig><type>session</type><listen>unix:path={}/bus</listen>
<policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>
</busconfig>"""

Shown = namedtuple("Shown", "app replaces icon title body actions hints timeout")


class SessionBus:
    def __enter__(self):
        self.shown = []
        self.capabilities = ["body", "body-markup", "actions"]
        self.folder = tempfile.mkdtemp()  # short enough for a socket's path
        config = Path(self.folder, "bus.conf")
        config.write_text(CONFIG.format(self.folder))
        command = ["dbus-daemon", "--nofork", "--print-address", f"--config-file={config}"]
        self._daemon = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        self.environment = {"DBUS_SESSION_BUS_ADDRESS": self._daemon.stdout.readline().strip()}
        self._thread = None
        return self

    def __exit__(self, *_):
        self._daemon.kill()
        self._daemon.communicate()
        if self._thread:
            self._thread.join()
        shutil.rmtree(self.folder)

    def serve(self):
        self._connection = open_dbus_connection(self.environment["DBUS_SESSION_BUS_ADDRESS"])
        self._connection.send_and_get_reply(message_bus.RequestName(NAME))
        self._thread = threading.Thread(target=self._answer_all, daemon=True)
        self._thread.start()

    def click(self, number):
        self._connection.send(new_signal(ADDRESS, "ActionInvoked", "us", (number, "default")))

    def _answer_all(self):
        with self._connection:
            try:
                while True:
                    call = self._connection.receive()
                    if call.header.message_type == MessageType.method_call:
                        self._connection.send(self._answer(call))
            except OSError:
                return  # the bus is gone

    def _answer(self, call):
        match call.header.fields[HeaderFields.member]:
            case "Notify":
                self.shown.append(Shown(*call.body))
                return new_method_return(call, "u", (len(self.shown),))
            case "GetCapabilities":
                return new_method_return(call, "as", (self.capabilities,))
            case "GetServerInformation":
                return new_method_return(call, "ssss", ("stand-in", "tests", "1", "1.2"))
            case "CloseNotification":
                return new_method_return(call)
        return new_error(call, "org.freedesktop.DBus.Error.UnknownMethod")
