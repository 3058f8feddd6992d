"""The 3D page, which viser serves on loopback."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

import mujoco
import numpy as np

from fibril_simulation.engine.plan import Plan
from fibril_simulation.errors import RunError, import_extra
from fibril_simulation.frame import Frame
from fibril_simulation.loopback import REFUSAL, is_own_page
from fibril_simulation.model.parking import is_absent
from fibril_simulation.view.overlays import Returns, contact_lines
from fibril_simulation.view.shapes import shapes

REFRESH_SECONDS = 1 / 30
_EYE = np.array((-0.4, -0.7, 0.55))
_NOTHING = "(nothing)"


class Stage:
    """A server that shows a model in a browser. If `port` is in use, the next free one is taken."""

    def __init__(self, plan: Plan, port: int) -> None:
        model, data = plan.model, mujoco.MjData(plan.model)
        mujoco.mj_copyData(data, model, plan.scene.data)
        mujoco.mj_kinematics(model, data)
        parts = list(shapes(model, data))
        self.returns, self._drawn = Returns(model, plan.layout), -1
        self.server = server = _server(port)
        self.url = f"http://127.0.0.1:{server.get_port()}"

        self._root = server.scene.add_frame("/scene", show_axes=False)
        self._bodies = {
            body: server.scene.add_frame(f"/scene/{body}", show_axes=False) for body in {each.body for each in parts}
        }
        for index, (body, vertices, faces, rgba) in enumerate(parts):
            look = {"color": rgba[:3], "opacity": rgba[3] if rgba[3] < 1 else None, "flat_shading": True}
            server.scene.add_mesh_simple(f"/scene/{body}/{index}", vertices, faces, **look)
        moving = np.concatenate([each.vertices for each in parts if each.body] or [np.ones((1, 3))])
        self._size = max(float(np.abs(moving).max()), 0.1)
        self._points = server.scene.add_point_cloud(
            "/scene/returns",
            np.zeros((0, 3)),
            (230, 30, 90),
            point_size=0.025,
            point_shape="circle",
            precision="float32",
        )
        self._forces = server.scene.add_line_segments("/scene/contacts", np.zeros((0, 2, 3)), (255, 0, 200))
        first = int(np.argmax(model.body_weldid > 0))
        roaming = model.body_dofnum[first] == 6 and first in self._bodies and len(plan.layout.outputs) == 1
        server.initial_camera.look_at = self._centre = (data.xpos[first] if roaming else model.stat.center).copy()
        server.initial_camera.position = self._centre + _EYE * (12 * self._size if roaming else model.stat.extent)

        self._clock = server.gui.add_text("Time", "", disabled=True)
        self._summary = server.gui.add_text("Drawn", "", disabled=True)
        self._bodies_by_name = {plan.layout.bodies[body]: body for body in sorted(self._bodies) if body}
        chosen = plan.layout.bodies[first] if roaming else _NOTHING
        self._follow = server.gui.add_dropdown("Follow", [_NOTHING, *self._bodies_by_name], initial_value=chosen)
        for label, node in (("Contacts", self._forces), ("Lidar", self._points)):
            box = server.gui.add_checkbox(label, True)
            box.on_update(lambda event, node=node: setattr(node, "visible", event.target.value))

    @property
    def watched(self) -> bool:
        return bool(self.server.get_clients())

    def draw(self, frame: Frame) -> None:
        """Show a Frame, which must hold the whole state."""
        positions, orientations = frame.block("xpos").reshape(-1, 3), frame.block("xquat").reshape(-1, 4)
        with self.server.atomic():
            absent = is_absent(positions)
            for body, node in self._bodies.items():
                node.position, node.wxyz, node.visible = positions[body], orientations[body], not absent[body]
            if self._drawn != self.returns.version:
                self._drawn = self.returns.version
                self._points.points = self.returns.points().astype(np.float32)
            self._forces.points = lines = contact_lines(frame, self._size).astype(np.float32)
            self._clock.value = f"{frame.time:.3f} s, frame {frame.tick}"
            self._summary.value = f"{len(lines)} contacts, {len(self._points.points)} returns"
            # A page reports its camera late, so to follow a body the scene moves and the camera stays the user's.
            if (followed := self._bodies_by_name.get(self._follow.value)) is not None and not absent[followed]:
                self._root.position = self._centre - positions[followed]

    def close(self) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            self.server.stop()


def _server(port: int) -> Any:
    viser = import_extra("viser", "view")
    # viser prints a banner of its own.
    with contextlib.redirect_stdout(io.StringIO()), _refusing_other_sites():
        server = viser.ViserServer("127.0.0.1", port, label="fibril_simulation", verbose=False)
    # Otherwise any page in the user's browser could have viser open a public tunnel to this one.
    server.request_share_url = lambda *_arguments, **_keywords: None
    server.gui.configure_theme(show_logo=False, show_share_button=False, control_width="medium")
    return server


@contextlib.contextmanager
def _refusing_other_sites() -> Iterator[None]:
    """Make a viser server that starts inside this block check each request. viser has no option for that."""
    websockets = import_extra("websockets.asyncio.server", "view")
    serve, guarded = vars(websockets)["serve"], []

    def guarded_serve(*arguments: Any, process_request: Any, **keywords: Any) -> Any:
        def check(connection: Any, request: Any) -> Any:
            if not is_own_page(request.headers.get_all("Host"), request.headers.get_all("Origin")):
                return connection.respond(HTTPStatus.FORBIDDEN, REFUSAL)
            return process_request(connection, request)

        guarded.append(True)
        return serve(*arguments, process_request=check, **keywords)

    vars(websockets)["serve"] = guarded_serve
    try:
        yield
    finally:
        vars(websockets)["serve"] = serve
    if not guarded:
        raise RunError("this version of viser would serve the viewer to other sites; install viser 1.1")
