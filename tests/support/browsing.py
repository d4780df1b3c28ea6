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
CONTROL = ".control:not(.text)"
SWITCH = "input[type=checkbox], button:not([aria-pressed=true]):not([aria-disabled=true])"
SHOWN = r"""async (host, patience) => {
  await new Promise((resolve, reject) => {
    const look = () => host.ariaBusy === "true" || resolve();
    new MutationObserver(look).observe(host, { attributes: true });
    setTimeout(() => reject(new Error("the widget got no answer")), patience);
    look();
  });
  const body = host.shadowRoot.querySelector(".body").innerHTML.replace(/ ?\blit\b/g, "");
  return { number: host.dataset.shown, body };
}"""
"""A widget's frame and how many it has shown, once it waits for no answer."""
# Playwright's routes could block requests too, but they turn off the browser's caches.
OFFLINE = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@contextmanager
def chromium(path, *flags):
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", *OFFLINE, *flags])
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
        self.context = browser.new_context(viewport={"width": 1300, "height": 900}, reduced_motion="reduce")
        self.context.set_default_timeout(PATIENCE)
        self.context.on("request", self._asked)
        self.page = self.context.new_page()
        self.complaints = []
        self.page.on("pageerror", lambda error: self.complaints.append(f"uncaught: {error}"))
        self.page.on("console", self._heard)

    def _asked(self, request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", None):
            self.complaints.append(f"outside request: {request.url}")

    def _heard(self, message):
        if message.type == "error":
            self.complaints.append(f"console: {message.text} ({message.location['url']})")

    def close(self):
        self.context.close()


def contents(widget):
    return widget.evaluate(SHOWN, PATIENCE)["body"]


def act(widget, action):
    """Do something that asks for a new frame, and wait until it is shown."""
    host = widget.element_handle()
    _after(action, host, host.get_attribute("data-shown"))


def _after(action, host, number):
    action()
    shown = host.evaluate(SHOWN, PATIENCE)
    assert shown["number"] != number, host.query_selector(".notice").inner_text()
    return shown


def edit(widget, change):
    for cover in widget.locator(".cover:not([aria-expanded=true])").all():
        cover.click()
    widget.get_by_role("button", name="Edit the IR").click()
    field = widget.get_by_role("textbox", name="Edit the IR")
    field.fill(change(field.evaluate("field => field.value")))
    expect(widget.locator(".card.behind")).to_have_count(0)


def _actions(host):
    """Each is looked up when the one before it has had its answer."""
    for position in 0, -1:
        if clickable := host.query_selector(f".body [data-set]:visible >> nth={position}"):
            yield partial(clickable.dispatch_event, "click")
    for position in range(host.eval_on_selector_all(CONTROL, "all => all.length")):
        control = f"{CONTROL} >> nth={position}"
        if switch := host.query_selector(f"{control} >> {SWITCH} >> nth=-1"):
            yield switch.click
        elif choices := host.query_selector(f"{control} >> select:has(option + option)"):
            following = choices.evaluate("list => (list.selectedIndex + 1) % list.length")
            yield partial(choices.select_option, index=following)


def exercise(widget):
    """Hover, click and use each control. Everything must get an answer, and the picture must change."""
    host = widget.element_handle()  # a locator would search the whole page again at each step
    host.evaluate("host => host.scrollIntoView({block: 'center', behavior: 'instant'})")
    if cover := host.query_selector(".cover:not([aria-expanded=true])"):
        cover.click()
    if keyed := host.query_selector(".line[data-keys]:visible, td[data-keys]:visible"):
        keyed.hover(position={"x": 4, "y": 4})
        host.wait_for_selector(".lit", state="attached")

    seen = [host.evaluate(SHOWN, PATIENCE)]
    for action in _actions(host):
        seen.append(_after(action, host, seen[-1]["number"]))
    changes = len({shown["body"] for shown in seen}) > 1
    assert changes or len(seen) == 1, f"nothing changes in: {widget.locator('.card').inner_text()[:200]}"
