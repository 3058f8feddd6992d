import re
import signal

from browser import open_page, serving
from live import live
from playwright.sync_api import expect
from runs import assert_replays, cli, write_manifest
from viewer_page import WIDE, assert_fits_a_phone, button, click_middle_of_scene, visit

from fibril_simulation import Trace


def viewer_inputs(path):
    with Trace(path) as trace:
        return [(trace.layout.time_of(tick), each) for tick, each in trace.inputs() if each.origin == "viewer"]


def test_a_watched_run_is_steered_from_the_page_and_replays(tmp_path):
    options = "run", "example:warehouse", "--duration=600", "--viewer", "--trace=run.mcap"
    with open_page("about:blank", WIDE) as page, serving(tmp_path, *options) as (process, url):
        visit(page, url)
        inputs, state = page.locator("#inputs"), page.locator("#state")
        expect(state).to_have_text("Running")
        expect(page.locator("#factor")).to_have_text(re.compile(r"\d\.\d\d× real time"))

        for stop in (lambda: page.keyboard.up("w"), lambda: page.evaluate("dispatchEvent(new Event('blur'))")):
            page.keyboard.down("w")
            expect(inputs).to_contain_text("vx: 0.5")
            expect(page.locator("#watchdogs")).to_be_hidden()
            stop()
            expect(inputs).to_contain_text("vx: 0, vy: 0, wz: 0")
            expect(page.locator("#watchdogs")).to_have_text("Watchdog holds controller:base")
        page.keyboard.up("w")

        button(page, "Push +y").click()
        expect(inputs).to_contain_text(re.compile(r"body:base_link/pushat"))
        page.get_by_label("Fault in").select_option("actuator:left")
        page.get_by_label("Type of fault").select_option("weak")
        page.get_by_label("factor").fill("7")
        button(page, "Switch on").click()
        expect(page.get_by_role("alert")).to_contain_text("factor")
        page.get_by_label("factor").fill("0.25")
        button(page, "Switch on").click()
        button(page, "Switch off").click()
        expect(inputs).to_contain_text("actuator:left/faultnone")

        button(page, "Pause").click()
        expect(state).to_have_text("Paused")
        paused_at = float(page.locator("#time").inner_text())
        button(page, "Step forward").click()
        expect(page.locator("#time")).to_have_text(f"{paused_at + 0.001:.3f}")
        button(page, "Place…").click()
        click_middle_of_scene(page)
        expect(page.get_by_label("Object", exact=True).locator("option:checked")).to_have_text("crate_0")
        button(page, "Reset").click()
        expect(page.get_by_label("Object", exact=True).locator("option:checked")).to_have_text("crate_0 (absent)")
        assert_fits_a_phone(page)

        # The robot stops when its page goes away, and the run goes on.
        button(page, "Play").click()
        page.keyboard.down("s")
        expect(inputs).to_contain_text("vx: -0.5")
        visit(page, url)
        expect(inputs).to_contain_text("vx: 0, vy: 0, wz: 0")
        button(page, "Pause").click()
        expect(state).to_have_text("Paused")
        process.send_signal(signal.SIGINT)
        expect(state).to_have_text("Cut short")
        expect(page.locator("#findings")).to_contain_text("stopped by SIGINT")
        process.wait(60)

    sent = [each for _, each in viewer_inputs(tmp_path / "run.mcap")]
    assert {each.id for each in sent} == {
        "base/command",
        "body:base_link/push",
        "actuator:left/fault",
        "body:crate_0/spawn",
        "reset",
    }
    assert [dict(each.value) for each in sent if each.id.endswith("push")] == [{"force": (0, 50, 0)}, {}]
    assert_replays(tmp_path / "run.mcap")


def test_a_watched_run_waits_for_its_scene_and_equals_an_unwatched_one(tmp_path):
    scenario = write_manifest(
        tmp_path, name="s.yaml", duration=0.3, expect=[{"at": 0.2, "signal": "joint:arm_joint.position", "max": 9}]
    )
    options = "run", "example:arm", "--scenario", scenario
    with (
        open_page("about:blank", WIDE) as page,
        serving(tmp_path, *options, "--viewer", "--trace=watched.mcap") as (process, url),
    ):
        held = []
        page.route("**/textures/*", lambda route: held.append(route))
        page.goto(url)
        expect(page.locator("#state")).to_have_text("Waiting for the scene")
        while not held:
            page.wait_for_timeout(20)
        assert not (tmp_path / "watched.mcap").exists()
        page.unroute_all()
        expect(page.locator("header")).to_contain_text(re.compile("watched.mcap.*Finished.*Passed 1 expectation", re.S))
        expect(page.locator("#time")).to_have_text("0.300")
        assert process.wait(60) == 0
        expect(page.get_by_role("alert")).to_be_empty()
    cli(*options, "--trace", tmp_path / "plain.mcap")
    assert cli("trace", "compare", tmp_path / "watched.mcap", tmp_path / "plain.mcap", "--tolerance=0").status == 0


def test_the_node_takes_sliders_and_switches_from_its_page_and_replays(tmp_path):
    with live(tmp_path, manifest="example:arm", viewer=True, viewer_port=0, trace_path="run.mcap") as node:
        url = node.until(lambda: re.search(r"http://[\d.:]+", node.log))[0]
        with open_page(url, WIDE) as page:
            page.get_by_role("slider", name="arm", exact=True).fill("1")
            button(page, "suction/command").click()
            expect(button(page, "suction/command")).to_have_text("On")
            page.get_by_role("tab", name="Plots").click()
            expect(page.get_by_role("article", name="actuator:arm")).to_contain_text("command1released1")
            assert node.call("pause").success
            expect(page.locator("#state")).to_have_text("Paused")
            paused_at = float(page.locator("#time").inner_text())
            button(page, "Step forward").click(modifiers=["Shift"])
            expect(page.locator("#time")).to_have_text(f"{paused_at + 0.1:.3f}")
            assert node.stop() == 0
            expect(page.locator("#state")).to_have_text("Finished")
    assert [(each.id, each.value) for _, each in viewer_inputs(tmp_path / "run.mcap")] == [
        ("arm/command", 1),
        ("suction/command", True),
    ]
    assert_replays(tmp_path / "run.mcap")
