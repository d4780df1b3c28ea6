"""From what a widget is given to the text in its editor, and from that text to a module."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias

import mlirlab
from mlirlab.ir import Error, Module, Source
from mlirlab.syntax.pieces import given_to, pieces, whole
from mlirlab.syntax.text import clean

Program: TypeAlias = Module | str
Suits: TypeAlias = Callable[[Module], object]
"""Whether a widget has something to show of a program."""

EDITOR = "<program>"
"""The file name in the errors of an edited program."""


def text_of(program: Program) -> str:
    """The text to edit: what the author wrote, unless the module has changed since it was read."""
    if isinstance(program, str):
        return clean(program).lstrip("\n").rstrip() + "\n"
    if not isinstance(program, Module):
        raise Error(f"expected a module or MLIR text, not {type(program).__name__}")
    return _text_of(str(program), program.source)


@lru_cache(maxsize=64)
def _text_of(printed: str, written: Source | None) -> str:
    try:
        if written and str(parsed(text_of(written.text))) == printed:
            return text_of(whole(written).text)
    except Error:
        pass
    return printed


@lru_cache(maxsize=64)
def sources(text: str) -> dict[str, Source]:
    """The programs in an editor's text, by label."""
    file = Source(clean(text), EDITOR)
    found = pieces(file)
    if len(found) == 1 and found[0].when is None:
        return {found[0].label: file}
    return {piece.label: piece.source for piece in found}


@lru_cache(maxsize=128)
def read(source: Source) -> Module:
    return mlirlab.parse(source)


def parsed(text: str) -> Module:
    """The program in a text, or the useful one of several."""
    return read(sources(text)[useful_piece(text)])


@lru_cache(maxsize=64)
def useful_piece(text: str, suits: Suits | None = None, given: Program = "") -> str:
    """The label of the piece to start on: the first that can be read and that `suits`.

    If the module `given` was read from a piece, every widget starts on that one. Dumps are tried backwards
    from the one that bufferization got, and then forwards.
    """
    known = sources(text)
    labels = list(known)
    if len(labels) == 1:
        return labels[0]
    found = pieces(Source(clean(text)))
    if found[-1].when:
        start = found.index(given_to("one-shot-bufferize", found))
        labels = labels[start::-1] + labels[start + 1 :]
    if isinstance(given, Module) and (written := given.source):
        labels = [label for label in labels if known[label].text.strip() == written.text.strip()] or labels
    readable = []
    for label in labels:
        try:
            module = read(known[label])
            readable.append(label)
            if suits is None or suits(module):
                return label
        except Error:
            continue
    return (readable or labels)[0]
