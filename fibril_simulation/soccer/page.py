"""The page that shows a match, and takes what is done to it by hand."""

from __future__ import annotations

import asyncio
import contextlib
import json
import math
from importlib import resources
from typing import Any, Self

from fibril_simulation.components.domains.support import pitch
from fibril_simulation.errors import FibrilError, import_extra
from fibril_simulation.frame import Frame
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.layout import ticks_of
from fibril_simulation.loopback import LoopbackServer
from fibril_simulation.soccer.control import MatchControl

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
        self._server = LoopbackServer({"/": self._page, "/match": self._socket}, port, extra="soccer")
        self.url = self._server.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._server.run(self._say_farewell())
        self._server.close()

    async def _say_farewell(self) -> None:
        """Send the final state, so that a page can tell the end of the match from a lost connection."""
        if self._newest.frame is not None:
            final = self._snapshot(self._newest.frame)
            final |= {"time": self._control.played_seconds(self._host.tick), "over": True}
            for socket in list(self._sockets):
                with contextlib.suppress(ConnectionError, TimeoutError):
                    await asyncio.wait_for(socket.send_json(final), _FAREWELL_SECONDS)
                    await asyncio.wait_for(socket.close(), _FAREWELL_SECONDS)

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

    async def _page(self, _request: Any) -> Any:
        text = resources.files(__package__).joinpath("page.html").read_text("utf-8")
        return self._web.Response(text=text, content_type="text/html", headers={"Content-Security-Policy": _POLICY})

    async def _socket(self, request: Any) -> Any:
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
