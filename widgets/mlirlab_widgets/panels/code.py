"""Panels of code: a module's listing with marks, plain text, a difference, and the library's own source."""

import html
import inspect
import itertools
import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from mlirlab.diagrams.index import Index, Part
from mlirlab.diagrams.palette import Tone
from mlirlab.ir import Module, Op, Source, Span, Use, count
from mlirlab.syntax import diff as syntax_diff
from mlirlab.syntax.pieces import whole
from mlirlab_widgets.panels.highlight import tokens_by_line
from mlirlab_widgets.panels.layout import column
from mlirlab_widgets.panels.panel import Click, Panel, editable, element, plain_sign, prose, sign, titled

SHORT = 20
LONG = 300
"""A listing of more lines shows only its start and what is near a mark."""
_LAYOUT = re.compile(r"(?<=strided)<[^<>]*>")
"""The long part of a view's type. It is folded until the reader points at it."""


@dataclass
class _Line:
    number: int | None
    tokens: list[tuple[int, str, str]]
    tone: Tone | None = None
    gutter: str = ""
    keys: list[str] = field(default_factory=list)
    click: Click | None = None
    note: str = ""
    dressed: dict[int, dict[str, Any]] = field(default_factory=dict)
    """By offset, the tone, keys and click of the tokens that have some."""

    @property
    def text(self) -> str:
        return "".join(text for _, _, text in self.tokens)

    @property
    def marked(self) -> bool:
        return bool(self.tone or self.note or any(dress.get("tone") for dress in self.dressed.values()))

    def html(self) -> str:
        indent = len(self.text) - len(self.text.lstrip())
        pieces = [self._token(*token) for token in self.tokens]
        if self.note:
            pieces.append(element("span", prose(self.note), "remark"))
        inner = element("span", str(self.number or ""), "number")
        inner += element("span", self.gutter or sign(self.tone))
        inner += element("span", "".join(pieces), "text", style=f"--indent:{indent}")
        return element("div", inner, "line", tone=self.tone, keys=self.keys, click=self.click)

    def _token(self, offset: int, kind: str, text: str) -> str:
        dress = self.dressed.get(offset, {})
        if kind == "type" and not dress and (layout := _LAYOUT.search(text)):
            folded = element("span", html.escape(layout[0]), "layout", title=layout[0])
            inner = html.escape(text[: layout.start()]) + folded + html.escape(text[layout.end() :])
            return element("span", inner, "t-type")
        if not dress:  # most tokens, so it pays to be quick
            return f'<span class="t-{kind}">{html.escape(text)}</span>' if kind else html.escape(text)
        inner = html.escape(text) + (sign(dress.get("tone")) if self.gutter == "" else "")
        return element("span", inner, f"t-{kind or 'word'}", **dress)


def listing(
    program: Module | Index,
    *,
    marks: Mapping[Any, Tone] | None = None,
    notes: Mapping[Op, str] | None = None,
    clicks: Mapping[Any, Click] | None = None,
    written: bool = False,
    only: Op | None = None,
    editor: str | None = None,
    prefix: str = "",
    title: str = "",
) -> Panel:
    """A program's text, in which every op, value, operand and block carries its key from `Index`.

    `marks` and `clicks` go by op, value, `Use` or block; `notes` stand under an op. `written` shows the
    text that a freshly parsed module came from, comments and all. `only` shows one op, such as a function.
    `editor` names the source control whose editor takes this place. With two programs in one frame,
    give one a `prefix` for its keys.
    """
    index = program if isinstance(program, Index) else Index(program)
    spans, source = _places(index, written)
    text, lines = source.text, _lines(source)
    marks, notes, clicks = marks or {}, notes or {}, clicks or {}
    starting_at: dict[int, list[Part]] = defaultdict(list)
    for part, span in spans.items():
        if not isinstance(part, Op) and text[span.start : span.start + 1] in ("%", "^"):
            starting_at[span.start].append(part)
    last_lines = {}
    for line, op in zip(lines, _owners(lines, spans), strict=True):
        if op is not None:
            line.keys, line.tone, line.click = [prefix + index.keys[op]], marks.get(op), clicks.get(op)
            if not op.regions or op not in last_lines:
                last_lines[op] = line
        for offset, kind, _ in line.tokens:
            if kind in ("value", "label") and (parts := starting_at.get(offset)):
                parts = [*(part.value for part in parts if isinstance(part, Use)), *parts]
                line.dressed[offset] = {
                    "keys": [prefix + index.keys[part] for part in parts],
                    "tone": _first(marks, starting_at[offset]),
                    "click": _first(clicks, reversed(parts)),
                }
    for op in notes.keys() & last_lines.keys():
        last_lines[op].note = notes[op]
    if only in spans:
        inside = range(spans[only].start, spans[only].end)
        lines = [line for line in lines if line.tokens and line.tokens[-1][0] in inside]
    return titled(title, editable(editor, _panel(lines, LONG, _marked_text(lines), source)))


def _places(index: Index, written: bool) -> tuple[dict[Part, Span], Source]:
    """Where each part stands, and in which text."""
    source = index.module.source
    if not written or source is None:
        spans: Mapping[Any, Span] = index.listing.spans
        return {part: spans[part] for part in index.keys if part in spans}, Source(index.listing.text)
    known = {part: part.span for part in index.keys if part.span and part.span.source is source}
    return known, source


def _lines(source: Source, language: str = "mlir") -> list[_Line]:
    tokens = tokens_by_line(source.text, language)
    return [_Line(source.line_number(index), line) for index, line in enumerate(tokens)]


def _owners(lines: list[_Line], spans: Mapping[Part, Span]) -> list[Op | None]:
    """For each line, the innermost op that its first word belongs to."""
    first_at: dict[int, Op] = {}  # an op that is not written out, like a matmul's body, has its parent's span
    for op in (part for part in spans if isinstance(part, Op) and part.block):
        first_at.setdefault(spans[op].start, op)
    waiting = [first_at[start] for start in sorted(first_at, reverse=True)]
    inside: list[Op] = []
    owners: list[Op | None] = []
    for line in lines:
        start = next((at for at, kind, text in line.tokens if kind != "comment" and text.strip()), None)
        while start is not None and waiting and spans[waiting[-1]].start <= start:
            inside.append(waiting.pop())
        while start is not None and inside and spans[inside[-1]].end <= start:
            inside.pop()
        is_label = line.text.lstrip().startswith("^")
        owners.append(inside[-1] if inside and start is not None and not is_label else None)
    return owners


def _first(table: Mapping[Any, Any], parts: Iterable[Part]) -> Any:
    return next((table[part] for part in parts if part in table), None)


def _marked_text(lines: list[_Line]) -> str:
    shown = []
    for line in (line for line in lines if line.marked):
        words = (
            plain_sign(line.dressed.get(at, {}).get("tone")).strip() + text for at, _, text in line.tokens
        )
        remark = f"  <- {line.note}" if line.note else ""
        shown.append(f"{line.number:>3} {plain_sign(line.tone)}{''.join(words).strip()}{remark}")
    return "\n".join(shown)


def code(
    text: str | Source,
    *,
    marks: Mapping[int, Tone] | None = None,
    language: str = "mlir",
    editor: str | None = None,
    title: str = "",
) -> Panel:
    """Text that need not be a valid program, in `mlir`, `python` or `text`. `marks` go by line number."""
    source = text if isinstance(text, Source) else Source(text)
    lines = _lines(source, language)
    for line in lines:
        line.tone = (marks or {}).get(line.number or 0)
    panel = _panel(lines, LONG, _marked_text(lines), source)
    return titled(title, editable(editor, panel))


def python_source(*functions: Callable[..., object]) -> Panel:
    """Functions as they stand in the library, so that a lesson cannot drift from the code."""
    parts = []
    for function in functions:
        title = f"From the library: `{function.__module__}.{function.__qualname__}`"
        parts.append(code(textwrap.dedent(inspect.getsource(function)), language="python", title=title))
    return column(*parts)


def diff(before: str, after: str, *, editor: str | None = None, title: str = "") -> Panel:
    """What changed between two texts, line by line, with the changed words marked.

    A line that has only moved into or out of a region, and so is indented anew, has not changed.
    """
    changes = syntax_diff.diff(before, after)
    old = iter(_lines(Source("\n".join(change.text for change in changes if change.sign == "-"))))
    new, lines = _lines(Source(after)), []
    for change in changes:
        line = (
            next(old, None) if change.sign == "-" else next(iter(new[change.index : change.index + 1]), None)
        )
        if line is None:  # the empty one behind the last line break
            continue
        if change.sign == "-":
            line.number, line.tone, line.gutter = None, "wrong", "−"
        elif change.sign == "+":
            line.tone, line.gutter = "good", "+"
        _mark_words(line, {column for word in change.changed for column in word})
        lines.append(line)
    text = "\n".join(f"{line.gutter} {line.text.strip()}" for line in lines if line.gutter)
    panel = _panel(lines, LONG // 5, text, Source(after))
    return titled(title, editable(editor, panel))


def _mark_words(line: _Line, columns: set[int]) -> None:
    """A wholly new line has no word to point out."""
    words = [(offset, text) for offset, _, text in line.tokens if text.strip()]
    start = line.tokens[0][0] if words else 0
    changed = [at for at, text in words if columns.intersection(range(at - start, at - start + len(text)))]
    if len(changed) < len(words):
        line.dressed = {offset: {"tone": line.tone} for offset in changed}


def excerpt(source: Source, numbers: Collection[int]) -> Panel:
    """These lines of a text, each with its neighbours. A short text is shown whole."""
    lines = _lines(source)
    if len(lines) <= SHORT:
        return _folded(lines, set(range(len(lines))), "", source)
    wanted = [index for index, line in enumerate(lines) if line.number in numbers]
    return _folded(lines, {near for index in wanted for near in range(index - 1, index + 2)}, "", source)


def _panel(lines: list[_Line], longest: int, text: str, source: Source) -> Panel:
    keep = set(range(len(lines)))
    if len(lines) > longest:
        marked = [number for number, line in enumerate(lines) if line.marked]
        keep = {near for number in marked for near in range(number - 6, number + 7)} or set(range(longest))
    return _folded(lines, keep, text, source)


def _folded(lines: list[_Line], keep: set[int], text: str, source: Source) -> Panel:
    pieces = []
    for kept, group in itertools.groupby(enumerate(lines), key=lambda pair: pair[0] in keep):
        run = [line for _, line in group]
        if kept:
            pieces += [line.html() for line in run]
        else:
            pieces.append(element("div", f"⋯ {count(len(run), 'more line')}", "gap"))
    inner = element("div", "".join(pieces), "code scrolls", tabindex=0, role="group", aria_label="code")
    return Panel(inner, text, numbered=whole(source).text)
