"""Serving a page on loopback, and keeping it from scripts of other sites in the same browser."""

from __future__ import annotations

import asyncio
import errno
import re
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from functools import partial
from typing import Any

from fibril_simulation.errors import InputError, import_extra

_ADDRESS = "127.0.0.1"
_MAX_PORT = 65_535
_REFUSAL = "Only this server's own page may connect. Open it as 127.0.0.1 or localhost."
# Any port, since an SSH tunnel may forward another one.
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)


def is_own_page(hosts: Sequence[str], origins: Sequence[str]) -> bool:
    """Whether a request with these `Host` and `Origin` headers may be served.

    A script of another site sends that site as its Origin. A site that has pointed its DNS name at loopback sends that
    name as the Host. A request with no Origin comes from the address bar, or from a program on this machine.
    """
    if len(hosts) != 1 or not _LOOPBACK_HOST.fullmatch(hosts[0]):
        return False
    return all(origin.lower() == f"http://{hosts[0].lower()}" for origin in origins)


Handler = Callable[[Any], Awaitable[Any]]
"""Takes a request of aiohttp, and gives its response."""


class LoopbackServer:
    """A web server on a thread of its own, which refuses all but its own page.

    `extra` is the extra that installs aiohttp for this use. If `port` is taken, up to `spare_ports` more are tried.
    """

    def __init__(self, routes: Mapping[str, Handler], port: int, *, extra: str, spare_ports: int = 0) -> None:
        self.last_visit = time.monotonic()
        """When a browser last asked for something, or else when the server started."""
        self._web = web = import_extra("aiohttp.web", extra)
        app = web.Application()
        app.add_routes([web.get(path, partial(self._guarded, handler)) for path, handler in routes.items()])
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="page", daemon=True)
        self._thread.start()
        try:
            self.run(self._listen(range(port, min(port + spare_ports, _MAX_PORT) + 1)))
        except BaseException:
            self.close()
            raise
        self.url = f"http://{_ADDRESS}:{self._runner.addresses[0][1]}"

    def run(self, work: Coroutine[Any, Any, None]) -> None:
        """Run a coroutine on the server's thread, and wait for it."""
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def close(self) -> None:
        self.run(self._runner.cleanup())
        self.run(self._loop.shutdown_default_executor())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _listen(self, ports: range) -> None:
        await self._runner.setup()
        for port in ports:
            try:
                await self._web.TCPSite(self._runner, _ADDRESS, port).start()
                return
            except OSError as error:
                if error.errno != errno.EADDRINUSE or port == ports[-1]:
                    problem = f"cannot serve on port {ports[0]}: {error.strerror}; choose another"
                    raise InputError(problem, file="--port") from error

    async def _guarded(self, handler: Handler, request: Any) -> Any:
        if not is_own_page(request.headers.getall("Host", ()), request.headers.getall("Origin", ())):
            raise self._web.HTTPForbidden(text=_REFUSAL)
        self.last_visit = time.monotonic()
        return await handler(request)
