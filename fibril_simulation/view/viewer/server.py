"""The viewer's web server. It listens on loopback, and serves only its own page.

The page gets its files and the scene over HTTP. All else goes over one WebSocket: the page sends
`{id, name, arguments}`, and gets `{id, answer}` or `{id, error}`. The page asks for each picture when it is ready for
one, so a slow browser never builds up a queue.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import time
from collections.abc import Callable, Mapping
from importlib import resources
from pathlib import PurePath
from typing import Any, Protocol

import pydantic

from fibril_simulation.errors import FibrilError, InputError, import_extra
from fibril_simulation.loopback import LoopbackServer
from fibril_simulation.view.viewer.scene import SceneGeometry

_SPARE_PORTS = 100
_MAX_REQUEST_BYTES = 65_536
_MAX_OPEN_QUESTIONS = 8
_FAREWELL_SECONDS = 2
_CONTENT_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Handlers = Mapping[str, Callable[..., Any]]


class Session(Protocol):
    """What a page can ask and do. Each handler runs on a thread of the server, and returns plain JSON data."""

    def questions(self) -> Handlers:
        """Requests that change nothing. Several may run at once."""

    def orders(self, page: object) -> Handlers:
        """Requests that act on the run. One page's orders run one after the other."""

    def forget(self, page: object) -> None:
        """This page has closed."""


class _Request(pydantic.BaseModel):
    id: int
    name: str
    arguments: dict[str, Any] = {}


class PageServer:
    """Serves a SceneGeometry and a Session on a thread of its own. If `port` is in use, the next free one is taken."""

    def __init__(self, scene: SceneGeometry, session: Session, port: int) -> None:
        self._web = import_extra("aiohttp.web", "view")
        self._scene, self._session = scene, session
        self._files = {each.name: each for each in resources.files(__package__).joinpath("page").iterdir()}
        self._sockets: set[Any] = set()
        routes = {
            "/": self._file,
            "/socket": self._socket,
            "/scene.bin": self._geometry,
            r"/textures/{number:\d{1,9}}": self._texture,
            "/{name}": self._file,
        }
        self._server = LoopbackServer(routes, port, extra="view", spare_ports=_SPARE_PORTS)
        self.url = self._server.url

    @property
    def has_pages(self) -> bool:
        return bool(self._sockets)

    def is_deserted(self, seconds: float) -> bool:
        """Whether no page is open, and no browser has come for this long."""
        return not self._sockets and time.monotonic() > self._server.last_visit + seconds

    def close(self, farewell: Any = None) -> None:
        """Stop serving. Open pages get the `farewell`, by which they tell the end of a run from a lost server."""
        self._server.run(self._close_sockets(farewell))
        self._server.close()

    async def _close_sockets(self, farewell: Any) -> None:
        for socket in list(self._sockets):
            with contextlib.suppress(ConnectionError, TimeoutError):
                if farewell is not None:
                    await asyncio.wait_for(socket.send_json({"farewell": farewell}), _FAREWELL_SECONDS)
                await asyncio.wait_for(socket.close(), _FAREWELL_SECONDS)

    def _response(self, body: bytes, content_type: str) -> Any:
        return self._web.Response(body=body, content_type=content_type, headers=_HEADERS)

    async def _file(self, request: Any) -> Any:
        name = request.match_info.get("name", "index.html")
        content_type = _CONTENT_TYPES.get(PurePath(name).suffix)
        if name not in self._files or content_type is None:
            raise self._web.HTTPNotFound
        return self._response(self._files[name].read_bytes(), content_type)

    async def _geometry(self, _request: Any) -> Any:
        return self._response(self._scene.geometry, "application/octet-stream")

    async def _texture(self, request: Any) -> Any:
        number = int(request.match_info["number"])
        if number not in self._scene.textures:
            raise self._web.HTTPNotFound
        return self._response(await asyncio.to_thread(self._scene.texture_file, number), "image/jpeg")

    async def _socket(self, request: Any) -> Any:
        socket = self._web.WebSocketResponse(max_msg_size=_MAX_REQUEST_BYTES, compress=False)
        await socket.prepare(request)
        page = object()
        questions, orders = _checked(self._session.questions()), _checked(self._session.orders(page))
        answering: set[asyncio.Task[None]] = set()
        self._sockets.add(socket)
        try:
            async for message in socket:
                try:
                    asked = _Request.model_validate_json(message.data)
                except pydantic.ValidationError:
                    break
                if asked.name not in questions:
                    await self._answer(socket, asked, orders)
                    continue
                if len(answering) >= _MAX_OPEN_QUESTIONS:
                    await asyncio.wait(answering, return_when=asyncio.FIRST_COMPLETED)
                task = asyncio.create_task(self._answer(socket, asked, questions))
                answering.add(task)
                task.add_done_callback(answering.discard)
        finally:
            self._sockets.discard(socket)
            self._session.forget(page)
            for task in answering:
                task.cancel()
        return socket

    async def _answer(self, socket: Any, asked: _Request, handlers: Handlers) -> None:
        reply = await asyncio.to_thread(_reply, asked, handlers)
        with contextlib.suppress(ConnectionError):
            await socket.send_str(reply)


def _checked(handlers: Handlers) -> Handlers:
    """The handlers, which now check their arguments against their annotations."""
    check = pydantic.validate_call(config=pydantic.ConfigDict(allow_inf_nan=False))
    return {name: check(handler) for name, handler in handlers.items()}


def _reply(asked: _Request, handlers: Handlers) -> str:
    try:
        if asked.name not in handlers:
            raise InputError(f"this viewer has no request {asked.name!r}; load the page again")
        return json.dumps({"id": asked.id, "answer": handlers[asked.name](**asked.arguments)}, allow_nan=False)
    except (FibrilError, ValueError) as error:
        return json.dumps({"id": asked.id, "error": str(error)})
