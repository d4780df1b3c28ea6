"""Picks the subcommand, and turns errors into messages and exit codes."""

import argparse
import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from mlirlab import __version__
from mlirlab.ir import Error
from mlirlab.ir.collector import collector_paused

COMMANDS = {
    "lab": ("lab", "copy the lessons into a folder and open JupyterLab"),
    "opt": ("opt", "read MLIR, run passes and print the result, as mlir-opt does"),
    "draw": ("draw", "draw a program as SVG, PNG or DOT"),
    "explain": ("explain", "list what bufferization allocates and copies, and say why"),
    "fix": ("fix", "rewrite a program so that bufferization copies less"),
    "run": ("run", "run a function, and print or save its results"),
    "check": ("check", "look for an input on which two programs differ"),
    "bisect": ("bisect", "name the pass that changed what a program means"),
    "class": ("classroom", "hand out exercises to a class, and grade them"),
}
"""From a command to its module and summary. Only the chosen module is imported, to start quickly."""


def main(argv: Sequence[str] | None = None) -> int:
    _prepare_streams()
    atexit.register(gc.freeze)  # or Python would take a large program apart, op by op, on its way out
    args = argparse.Namespace(failure=1)  # a command may set another status for "it could not be done"
    try:
        status = _run(list(sys.argv[1:] if argv is None else argv), args)
        sys.stdout.flush()
        return status
    except Error as error:
        _give_up(str(error))
    except KeyboardInterrupt:
        _give_up("interrupted")
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        _give_up("")
    except OSError as problem:
        what = f"use '{problem.filename}'" if problem.filename else "write the output"
        _give_up(str(Error(f"cannot {what}: {problem.strerror or problem}")))
    return int(args.failure)


def _run(arguments: list[str], args: argparse.Namespace) -> int:
    parser = argparse.ArgumentParser(prog="mlirlab", description="See how MLIR's tensor compiler reasons.")
    parser.add_argument("--version", action="version", version=f"mlirlab {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (module_name, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if arguments[:1] == [name]:
            with collector_paused():
                module = importlib.import_module(f"mlirlab.cli.{module_name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
            arguments = getattr(module, "normalize", list)(arguments)
    try:
        parser.parse_args(arguments, args)
    except SystemExit as exit:  # on a bad flag, mlir-opt exits with 1 where argparse uses 2
        return int(bool(exit.code)) if arguments[:1] == ["opt"] else int(exit.code or 0)
    return int(args.run(args))


def _prepare_streams() -> None:
    """A stream that the caller closed is None. Opened the wrong way round, it fails only when it is used."""
    if sys.stdin is None:
        sys.stdin = os.fdopen(os.open(os.devnull, os.O_WRONLY), "r")
    if sys.stdout is None:
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a console may lack a character of the user's file


def _give_up(message: str) -> None:
    """Say why. What a stream cannot take is dropped, or Python would fail on it again as it exits."""
    for stream, text in ((sys.stdout, ""), (sys.stderr, message)):
        try:
            if text:
                print(text, file=stream)
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
