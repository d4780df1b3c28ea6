"""Places in source text, and the errors and warnings that point at them."""

from __future__ import annotations

import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

_EXCERPT_WIDTH = 160


@dataclass(frozen=True, eq=False)
class Source:
    """A text and its name. `first_line` is above 1 for a piece cut from a longer file."""

    text: str
    name: str = "<input>"
    first_line: int = 1
    locations: dict[int | str, str] = field(default_factory=dict, init=False, repr=False)
    """Each `loc(...)`, by the end of its op or of its argument's name, and the aliases that those need."""

    @cached_property
    def line_starts(self) -> list[int]:
        starts = [0]
        while start := self.text.find("\n", starts[-1]) + 1:  # a pattern would crawl through weights
            starts.append(start)
        return starts

    def line_number(self, index: int) -> int:
        """The number in the file of this text's line `index`, counted from 0."""
        return self.first_line + index


class Span(NamedTuple):
    """The characters `start` to `end` of a source."""

    source: Source
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.source.line_number(bisect.bisect(self.source.line_starts, self.start) - 1)

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    def excerpt(self) -> str:
        """The line that the span starts on, with a caret under it."""
        text, at = self.source.text, self.column - 1
        end = text.find("\n", self.start)
        line = text[self.start - at : end if end >= 0 else len(text)].replace("\t", " ")
        skipped = max(0, at - _EXCERPT_WIDTH * 3 // 4)
        return f"{line[skipped : skipped + _EXCERPT_WIDTH]}\n{' ' * (at - skipped)}^"

    def __repr__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Diagnostic:
    """An error, a warning or a note, printed the way compilers print them."""

    severity: str
    message: str
    span: Span | None = None

    def __str__(self) -> str:
        if self.span is None:
            return f"{self.severity}: {self.message}"
        return f"{self.span!r}: {self.severity}: {self.message}\n{self.span.excerpt()}"


class Error(Exception):
    """Anything that is wrong with a program or with what was asked of it."""

    def __init__(self, message: str, span: Span | None = None, notes: Iterable[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.span = span
        self.notes = list(notes)

    @property
    def line(self) -> int | None:
        return self.span.line if self.span else None

    @property
    def column(self) -> int | None:
        return self.span.column if self.span else None

    def note(self, message: str, span: Span | None = None) -> Error:
        """Add a second place or a hint, and return the error so that it can be raised."""
        self.notes.append(Diagnostic("note", message, span))
        return self

    def __str__(self) -> str:
        return "\n".join(map(str, [Diagnostic("error", self.message, self.span), *self.notes]))

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback."""
        return str(self).splitlines()


class Unsupported(Error):
    """mlirlab cannot go on. That says nothing against the program."""


class LimitError(Unsupported):
    """One of `mlirlab.limits` was passed."""


def listed(parts: Sequence[str], last: str = "and") -> str:
    """`a, b and c`."""
    return f" {last} ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def count(number: float, noun: str, plural: str = "") -> str:
    """`1 op`, `2 ops`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
