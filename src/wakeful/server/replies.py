"""JSON in and out."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import msgspec
from aiohttp import web

from wakeful.core.errors import BadInput
from wakeful.engine.slices import in_slices
from wakeful.server import heap

T = TypeVar("T")


def reply(value: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), status=status, content_type="application/json")


async def json_array(things: Sequence[T], view: Callable[[T], object]) -> msgspec.Raw:
    """Encoded a slice at a time, since many views at once would stall the loop and swell the heap."""
    array = bytearray()
    async for part in in_slices(things):
        array += msgspec.json.encode([view(thing) for thing in part])[1:-1] + b","
    heap.trim_after(len(things))
    return msgspec.Raw(b"".join((b"[", memoryview(array)[:-1], b"]")))


async def read(request: web.Request, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(await request.read(), type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadInput(f"the request is not as expected: {error}") from None
