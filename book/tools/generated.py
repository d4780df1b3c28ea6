"""The parts of the book that are computed from the code, as Markdown."""

from __future__ import annotations

import argparse
import importlib
import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Iterable

import mlirlab
import mlirlab_widgets
from book.tools.api import reference
from book.tools.lesson_map import lesson_map
from book.tools.markdown import code_list, sentence, table
from book.tools.notices import licences
from mlirlab.cli.main import COMMANDS
from mlirlab.diagrams.palette import PALETTE
from mlirlab.ir import DEFINITIONS, TypeConstraint
from mlirlab.ir.limits import Limits


def supported_ops() -> str:
    mlirlab.parse("")  # loads the dialects
    dialects = defaultdict(list)
    for name, definition in sorted(DEFINITIONS.items()):
        constraints = (
            ", ".join(_ports(group.items())) for group in (definition.operands, definition.results)
        )
        dialects[name.partition(".")[0]].append([f"`{name}`", *constraints, code_list(definition.properties)])
    head = ["Op", "Operands", "Results", "Attributes"]
    contents = ", ".join(f"[{dialect}](#{dialect}) ({len(rows)})" for dialect, rows in dialects.items())
    sections = (f"## {dialect}\n\n{table(head, rows)}" for dialect, rows in dialects.items())
    return "\n".join([f"The dialects are {contents}.\n", *sections])


def _ports(constraints: Iterable[tuple[str, TypeConstraint]]) -> list[str]:
    return [
        f"`{name}`{ {'optional': '?', 'many': '…'}.get(constraint.count, '') }"
        for name, constraint in constraints
    ]


def palette() -> str:
    swatch = '<span style="background:{0.hex};color:#000;padding:0 .5em;border-radius:4px">{0.sign}</span>'
    rows = [[swatch.format(colour), f"`{tone}`", colour.meaning] for tone, colour in PALETTE.items()]
    return table(["Sign", "Tone", "Meaning"], rows)


def limits() -> str:
    source = inspect.getsource(Limits)
    fields = re.findall(r'(\w+): int = (\S+)\s+"""(.*?)\."""', source)
    return table(["Limit", "Default", "Counts"], [[f"`{n}`", f"{int(v):,}", text] for n, v, text in fields])


def commands() -> str:
    sections = []
    for name, (module, summary) in COMMANDS.items():
        parser = argparse.ArgumentParser(f"mlirlab {name}", add_help=False)
        importlib.import_module(f"mlirlab.cli.{module}").add_arguments(parser)
        sections.append(_command(parser, summary, "##"))
    return "\n".join(sections)


def _command(parser: argparse.ArgumentParser, summary: str, level: str) -> str:
    """A command's arguments as a table, or its subcommands. argparse has no public way to list them."""
    text = f"{level} {parser.prog}\n\n{sentence(summary)}\n\n"
    actions = [each for each in parser._actions if each.dest != "help" and each.help != argparse.SUPPRESS]
    for group in (each for each in actions if isinstance(each, argparse._SubParsersAction)):
        summaries = {choice.dest: choice.help or "" for choice in group._choices_actions}
        inner = (_command(command, summaries[name], f"{level}#") for name, command in group.choices.items())
        return text + "\n".join(inner)
    places = [_spelled(each) for each in actions if not each.option_strings]
    usage = " ".join([parser.prog, *places])
    if len(places) < len(actions):
        usage += " [options]"
    rows = [[f"`{_spelled(each)}`", _help(each)] for each in actions]
    return f"{text}```text\n{usage}\n```\n\n{table(['Argument', 'Meaning'], rows) if rows else ''}"


def _spelled(action: argparse.Action) -> str:
    value = "|".join(map(str, action.choices or ())) or str(action.metavar or action.dest.upper())
    if not action.option_strings:
        return f"[{value}]" if action.nargs in ("?", "*") else value
    flag = action.option_strings[0]
    if action.dest == "passes":  # as in mlir-opt, a pass needs no options, and takes them only after `=`
        return flag
    return flag if action.nargs == 0 else f"{flag} {value}"


def _help(action: argparse.Action) -> str:
    """Help is plain text, so nothing in it may act as Markdown, or become a long dash or a curly quote."""
    text = (action.help or "") % vars(action)
    return re.sub(r"""(=?"[^"]*"|'[^' ]* [^']*-'|--[\w-]+)""", r"`\1`", re.sub(r"[<*]", r"\\\g<0>", text))


PARTS: dict[str, Callable[[], str]] = {
    "palette": palette,
    "limits": limits,
    "licences": licences,
    "lesson-map": lesson_map,
    "supported-ops": supported_ops,
    "commands": commands,
    "mlirlab": lambda: reference(mlirlab),
    "mlirlab_widgets": lambda: reference(mlirlab_widgets),
    "panels": lambda: reference(mlirlab_widgets.panels),
}
"""A page asks for one of these with a line such as `<!-- generated: commands -->`."""
