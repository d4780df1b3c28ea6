"""A file's transform script may hold ops that we cannot read. It is left out, and can be put back."""

import re
from collections.abc import Callable
from dataclasses import replace

from mlirlab.ir import Builder, Module, Op, Source, Span
from mlirlab.syntax.lexer import tokens

_SEQUENCES = ("transform.named_sequence", "transform.sequence", "transform.with_pdl_patterns")
_ALIAS = re.compile(r"^[ \t]*([#!][\w$-]+)\s*=.*(?:\n(?:[ \t]+(?![#!]|func|module)|[]}>]).*)*", re.MULTILINE)


def scripts_in(module: Op) -> list[Op]:
    """The outermost sequences, which are in the module or in one inside it."""
    inner = [script for op in module.body.ops if isinstance(op, Module) for script in scripts_in(op)]
    return [op for op in module.body.ops if op.name in _SEQUENCES] + inner


def without_script(source: Source) -> Source:
    """The text with blanks in the place of each sequence, whatever ops it holds. Lines keep their numbers."""
    text = source.text
    for _, start, end in _written_scripts(source):
        text = text[:start] + re.sub(r".", " ", text[start:end]) + text[end:]
    return source if text is source.text else replace(source, text=text)


def with_script(module: Module, source: Source, spell: Callable[[Module], str]) -> str:
    """`module` was read from `source` without its script. Its text, with the script as it was written."""
    module, scripts = module.clone(), _written_scripts(source)
    mark = f"mlirlab.script_{len(source.text)}_"
    for number, script in enumerate(scripts):
        around = [op for op in module.walk() if isinstance(op, Module) and _holds(op.span, script)]
        Builder((around or [module])[-1].body).insert(Op(f"{mark}{number}"))
    text = re.sub(rf'"{mark}(\d+)"\(\) : \(\) -> \(\)', lambda it: scripts[int(it[1])].text, spell(module))
    # The printer writes each alias out, so those that the script needs are defined again.
    needed, definitions = " ".join(script.text for script in scripts), ""
    for definition in reversed(list(_ALIAS.finditer(source.text))):
        name = re.escape(definition[1])
        if re.search(rf"{name}(?![\w$.-])", needed) and not re.search(rf"^{name} = ", text, re.MULTILINE):
            needed += definition[0]
            definitions = f"{definition[0]}\n{definitions}"
    return definitions + text


def _holds(outer: Span | None, inner: Span) -> bool:
    return outer is not None and outer.start <= inner.start < outer.end


def _written_scripts(source: Source) -> list[Span]:
    if "transform." not in source.text or not any(name in source.text for name in _SEQUENCES):
        return []
    found, start, depth, previous, in_body = [], None, 0, "", False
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
                found.append(Span(source, start, end if in_body else begin))
                start = None
        previous = word
    return found
