"""Puts `mlir.lark` and the custom forms of all ops together into one LALR parser."""

import contextlib
import functools
import hashlib
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from lark import Lark
from lark.exceptions import GrammarError
from platformdirs import user_cache_path

from mlirlab.ir import Error
from mlirlab.syntax.forms import FORMS
from mlirlab.syntax.tree import TreeBuilder

_OPTIONAL = re.compile(r'"[^"]*"|\[((?:"[^"]*"|[^]"])*)\]')


@dataclass(frozen=True)
class Grammar:
    parser: Lark
    literals: dict[str, str]
    """From a keyword or a punctuation mark to its terminal."""
    heads: dict[str, str]
    """From the grammar of a custom form to the terminal that stands for the op's name."""


def current_grammar() -> Grammar:
    """The grammar for the ops known now. It is built again after a new form is added."""
    return _build(tuple(sorted({form.grammar for form in FORMS.table.values()})))


@functools.lru_cache(maxsize=4)
def _build(forms: tuple[str, ...]) -> Grammar:
    heads = {form: f"OP_{number}" for number, form in enumerate(forms)}
    optionals: dict[str, str] = {}

    def own_rule(match: re.Match[str]) -> str:
        """Left in place, n optional parts would make 2**n alternatives."""
        return optionals.setdefault(match[1], f"optional_{len(optionals)}") if match[1] else match[0]

    alternatives = [f"{head} {_OPTIONAL.sub(own_rule, form)}" for form, head in heads.items()]
    rules = [Path(__file__).with_name("mlir.lark").read_text(encoding="utf-8")]
    rules += [f"%declare {' '.join(heads.values())}", f"custom: {' | '.join(alternatives)}"]
    rules += [f"{name}: ({body}) -> present | -> absent" for body, name in optionals.items()]
    text = "\n".join(rules)
    try:
        parser = Lark(text, parser="lalr", lexer="basic", transformer=TreeBuilder(), cache=_cache_file(text))
    except GrammarError as problem:
        raise Error(f"the custom forms of the ops do not fit together: {problem}") from None
    return Grammar(parser, {terminal.pattern.value: terminal.name for terminal in parser.terminals}, heads)


def _cache_file(text: str) -> str | bool:
    """Building the parser's tables is slow, so they are kept between runs if possible."""
    with contextlib.suppress(OSError):
        key = hashlib.sha256(f"{sys.version_info[:2]}{text}".encode()).hexdigest()[:16]
        file = user_cache_path("mlirlab", ensure_exists=True) / f"grammar-{key}"
        file.open("ab").close()
        return str(file)
    return False
