import re

from browser import open_page
from runs import cli, write_manifest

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
