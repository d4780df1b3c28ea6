"""`mlirlab explain`: why each copy is there, as text or as a page."""

import argparse
import gc
import json
import os
import sys
from collections.abc import Iterator
from typing import Any

import mlirlab
from mlirlab.cli.files import read_source, write_output
from mlirlab.cli.passes import parse_options
from mlirlab.cli.programs import (
    add_bufferize_options,
    add_files,
    add_real_option,
    lacks_its_script,
    read_program,
)
from mlirlab.ir import Error, Module, Source
from mlirlab.ir.collector import collector_paused
from mlirlab.syntax.pieces import late_start, programs
from mlirlab.syntax.scripts import scripts_in
from mlirlab.tools import explanation, real
from mlirlab.tools.account.account import Account, account
from mlirlab.tools.account.lifetimes import Heap, heap
from mlirlab.tools.fix.arguments import overwritten
from mlirlab.tools.fix.repairs import faults_of_script
from mlirlab.tools.real.opinion import in_words, other_passes, real_count, second_opinion


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files(parser, "write here; a name that ends in .html gives an offline page")
    parser.add_argument(
        "--top", type=int, default=explanation.TOP, metavar="N", help="show N causes (default: %(default)s)"
    )
    parser.add_argument(
        "--all", action="store_true", help="show every allocation and copy, and why the other writes are safe"
    )
    parser.add_argument(
        "--function", metavar="NAME", help="show only what this function allocates and copies"
    )
    parser.add_argument(
        "--group-by",
        choices=["cause", "source"],
        default="cause",
        help="with source, by the line of the model that each op's loc(...) names (default: cause)",
    )
    parser.add_argument(
        "--transform-interpreter", action="store_true", help="apply the file's transform script first"
    )
    parser.add_argument("--json", action="store_true", help="print every allocation and copy as data")
    add_bufferize_options(parser)
    add_real_option(parser, "show its own decisions too, and read or run what we do not know")
    parser.epilog = "Exit status: 1 if the file cannot be read, and 0 once it is explained."


@collector_paused()
def run(args: argparse.Namespace) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # only small programs are run, and idle threads spin
    write_output(args.output, _answer(args))
    gc.freeze()  # or the collector would look at every op just before the process ends
    return 0


def _answer(args: argparse.Namespace) -> str:
    source, options = read_source(args.file), parse_options(args.options)
    if args.top < 0:
        raise Error("--top needs a number that is not negative")
    mlir_opt = real.require(args.mlir_release) if args.real else None
    if warning := late_start(source):
        print(f"warning: {warning}", file=sys.stderr)
    pieces = programs(source, input_of="one-shot-bufferize")
    if args.transform_interpreter:
        modules = [_after_script(piece, args.mlir_release, mlir_opt) for piece in pieces]
    else:
        modules = [read_program(piece, mlir_opt) for piece in pieces]
    wholes = [account(module, args.mlir_release, **options) for module in modules]
    accounts = _within(wholes, args.function.removeprefix("@")) if args.function else wholes
    unapplied = (
        []
        if args.transform_interpreter
        else [
            piece
            for piece, module in zip(pieces, modules, strict=True)
            if scripts_in(module) or lacks_its_script(module, piece)
        ]
    )
    if args.json:
        return _as_json(_data(accounts, mlir_opt, bool(unapplied)))
    headings = [f"From line {piece.first_line}" if len(pieces) > 1 else "" for piece in pieces]
    answers = []
    for piece, one in zip(pieces, accounts, strict=True):
        answer = (
            [*second_opinion(one.analysis, mlir_opt), *other_passes(one.analysis, mlir_opt)]
            if mlir_opt
            else []
        )
        if piece in unapplied:
            answer += _on_the_script(piece, one, mlir_opt)
        answers.append(answer)
    if (args.output or "").lower().endswith((".html", ".htm")):
        from mlirlab_widgets.pages.report import report  # text alone should not wait for the widgets

        return report(f"Copies in {source.name}", list(zip(headings, accounts, wholes, answers, strict=True)))
    paragraphs, top = [], None if args.all else args.top
    for heading, part, whole, answer in zip(headings, accounts, wholes, answers, strict=True):
        if args.group_by == "source":
            paragraphs += [
                heading,
                explanation.miscompile(whole, top),
                "\n".join([explanation.headline(part), *answer]),
            ]
            paragraphs.append(explanation.by_source(part, top, None if args.all else explanation.EXAMPLES))
        else:
            paragraphs += [heading, *explanation.explain(part, top=top, whole=whole, opinion=answer)]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _after_script(piece: Source, release: int, mlir_opt: real.MlirOpt | None) -> Module:
    """The program that the script leaves, without the script."""
    if mlir_opt:
        module = mlir_opt.bring_in(piece, "--transform-interpreter")
    else:
        try:
            result = mlirlab.apply_script(mlirlab.parse(piece), release)
        except Error as error:
            raise error.note("with --real, an installed mlir-opt runs the script") from None
        for warning in result.warnings:
            print(warning, file=sys.stderr)
        module = result.module
    for script in scripts_in(module):
        script.erase()
    return module


def _on_the_script(piece: Source, written: Account, mlir_opt: real.MlirOpt | None) -> Iterator[str]:
    if not scripts_in(written.analysis.module):  # of one that was read, the explanation tells by itself
        yield f"{explanation.UNAPPLIED_SCRIPT} mlirlab cannot read this script, so add --real too."
    if mlir_opt:
        try:
            module = _after_script(piece, mlir_opt.release, mlir_opt)
            left = real_count(mlirlab.analyze(module, **written.analysis.settings), mlir_opt)
            yield f"After it has run the transform script, {mlir_opt.name} leaves {in_words(left)}."
        except Error as error:
            yield f"The transform script could not be run: {error.message}."


def _within(accounts: list[Account], function: str) -> list[Account]:
    ops = (op for one in accounts for op in one.analysis.module.walk() if "function_type" in op.attrs)
    if not any(op.attrs.get("sym_name") == function for op in ops):
        raise Error(f"the program has no function @{function}")
    return [one.within(function) for one in accounts]


def _data(accounts: list[Account], mlir_opt: real.MlirOpt | None, has_script: bool) -> dict[str, Any]:
    """The pieces of a file are listed together. Their lines tell them apart."""
    parts = [one.data() for one in accounts]
    data = parts[0]
    for key in "copies", "allocations":
        data[key] = [entry for part in parts for entry in part[key]]
    data["complete"] = all(part["complete"] for part in parts)
    data["refused"] = any(part["refused"] for part in parts)
    data["unapplied_script"] = has_script
    data["overwritten_arguments"] = [
        {"function": it.owner.attrs["sym_name"], "number": it.index, "name": repr(it)}
        for one in accounts
        for it in overwritten(one)
    ]
    data["sources"] = [
        {
            "file": frame.file,
            "line": frame.line,
            "copied": part.copied.number,
            "allocated": part.allocated.number,
        }
        for one in accounts
        for frame, part in one.by_source().items()
        if frame
    ]
    freed = [explanation.deallocated(one) for one in accounts]
    data["totals"] = _summed([heap(one)[0] for one in accounts])
    data["after_deallocation"] = _summed([totals for totals, _ in freed])
    data["upper_bound"] = any(map(explanation.has_branches, accounts))
    data["linalg_copies"] = sum(one.written_by("linalg.copy").count for one in accounts)
    problems = []
    for one in accounts:
        problems += [*faults_of_script(one), *explanation.problems(one.analysis)]
    problems += [warning for _, warnings in freed for warning in warnings]
    data["warnings"] = [{"line": one.span and one.span.line, "message": one.message} for one in problems]
    if has_script:
        data["warnings"].append({"line": None, "message": explanation.UNAPPLIED_SCRIPT})
    if mlir_opt:
        try:
            counts = [real_count(one.analysis, mlir_opt) for one in accounts]
            data["real"] = {key: sum(count[key] for count in counts) for key in ("copies", "allocations")}
        except Error as error:
            data["real"] = {"copies": None, "allocations": None, "error": error.message}
    return data


def _as_json(data: dict[str, Any]) -> str:
    """Each entry of a list gets a line. That suits grep, and is far quicker to write than nested indents."""
    encode, lines = json.JSONEncoder(ensure_ascii=False).encode, []
    for key, value in data.items():
        if isinstance(value, list) and value:
            lines.append(f" {encode(key)}: [\n  " + ",\n  ".join(map(encode, value)) + "\n ]")
        else:
            lines.append(f" {encode(key)}: {encode(value)}")
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _summed(heaps: list[Heap]) -> dict[str, int | None]:
    """The pieces run one after another, so the peak is that of the largest."""
    columns = dict(zip(Heap._fields, zip(*heaps, strict=True), strict=True))
    return {
        key: None if None in row else (max if key == "peak" else sum)(row) for key, row in columns.items()
    }
