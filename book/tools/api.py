"""The Python API's entries: each public name, from its signature and docstring."""

from __future__ import annotations

import ast
import dataclasses
import inspect
import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from types import ModuleType
from typing import Any

from book.tools.markdown import code_list, table
from mlirlab_widgets import Widget

WIDTH = 100
"""A longer signature gets a line for each parameter."""


def reference(package: ModuleType) -> str:
    """A table of the package's public names, then an entry for each."""
    everything = {name: getattr(package, name) for name in sorted(package.__all__, key=str.casefold)}
    public = {name: thing for name, thing in everything.items() if not inspect.ismodule(thing)}
    rows = [[f"[`{name}`](#{_label(name)})", _first_sentence(thing)] for name, thing in public.items()]
    return "\n".join([table(["Name", "In short"], rows), *map(_entry, public, public.values())])


def _label(name: str) -> str:
    return f"api-{name.lower().replace('_', '-')}"


def _first_sentence(thing: Any) -> str:
    return re.split(r"(?<=\.)\s+(?=[A-Z`])", " ".join((inspect.getdoc(thing) or "").split()))[0]


def _entry(name: str, thing: Any) -> str:
    parts = [f"({_label(name)})=\n### {name}"]
    if callable(thing):
        parameters = _parameters(thing)
        call = f"{name}({', '.join(parameters)})"
        if len(call) > WIDTH:
            call = "".join([f"{name}(\n", *(f"    {each},\n" for each in parameters), ")"])
        parts.append(f"```python\n{call}\n```")
    parts.append(inspect.getdoc(thing) or "")
    if inspect.isfunction(thing):
        parts.append(_returns(thing))
    elif inspect.isclass(thing) and Widget not in thing.__mro__[1:]:  # a widget's methods are its own affair
        parts.append(_members(thing))
    return "\n\n".join(filter(None, parts)) + "\n"


def _returns(function: Any) -> str:
    """A link to the kind of result. If the page does not describe that kind, the build fails."""
    scope = inspect.unwrap(function).__globals__
    (definition,) = ast.parse(inspect.getsource(function)).body
    assert isinstance(definition, ast.FunctionDef)
    annotation = ast.unparse(definition.returns) if definition.returns else ""
    for word in re.findall(r"\w+", annotation):
        if inspect.isclass(scope.get(word)) and scope[word].__module__.startswith("mlirlab."):
            link = f"[`{word}`](#{_label(f'{word}-result')})"
            return f"Returns a list of {link}." if annotation.startswith("list") else f"Returns {link}."
    return ""


def _members(kind: type) -> str:
    members = dict(_attributes(kind)) | dict(_methods(kind))
    rows = [[f"`.{name}`", " ".join(text.split())] for name, text in members.items() if text]
    plain = code_list(f".{name}" for name, text in members.items() if not text)
    described = table(["Member", "Meaning"], rows) if rows else ""
    return f"It has {plain}{', and these:' if rows else '.'}\n\n{described}" if plain else described


def _attributes(kind: type) -> Iterator[tuple[str, str]]:
    """A dataclass's fields, and the attributes that have a string under them."""
    body = _body(kind)
    start: list[Any] = next((each.body for each in body if getattr(each, "name", "") == "__init__"), [])
    for statement, below in pairwise([*body, *start, None]):
        if isinstance(statement, ast.AnnAssign | ast.Assign):
            target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            name = ast.unparse(target).removeprefix("self.")
            text = str(getattr(below.value, "value", "")) if isinstance(below, ast.Expr) else ""
            if name.isidentifier() and name[0] != "_" and (text or dataclasses.is_dataclass(kind)):
                yield name, text


def _methods(kind: type) -> Iterator[tuple[str, str]]:
    """Properties, and the methods that have a docstring."""
    for name, member in vars(kind).items():
        if isinstance(member, property) and name[0] != "_":
            yield name, member.__doc__ or ""
        elif inspect.isfunction(member) and member.__doc__ and name[0] != "_":
            yield f"{name}({', '.join(_parameters(member))})", member.__doc__


def _body(kind: type) -> list[Any]:
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(kind))).body
    assert isinstance(definition, ast.ClassDef)
    return definition.body


def _parameters(function: Any) -> list[str]:
    """Without types. A default that is no plain value, such as a table of rules, shows as `...`."""
    shown: list[str] = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.KEYWORD_ONLY and not any(earlier.startswith("*") for earlier in shown):
            shown.append("*")
        text = str(each.replace(annotation=each.empty))
        shown.append(f"{each.name}=..." if "=<" in text or len(text) > 50 else text)
    return [text for text in shown if text != "self"]
