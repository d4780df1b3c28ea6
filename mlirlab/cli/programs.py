"""What the commands that study a program share: how it is read, and the options for that."""

import argparse

from mlirlab.ir import Error, Module, Source
from mlirlab.releases import RELEASES
from mlirlab.syntax.dumps import has_dumps
from mlirlab.syntax.parser import UnknownOp
from mlirlab.syntax.pieces import programs
from mlirlab.syntax.scripts import scripts_in, without_script
from mlirlab.tools import real


def add_files(parser: argparse.ArgumentParser, output: str = "write here, not to standard output") -> None:
    parser.add_argument("file", metavar="FILE", help="an MLIR file, or - for standard input")
    parser.add_argument("-o", "--output", metavar="OUT", help=output)


def add_real_option(parser: argparse.ArgumentParser, work: str = "read ops that we do not know") -> None:
    parser.add_argument("--real", action="store_true", help=f"let an installed MLIR {work}")


def add_launch_options(parser: argparse.ArgumentParser) -> None:
    def sizes(text: str) -> list[int]:
        return [int(size) for size in text.split(",")]

    for flag, what in (("--grid", "blocks (default: 1)"), ("--block", "threads in each block")):
        summary = f"for a kernel that nothing launches: how many {what}"
        parser.add_argument(flag, type=sizes, metavar="X[,Y[,Z]]", help=summary)


def to_run(source: Source, with_mlir: bool) -> Module:
    """Running a program never needs its transform script. Of a log, the last dump is read."""
    mlir_opt = real.require() if with_mlir else None
    return read_program(without_script(programs(source)[0] if has_dumps(source) else source), mlir_opt)


def read_program(source: Source, mlir_opt: real.MlirOpt | None) -> Module:
    """A program to look at or to run. A transform script that we cannot read is left out."""
    try:
        return real.read(source, mlir_opt)
    except Error as error:
        if (bare := without_script(source)) is not source:
            return read_program(bare, mlir_opt)
        if not mlir_opt and isinstance(error, UnknownOp):
            error.note("with --real, an installed mlir-opt reads such ops for you")
        raise


def lacks_its_script(module: Module, source: Source) -> bool:
    """Whether `read_program` had to leave it out."""
    return not scripts_in(module) and without_script(source) is not source


def add_bufferize_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--mlir-release", type=int, choices=RELEASES, default=22, help="whose rules to use (default: 22)"
    )
    parser.add_argument(
        "--options",
        default="",
        help="those of --one-shot-bufferize; here bufferize-function-boundaries is on unless set to 0",
    )
