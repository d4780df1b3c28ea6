"""From an op's `loc(...)` to the lines of the model that it was exported from."""

import re
from functools import lru_cache
from typing import NamedTuple

from mlirlab.ir import Error, Op, Source, Span
from mlirlab.syntax.lexer import Token, unquote

_PART = re.compile(r'("(?:[^"\\\n]|\\.)*")(?:\s*:\s*(\d{1,18})(?:\s*:\s*(\d{1,18}))?)?|(#[\w$.-]+)')
"""A string, which is a file if a line follows it, or the alias of another location."""
_INSTALLED = re.compile(r"(^|/)((site|dist)-packages|[Ll]ib/python[\d.]+)/")
_FRAMEWORK = re.compile(
    r"(^|/)(site|dist)-packages/(torch|torch_mlir|jax|jaxlib|flax|tensorflow|keras|iree)/"
    r"|(^|/)(torch/(nn|fx|export|_\w+)|jax/_src)/|^<(frozen |eval_with_key>)"
)


class Frame(NamedTuple):
    """A place in a file. A location holds one for each call on the way to the op."""

    file: str
    line: int
    column: int | None

    def __str__(self) -> str:
        file = "".join(letter if letter.isprintable() else "\ufffd" for letter in self.file)
        return f"{file}:{self.line}"


def location_of(op: Op) -> tuple[Source, str] | None:
    """The `loc(...)` of the op that this one was read as, or was made for."""
    span = next((outer.span for outer in op.ancestors() if outer.span), None)
    text = span and span.source.locations.get(span.end)
    return (span.source, text) if span and text else None


def frames_of(op: Op) -> tuple[Frame, ...]:
    """The innermost call comes first."""
    location = location_of(op)
    return _frames(*location) if location else ()


def own_frame(op: Op) -> Frame | None:
    """The innermost frame in the user's own files. Failing that, a library's comes before PyTorch's."""

    def distance(frame: Frame) -> tuple[bool, bool]:
        path = frame.file.replace("\\", "/")
        return bool(_FRAMEWORK.search(path)), bool(_INSTALLED.search(path))

    return min(frames_of(op), key=distance, default=None)


@lru_cache(maxsize=1024)
def _frames(source: Source, location: str) -> tuple[Frame, ...]:
    """In `callsite(a at b)`, `fused[a, b]` and `"name"(a)`, the order of the text is the one that we want."""
    frames, seen = [], set()
    pending = _PART.findall(location)[::-1]
    while pending:
        string, line, column, alias = pending.pop()
        if line:
            frames.append(Frame(_file(source, string), int(line), int(column) if column else None))
        elif alias and alias not in seen:
            seen.add(alias)
            pending += _PART.findall(source.locations.get(alias, ""))[::-1]
    return tuple(dict.fromkeys(frames))


def _file(source: Source, string: str) -> str:
    try:
        return unquote(Token("STRING", string, Span(source, 0, 0)))
    except Error:
        return string[1:-1]
