"""Settings for the whole test run: its order, how lessons are compared, and a summary of what was skipped."""

import gc
from collections import Counter

gc.set_threshold(50_000)  # the tests keep much IR and HTML, which the collector would look at again and again


def pytest_collectstart(collector):
    # Layout varies by machine, so nbval compares each figure's and widget's text/plain instead.
    if collector.path.suffix == ".ipynb" and hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html", "image/svg+xml")


def pytest_collection_modifyitems(items):
    """The long modules come first, so that the workers end together. The lab's need not wait for the book."""
    items.sort(key=lambda item: ("browser" not in item.path.parts[-2:], item.path.name != "test_lab.py"))
    gc.freeze()  # all that was imported stays


def pytest_terminal_summary(terminalreporter):
    reasons = Counter(
        report.longrepr[2].removeprefix("Skipped: ")
        for report in terminalreporter.stats.get("skipped", [])
        if isinstance(report.longrepr, tuple)
    )
    if reasons:
        terminalreporter.section("what was skipped")
    for reason, count in reasons.most_common():
        terminalreporter.line(f"{count} skipped because {reason}")
