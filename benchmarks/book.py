"""What a reader of the built book waits for after an edit. These times are the clock's, in Chromium."""

from __future__ import annotations

import gzip
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, Locator, Page

from benchmarks.measuring import Ratio
from book.tools.runtime import NPM, NUMPY, ROOT, pip
from tests.support.browsing import WIDGET, chromium, serving
from tests.support.lab import run_all, running_lab

SITE = ROOT / "book" / "_build" / "html"
LESSONS = ["05-privatization", "09-capstone"]
"""A usual one, and the one that computes most."""
ROUNDS, LATER_EDITS = 3, 9

BARE_WORKER = """
import { loadPyodide } from "./pyodide.mjs";
onmessage = async ({ data: wheel }) => {
  const pyodide = await loadPyodide({ packages: [wheel] });
  postMessage(pyodide.runPython("import numpy; numpy.__version__"));
};
"""
START_BARE = """(wheel) => new Promise((resolve) => {
  const start = performance.now();
  const worker = new Worker("worker.js", { type: "module" });
  worker.onmessage = () => resolve(performance.now() - start);
  worker.postMessage(new URL(wheel, location.href).href);
})"""
EDIT = """(host, number) => new Promise((resolve, reject) => {
  const field = host.shadowRoot.querySelector(".editor.open :is(textarea, .cm-content)");
  const typed = performance.now();
  let sent;
  const observer = new MutationObserver(() => {
    if (host.ariaBusy === "true") return (sent ??= performance.now());
    observer.disconnect();
    if (host.shadowRoot.querySelector(".behind, .stale")) reject(new Error("the edit got no picture"));
    host.getBoundingClientRect();
    resolve({ fromKey: performance.now() - typed, fromSending: performance.now() - sent });
  });
  observer.observe(host, { attributeFilter: ["aria-busy"] });
  const [name] = field.value.match(/%[a-z]\\w*(?= = )/);
  field.value = field.value.replaceAll(new RegExp(`${name}\\\\b`, "g"), `%edit${number}`);
  field.dispatchEvent(new Event("input"));
})"""
"""Renames a value, so that no earlier parse or layout can be used again."""


def open_editor(page: Page) -> Locator:
    """Of the lesson's last widget that has one, since that has the most cells before it."""
    page.wait_for_function("!document.querySelector('mlirlab-frames:not(:has(.mlirlab-widget))')")
    widget = page.locator(WIDGET, has=page.locator("button", has_text="Edit the IR")).last
    for cover in widget.locator(".cover").all():
        cover.click()
    widget.get_by_role("button", name="Edit the IR").click()
    return widget


def later_edit(widget: Locator) -> float:
    """Without the editor's pause after the last key, which is the same everywhere."""
    return median(widget.evaluate(EDIT, number)["fromSending"] for number in range(1, LATER_EDITS + 1))


def bare_start(browser: Browser, folder: Path) -> float:
    with serving(folder) as address, browser.new_context() as context:
        page = context.new_page()
        page.goto(address)
        return page.evaluate(START_BARE, next(folder.glob("numpy-*.whl")).name)


def in_the_book(browser: Browser, lesson: str) -> tuple[float, float, float]:
    """With an empty cache: the first edit, a later one, and the megabytes that they downloaded."""
    with serving(SITE) as address, browser.new_context() as context:
        page, asked = context.new_page(), set()
        page.goto(f"{address}lessons/{lesson}.html")
        widget = open_editor(page)
        context.on("request", lambda request: asked.add(SITE / request.url.removeprefix(address)))
        first, later = widget.evaluate(EDIT, 0)["fromKey"], later_edit(widget)
    return first, later, sum(len(gzip.compress(path.read_bytes(), 6)) for path in asked) / 1e6


def in_the_lab(browser: Browser, lesson: str, home: Path) -> float:
    with running_lab(home) as server, browser.new_context() as context:
        page = context.new_page()
        run_all(page, server, f"{lesson}.ipynb")
        widget = open_editor(page)
        widget.evaluate(EDIT, 0)
        return later_edit(widget)


def measure() -> Iterator[Ratio]:
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if not program or not (SITE / "python").is_dir():
        raise SystemExit("The group `book` needs Chromium, and `python tasks.py book` with Node.js.")
    with tempfile.TemporaryDirectory() as scratch, chromium(program) as browser:
        bare = shutil.copytree(NPM / "pyodide", Path(scratch, "bare"))
        (bare / "worker.js").write_text(BARE_WORKER, encoding="utf-8")
        pip("download", "--dest", bare, NUMPY)
        downloads = []
        for lesson in LESSONS:
            rounds = [(bare_start(browser, bare), *in_the_book(browser, lesson)) for _ in range(ROUNDS)]
            start, first, later, megabytes = map(min, zip(*rounds, strict=True))
            lab = in_the_lab(browser, lesson, Path(scratch, lesson))
            where = f"in lesson {int(lesson[:2])}"
            yield Ratio(f"The first edit {where}, against starting Pyodide with NumPy", first, start, 1.5)
            yield Ratio(f"A later edit {where}, against the same in the lab", later, lab, 3)
            downloads.append(megabytes)
        yield Ratio("What the first edit downloads, against its limit", max(downloads), 15, 1, "MB")
