import cmath
import contextlib
import http.client
import itertools
import json
import math
import re
import signal
import socket
import subprocess
import sys

import pytest
from browser import open_page, serving
from playwright.sync_api import expect
from runs import assert_replays, cli

from fibril_simulation import Trace

SOCCER = [sys.executable, "-m", "fibril_simulation", "soccer"]


@pytest.fixture
def ears():
    """A socket for each team's vision, and the flags that send it there."""
    with contextlib.ExitStack() as stack:
        sockets = {team: stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for team in ("yellow", "blue")}
        for each in sockets.values():
            each.bind(("127.0.0.1", 0))
            each.settimeout(60)
        yield (
            sockets,
            [
                f"--{team}-{flag}"
                for team, own in sockets.items()
                for flag in ("listen=0", f"send=127.0.0.1:{own.getsockname()[1]}")
            ],
        )


def heading(line):
    return cmath.phase((complex(*line[9:11]) - complex(*line[7:9])) * 1j)


def drag(page, selector, *path):
    """Along x, y, x, y and so on, in dots."""
    page.hover(selector)
    page.mouse.down()
    for x, y in zip(path[::2], path[1::2], strict=True):
        to_screen = f"(p => [p.x, p.y])(new DOMPoint({x}, {y}).matrixTransform(field.getScreenCTM()))"
        page.mouse.move(*page.evaluate(to_screen), steps=2)
    page.mouse.up()


def waiting_lines(own):
    lines = []
    own.setblocking(False)
    with contextlib.suppress(BlockingIOError):
        while True:
            lines.append(list(map(int, own.recv(4096).split())))
    return lines


def test_over_real_sockets_a_robot_turns_right_on_the_spot_despite_junk_and_a_flood(ears, tmp_path):
    sockets, flags = ears
    sockets["blue"].close()
    command = [*SOCCER, *flags, "--json", "--trace=match.mcap", "--set=devices.vision.wobble=0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yellow, blue = (("127.0.0.1", int(re.search(r":(\d+),", process.stderr.readline())[1])) for _ in range(2))
            own = sockets["yellow"]
            own.sendto(b"junk\r\n9 1 1\r\n1 1 1\r\n1\t+0.5 -0.5\r\n\0", yellow)
            lines = (list(map(int, own.recv(4096).split())) for _ in itertools.count())
            next(each for each in lines if abs(heading(each)) > 0.2)
            for _ in range(3000):
                own.sendto(b"4 0 0\n" * 200, blue)
            heard = list(itertools.islice(lines, 20))
            process.send_signal(signal.SIGINT)
            tally = json.load(process.stdout)
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert [each[0] for each in heard] == list(range(heard[0][0], heard[0][0] + 20))
    assert all(math.remainder(heading(b) - heading(a), math.tau) < 0 for a, b in itertools.pairwise(heard))
    assert all(math.dist(each[7:9], (115, 75)) < 2 and len(each) == 37 for each in heard)
    assert tally["commands"]["yellow"] == {"accepted": 2, "skipped": 2, "unread": 0}
    with Trace(tmp_path / "match.mcap") as trace:
        (frame,) = trace.frames(heard[5][0] * 0.033, heard[5][0] * 0.033)
        assert frame.signal("device:vision.markers")[:2].tolist() == heard[5][9:11]
    assert_replays(tmp_path / "match.mcap")


def test_one_command_has_two_example_strategies_play(ears):
    sockets, flags = ears
    for each in sockets.values():
        each.close()
    with subprocess.Popen(
        [*SOCCER, *flags, "--play=both", "--json", "--duration=4"], stdout=subprocess.PIPE
    ) as process:
        tally = json.load(process.stdout)
    assert process.returncode == 0 and all(
        each["accepted"] and not each["skipped"] for each in tally["commands"].values()
    )


def test_bad_flags_and_a_port_in_use_are_explained(ears):
    sockets, flags = ears
    for flag, message in {
        f"--blue-listen={sockets['blue'].getsockname()[1]}": "--blue-listen: cannot listen on 127.0.0.1",
        "--blue-send=127.0.0.1:99999": "from 1 to 65535",
        "--without=blue7": "--without: domains.match.without.0: no name 'blue7'",
        "--manifest=example:rover": "start from example:soccer",
    }.items():
        status, _, said = cli("soccer", *flags, flag, "--duration=0")
        assert status == 2 and message in said


def test_the_page_arranges_starts_and_stops_the_match_and_others_cannot(ears, tmp_path):
    sockets, flags = ears
    with (
        serving(tmp_path, "soccer", *flags, "--viewer", "--trace=match.mcap") as (process, url),
        open_page(url) as page,
    ):
        expect(page.locator("#clock")).to_have_text("stopped at 0.0 s")
        page.uncheck("#use-blue5")
        expect(page.locator("#blue5")).to_be_hidden()
        drag(page, "#ball", 280, 75)
        drag(page, "#yellow2 .body", 255, 75)
        expect(page.locator("#yellow2")).to_have_attribute("transform", re.compile(r"translate\(25[45].\d 7[45].\d\)"))
        drag(page, "#yellow1 .nose", 115, 110)
        expect(page.locator("#yellow1")).to_have_attribute("transform", re.compile(r"rotate\((89|90|91)\)"))
        page.click("#start")
        line = next(each for each in iter(lambda: sockets["yellow"].recv(4096).split(), None) if int(each[0]) > 10)
        assert line[5:7] == [b"5", b"4"]

        port = int(url.rpartition(":")[2])
        for headers in ({"Origin": "http://example.org"}, {"Origin": "null"}, {"Host": f"example.org:{port}"}):
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                connection.request("GET", "/match", headers=headers)
                assert connection.getresponse().status == 403

        sockets["yellow"].sendto(b"2 1 1", ("127.0.0.1", int(re.search(r":(\d+),", process.said)[1])))
        expect(page.locator("#yellow")).to_have_text("1")
        page.click("#stop")
        expect(page.locator("#clock")).to_contain_text("stopped")
        process.terminate()
        assert process.wait(60) == 0
        expect(page.locator("#hint")).to_have_text("The match is over.")
    with Trace(tmp_path / "match.mcap") as trace:
        assert {each.id for _, each in trace.inputs() if each.origin == "page"} == {
            "match/command",
            "match/place",
            "match/robot",
        }
    assert_replays(tmp_path / "match.mcap")


def test_arranging_a_timed_match_takes_none_of_its_time_and_a_drag_scores_once(ears, tmp_path):
    sockets, flags = ears
    options = "--viewer", "--duration=0.099", "--set=devices.vision.wobble=0", "--set=devices.vision.ball_jump=0"
    with serving(tmp_path, "soccer", *flags, *options, "--trace=m.mcap") as (process, url), open_page(url) as page:
        expect(page.locator("#start")).to_be_enabled()
        drag(page, "#ball", 280, 95, 305, 95, 312, 80, 290, 80, 310, 60)
        expect(page.locator("#score")).to_have_text("1 : 0")
        expect(page.locator("#ball")).to_have_attribute("transform", re.compile(r"translate\(150.0 75.0\)"))
        page.set_viewport_size({"width": 375, "height": 600})
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        drag(page, "#ball", -6, 60)
        expect(page.locator("#score")).to_have_text("1 : 1")
        expect(page.locator("#ball")).to_have_attribute("transform", re.compile(r"translate\(150.0 75.0\)"))
        drag(page, "#ball", *[150, 20, 160, 30] * 10, 200, 130)
        expect(page.locator("#ball")).to_have_attribute("transform", re.compile(r"translate\((199|200).\d 1[23]"))
        expect(page.locator("#clock")).to_have_text("stopped at 0.0 s")
        assert waiting_lines(sockets["yellow"]) == []

        page.click("#start")
        expect(page.locator("#clock")).to_have_text("ended at 0.1 s")
        assert not page.locator("button:enabled, input:enabled").count()
        assert process.wait(60) == 0 and "After 0.1 s: yellow 1, blue 1" in process.stdout.read()
    lines = waiting_lines(sockets["yellow"])
    assert [line[0] for line in lines] == [1, 2, 3]
    assert all(math.dist(line[3:5], (200, 130)) < 2 for line in lines)
    assert_replays(tmp_path / "m.mcap")


def test_a_page_that_loses_its_server_says_so(ears, tmp_path):
    with serving(tmp_path, "soccer", *ears[1], "--viewer") as (process, url), open_page(url) as page:
        expect(page.locator("#start")).to_be_enabled()
        process.kill()
        expect(page.locator("#hint")).to_contain_text("connection to the simulator is lost")
        assert not page.locator("button:enabled, input:enabled").count()
