"""Files that hold several programs: pieces between `// -----` lines, and the dumps around passes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from mlirlab.ir import Source
from mlirlab.syntax.dumps import HEADER, has_dumps, stages

SPLIT_MARKER = "// -----"
_SPLIT = re.compile(r"^[ \t]*// -----[ \t]*$", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Excerpt(Source):
    """Some lines of a file, which keep the numbers that they have there."""

    file: Source | None = None
    numbers: Sequence[int] = ()

    def line_number(self, index: int) -> int:
        return self.numbers[min(index, len(self.numbers) - 1)]


def whole(source: Source) -> Source:
    """The file that an extract is from; any other source is whole already."""
    return source.file if isinstance(source, Excerpt) and source.file else source


@dataclass(frozen=True, eq=False)
class Piece:
    """One whole program of a file."""

    label: str
    file: Source = field(repr=False)
    lines: Sequence[int] = field(repr=False)
    """The numbers of its lines in the file. Those of a program made from several dumps are not in a row."""
    flag: str | None = None
    """For a dump, the pass's name on the command line, such as `cse`."""
    when: str | None = None
    """For a dump, `before` or `after` that pass."""

    @cached_property
    def source(self) -> Source:
        """Its text, to give to `parse`. Errors then name the file's lines."""
        file = self.file
        starts = [*file.line_starts, len(file.text)]
        indices = [number - file.first_line for number in self.lines]
        text = "".join(file.text[starts[at] : starts[at + 1]].removesuffix("\n") + "\n" for at in indices)
        return Excerpt(text, file.name, next(iter(self.lines), 1), file, self.lines)


def pieces(file: Source) -> list[Piece]:
    """The programs of a file, in order. There is at least one, and no two have the same label.

    Dumps of single functions are put together into the whole program as it was at each pass.
    """
    found = []
    if has_dumps(file):
        for number, stage in enumerate(stages(file.text), 1):
            lines = [file.first_line + index for index in stage.lines]
            found.append(Piece(f"{number}: {stage.title}", file, lines, stage.flag, stage.when))
    else:
        for part in split(file):
            if not is_blank(part):
                name = re.search(r"^[^/\n]*?(@[\w$.-]+)", part.text, re.MULTILINE)
                label = f"{len(found) + 1}: {name[1] if name else f'line {part.first_line}'}"
                last = part.first_line + part.text.removesuffix("\n").count("\n")
                first = part.first_line if part.first_line == file.first_line else part.first_line + 1
                found.append(Piece(label, file, range(first, last + 1)))
    every_line = range(file.first_line, file.first_line + len(file.line_starts))
    return found or [Piece("the whole text", file, every_line)]


def given_to(flag: str, dumps: Sequence[Piece]) -> Piece:
    """The program that this pass first ran on. If that was not dumped, the last one."""
    for number, piece in enumerate(dumps):
        if piece.flag == flag:
            if piece.when == "before":
                return piece
            return dumps[number - 1] if number else dumps[-1]
    return dumps[-1]


def after_each_pass(log: Source, program: str) -> list[Piece]:
    """The dumps after passes. What a dump of one function leaves out is taken from `program`, as printed."""
    if not has_dumps(log):
        return []
    found = pieces(log)
    if found[0].when is not None:  # the log does not start with the program itself
        above = program.rstrip() + "\n"
        found = pieces(Source(above + log.text, log.name, log.first_line - above.count("\n")))
    if after := [piece for piece in found if piece.when == "after"]:
        return after
    following = [piece.lines for piece in found[1:]] + [()]  # what one pass gets, the one before it has made
    return [replace(piece, lines=lines) for piece, lines in zip(found, following, strict=True) if piece.when]


def late_start(file: Source) -> str | None:
    """A warning if the file is a log that has no program from before bufferization."""
    first = pieces(file)[0] if has_dumps(file) else None
    if first is None or "memref<" not in first.source.text:
        return None
    has_tensors = "tensor<" in re.sub(r"dense.*", "", first.source.text)
    if has_tensors and (first.flag, first.when) != ("one-shot-bufferize", "after"):
        return None
    return (
        "This log starts after bufferization, so it cannot show why a tensor was copied. "
        "Make one with --mlir-print-ir-before=one-shot-bufferize, or with --mlir-print-ir-before-all."
    )


def programs(source: Source, input_of: str | None = None) -> list[Source]:
    """Each piece between `// -----` lines. Of the dumps around several passes there is only one.

    That is the last, or the one that the pass called `input_of` was given.
    """
    if SPLIT_MARKER not in source.text:
        return [source]
    found = pieces(source)
    if has_dumps(source):
        found = [given_to(input_of, found) if input_of else found[-1]]
    return [piece.source for piece in found]


def split(source: Source, dumps: bool = True) -> list[Source]:
    """The text as it stands, cut at `// -----` lines and at the headers of dumps."""
    text = source.text
    cuts = [match.span() for match in _SPLIT.finditer(text)]
    if dumps:
        cuts += [match.span() for match in HEADER.finditer(text)]
    parts, start, line = [], 0, source.first_line
    for end, resume in [*sorted(cuts), (len(text), len(text))]:
        parts.append(Source(text[start:end], source.name, line))
        line += text.count("\n", start, end)
        start = resume
    return parts[1:] if dumps and HEADER.match(text.lstrip()) else parts


def is_blank(source: Source) -> bool:
    return not re.search(r"^[^\S\n]*+(?!//)\S", source.text, re.MULTILINE)
