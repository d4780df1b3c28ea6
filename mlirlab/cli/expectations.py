"""`--verify-diagnostics`: a file says which errors it should get, in comments.

// expected-error @+1 {{may only insert into an output block argument}}
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mlirlab.ir import Diagnostic, Error, Source, Span

_EXPECTED = re.compile(
    r"expected-(error|warning|note|remark)(-re)? *(?:@(?:([+-]\d+)|(above|below|unknown)))? *\{\{(.*)\}\}"
)


class Expectation(NamedTuple):
    severity: str
    line: int | None
    pattern: re.Pattern[str]
    span: Span

    def matches(self, diagnostic: Diagnostic) -> bool:
        line = diagnostic.span.line if diagnostic.span else None
        is_here = (self.severity, self.line) == (diagnostic.severity, line)
        return is_here and bool(self.pattern.search(diagnostic.message))


def unmet(source: Source, diagnostics: Sequence[Diagnostic], only_expected: bool) -> list[Diagnostic]:
    """An error for each surprise, either way. Notes are free: ours say more than MLIR's, in other places."""
    expected = [expectation for expectation in _expectations(source) if expectation.severity != "note"]
    surprises = [
        Diagnostic("error", f"unexpected {diagnostic.severity}: {diagnostic.message}", diagnostic.span)
        for diagnostic in diagnostics
        if diagnostic.severity == "error"
        and not only_expected
        and not any(expectation.matches(diagnostic) for expectation in expected)
    ]
    return surprises + [
        Diagnostic("error", f"expected {expectation.severity} was not produced", expectation.span)
        for expectation in expected
        if not any(map(expectation.matches, diagnostics))
    ]


def _expectations(source: Source) -> Iterator[Expectation]:
    found = [(match, Span(source, *match.span())) for match in _EXPECTED.finditer(source.text)]
    comment_lines = {span.line for _, span in found}
    for match, span in found:
        severity, is_regex, offset, direction, text = match.groups()
        line = span.line + int(offset or 0)
        while direction in ("above", "below") and line in comment_lines:
            line += 1 if direction == "below" else -1
        parts = re.split(r"\{\{(.*?)\}\}", text) if is_regex else [text]
        try:
            escaped = [f"(?:{part})" if i % 2 else re.escape(part) for i, part in enumerate(parts)]
            pattern = re.compile("".join(escaped))
        except re.error as problem:
            raise Error(f"invalid regex: {problem}", span) from None
        yield Expectation(severity, None if direction == "unknown" else line, pattern, span)
