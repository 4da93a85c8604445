import contextlib
import shutil

import pytest


@contextlib.contextmanager
def opened(path):
    """The page in headless Chromium. It must log no error, and ask for nothing but itself."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    faults = []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page(viewport={"width": 1100, "height": 900})
        page.route(lambda url: not url.startswith(("data:", "blob:", path.as_uri())), refuse)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.goto(path.as_uri())
        yield page
    assert faults == []
