"""Chromium with outside requests blocked, and a way to work any widget without knowing it."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

SUB_PATH = "/courses/mlirlab/"
WIDGET = ".mlirlab-widget"
PATIENCE = 90_000  # milliseconds; only a failing test waits this long


@contextmanager
def chromium(path):
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        yield browser
        browser.close()


class UnderSubPath(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return super().translate_path(
            path.removeprefix(SUB_PATH[:-1]) if path.startswith(SUB_PATH) else "/nothing"
        )

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    """The address of a folder, served as on GitHub Pages: under a sub-path, with no special headers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(UnderSubPath, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{SUB_PATH}"
        finally:
            server.shutdown()


class Tab:
    """A page that notes its errors, its failed requests and its attempts to leave this machine."""

    def __init__(self, browser):
        self.context = browser.new_context(viewport={"width": 1300, "height": 900})
        self.context.set_default_timeout(PATIENCE)
        self.context.route(lambda url: urlsplit(url).hostname not in ("127.0.0.1", None), self._block)
        self.page = self.context.new_page()
        self.complaints = []
        self.page.on("pageerror", lambda error: self.complaints.append(f"uncaught: {error}"))
        self.page.on("console", self._heard)

    def _block(self, route):
        self.complaints.append(f"outside request: {route.request.url}")
        route.abort()

    def _heard(self, message):
        if message.type == "error":
            self.complaints.append(f"console: {message.text} ({message.location['url']})")

    def close(self):
        self.context.close()


def contents(widget):
    return widget.locator(".body").evaluate("body => body.innerHTML.replace(/ ?\\blit\\b/g, '')")


def act(widget, action):
    """Do something that asks for a new frame, and wait until it is shown."""
    shown = widget.get_attribute("data-shown")
    action()
    widget.page.wait_for_function("host => host.ariaBusy === 'false'", arg=widget.element_handle())
    assert widget.get_attribute("data-shown") != shown, widget.locator(".notice").inner_text()


def edit(widget, change):
    for cover in widget.locator(".cover:not([aria-expanded=true])").all():
        cover.click()
    widget.get_by_role("button", name="Edit the IR").click()
    field = widget.get_by_role("textbox", name="Edit the IR")
    field.fill(change(field.input_value()))
    expect(widget.locator(".card.behind")).to_have_count(0)


def operate(control):
    """What moves this control away from its present value, or None if nothing can."""
    for selector in ("input[type=checkbox]", "button:not([aria-pressed=true]):not([aria-disabled=true])"):
        if control.locator(selector).count():
            return control.locator(selector).last.click
    if control.locator("option").count() > 1:
        position = control.locator("select").evaluate("list => (list.selectedIndex + 1) % list.length")
        return lambda: control.locator("select").select_option(index=position)
    return None


def exercise(widget):
    """Hover, click and use each control. Everything must get an answer, and the picture must change."""
    widget.evaluate("host => host.scrollIntoView({block: 'center', behavior: 'instant'})")
    for cover in widget.locator(".cover:not([aria-expanded=true])").all():
        cover.click()
    keyed = widget.locator(".line[data-keys]:visible, td[data-keys]:visible")
    if keyed.count():
        keyed.first.hover(position={"x": 4, "y": 4})
        expect(widget.locator(".lit").first).to_be_attached()

    seen, actions = {contents(widget)}, 0
    clickable = widget.locator(".body [data-set]:visible")
    for position in (0, -1) if clickable.count() else ():
        if clickable.count():
            act(widget, lambda position=position: clickable.nth(position).dispatch_event("click"))
            seen.add(contents(widget))
            actions += 1
    for position in range(widget.locator(".control:not(.text)").count()):
        if action := operate(widget.locator(".control:not(.text)").nth(position)):
            act(widget, action)
            seen.add(contents(widget))
            actions += 1
    assert not actions or len(seen) > 1, f"nothing changes in: {widget.locator('.card').inner_text()[:200]}"
