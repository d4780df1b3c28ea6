"""Real MLIR forgets a program's names, but tells where each op stood. From that we get them back."""

import re

from mlirlab.ir import Module, Op, Source, Span, Value

_PLACE = re.compile(r'"<stdin>":(\d+):(\d+)')
_NAME = re.compile(r"%([\w$.-]+)")
_TOKEN = re.compile(r'"(?:\\.|[^"\\\n])*"|//.*|=\s*loc\(|\bloc\(|\S')


def offset_of(source: Source, line: int, column: int) -> int:
    starts = source.line_starts
    return min(starts[min(max(line, 1), len(starts)) - 1] + max(column, 1) - 1, len(source.text))


def without_locations(text: str) -> str:
    """Blank out each op's own `loc(...)`, so that real MLIR tells where the op is in this text."""
    if "loc(" not in text:
        return text
    pieces, kept, depth = [], 0, 0
    for token in _TOKEN.finditer(text):
        if depth or token[0] == "loc(":
            depth += token[0].endswith("(") - (token[0] == ")")
            pieces += [text[kept : token.start()], " " * len(token[0])]
            kept = token.end()
    return "".join([*pieces, text[kept:]])


def restore(module: Module, source: Source) -> None:
    """`module` was read from what real MLIR printed for `source`, with a place after each op and argument."""

    def place(part: Op | Value) -> int:
        found = _PLACE.search(part.span.source.text, part.span.end) if part.span else None
        return offset_of(source, int(found[1]), int(found[2])) if found else 0

    starts = {op: place(op) for op in module.walk()}
    for op in module.walk(post_order=True):
        for block in op.blocks:
            block.span = None
            for argument in block.arguments:
                _name(argument, _NAME.match(source.text, place(argument)), source)
        inner_ends = [inner.span.end + 1 for block in op.blocks for inner in block.ops if inner.span]
        _restore_op(op, starts[op], inner_ends, source)
    for op in module.walk():
        op.operand_spans = [_mention(value, starts[op], op) for value in op.operands]


def restore_locations(module: Module, located: Module) -> None:
    """`located` is the same program, as real MLIR printed it with the locations that the user gave."""
    for op, twin in zip(module.walk(), located.walk(), strict=False):
        written = twin.span and twin.span.source.locations.get(twin.span.end)
        if op.span and written and op.name == twin.name and not _PLACE.search(written):
            op.span.source.locations[op.span.end] = written


def _restore_op(op: Op, start: int, inner_ends: list[int], source: Source) -> None:
    """An op's place is that of its name. Its results are named to the left of it."""
    text = source.text
    left = max(text.rfind("\n", 0, start), text.rfind("{", 0, start)) + 1
    names = list(_NAME.finditer(text, left, start))
    line_end = text.find("\n", start) % (len(text) + 1)
    op.span = Span(source, names[0].start() if names and op.results else start, max([line_end, *inner_ends]))
    packed = len(names) == 1 < len(op.results)
    for result in op.results:
        found = names[0] if packed else names[result.index] if len(names) == len(op.results) else None
        _name(result, found, source, (f"#{result.index}" if packed else ""))


def _name(value: Value, found: re.Match[str] | None, source: Source, suffix: str = "") -> None:
    value.name, value.span = (found[1] + suffix, Span(source, *found.span())) if found else (None, None)


def _mention(value: Value, start: int, op: Op) -> Span:
    """Where an op first names one of its operands."""
    assert op.span
    names = _NAME.finditer(op.span.source.text, start, op.span.end)
    found = next((name for name in names if name[1] == (value.name or "").partition("#")[0]), None)
    return Span(op.span.source, *found.span()) if found else op.span
