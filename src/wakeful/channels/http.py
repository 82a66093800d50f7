"""One HTTP request to a service, and what its status alone says about it."""

import errno
import os
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp
import msgspec
from msgspec import Struct
from yarl import URL

from wakeful import __version__
from wakeful.core.delivery import Refused, Retry
from wakeful.core.limits import KIB
from wakeful.core.proxy import proxy_for

REPLY_BYTES = 64 * KIB
LONGEST_WAIT_SECONDS = 3600


class Request(Struct, frozen=True):
    url: URL
    body: bytes | None
    headers: dict[str, str] = {}
    method: str = "POST"
    status_suffices: bool = False  # after a 2xx, a body that never ends must not cause a second message


class Reply(Struct, frozen=True):
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def json(self) -> dict[str, Any]:
        """Empty unless the body is a JSON object."""
        try:
            return msgspec.json.decode(self.body, type=dict[str, Any])
        except (ValueError, RecursionError):
            return {}

    @property
    def text(self) -> str:
        """JSON is written afresh, to undo escapes that make it unreadable or disguise a secret."""
        return (msgspec.json.encode(self.json) if self.json else self.body).decode(errors="replace").strip()


def exact(url: str) -> URL:
    """As written: a URL with a signature in it does not survive being normalised."""
    return URL(url, encoded=url.isascii())


def seconds(value: object) -> float | None:
    """A wait that a service asked for, as a number or an HTTP date."""
    try:
        wait = float(str(value))
    except ValueError:
        try:
            wait = parsedate_to_datetime(str(value)).timestamp() - time.time()
        except (ValueError, OverflowError):
            return None
    return min(wait, LONGEST_WAIT_SECONDS) if wait > 0 else None


def failure(reply: Reply, said: str = "", after: float | None = None) -> Retry | Refused:
    """Judge a reply that is not the service's sign of success. `said` is its reason, if not the body."""
    status = reply.status
    reason = f"HTTP {status}: {said or reply.text}".removesuffix(": ")
    if 300 <= status < 400:
        return Refused(f"HTTP {status}: redirects are not followed, so set the final URL")
    if reply.ok:  # perhaps the login page of a network
        return Retry(f"not the service's answer: {reason}", suspect=True)
    if status >= 500 or status in (407, 408, 425, 429):
        waits = filter(None, [after, seconds(reply.headers.get("Retry-After"))])
        after = max(waits, default=None)
        # A request to slow down is about every message, so the next one must not be tried instead.
        return Retry(reason, after, suspect=after is None and status != 429)
    return Refused(reason)


class Http:
    """One pool of connections for all channels, opened at the first notice."""

    def __init__(self) -> None:
        self._session: aiohttp.ClientSession | None = None

    async def exchange(
        self, request: Request, environment: Mapping[str, str], timeout: float
    ) -> Reply | Retry:
        proxy = proxy_for(str(request.url), environment)
        if proxy and not proxy.lower().startswith(("http://", "https://")):
            return Retry("only an HTTP proxy can be used; name one in HTTPS_PROXY, or set NO_PROXY")
        try:
            async with self._open().request(
                request.method,
                request.url,
                data=request.body,
                headers=request.headers,
                proxy=proxy,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=timeout),
            ) as response:
                reply = Reply(response.status, response.headers, b"")
                if reply.ok and request.status_suffices:
                    return reply
                body = b""
                while chunk := await response.content.read(REPLY_BYTES - len(body)):
                    body += chunk
                return Reply(response.status, response.headers, body)
        except TimeoutError:
            return Retry(f"no answer within {timeout:g} s")
        except (aiohttp.ClientError, OSError, ValueError) as error:
            return Retry(_cause(error) + (" (through the proxy)" if proxy else ""))

    async def close(self) -> None:
        if session := self._session:
            self._session = None
            await session.close()

    def _open(self) -> aiohttp.ClientSession:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0),  # a dead channel must not use up another's share
                cookie_jar=aiohttp.DummyCookieJar(),
                headers={"Content-Type": "application/json", "User-Agent": f"Wakeful/{__version__}"},
            )
        return self._session


def _cause(error: Exception) -> str:
    """In our own words, since aiohttp's name the URL."""
    match error:
        case aiohttp.ClientConnectorDNSError():
            return "the host name could not be resolved"
        case aiohttp.ClientConnectorCertificateError():
            return f"untrusted certificate: {getattr(error.certificate_error, 'verify_message', '')}"
        case aiohttp.ClientSSLError():
            return "the TLS handshake failed"
        case aiohttp.ClientHttpProxyError():
            return f"HTTP {error.status}"
        case OSError(errno=int(number)) if number in errno.errorcode:
            return os.strerror(number)
        case aiohttp.ServerDisconnectedError():
            return "the connection was closed without an answer"
    return f"the request failed with {type(error).__name__}"
