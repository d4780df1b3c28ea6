"""Settings for the whole test run: how lessons are compared, and a summary of what was skipped."""

import gc
from collections import Counter

gc.set_threshold(50_000)  # the tests keep much IR and HTML, which the collector would look at again and again


def pytest_collectstart(collector):
    # Layout varies by machine, so nbval compares each figure's and widget's text/plain instead.
    if collector.path.suffix == ".ipynb" and hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html", "image/svg+xml")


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
