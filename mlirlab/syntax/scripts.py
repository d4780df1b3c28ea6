"""Leaving out the transform script that `--transform-interpreter` leaves behind in its output."""

import re
from dataclasses import replace

from mlirlab.ir import Source
from mlirlab.syntax.lexer import tokens

_SEQUENCES = ("transform.named_sequence", "transform.sequence", "transform.with_pdl_patterns")


def without_script(source: Source) -> Source:
    """The text with blanks in the place of each sequence, whatever ops it holds. Lines keep their numbers."""
    if not any(name in source.text for name in _SEQUENCES):
        return source
    text, start, depth, previous, in_body = source.text, None, 0, "", False
    for _, begin, end in tokens(source):
        word = source.text[begin:end]
        if start is None:
            if word in _SEQUENCES:
                start, depth, in_body = begin, 0, False
        elif word in ("(", "{"):
            in_body |= word == "{" and depth == 0 and previous != "attributes"
            depth += 1
        elif word in (")", "}"):
            depth -= 1
            if depth < 0 or (depth == 0 and in_body):  # below 0, it was a declaration with no body
                stop = end if in_body else begin
                text, start = text[:start] + re.sub(r".", " ", text[start:stop]) + text[stop:], None
        previous = word
    return source if text == source.text else replace(source, text=text)
