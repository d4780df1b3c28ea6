"""Feeds tokens to the LALR parser, and words its complaints.

MLIR has no reserved words: `step` is a keyword in a loop and a name in `{step = 1}`. So each word is
given to the parser as whichever of its meanings the parser can take at that point.
"""

import difflib
import re
from collections.abc import Collection
from typing import Any

from lark.exceptions import UnexpectedToken

from mlirlab.ir import (
    DEFINITIONS,
    INDEX,
    Error,
    LimitError,
    OpaqueAttr,
    OpaqueType,
    Source,
    Span,
    Type,
    attribute_text,
    listed,
)
from mlirlab.ir.limits import limits
from mlirlab.syntax.forms import FORMS
from mlirlab.syntax.grammar import current_grammar
from mlirlab.syntax.lexer import Token, tokens
from mlirlab.syntax.literals import groups, scalar_type, shaped_type
from mlirlab.syntax.older import lacks_comma
from mlirlab.syntax.tree import FILE, File, ParsedOp

_DESCRIPTIONS = {
    "VALUE": "a value such as %x",
    "LABEL": "a block such as ^bb1",
    "SYMBOL": "a symbol such as @main",
    "NAME": "a name",
    "STRING": "a string",
    "INTEGER": "an integer",
    "TYPE": "a type",
    "ATTRIBUTE": "an attribute",
    "$END": "the end of the file",
}


TOSA_PASSES = (
    "func.func(tosa-optional-decompositions,tosa-to-linalg-named,tosa-to-linalg,"
    "tosa-to-arith{include-apply-rescale},tosa-to-tensor,tosa-to-scf)"
)
_FROM_TORCH = "--torch-backend-to-linalg-on-tensors-backend-pipeline"
LOWERINGS = {
    "tosa": f"mlir-opt FILE --pass-pipeline='builtin.module({TOSA_PASSES},canonicalize)'",
    "torch": f"iree-opt FILE --torchdynamo-export-to-torch-backend-pipeline {_FROM_TORCH}",
    "onnx": f"iree-opt FILE --torch-onnx-to-torch-backend-pipeline {_FROM_TORCH}",
    "stablehlo": "iree-opt FILE --iree-stablehlo-input-transformation-pipeline",
}
"""The dialects of front ends, each with the command that turns it into ops on which MLIR bufferizes."""
_ALIAS_USE = re.compile(r'"(?:[^"\\]|\\.)*"|([#!][\w$-]+)(?![\w$.<-])')
_DEFINES, _ENDS_ARGUMENT = re.compile(r"\s*="), re.compile(r"\s*[,)]")
_make = tuple.__new__
"""It makes a named tuple in half the time, which counts at one for each token."""


class Parser:
    """Parses one source into a tree of `ParsedOp`."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.grammar = current_grammar()
        self.state = self.grammar.parser.parse_interactive("")
        self.file = File()
        self.resources = ""
        self.types: dict[str, Type] = {}
        self.fed: list[Token] = []  # the tokens since the last op's name, kept to explain an error
        self.expanded = len(source.text)  # the text's length once each alias is written out
        self.alias_lengths: dict[str, int] = {}
        self.alias_in_hand: tuple[str, int] | None = None

    def parse(self) -> list[ParsedOp]:
        self._check_size(Span(self.source, 0, 0))
        reset = FILE.set(self.file)
        try:
            for kind, start, end in tokens(self.source, whole_types=True, known=self.file.dictionaries):
                if token := self._classify(kind, _make(Span, (self.source, start, end))):
                    if kind == "VALUE" and lacks_comma(self.fed[-2:], token):
                        self._feed(Token("COMMA", ",", token.span))
                    ops = self._feed(token)
            needed = set(_ALIAS_USE.findall(" ".join(self.source.locations.values())))
            for name in sorted(needed & self.file.aliases.keys() - self.source.locations.keys()):
                self.source.locations[name] = attribute_text(self.file.aliases[name])
            return ops  # type: ignore[no-any-return]
        finally:
            FILE.reset(reset)

    def _feed(self, token: Token) -> Any:
        try:
            result = self.state.parser_state.feed_token(token, token.type == "$END")  # type: ignore[arg-type]
        except UnexpectedToken:
            raise self._unexpected(token) from None
        self.file.last = token.span
        self.fed.append(token)
        return result

    def _classify(self, kind: str, span: Span) -> Token | None:
        text = self.source.text[span.start : span.end]
        match kind:
            case "mark":
                return _make(Token, (self.grammar.literals[text], text, span))
            case "VALUE" | "INTEGER":
                return _make(Token, (kind, text, span))
            case "whole_type":
                if text not in self.types:
                    head, element = re.split(r"(?=b?f\d|i\d|index)", text[:-1], maxsplit=1)
                    self.types[text] = shaped_type(head, scalar_type(element) or INDEX, (), span)
                return Token("TYPE", self.types[text], span)
            case "known_dictionary":
                for alias in filter(None, _ALIAS_USE.findall(text)):
                    self.expanded += self.alias_lengths.get(alias, 0)
                self._check_size(span)
                return Token("DICTIONARY", self.file.dictionaries[text], span)
            case "groups":
                return Token("ARRAY", groups(text), span)
            case "word":
                return self._word(text, span)
            case "sigil":
                return self._sigil(text, span)
            case "opaque":
                return self._opaque(text, span, is_type=text.startswith(("complex", "tuple")))
            case "location":  # like mlir-opt, we print no locations unless one is an attribute's value
                is_value = bool(self.fed) and self.fed[-1].span.text in ("=", "[", ",")
                is_alias = is_value and len(self.fed) > 1 and self.fed[-2].type == "ATTRIBUTE_ALIAS"
                if is_alias:
                    self.source.locations[self.fed[-2].value] = text
                elif self.fed and not is_value:
                    values = (token for token in reversed(self.fed) if token.type == "VALUE")
                    is_argument = _ENDS_ARGUMENT.match(self.source.text, span.end)
                    owner = next(values, self.fed[-1]) if is_argument else self.fed[-1]
                    self.source.locations.setdefault(owner.span.end, text)
                return self._opaque(text, span, strict=not is_alias) if is_value else None
            case "resources":
                self.resources = f"{self.resources}\n{text}" if self.resources else text
                return None
        return Token("$END" if kind == "end" else kind, text, span)

    def _word(self, text: str, span: Span) -> Token:
        wanted = self.state.choices()  # type: ignore[no-untyped-call]
        if (keyword := self.grammar.literals.get(text)) in wanted:
            return Token(keyword or "", text, span)
        names = (text, f"func.{text}", f"builtin.{text}") if "_OP" in wanted else ()
        if form := next(filter(None, map(FORMS.table.get, names)), None):
            self._end_alias(span)
            self._feed(Token("_OP", text, span))
            return Token(self.grammar.heads[form.grammar], text, span)
        if "TYPE" in wanted and (type := scalar_type(text)):
            return Token("TYPE", type, span)
        return Token("NAME", text, span)

    def _sigil(self, text: str, span: Span) -> Token:
        """`#name` and `!name` are aliases. With a dot or brackets, they belong to a dialect."""
        is_type = text[0] == "!"
        if "." in text or "<" in text:
            return self._opaque(text, span, is_type)
        follows_colon = bool(self.fed) and self.fed[-1].span.text == ":"  # as in `@g : !type = dense<0>`
        if _DEFINES.match(self.source.text, span.end) and not follows_colon:
            self._end_alias(span)
            self.alias_in_hand = (text, self.expanded + span.start)
            return Token("TYPE_ALIAS" if is_type else "ATTRIBUTE_ALIAS", text, span)
        return Token("TYPE" if is_type else "ATTRIBUTE", self._expand(text, span), span)

    def _opaque(self, text: str, span: Span, is_type: bool = False, strict: bool = True) -> Token:
        def written_out(match: re.Match[str]) -> str:
            if match[1] and (strict or match[1] in self.file.aliases):
                return attribute_text(self._expand(match[1], span))
            return match[0]

        text = _ALIAS_USE.sub(written_out, text)
        if '"' not in text:  # equal attributes should compare equal, however they were spaced
            text = re.sub(r"(?<=<) | (?=>(?!=))", "", " ".join(re.sub(r"//.*", "", text).split()))
        if is_type:
            return Token("TYPE", OpaqueType(text), span)
        return Token("ATTRIBUTE", OpaqueAttr(text), span)

    def _expand(self, name: str, span: Span) -> Any:
        if name not in self.file.aliases:
            raise Error(f"undefined symbol alias id '{name[1:]}'", span)
        self.expanded += self.alias_lengths.get(name, 0)
        self._check_size(span)
        return self.file.aliases[name]

    def _end_alias(self, span: Span) -> None:
        if self.alias_in_hand:
            name, start = self.alias_in_hand
            self.alias_lengths[name] = self.expanded + span.start - start
            self.alias_in_hand = None

    def _check_size(self, span: Span) -> None:
        if len(self.source.text) > limits.file_size:
            raise LimitError(f"the input is too long: {limits.describe('file_size')}", span)
        if self.expanded - len(self.source.text) > limits.alias_size:
            limit = limits.describe("alias_size")
            raise LimitError(f"the input is too long once its aliases are written out: {limit}", span)

    def _unexpected(self, token: Token) -> Error:
        wanted = self._acceptable()
        starts_op = "_OP" in wanted
        if starts_op and token.type == "NAME":
            return _unknown_op(token)
        found = "the end of the file" if token.type == "$END" else f"'{token.span.text[:40]}'"
        error = Error(f"expected {self._describe(wanted, starts_op)}, but found {found}", token.span)
        if self.fed and (token.type == "$END" or self.fed[-1].span.line < token.span.line) and not starts_op:
            last = self.fed[-1].span  # what is missing belongs at the end of the line before
            error.span = Span(self.source, last.end, last.end)
        return error

    def _acceptable(self) -> set[str]:
        """The terminals that could have come next. The failed step has spoiled the state, so replay."""
        reset = FILE.set(File(last=self.file.last))
        try:
            state = self.grammar.parser.parse_interactive("")
            for token in self.fed:
                state.feed_token(token)  # type: ignore[arg-type]
        finally:
            FILE.reset(reset)
        return set(state.accepts())  # type: ignore[no-untyped-call]

    def _describe(self, wanted: Collection[str], starts_op: bool) -> str:
        if starts_op:
            return "an op" + (" or '}'" if "RBRACE" in wanted else "")
        if "ATTRIBUTE" in wanted:
            return "an attribute"
        if "TYPE" in wanted and "VALUE" not in wanted:
            return "a type"
        marks = {terminal: f"'{text}'" for text, terminal in self.grammar.literals.items()}
        options = sorted(text for terminal, text in (marks | _DESCRIPTIONS).items() if terminal in wanted)
        return listed(options, "or")


class UnknownOp(Error):
    """An op is in a custom form that we cannot read, although its generic form would do."""


def _unknown_op(token: Token) -> Error:
    name = token.value
    if (dialect := name.partition(".")[0]) in LOWERINGS:
        return _not_lowered(token, dialect)
    nearest = max(DEFINITIONS, key=lambda known: _likeness(name, known))
    problem = f"is unknown; the nearest known op is '{nearest}'" if name != nearest else "has no custom form"
    hint = "any op can be read in the generic form, which `mlir-opt --mlir-print-op-generic` prints"
    return UnknownOp(f"custom op '{name}' {problem}", token.span).note(hint)


def _not_lowered(token: Token, dialect: str) -> Error:
    name, text = token.value, token.span.source.text
    kind = UnknownOp if dialect == "tosa" else Error  # mlir-opt does not know the others either
    problem = f"is from the {dialect} dialect, which must be lowered to linalg first"
    error = kind(f"custom op '{name}' {problem}", token.span)
    if 'torch.operator "onnx.' in text:
        dialect = "onnx"
    if re.search(r"= linalg\.", text) or name in ("tosa.custom", "stablehlo.custom_call"):
        hint = "the usual lowering seems to leave this op behind, so running it again may not help"
        return error.note(hint)
    error.note(f"this command does that: {LOWERINGS[dialect]}")
    return error if dialect == "tosa" else error.note("`pip install iree-base-compiler` gives you iree-opt")


def _likeness(a: str, b: str) -> tuple[float, int]:
    """Of two names that are equally alike, the one with more letters in the same place wins."""
    return difflib.SequenceMatcher(None, a, b).ratio(), sum(map(str.__eq__, a, b))
