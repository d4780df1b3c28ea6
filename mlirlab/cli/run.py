"""`mlirlab run`: run a function on arrays from files, or on made-up ones."""

from __future__ import annotations

import argparse
import contextlib
import io
import sys
import zipfile
from typing import Any

import numpy as np

import mlirlab
from mlirlab.cli.files import read_source, write_output
from mlirlab.cli.programs import add_real_option, read_program
from mlirlab.interfaces.semantics.constants import with_made_up_constants
from mlirlab.interfaces.semantics.values import shape_text
from mlirlab.ir import Error, count, is_memref
from mlirlab.runtime.arguments import find_function
from mlirlab.tools import real
from mlirlab.tools.check.inputs import make_call


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="an MLIR file, or - for standard input")
    parser.add_argument(
        "arguments",
        nargs="*",
        metavar="ARGUMENT",
        help="a number, a .npy file, or a .npz file with several; those that are missing are made up",
    )
    parser.add_argument("--function", metavar="NAME", help="default: main, or else a public function")
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="save the outputs in this .npz file, or the only one in a .npy"
    )
    add_real_option(parser)


def run(args: argparse.Namespace) -> int:
    if args.output and not args.output.endswith((".npy", ".npz")):
        raise Error(f"cannot tell the format of '{args.output}': end it in .npy or .npz")
    module = read_program(read_source(args.file), real.require() if args.real else None)
    module, elided = with_made_up_constants(module)
    call = make_call(module, args.function, [array for word in args.arguments for array in _load(word)])
    if elided:
        print(
            f"note: the file lacks the bytes of {count(elided, 'constant')}, so they were made up",
            file=sys.stderr,
        )
    if call.made_up:
        print(
            f"note: @{call.function} runs on made-up numbers for {', '.join(call.made_up)}", file=sys.stderr
        )
    results = mlirlab.run(module, call.function, *call.arguments)
    outputs = {f"out{number}": result for number, result in enumerate(results)}
    titles = [f"result {number}" for number in range(len(results))]
    for parameter, array in zip(
        find_function(module, call.function).body.arguments, call.arguments, strict=True
    ):
        if is_memref(parameter.type):
            outputs[f"arg{parameter.index}"] = array
            titles.append(f"{parameter!r} afterwards")
    for title, array in zip(titles, outputs.values(), strict=True):
        if np.ma.is_masked(array):
            print(f"note: {title} has elements that were never written", file=sys.stderr)
        if not args.output:
            print(
                f"{title}, {shape_text(np.shape(array))} of {array.dtype}:\n{array}"
                if np.ndim(array)
                else f"{title}: {array}"
            )
    if args.output:
        _save(args.output, outputs)
    return 0


def _load(word: str) -> list[Any]:
    """Of a `.npz` file, the arrays in order, but for those called `out...`: that is what `-o` saves."""
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return [number(word)]
    try:
        loaded = np.load(word)
        if isinstance(loaded, np.ndarray):
            return [loaded]
        with loaded:
            return [loaded[name] for name in loaded if not name.startswith("out")]
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise Error(f"'{word}' is neither a number nor a .npy or .npz file of numbers") from None


def _save(path: str, outputs: dict[str, Any]) -> None:
    file, arrays = io.BytesIO(), {name: np.ma.filled(array, 0) for name, array in outputs.items()}
    if path.endswith(".npz"):
        np.savez(file, **arrays)  # type: ignore[arg-type]
    elif len(arrays) == 1:
        np.save(file, arrays.popitem()[1])
    else:
        raise Error(f"a .npy file holds one array, and there are {len(arrays)}: end the name in .npz")
    write_output(path, file.getvalue())
