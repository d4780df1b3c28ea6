"""A line on a terminal that shows that long work is going on.

A notebook gets none: it marks the running cell itself, and would save whatever we wrote there.
"""

from __future__ import annotations

import sys
import time

QUIET_SECONDS = 4.0


class Progress:
    """Says nothing during short work, nor outside a terminal. Use it in a `with` statement."""

    def __init__(self, task: str) -> None:
        self.task = task
        self._due = time.monotonic() + QUIET_SECONDS
        self._width = 0

    def report(self, steps: int) -> None:
        if time.monotonic() >= self._due and sys.stderr and sys.stderr.isatty():
            self._due = time.monotonic() + 0.5
            self._write(f"{self.task}: {steps:,} steps so far; interrupt to stop")

    def _write(self, line: str) -> None:
        print(f"\r{line:{self._width}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._width = len(line)

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *problem: object) -> None:
        if self._width:
            self._write("")
