import contextlib
import http.client
import io
import re
import signal

import numpy as np
from browser import open_page, serving
from live import live
from PIL import Image
from playwright.sync_api import expect
from runs import cli, example, write_manifest

from fibril_simulation.view.stage import Stage

SMALL = (900, 420)
NUMBERS_ON_TWO_LINES = r"""() => {
    const broken = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        for (const number of texts.currentNode.data.matchAll(/-?\d+\.\d+(e-?\d+)?/g)) {
            const range = new Range();
            range.setStart(texts.currentNode, number.index);
            range.setEnd(texts.currentNode, number.index + number[0].length);
            if (range.getClientRects().length > 1) broken.push(number[0]);
        }
    }
    return broken;
}"""


def field(page, label):
    return page.locator(f"xpath=(//*[text()='{label}']/following::input[not(@type='hidden')])[1]")


def shows_returns(page):
    red, green, blue = np.moveaxis(np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"), int), 2, 0)
    return ((red > 180) & (green < 60) & (blue > 50) & (blue < 130)).sum() > 20


def test_playback_pauses_seeks_and_steps(arm_runs, tmp_path):
    with serving(tmp_path, "view", arm_runs[0]) as (process, url):
        with open_page(url, SMALL) as page:
            page.get_by_label("Play").dispatch_event("click")
            expect(page.get_by_label("Play")).not_to_be_checked()
            field(page, "Seek (s)").fill("1.5")
            expect(field(page, "Time")).to_have_value("1.500 s, frame 1500")
            page.get_by_text("Step forward").dispatch_event("click")
            expect(field(page, "Time")).to_have_value("1.501 s, frame 1501")
            expect(field(page, "Drawn")).to_have_value(re.compile(r"[1-9]\d* contacts, [1-9]\d* returns"))
            assert any(shows_returns(page) for _ in range(20))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


def test_the_viewers_socket_serves_only_its_own_page():
    stage = Stage(example("arm"), 0)
    own = stage.url.removeprefix("http://")
    port = int(own.partition(":")[2])
    upgrade = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
    upgrade["Sec-WebSocket-Key"] = "A" * 22 + "=="
    try:
        for host, origin, status in (
            (own, stage.url, 101),
            ("localhost:9000", "http://localhost:9000", 101),
            (own, "http://example.org", 403),
            (own, "http://127.0.0.1:1", 403),
            (own, "null", 403),
            (f"example.org:{port}", f"http://example.org:{port}", 403),
            ("localhost.example.org", "http://localhost.example.org", 403),
        ):
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                connection.request("GET", "/", headers=upgrade | {"Host": host, "Origin": origin})
                assert connection.getresponse().status == status, (host, origin)
    finally:
        stage.close()


def test_a_watched_run_outlives_its_page_and_equals_an_unwatched_one(tmp_path):
    options = "run", "example:rover", "--scenario=example:rover/scenario.yaml"
    with serving(tmp_path, *options, "--duration=600", "--viewer", "--trace=watched.mcap") as (process, url):
        with open_page(url, SMALL) as page:
            expect(field(page, "Drawn")).to_have_value(re.compile("[1-9] contacts, 720 returns"))
        assert process.poll() is None
        process.terminate()
        process.wait(60)
    steps = cli("trace", "info", tmp_path / "watched.mcap", "--json").json["frames"] - 1
    cli(*options, "--steps", steps, "--trace", tmp_path / "plain.mcap")
    assert cli("trace", "compare", tmp_path / "watched.mcap", tmp_path / "plain.mcap", "--tolerance=0").status == 0


def test_the_node_serves_the_viewer_and_its_run_replays(tmp_path):
    with live(tmp_path, manifest="example:arm", viewer=True, viewer_port=0, trace_path="run.mcap") as node:
        with open_page(node.until(lambda: re.search(r"http://[\d.:]+", node.log))[0], SMALL) as page:
            expect(field(page, "Drawn")).to_have_value(re.compile(r"4 contacts, [1-9]\d* returns"))
        assert node.call("pause").success and node.stop() == 0
    assert cli("replay", "--trace", tmp_path / "run.mcap").status == 0


def test_the_report_tells_the_failure_and_the_divergence(arm_runs, tmp_path):
    good, bad = arm_runs
    assert cli("trace", "report", bad, "--reference", good, "--output", tmp_path / "r.html").status == 0
    with open_page((tmp_path / "r.html").as_uri()) as page:
        text = page.inner_text("body")
        widths = page.locator("img").evaluate_all("images => images.map(each => each.naturalWidth)")
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate(NUMBERS_ON_TWO_LINES) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert len(widths) >= 4 and min(widths) > 400
    for phrase in (
        "the payload stays on the cup",
        "in the plant stage",
        "parameters.body:payload.mass",
        '"overload"',
        "4.2.",
        "suction/command",
    ):
        assert phrase in text


def test_a_run_that_is_only_shorter_or_longer_is_blamed_on_no_stage(tmp_path):
    for name, steps in (("short", 20), ("long", 40)):
        cli("run", "example:arm", "--steps", steps, "--trace", tmp_path / name)
    for run, reference, end in (("short", "long", 0.02), ("long", "short", 0.04)):
        report = tmp_path / f"{run}.html"
        assert (
            cli("trace", "report", tmp_path / run, "--reference", tmp_path / reference, "--output", report).status == 0
        )
        html = report.read_text()
        assert f"This run is {run}er: it ends at {end} s" in html and " stage" not in html
        assert re.findall(r"<figcaption>([\d.]+) s", html) == ["0.0", str(end / 2), str(end)]


def test_each_mark_of_a_plot_says_whose_it_is(arm_runs, tmp_path):
    good, bad = arm_runs
    assert cli("trace", "plot", bad, good, "--output", tmp_path / "p.svg").status == 0
    texts = re.findall(r"<!-- (.*?) -->", (tmp_path / "p.svg").read_text())
    labels = [each for each in texts if re.match("failed: |event |.*/command", each)]
    owners = [each for each in texts if each in ("good.mcap", "bad.mcap")]
    marks = list(zip(labels, owners, strict=True))
    assert ("failed: the payload stays on the cup", "bad.mcap") in marks
    assert [owner for label, owner in marks if label == "event detachment"] == ["bad.mcap"]


def test_names_stay_text_in_the_report(tmp_path):
    name = "<img src=x onerror=document.title='run'>$a_$"
    xml = f'<mujoco><worldbody><body name="{name.replace("<", "&lt;")}"><freejoint/><geom size="1"/></body></worldbody></mujoco>'
    signal, push = f"body:{name}.position", f"body:{name}/push"
    scenario = write_manifest(
        tmp_path,
        name="s.yaml",
        duration=0.1,
        inputs=[{"input": push, "value": {}}],
        expect=[{"signal": signal, "min": 5}],
    )
    assert cli("run", write_manifest(tmp_path, xml), "--scenario", scenario, "--trace", tmp_path / "t.mcap").status == 1
    assert cli("trace", "report", tmp_path / "t.mcap", "--output", tmp_path / "r.html").status == 0
    with open_page((tmp_path / "r.html").as_uri()) as page:
        assert push in page.inner_text("body") and page.title() == "t.mcap" and not page.locator("img[src=x]").count()
