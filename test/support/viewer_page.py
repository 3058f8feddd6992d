"""Ways to use the viewer's page as a person does."""

import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

WIDE = (900, 620)


def visit(page, url):
    page.goto("about:blank")
    page.goto(url)
    page.wait_for_selector("body[data-ready]")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def go_to(page, time):
    """`time` is text, as the page writes it."""
    page.evaluate("time => { location.hash = `t=${time}`; }", time)
    expect(page.locator("#time")).to_have_text(time)


def plot(page, selector):
    page.get_by_role("tab", name="Plots").click()
    page.get_by_label("Search for a signal").fill(selector)
    page.keyboard.press("Enter")
    return page.get_by_role("article", name=selector, exact=True)


def pixels(page, selector="#scene"):
    """Red, green and blue, each rows × columns."""
    picture = page.screenshot(clip=page.locator(selector).first.bounding_box())
    return np.moveaxis(np.asarray(Image.open(io.BytesIO(picture)).convert("RGB"), int), 2, 0)


def click_middle_of_scene(page):
    box = page.locator("#scene").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def assert_fits_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    for selector in ("#scene", "#play", "#track", "nav"):
        box = page.locator(selector).bounding_box()
        assert box["width"] > 30 and box["x"] + box["width"] <= 375
