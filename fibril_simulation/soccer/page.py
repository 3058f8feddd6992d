"""The page that shows a match, and takes what is done to it by hand."""

from __future__ import annotations

import asyncio
import contextlib
import json
import math
import threading
from importlib import resources
from typing import Any, Self

from fibril_simulation.components.domains.support import pitch
from fibril_simulation.errors import FibrilError, InputError, import_extra
from fibril_simulation.frame import Frame
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.layout import ticks_of
from fibril_simulation.loopback import REFUSAL, is_own_page
from fibril_simulation.soccer.control import MatchControl

_ADDRESS = "127.0.0.1"
_POLICY = "default-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
_FAREWELL_SECONDS = 1


class Page:
    """A web server on loopback, in a thread of its own. Make it before the Host starts, and leave it after it stops."""

    def __init__(self, host: SimulationHost, control: MatchControl, port: int) -> None:
        self._web = import_extra("aiohttp.web", "soccer")
        self._control = control
        self._newest = host.subscribe_newest(detail_every=max(1, ticks_of(pitch.FRAME_SECONDS, host.plan.timestep)))
        self._host = host
        self._sockets: set[Any] = set()
        app = self._web.Application()
        app.add_routes([self._web.get("/", self._page), self._web.get("/match", self._socket)])
        self._runner = self._web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        self._loop = asyncio.new_event_loop()
        self._loop.run_until_complete(self._runner.setup())
        try:
            self._loop.run_until_complete(self._web.TCPSite(self._runner, _ADDRESS, port).start())
        except OSError as error:
            raise InputError(f"cannot serve on port {port}: {error.strerror}; choose another", file="--port") from error
        self.url = f"http://{_ADDRESS}:{self._runner.addresses[0][1]}"
        self._thread = threading.Thread(target=self._loop.run_forever, name="page", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _close(self) -> None:
        """Send the final state, so that a page can tell the end of the match from a lost connection."""
        if self._newest.frame is not None:
            final = self._snapshot(self._newest.frame)
            final |= {"time": self._control.played_seconds(self._host.tick), "over": True}
            for socket in list(self._sockets):
                with contextlib.suppress(ConnectionError, TimeoutError):
                    await asyncio.wait_for(socket.send_json(final), _FAREWELL_SECONDS)
                    await asyncio.wait_for(socket.close(), _FAREWELL_SECONDS)
        await self._runner.cleanup()

    def _snapshot(self, frame: Frame) -> dict[str, Any]:
        """What the page draws: the match clock, the referee's state, and x, y and heading of each thing."""
        things = {}
        for name in (pitch.BALL, *pitch.ROBOTS):
            w, _, _, z = frame.signal(f"body:{name}.quaternion").tolist()
            things[name] = [*pitch.to_dots(frame.signal(f"body:{name}.position")).tolist(), 2 * math.atan2(z, w)]
        return {
            "time": self._control.played_seconds(frame.tick),
            "things": things,
            **self._newest.domains.get(self._control.referee, {}),
        }

    def _refuse_other_sites(self, request: Any) -> None:
        if not is_own_page(request.headers.getall("Host", ()), request.headers.getall("Origin", ())):
            raise self._web.HTTPForbidden(text=REFUSAL)

    async def _page(self, request: Any) -> Any:
        self._refuse_other_sites(request)
        text = resources.files(__package__).joinpath("page.html").read_text("utf-8")
        return self._web.Response(text=text, content_type="text/html", headers={"Content-Security-Policy": _POLICY})

    async def _socket(self, request: Any) -> Any:
        self._refuse_other_sites(request)
        socket = self._web.WebSocketResponse(max_msg_size=1024)
        await socket.prepare(request)
        self._sockets.add(socket)
        showing = asyncio.create_task(self._show(socket))
        try:
            async for message in socket:
                try:
                    await asyncio.to_thread(self._control.act, *json.loads(message.data))
                except (FibrilError, ValueError, TypeError, RecursionError) as error:
                    with contextlib.suppress(ConnectionError):
                        await socket.send_json({"error": str(error)})
        finally:
            showing.cancel()
            self._sockets.discard(socket)
        return socket

    async def _show(self, socket: Any) -> None:
        shown = None
        with contextlib.suppress(ConnectionError):
            while True:
                frame = self._newest.frame
                if frame is not None and frame is not shown:
                    await socket.send_json(self._snapshot(frame))
                    shown = frame
                await asyncio.sleep(pitch.FRAME_SECONDS)
