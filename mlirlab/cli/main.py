"""Picks the subcommand, and turns errors into messages and exit codes."""

from __future__ import annotations

import argparse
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
    "explain": ("explain", "say why bufferization makes each copy"),
    "check": ("check", "look for an input on which two programs differ"),
    "class": ("classroom", "hand out exercises to a class, and grade them"),
}
"""From a command to its module and summary. Only the chosen module is imported, to start quickly."""


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a console may lack a character of the user's file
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
        args = parser.parse_args(arguments)
    except SystemExit as exit:  # on a bad flag, mlir-opt exits with 1 where argparse uses 2
        return int(bool(exit.code)) if arguments[:1] == ["opt"] else int(exit.code or 0)
    try:
        return int(args.run(args))
    except Error as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
