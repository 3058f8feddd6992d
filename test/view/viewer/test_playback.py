import re
import signal

import numpy as np
from browser import open_page, serving
from playwright.sync_api import expect
from runs import cli, plan_of, run, write_manifest
from viewer_page import WIDE, assert_fits_a_phone, button, click_middle_of_scene, go_to, pixels, plot, visit
from waiting import until

from fibril_simulation import Trace, TraceWriter
from fibril_simulation.run.replay import inspected_plan
from fibril_simulation.trace.stack_log import LOG_NOTE, LogLine, log_note
from fibril_simulation.view.viewer.playback import Playback

MARKUP = "<img src=x onerror=document.title='run'>"
TWO_BOXES = f"""<mujoco><option timestep="0.002" gravity="0 0 -10"/>
  <asset>
    <texture name="tiles" type="2d" builtin="checker" rgb1="1 0 0" rgb2="0 0 0" width="32" height="32"/>
    <material name="tiles" texture="tiles" texrepeat="20 20"/>
  </asset>
  <worldbody>
    <geom name="floor" type="plane" size="2 2 1" material="tiles"/>
    <geom type="box" size="0.3 0.3 0.01" pos="0 0 -0.005" group="3" rgba="0 1 0 1" contype="0" conaffinity="0"/>
    <site name="eye" pos="-0.5 0 0.1"/>
    <body name="light" pos="-0.1 0 0.03"><freejoint/><geom type="box" size="0.03 0.03 0.03" mass="0.1"/></body>
    <body name="{MARKUP.replace("<", "&lt;")}" pos="0.1 0 0.03"><freejoint/><geom type="box" size="0.03 0.03 0.03" mass="0.25" rgba="0 0 1 1"/></body>
  </worldbody></mujoco>"""


def test_a_failed_run_opens_at_its_failure_and_is_explained_against_its_reference(tmp_path):
    good, bad = tmp_path / "good.mcap", tmp_path / "bad.mcap"
    commands = ((0.5, "arm/command", 1.5), (1.5, "suction/command", True), (2, "arm/command", -1.48))
    inputs = [{"at": at, "input": id, "value": value} for at, id, value in commands]
    stays = {"name": "the payload stays on the cup", "event": "detachment", "occurs": False}
    scenario = write_manifest(tmp_path, name="lift.yaml", duration=2.2, inputs=inputs, expect=[stays])
    for path, mass in ((good, 0.25), (bad, 0.7)):
        cli("run", "example:arm", "--scenario", scenario, f"--set=body:payload.mass={mass}", "--trace", path)
    with Trace(bad) as trace:
        fell = next(frame for frame in trace.frames() if any(each.type == "detachment" for each in frame.events))
    with serving(tmp_path, "view", bad, "--reference", good) as (process, url), open_page(url, WIDE) as page:
        time = page.locator("#time")
        expect(time).to_have_text(f"{fell.time:.3f}")
        expect(page.locator("header")).to_contain_text(re.compile("bad.mcap.*good.mcap.*Finished.*Failed", re.S))
        expect(page.locator("#inputs")).to_contain_text("suction/commandtrue")
        findings = page.locator("#findings")
        for phrase in (
            "the payload stays on the cup",
            "First divergence, in the plant stage",
            "body:payload.mass 0.25 → 0.7 (confirmed",
        ):
            expect(findings).to_contain_text(phrase)

        arm = page.get_by_role("article", name="actuator:arm", exact=True)
        for stage in ("command", "released", "applied", "force"):
            expect(arm).to_contain_text(f"{stage}{fell.signal(f'actuator:arm.{stage}'):.4g}")
        expect(plot(page, "device:pad")).to_contain_text(re.compile(r"raw[\d.]+.*delivered[\d.]+"))
        plot(page, "joint:nothing.position")
        expect(page.get_by_role("alert")).to_contain_text("no signal 'joint:nothing.position'")

        page.keyboard.press(".")
        expect(time).to_have_text(f"{fell.time + 0.001:.3f}")
        button(page, "Previous mark").click()
        expect(time).to_have_text(f"{fell.time:.3f}")
        go_to(page, "1.400")
        expect(page.locator("#inputs")).not_to_contain_text("suction")
        button(page, "Next mark").click()
        expect(time).to_have_text("1.501")
        # A click beside a mark in its lane goes to the mark.
        track, lane = page.locator("#track").bounding_box(), button(page, "Failures").bounding_box()
        page.mouse.click(track["x"] + 8 + (track["width"] - 16) * fell.time / 2.2 - 3, lane["y"] + 8)
        expect(time).to_have_text(f"{fell.time:.3f}")
        expect(page).to_have_url(re.compile(f"#t={fell.time:.3f}&plot=device:pad"))

        # By the end, the reference has lifted its payload and this run has not.
        page.keyboard.press(" ")
        expect(time).to_have_text("2.200")
        expect(plot(page, "body:payload.position[z]")).to_contain_text(re.compile(r"0\.23\d* \(0\.[2-9]\d*\)"))
        with_ghost = pixels(page)[:, 40:]
        button(page, "Ghost").click()
        until(lambda: (pixels(page)[2, 40:] < with_ghost[2] - 30).sum() > 100)

        page.get_by_role("tab", name="Marks").click()
        page.locator("#marks").get_by_text("contact begins: cup and payload").first.click()
        expect(time).to_have_text(re.compile(r"1\.0\d\d"))
        assert_fits_a_phone(page)
        process.send_signal(signal.SIGINT)
        expect(page.get_by_role("alert")).to_contain_text("lost its server")
        expect(button(page, "Play")).to_be_disabled()
        assert process.wait(60) == 0


def test_the_scene_the_lanes_and_names_that_look_like_markup(tmp_path):
    camera = {"type": "camera", "site": "eye", "width": 32, "height": 24, "rate": 5}
    crate = {"box": [0.1, 0.1, 0.1], "mass": 1, "spawnable": 1}
    plan = plan_of(tmp_path, TWO_BOXES, devices={"eye": camera}, objects={"crate": crate})
    jump = {"position": [1, 1, 0.03]}
    frames = run(
        plan,
        1,
        (0.6, f"body:{MARKUP}/teleport", jump),
        (0.7, "body:light/teleport", {"position": [-0.1, 0, 2]}),
        (0.8, "device:eye/fault", "freeze"),
    )
    writer = TraceWriter(tmp_path / "boxes.mcap", plan.trace_header())
    for frame in frames:
        writer.write(frame)
    writer.note(LOG_NOTE, log_note([LogLine(100, "ERROR", "planner", MARKUP)]))
    writer.close(complete=False)

    with (
        Trace(tmp_path / "boxes.mcap") as trace,
        Playback(trace, plan, 0) as playback,
        open_page(f"{playback.url}/#t=0.5", WIDE) as page,
    ):
        expect(page.locator("#time")).to_have_text("0.500")
        expect(page.locator("#state")).to_have_text("Cut short")
        expect(page.locator("#overlay")).to_have_attribute("aria-label", re.compile(r"2 forces \(2.5 N, 1 N\)"))
        assert (
            page.get_by_alt_text("eye color").evaluate("image => image.decode().then(() => image.naturalWidth)") == 32
        )

        def is_tiled():
            red, green, blue = pixels(page)
            assert not ((green > 150) & (red < 50) & (blue < 50)).any(), "a collision shape is drawn"
            return ((red > 150) & (green < 50)).mean() > 0.2 and (red + green + blue < 30).mean() > 0.2

        until(is_tiled)
        button(page, "Shorter arrows").dblclick()

        def arrows_are_to_scale():
            red, green, blue = pixels(page)[:, 40:-40]
            is_arrow = (red > 200) & (green > 160) & (blue < 130)
            light, heavy = (half.any(axis=1).sum() for half in np.array_split(is_arrow, 2, axis=1))
            return 1.8 * light < heavy < 3 * light

        until(arrows_are_to_scale)

        # Following acts while paused, and puts the body where a click finds it.
        go_to(page, "0.650")
        page.get_by_label("Follow").select_option(label=MARKUP)
        until(lambda: (scene := pixels(page))[2, scene.shape[1] // 2 + 8, scene.shape[2] // 2 - 8] > 100)
        click_middle_of_scene(page)
        expect(page.get_by_role("article", name=f"body:{MARKUP}.position")).to_contain_text("x1y1z0.0")

        page.get_by_role("tab", name="Marks").click()
        for text in (f"0.200ERROR planner: {MARKUP}", "0.802device:eye/fault freeze", "contact ends: floor and light"):
            expect(page.locator("#marks")).to_contain_text(text)
        page.locator("#marks").get_by_text("ERROR planner").click()
        expect(page.locator("#caption")).to_have_text(f"ERROR planner: {MARKUP}")
        assert page.title().startswith("boxes.mcap") and not page.locator("img[src=x]").count()

        # A lean trace is simulated again, and one with no failure plays by itself.
        cli(
            "run",
            "example:rover",
            "--scenario=example:rover/scenario.yaml",
            "--trace-detail=lean",
            "--trace",
            tmp_path / "lean.mcap",
        )
        with Trace(tmp_path / "lean.mcap") as lean, Playback(lean, inspected_plan(lean), 0) as other:
            visit(page, other.url)
            expect(page.locator("#time")).not_to_have_text("0.000")
            go_to(page, "2.345")
            expect(page.locator("#inputs")).to_contain_text("wz: 1.047")
            expect(page.locator("#overlay")).to_have_attribute("aria-label", re.compile("720 lidar returns"))
