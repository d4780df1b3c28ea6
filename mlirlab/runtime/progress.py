"""A line on a terminal that shows that long work is going on.

A notebook or a page of the book can listen to what is told in words.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import ClassVar

QUIET_SECONDS, SECONDS_BETWEEN_LINES = 4.0, 15.0
_IN_LOGS = ContextVar("in_logs", default=False)


@contextmanager
def shown_in_logs() -> Iterator[None]:
    """For work that is known to be long. Outside a terminal, it gets a whole line now and then."""
    token = _IN_LOGS.set(True)
    try:
        yield
    finally:
        _IN_LOGS.reset(token)


class Progress:
    """Says nothing during short work, nor outside a terminal. Use it in a `with` statement."""

    listener: ClassVar[Callable[[str], None] | None] = None
    """It hears each line that is told, and an empty one at the end."""

    def __init__(self, task: str) -> None:
        self.task = task
        self._due = time.monotonic() + QUIET_SECONDS
        self._width = 0
        self._told_at, self._has_told = time.monotonic(), False

    def tell(self, news: str) -> None:
        if time.monotonic() - self._told_at < 0.5:
            return
        self._told_at = time.monotonic()
        if Progress.listener:
            self._has_told = True
            Progress.listener(f"{self.task}: {news}")
        elif self._told_at >= self._due and sys.stderr and sys.stderr.isatty():
            self._write(f"{self.task}: {news}; interrupt to stop")

    def report(self, steps: int) -> None:
        if time.monotonic() < self._due or not sys.stderr:
            return
        line = f"{self.task}: {steps:,} steps so far; interrupt to stop"
        if sys.stderr.isatty():
            self._due = time.monotonic() + 0.5
            self._write(line)
        elif _IN_LOGS.get():
            self._due = time.monotonic() + SECONDS_BETWEEN_LINES
            print(line, file=sys.stderr, flush=True)

    def _write(self, line: str) -> None:
        print(f"\r{line:{self._width}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._width = len(line)

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *problem: object) -> None:
        if self._has_told and Progress.listener:
            Progress.listener("")
        if self._width:
            self._write("")
