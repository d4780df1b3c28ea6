"""Cuts text into tokens.

MLIR's tokens are not a regular language: `!foo.bar<...>` runs to its matching bracket, and `4x8xf32`
is one word or three by context. So this lexer is ours, and lark parses what it yields.
"""

import re
import unicodedata
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from mlirlab.ir import Error, LimitError, Source, Span
from mlirlab.ir.limits import limits

# Groups are atomic, as in `(?>...)`, because Python up to 3.11.4 gets possessive groups wrong.
_STRING = r'"(?>(?:[^"\\\n]++|\\.)*)"'
_SUFFIX = r"(?:\d+|[A-Za-z$._-][\w$.-]*)"
_TOKEN = re.compile(
    rf"""(?>(?:\s+|//.*)*) (?:
      (?P<VALUE> %{_SUFFIX} (?:\#\d+)? )
    | (?P<SHAPE> (?:tensor|memref|vector) \s*< (?>(?:\s* (?:\d+|\?|\*|\[\s*\d+\s*\]) \s*x)*) )
    | (?P<DENSE> dense (?=\s*<) )
    | (?P<opaque> (?:affine_set|sparse|dense_resource|distinct\[\d+\]|complex|tuple) (?=\s*<) )
    | (?P<location> loc (?=\s*\() )
    | (?P<word> [A-Za-z_][\w$.]* )
    | (?P<resources> \{{-\# )
    | (?P<mark> -> | :: | [-+*?=:,<>(){{}}\[\]] )
    | (?P<FLOAT> \d+\.\d*(?:[eE][-+]?\d+)? )
    | (?P<INTEGER> 0x[0-9a-fA-F]+ | \d+ )
    | (?P<STRING> {_STRING} )
    | (?P<SYMBOL> @(?:[A-Za-z_][\w$.]*|{_STRING}) )
    | (?P<LABEL> \^{_SUFFIX} )
    | (?P<sigil> [#!]{_SUFFIX} )
    | (?P<end> \Z )
    | (?P<stray> (?s:.) ) )""",
    re.VERBOSE | re.ASCII,
)
_PLAIN_TYPE = re.compile(r"(?:[fi](?:16|32|64)|i[18]|bf16|index)>")
_GROUPS = re.compile(r"\[\[0(?:(?:, |\], \[)\d{1,2}){1,30}\]\]")
"""The groups of dimensions in a reshape, such as `[[0, 1], [2]]`."""
_BRACKET = re.compile(rf"{_STRING}|//.*|->|>=|<=|[<>()\[\]{{}}]")
LONGEST_KNOWN = 400
"""A dictionary with more characters is read anew each time."""
_CLOSERS = {"<": ">", "(": ")", "[": "]", "{": "}"}
_LOOK_ALIKES = {'"': "“”„‟″«»‘’", " ": "\u00a0\u2007\u202f\u2009\u3000", "-": "–—−‑", "x": "×", "->": "→"}


class Token(NamedTuple):
    """`type` is the grammar's terminal. `value` is the text, or the type or attribute it stands for."""

    type: str
    value: Any
    span: Span


def tokens(
    source: Source, whole_types: bool = False, known: Container[str] = ()
) -> Iterator[tuple[str, int, int]]:
    """The kind, start and end of each token, up to one of the kind `end`.

    With `whole_types`, a type as plain as `tensor<4x8xf32>` is one token, and so are the groups of a
    reshape. Models repeat a few of those, and a few dictionaries too, which are one token once `known`.
    """
    text, position, depth = source.text, 0, 0
    while True:
        match = _TOKEN.match(text, position)
        assert match
        kind = match.lastgroup or ""
        start, position = match.span(kind)
        if kind in ("VALUE", "word", "INTEGER") or (kind == "mark" and text[start] in ",:="):
            pass  # most tokens are of these kinds, and need nothing more
        elif whole_types and kind == "SHAPE" and (rest := _PLAIN_TYPE.match(text, position)):
            kind, position = "whole_type", rest.end()
        elif known and text.startswith("{", start) and (same := _known_at(text, start, known)):
            kind, position = "known_dictionary", start + len(same)
        elif whole_types and kind == "mark" and (groups := _GROUPS.match(text, start)):
            kind, position = "groups", groups.end()
        elif kind in ("mark", "SHAPE"):
            depth += 1 if kind == "SHAPE" or text[start] in "<([{" else -(text[start] in ">)]}")
            if depth > limits.nesting:
                raise too_deep(Span(source, start, position))
        elif kind == "resources":
            position = text.find("#", position)  # one character is found far sooner than three
            while position >= 0 and not text.startswith("#-}", position):
                position = text.find("#", position + 1)
            if position < 0:
                raise Error("this section is never closed with '#-}'", Span(source, start, start + 3))
            position += len("#-}")
        elif kind == "DENSE" and (end := _end_of_bytes(text, position)):
            position = end
        elif kind in ("DENSE", "opaque", "location") or (kind == "sigil" and text.startswith("<", position)):
            position = _skip_brackets(source, position, comparisons=text.startswith("affine_set", start))
        elif kind == "stray":
            raise Error(_describe_stray(text[start]), Span(source, start, position))
        yield kind, start, position
        if kind == "end":
            return


def too_deep(span: Span) -> LimitError:
    return LimitError(f"too deeply nested: {limits.describe('nesting')}", span)


def _known_at(text: str, start: int, known: Container[str]) -> str | None:
    up_to_brace = text[start : text.find("}", start, start + LONGEST_KNOWN) + 1]
    return up_to_brace if up_to_brace in known else None


def _end_of_bytes(text: str, start: int) -> int | None:
    """Where `<"0x...">` ends. It may hold megabytes of weights, through which a pattern would crawl."""
    if not text.startswith('<"0x', start):
        return None
    quote = text.find('"', start + 2)
    is_plain = text.startswith('">', quote) and text.find("\n", start, quote) < 0 and text[quote - 1] != "\\"
    return quote + 2 if is_plain else None


def _skip_brackets(source: Source, start: int, comparisons: bool) -> int:
    """Where the bracket that opens at `start` is closed."""
    waiting: list[str] = []
    for match in _BRACKET.finditer(source.text, start):
        mark = match[0][0] if match[0] in ("<=", ">=") and not comparisons and len(waiting) == 1 else match[0]
        if mark in _CLOSERS:
            waiting.append(_CLOSERS[mark])
        elif mark in _CLOSERS.values():
            if mark != waiting.pop():
                raise Error(f"unbalanced '{mark}'", Span(source, *match.span()))
            if not waiting:
                return match.start() + 1
    raise Error("this bracket is never closed", Span(source, start, start + 1))


def _describe_stray(character: str) -> str:
    if character == '"':
        return "this string is not closed on its line"
    if character in "%^@#!":
        hint = "; comments start with //" if character == "#" else ""
        return f"expected a name after '{character}'{hint}"
    if character.isascii() and character.isprintable():
        return f"unexpected character '{character}'"
    name = unicodedata.name(character, "control character").lower()
    plain = next((plain for plain, others in _LOOK_ALIKES.items() if character in others), None)
    name = {'"': f"smart quote, {name}", " ": f"non-breaking or special space, {name}"}.get(plain or "", name)
    hint = f"; editors and web pages put it in place of a plain '{plain}'" if plain else ""
    return f"unexpected character U+{ord(character):04X} ({name}){hint}"


def unquote(token: Token) -> str:
    """The text of a string or a symbol, without its `@`, quotes and escapes."""
    text: str = token.value.removeprefix("@")
    if not text.startswith('"'):
        return text

    def unescape(match: re.Match[bytes]) -> bytes:
        if match[1] is None:
            raise Error("unknown escape in string literal", token.span)
        simple = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}
        return simple.get(match[1]) or bytes.fromhex(match[1].decode())

    data = text[1:-1].encode("utf-8", "replace")
    return re.sub(rb'\\([0-9a-fA-F]{2}|[nt"\\])?', unescape, data).decode("utf-8", "surrogateescape")
