"""Who may ask what: tickets for clients and relays, logins for browsers. Only hashes are stored."""

import contextlib
import hashlib
import ipaddress
import os
import secrets
import time

from aiohttp import web

from wakeful.home import Home
from wakeful.store.database import Store

PAGES = ("/plugins/", "/api/")
CODE_SECONDS = 120
LOGIN_SECONDS = 30 * 86400
LOGINS_KEPT = 20
STALE_TICKET_SECONDS = 3600


def take_ticket(home: Home, request: web.BaseRequest) -> bool:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme != "Bearer":
        return False
    try:
        os.unlink(os.path.join(home.tickets, _hashed(token)))
    except OSError:
        return False
    return True


def drop_stale_tickets(home: Home) -> None:
    for ticket in home.tickets.iterdir():
        with contextlib.suppress(OSError):
            if time.time() - ticket.stat().st_mtime > STALE_TICKET_SECONDS:
                ticket.unlink()


def is_foreign(request: web.BaseRequest, *, any_host: bool = False) -> bool:
    """From another site, or under a name that another site could point at this machine.

    With `any_host`, the name matters only if a browser sent the request.
    """
    headers = request.headers
    origin, site = headers.get("Origin"), headers.get("Sec-Fetch-Site")
    if any_host and origin is None and site is None:
        return False
    host = headers.get("Host", "").lower()
    if site == "cross-site" or (origin is not None and origin.lower().partition("://")[2] != host):
        return True
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return name != "localhost"
    return False


class Logins:
    """A client asks for a code, and the browser trades it, once, for a cookie."""

    def __init__(self, store: Store, port: int) -> None:
        self._store = store
        self._cookie = f"wakeful-{port}"  # cookies are shared between the ports of a host
        self._codes: dict[str, float] = {}
        self._logins: dict[str, float] = store.get("logins", {})

    def new_code(self) -> str:
        now = time.monotonic()
        code = secrets.token_urlsafe(24)
        self._codes = {old: end for old, end in self._codes.items() if end > now} | {code: now + CODE_SECONDS}
        return code

    def trade(self, code: str, response: web.StreamResponse) -> bool:
        if self._codes.pop(code, 0) < time.monotonic():
            return False
        token = secrets.token_urlsafe(32)
        self._logins[_hashed(token)] = time.time() + LOGIN_SECONDS
        self._logins = dict(list(self._logins.items())[-LOGINS_KEPT:])
        self._store.put("logins", self._logins)
        for path in ("/plugins/dsh-sentinel", "/api/dsh-notify-center"):
            response.headers.add(
                "Set-Cookie",
                f"{self._cookie}={token}; Path={path}; Max-Age={LOGIN_SECONDS}; HttpOnly; SameSite=Lax",
            )
        return True

    def knows(self, request: web.BaseRequest) -> bool:
        return self._logins.get(_hashed(request.cookies.get(self._cookie, "")), 0) > time.time()


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode(errors="surrogatepass")).hexdigest()
