"""What `func.func`, `gpu.func` and `transform.named_sequence` share: a name, a signature and a body."""

from collections.abc import Sequence
from typing import Any

from mlirlab.interfaces.ods import DICTIONARY, FUNCTION_TYPE, STRING, array_of, maybe, require
from mlirlab.ir import Attribute, DictAttr, FunctionType, Op, Region, SymbolRef, Type
from mlirlab.ir.types import result_list
from mlirlab.syntax.forms import Form
from mlirlab.syntax.lexer import Token, unquote
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft
from mlirlab.syntax.tree import Argument

SIGNATURE = 'SYMBOL arguments ["->" (arguments | plain_type)]'
ARGUMENT_ATTRIBUTES = dict.fromkeys(["arg_attrs", "res_attrs"], maybe(array_of(DICTIONARY)))
SIGNATURE_PROPERTIES = {"function_type": FUNCTION_TYPE, **ARGUMENT_ATTRIBUTES}
FUNCTION_PROPERTIES = {"sym_name": STRING, "sym_visibility": maybe(STRING), **SIGNATURE_PROPERTIES}
VISIBILITIES = ("public", "private", "nested")


def read_signature(
    draft: Draft, name: Token, arguments: Sequence[Argument], results: Any
) -> dict[str, Attribute]:
    results = [Argument(None, results)] if isinstance(results, Type) else results or []
    if any(result.name for result in results):
        raise draft.error("expected types after '->'")
    signature = FunctionType(tuple(a.type for a in arguments), tuple(r.type for r in results))
    attrs: dict[str, Attribute] = {"sym_name": unquote(name), "function_type": signature}
    for key, items in (("arg_attrs", arguments), ("res_attrs", results)):
        if any(item.attrs for item in items):
            attrs[key] = tuple(DictAttr.of(item.attrs or {}) for item in items)
    return attrs


def write_signature(printer: Printer, op: Op) -> str:
    signature = op.attrs["function_type"]
    inputs = _annotated(signature.inputs, op.attrs.get("arg_attrs"))
    if op.regions[0].blocks:
        pairs = zip(op.body.arguments, inputs, strict=False)
        inputs = [f"{printer.value(value)}: {text}{printer.location(value)}" for value, text in pairs]
    text = f" {SymbolRef((op.attrs['sym_name'],))}({', '.join(inputs)})"
    results = _annotated(signature.results, op.attrs.get("res_attrs"))
    if results != _annotated(signature.results, None):
        return f"{text} -> ({', '.join(results)})"
    return f"{text} -> {result_list(signature.results)}" if results else text


def _annotated(types: Sequence[Type], attrs: Sequence[DictAttr] | None) -> list[str]:
    return [f"{type} {attrs[i]}" if attrs and attrs[i].entries else str(type) for i, type in enumerate(types)]


def function_form(dialect: str, terminator: str | None = None) -> Form:
    """`terminator` is the op that may be left out at the end of a function without results."""

    def read(
        draft: Draft, visibility: Any, name: Token, arguments: Any, results: Any, extra: Any, blocks: Any
    ) -> Op:
        attrs = (extra or {}) | read_signature(draft, name, arguments, results)
        if visibility:
            attrs["sym_visibility"] = visibility.value
        if blocks is None:
            return draft.make((), attrs, [Region()])
        body = draft.region(blocks, arguments, terminator)
        if not body.blocks:
            raise draft.error("expected non-empty function body")
        return draft.make((), attrs, [body])

    def write(printer: Printer, op: Op) -> str:
        visibility = f" {op.attrs['sym_visibility']}" if "sym_visibility" in op.attrs else ""
        attrs = printer.attrs(op, *FUNCTION_PROPERTIES, keyword="attributes")
        body = printer.region(op.regions[0]) if op.regions[0].blocks else ""
        return visibility + write_signature(printer, op) + attrs + body

    return Form(f'[NAME] {SIGNATURE} ["attributes" dictionary] [region]', read, write, dialect)


def verify_function(op: Op, extra_arguments: bool = False) -> None:
    signature = op.attrs["function_type"]
    visibility = op.attrs.get("sym_visibility", "public")
    require(visibility in VISIBILITIES, op, f"visibility expected to be one of {', '.join(VISIBILITIES)}")
    for key, types in (("arg_attrs", signature.inputs), ("res_attrs", signature.results)):
        attrs = op.attrs.get(key, [DictAttr()] * len(types))
        if len(attrs) != len(types):
            raise op.error(f"expects {len(types)} elements in '{key}', but got {len(attrs)}")
        names = [name for dictionary in attrs for name, _ in dictionary.entries]
        if not all("." in name for name in names):
            raise op.error("arguments and results may only have dialect attributes")
    if not op.regions[0].blocks:
        require(visibility != "public", op, "symbol declaration cannot have public visibility")
        return
    found = tuple(argument.type for argument in op.body.arguments)
    matches = signature.inputs == (found[: len(signature.inputs)] if extra_arguments else found)
    require(matches, op, f"entry block must have arguments to match function signature {signature}")


def verify_return(op: Op) -> None:
    assert op.parent
    name, expected = op.parent.attrs["sym_name"], op.parent.attrs["function_type"].results
    problem = f"has {len(op.operands)} operands, but enclosing function (@{name}) returns {len(expected)}"
    require(len(op.operands) == len(expected), op, problem)
    for number, (value, type) in enumerate(zip(op.operands, expected, strict=True)):
        problem = f"('{value.type}') doesn't match function result type ('{type}') in function @{name}"
        require(value.type == type, op, f"type of return operand {number} {problem}")
