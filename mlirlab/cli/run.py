"""`mlirlab run`: run a function on arrays from files, or on made-up ones."""

import argparse
import contextlib
import io
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirlab.cli.check import announced
from mlirlab.cli.files import read_arrays, read_source, write_output
from mlirlab.cli.programs import add_files, add_launch_options, add_real_option, to_run
from mlirlab.interfaces.semantics.constants import with_made_up_constants
from mlirlab.interfaces.semantics.values import shape_text
from mlirlab.ir import Error, Op, count
from mlirlab.runtime.arguments import find_function
from mlirlab.runtime.progress import Progress
from mlirlab.runtime.racing import races_in
from mlirlab.runtime.record import Detail
from mlirlab.runtime.running import Outcome
from mlirlab.tools import real
from mlirlab.tools.check.comparison import Side
from mlirlab.tools.check.inputs import make_call
from mlirlab.tools.launches import with_launches


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files(parser, "save the outputs in this .npz file, or the only one in a .npy")
    parser.add_argument(
        "arguments",
        nargs="*",
        metavar="ARGUMENT",
        help="a number, a .npy file, or a .npz file with several; those that are missing are made up",
    )
    parser.add_argument("--function", metavar="NAME", help="default: main, or else a public function")
    add_real_option(parser, "read and run what mlirlab cannot")
    add_launch_options(parser)
    parser.epilog = (
        "Exit status: 1 if the program fails, has a race, or has an undefined element to be saved."
    )


def run(args: argparse.Namespace) -> int:
    if args.output and not args.output.endswith((".npy", ".npz")):
        raise Error(f"cannot tell the format of '{args.output}': end it in .npy or .npz")
    program = with_launches(to_run(read_source(args.file), args.real), args.grid, args.block)
    module, elided = with_made_up_constants(program)
    call = make_call(module, args.function, [array for word in args.arguments for array in _load(word)])
    if elided:
        _note(f"the file lacks the bytes of {count(elided, 'constant')}, so they were made up")
    if call.made_up:
        _note(f"@{call.function} runs on made-up numbers for {', '.join(call.made_up)}")
    with announced(args.real, module):
        outcome, has_raced = _outcome(find_function(module, call.function), call.arguments, args.real)
    outputs = {(f"out{number}", f"result {number}"): array for number, array in enumerate(outcome.returned())}
    for number, contents in outcome.buffers.items():
        parameter = outcome.function.body.arguments[number]
        outputs[f"arg{number}", f"{parameter!r} afterwards"] = contents.to_numpy()
    for (_, title), array in outputs.items():
        if np.ma.is_masked(array) and args.output:
            problem = f"{title} has elements that were never written, and a file of numbers cannot say so"
            raise Error(f"nothing was saved: {problem}; run it without -o to see which they are")
        if np.ma.is_masked(array):
            _note(f"{title} has elements that were never written")
        if not args.output:
            shape = f", {shape_text(np.shape(array))} of {array.dtype}:\n" if np.ndim(array) else ": "
            print(f"{title}{shape}{array}")
    if has_raced:
        unsaved = ", so nothing was saved" if args.output else ""
        raise Error(f"another order of the threads may give other results{unsaved}")
    if args.output:
        _save(args.output, {name: array for (name, _), array in outputs.items()})
    return 0


def _outcome(function: Op, arguments: Sequence[Any], with_mlir: bool) -> tuple[Outcome, bool]:
    """The run, and whether it had a race that can change its results."""
    with Progress(f"running @{function.attrs['sym_name']}") as progress:
        side = Side(function, progress, real.require() if with_mlir else None)
        side.coverage.watched.clear()  # nobody asks which branches were taken
        outcome = side.run(arguments, detail=Detail.THREADS)
    sys.stdout.write("".join(outcome.machine.output))
    if side.is_native:
        _note(
            "mlir-runner was asked to run the program; a native run sees no races and no undefined elements"
        )
    elif with_mlir:
        _note("mlirlab's interpreter ran the program")
    races = races_in(outcome)
    for race in races:
        print(f"{'note' if race.is_harmless else 'error'}: the run had a {race}", file=sys.stderr)
    if calls := outcome.machine.outside.calls:
        raise Error(f"the program calls @{calls[0].callee}, which has no body to run")
    if error := outcome.error or outcome.undefined_output():
        raise error
    return outcome, any(not race.is_harmless for race in races)


def _note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr)


def _load(word: str) -> list[Any]:
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return [number(word)]
    return read_arrays(word)


def _save(path: str, arrays: dict[str, Any]) -> None:
    file = io.BytesIO()
    if path.endswith(".npz"):
        np.savez(file, **arrays)
    elif len(arrays) == 1:
        np.save(file, arrays.popitem()[1])
    else:
        raise Error(f"a .npy file holds one array, and there are {len(arrays)}: end the name in .npz")
    write_output(path, file.getvalue())
