"""The log of `--mlir-print-ir-after-all` and its relatives, as the whole program at each pass.

A pass that runs on each function dumps only that function, and one function goes through all such
passes before the next starts. Nothing is parsed here, since a dump may hold ops that we do not know: MLIR's
printer shows by indentation where an op ends. A program is a list of indices into the log's lines.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from mlirlab.ir import Source

HEADER = re.compile(r"^// -----// IR Dump .*$", re.MULTILINE)
_FLAG = re.compile(r"(?<=\()[\w-]+(?=\))|(?<=: )[\w-]+")
"""Up to MLIR 22 a header says `CSE (cse)`, and later `CSEPass: cse`."""
_OTHER_OUTPUT = re.compile(r"\S+: (?:error|warning|remark|note): |===-+===")
"""A diagnostic, or a report of times or statistics."""
_OP = re.compile(r' *"?(module\b|\w+\.[\w.]+)')
_NAME = r'("(?:[^"\\]|\\.)*"|[\w$.-]+)'
_MODULES = ("module", "builtin.module")


@dataclass(frozen=True)
class Dump:
    title: str
    flag: str | None
    when: str | None
    lines: Sequence[int]


class _Symbol(NamedTuple):
    """A function, a global or a module, and where it stands in a list of lines."""

    op: str
    name: str | None
    start: int
    end: int


def has_dumps(source: Source) -> bool:
    return "// -----// IR Dump " in source.text and bool(HEADER.search(source.text))


def stages(log: str) -> list[Dump]:
    """A whole program for each pass. Before the first dump of a module, it has what was dumped of it."""
    text = log.split("\n")
    done: list[Dump] = []
    parts: dict[str, list[Dump]] = defaultdict(list)
    for dump in _dumps(text):
        program = done[-1].lines if done else []
        if name := _part_name(text, dump, program):
            parts[name].append(dump)
        else:
            done += [*_assembled(text, parts, program or _globals(text, parts, dump)), dump]
            parts.clear()
    return [*done, *_assembled(text, parts, done[-1].lines if done else [])]


def _dumps(text: list[str]) -> Iterator[Dump]:
    headers = [index for index, line in enumerate(text) if HEADER.match(line)]
    if any(line.startswith(("module", "func.func", '"builtin.module"')) for line in text[: headers[0]]):
        yield Dump("the input", None, None, range(headers[0]))
    for at, end in zip(headers, [*headers[1:], len(text)], strict=True):
        when = "before" if "IR Dump Before" in text[at] else "after"
        flag = next(iter(_FLAG.findall(text[at])), None)
        title = f"{when} {flag or 'a pass'}"
        if scope := re.search(r"operation: (@\S+)\)", text[at]):  # --mlir-print-ir-module-scope
            title += f" on {scope[1]}"
        if re.search(r" Failed\b", text[at]):
            title += " failed"
        lines = _without_other_output(text, range(at + 1, end))
        if any(text[index].strip() for index in lines):
            yield Dump(title, flag, when, lines)
    starts = [index for index in range(lines.stop, len(text)) if text[index].startswith(("module", "#"))]
    if starts and when == "before":  # only this shows what the last pass did
        yield Dump("the output", None, None, _without_other_output(text, range(starts[0], len(text))))


def _without_other_output(text: list[str], lines: range) -> range:
    """A log may also hold diagnostics, and after the last dump what `mlir-opt` itself prints."""
    seen_op, blank = False, None
    for index in lines:
        line = text[index]
        if _OTHER_OUTPUT.match(line):
            return range(lines.start, index)
        if not line.strip():
            blank = index
        elif op := _OP.match(line):
            if seen_op and blank and op[1] in _MODULES and not line.startswith(" "):
                return range(lines.start, blank)
            seen_op, blank = True, None
    return lines


def _symbols(text: list[str], lines: Sequence[int]) -> Iterator[_Symbol]:
    """The outermost ops, and those in modules. An op ends where the indentation falls back to its own."""
    start = 0
    while start < len(lines):
        first, end = text[lines[start]], start + 1
        if op := _OP.match(first):
            indent = first[: len(first) - len(first.lstrip())]
            inside = (indent + " ", indent + "^", indent + "}")
            while end < len(lines) and text[lines[end]].startswith(inside):
                end += 1
            generic = re.search(f"sym_name = {_NAME}", first + text[lines[end - 1]])
            name = generic or re.match(f"[^{{(]*?@{_NAME}", first)
            yield _Symbol(op[1], name[1].strip('"') if name else None, start, end)
            if op[1].endswith("module"):
                end = start + 1
        start = end


def _part_name(text: list[str], dump: Dump, program: Sequence[int]) -> str | None:
    """The name of the function or inner module that the dump is of. None if it is a whole program."""
    symbols = list(_symbols(text, dump.lines))
    if not symbols or symbols[-1].start >= symbols[0].end or dump.when is None:
        return None
    outer = symbols[0]
    if outer.op not in _MODULES:
        return outer.name
    inner = [symbol.name for symbol in _symbols(text, program) if symbol.op in _MODULES][1:]
    return outer.name if outer.name in inner else None


def _globals(text: list[str], parts: dict[str, list[Dump]], later: Dump) -> list[int]:
    """No pass on functions dumps a global. Those that the functions use are taken from a later dump."""
    used = "\n".join(text[index] for dumps in parts.values() for dump in dumps for index in dump.lines)
    names = {name.strip('"') for name in re.findall(f"@{_NAME}", used)}
    symbols = _symbols(text, later.lines)
    return [later.lines[each.start] for each in symbols if each.op == "memref.global" and each.name in names]


def _assembled(text: list[str], parts: dict[str, list[Dump]], program: Sequence[int]) -> Iterator[Dump]:
    """`program` at each pass that dumped only parts of it."""
    if not parts:
        return
    places = {symbol.name: symbol for symbol in _symbols(text, program) if symbol.name in parts}
    latest = {name: dumps[0].lines for name, dumps in parts.items() if name not in places}
    for dumps in _by_pass(parts):
        latest |= {name: dump.lines for name, dump in dumps.items()}
        lines = list(program)
        for name, place in sorted(places.items(), key=lambda pair: -pair[1].start):
            if name in latest:
                lines[place.start : place.end] = latest[name]
        for name in latest:
            if name not in places:
                lines += latest[name]
        yield replace(next(iter(dumps.values())), lines=lines)


def _by_pass(parts: dict[str, list[Dump]]) -> list[dict[str, Dump]]:
    """For each pass, its dump of each part. Under `--mlir-print-ir-after-change`, parts skip passes."""
    passes: list[dict[str, Dump]] = []
    for name, dumps in parts.items():
        at = 0
        unseen: list[dict[str, Dump]] = []
        for dump in dumps:
            titles = [next(iter(each.values())).title for each in passes]
            if dump.title in titles[at:]:
                at = titles.index(dump.title, at)
                passes[at][name] = dump
                passes[at:at] = unseen
                at, unseen = at + len(unseen) + 1, []
            else:
                unseen.append({name: dump})
        passes += unseen
    return passes
