"""The peer of the hook route: an aiohttp handler that reads a post and stores nothing. Prints its port."""

import socket

from aiohttp import web


async def hook(request: web.Request) -> web.Response:
    await request.read()
    return web.json_response({"fired": True})


if __name__ == "__main__":
    app = web.Application()
    app.router.add_post("/", hook)
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    web.run_app(app, sock=listener, access_log=None, print=None)
