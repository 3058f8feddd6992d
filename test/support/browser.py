"""Debian's Chromium, which may talk to this machine alone."""

import contextlib
import re
import shutil
import subprocess
import sys

from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)
FLAGS = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--enable-unsafe-swiftshader"]


@contextlib.contextmanager
def open_page(url, size=(900, 600)):
    """Fails on leaving if a script threw, or if the page asked anything of another host."""
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(viewport={"width": size[0], "height": size[1]})
        page.set_default_timeout(60_000)
        page.on("pageerror", problems.append)
        page.on(
            "request",
            lambda each: re.match(r"data:|blob:|file:|\w+://127\.0\.0\.1", each.url) or problems.append(each.url),
        )
        page.goto(url)
        yield page
        browser.close()
    assert not problems


@contextlib.contextmanager
def serving(folder, *arguments):
    """A `fibril_sim` command that serves a page: its process, and the page's address."""
    command = [sys.executable, "-m", "fibril_simulation", *map(str, arguments), "--port=0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            said = ""
            while not (address := re.search(r"http://\S+", said)):
                said += (line := process.stdout.readline())
                assert line, said
            process.said = said
            yield process, address[0]
        finally:
            process.kill()
