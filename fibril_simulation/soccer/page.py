"""The page that shows a match, and takes what is done to it by hand."""

from __future__ import annotations

import asyncio
import contextlib
import json
import math
import threading
from collections.abc import Coroutine
from importlib import resources
from typing import Any, Self
from urllib.parse import urlsplit

from fibril_simulation.components.domains.support import pitch
from fibril_simulation.errors import FibrilError, InputError, import_extra
from fibril_simulation.frame import ExternalInput, Frame
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.layout import ticks_of

_LOOPBACK = ("127.0.0.1", "localhost")
_ACTIONS = ("command", "place", "robot")
_POLICY = "default-src 'self' 'unsafe-inline'; frame-ancestors 'none'"


class Page:
    """Make it before the Host starts. `referee` is the ID of the match's Domain."""

    def __init__(self, host: SimulationHost, referee: str, port: int) -> None:
        self._web, self._host, self._referee = import_extra("aiohttp.web", "soccer"), host, referee
        self._newest = host.subscribe_newest(detail_every=max(1, ticks_of(pitch.FRAME_SECONDS, host.plan.timestep)))
        app = self._web.Application()
        app.add_routes([self._web.get("/", self._page), self._web.get("/match", self._socket)])
        self._runner = self._web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        self._loop = asyncio.new_event_loop()
        self._loop.run_until_complete(self._runner.setup())
        try:
            self._loop.run_until_complete(self._web.TCPSite(self._runner, _LOOPBACK[0], port).start())
        except OSError as error:
            raise InputError(f"cannot serve on port {port}: {error.strerror}; choose another", file="--port") from error
        self.url = f"http://{_LOOPBACK[0]}:{self._runner.addresses[0][1]}"
        self._thread = threading.Thread(target=self._loop.run_forever, name="page", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        cleanup: Coroutine[Any, Any, None] = self._runner.cleanup()
        asyncio.run_coroutine_threadsafe(cleanup, self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def act(self, action: str, value: Any) -> None:
        """Stopping also pauses the Host, so that the vision falls silent and its frames count only time in play."""
        if action not in _ACTIONS:
            raise InputError(f"no action {action!r}")
        self._host.commit(ExternalInput(f"{self._referee}/{action}", value, "page"))
        if action == "command":
            self._host.resume() if value is True else self._host.pause()

    def _snapshot(self, frame: Frame) -> dict[str, Any]:
        things = {}
        for name in (pitch.BALL, *pitch.ROBOTS):
            w, _, _, z = frame.signal(f"body:{name}.quaternion").tolist()
            things[name] = [*pitch.to_dots(frame.signal(f"body:{name}.position")).tolist(), 2 * math.atan2(z, w)]
        return {"time": frame.time, "things": things, **self._newest.domains.get(self._referee, {})}

    def _admit(self, request: Any) -> None:
        """Another site's script has its own Origin; one that has rebound its name to loopback has its own Host."""
        own = f"http://{request.host}"
        if urlsplit(own).hostname not in _LOOPBACK or request.headers.get("Origin", own) != own:
            raise self._web.HTTPForbidden(text="only this page may drive the match")

    async def _page(self, request: Any) -> Any:
        self._admit(request)
        text = resources.files(__package__).joinpath("page.html").read_text("utf-8")
        return self._web.Response(text=text, content_type="text/html", headers={"Content-Security-Policy": _POLICY})

    async def _socket(self, request: Any) -> Any:
        self._admit(request)
        socket = self._web.WebSocketResponse(max_msg_size=1024)
        await socket.prepare(request)
        showing = asyncio.create_task(self._show(socket))
        try:
            async for message in socket:
                try:
                    await asyncio.to_thread(self.act, *json.loads(message.data))
                except (FibrilError, ValueError, TypeError, RecursionError) as error:
                    await socket.send_json({"error": str(error)})
        finally:
            showing.cancel()
        return socket

    async def _show(self, socket: Any) -> None:
        shown = None
        with contextlib.suppress(ConnectionError):
            while True:
                if (frame := self._newest.frame) is not None and frame is not shown:
                    await socket.send_json(self._snapshot(shown := frame))
                await asyncio.sleep(pitch.FRAME_SECONDS)
