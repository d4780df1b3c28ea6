"""Settings for the whole test run: how lessons are compared, and a summary of what was skipped."""

from collections import Counter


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
