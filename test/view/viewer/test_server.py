import contextlib
import http.client

from waiting import until

from fibril_simulation import ExternalInput, Trace
from fibril_simulation.run.replay import inspected_plan
from fibril_simulation.view.viewer.holding import Holds
from fibril_simulation.view.viewer.playback import Playback

UPGRADE = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


def test_it_serves_only_its_own_page_and_takes_the_next_free_port(arm_runs):
    with Trace(arm_runs[0]) as trace, Playback(trace, plan := inspected_plan(trace), 0) as playback:
        own = playback.url.removeprefix("http://")
        port = int(own.partition(":")[2])
        for host, origin, is_served in (
            (own, playback.url, True),
            ("localhost:9000", "http://localhost:9000", True),
            (own, "http://example.org", False),
            (own, "http://127.0.0.1:1", False),
            (own, "null", False),
            (f"example.org:{port}", f"http://example.org:{port}", False),
            ("localhost.example.org", "http://localhost.example.org", False),
        ):
            for path, headers, status in (
                ("/socket", UPGRADE, 101),
                ("/", {}, 200),
                ("/scene.bin", {}, 200),
                ("/server.py", {}, 404),
            ):
                with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                    connection.request("GET", path, headers=headers | {"Host": host, "Origin": origin})
                    assert connection.getresponse().status == (status if is_served else 403), (host, origin, path)
        with Playback(trace, plan, port) as second:
            assert int(second.url.rpartition(":")[2]) > port


def test_a_held_command_is_repeated_and_ends_when_its_page_falls_silent():
    sent = []
    drive, stop = ExternalInput("base/command", {"vx": 1}), ExternalInput("base/command", {})
    with contextlib.closing(Holds(sent.append)) as holds:
        holds.hold("a page", drive, stop)
        until(lambda: stop in sent)
    assert sent == [drive] * (len(sent) - 1) + [stop] and len(sent) > 2
