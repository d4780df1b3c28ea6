"""`mlirlab fix`: write the same program, repaired and with fewer copies, and say what was done."""

import argparse
import sys
from functools import partial
from pathlib import Path

import mlirlab
from mlirlab.cli.files import read_source, write_output, write_with_backup
from mlirlab.cli.passes import parse_options
from mlirlab.cli.programs import (
    add_bufferize_options,
    add_files,
    add_real_option,
    lacks_its_script,
    read_program,
)
from mlirlab.ir import Error, Source
from mlirlab.syntax.pieces import SPLIT_MARKER, programs
from mlirlab.syntax.scripts import scripts_in, with_script
from mlirlab.tools import explanation, real
from mlirlab.transforms.respell import spell

KEPT_SCRIPT = "The transform script is kept, and was not applied. It may also match ops that fix has added."
UNCHECKED_SCRIPT = f"{KEPT_SCRIPT} mlirlab cannot read it, so it did not check what MLIR makes of it."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files(parser)
    add_bufferize_options(parser)
    add_real_option(parser)
    parser.epilog = (
        "What was done, and its effect, goes to standard error. "
        "If OUT is FILE, the old text is kept beside it, because comments are not carried over. "
        "Exit status: 1 if the file cannot be read, or if MLIR would still refuse or miscompile the result."
    )


def run(args: argparse.Namespace) -> int:
    options, texts, status = parse_options(args.options), [], 0
    mlir_opt = real.require(args.mlir_release) if args.real else None
    source, is_changed = read_source(args.file), False
    for piece in programs(source, input_of="one-shot-bufferize"):
        module = read_program(piece, mlir_opt)
        result = mlirlab.fix(module, args.mlir_release, **options)
        spelled = partial(spell, release=args.mlir_release, locations=True)
        is_set_aside = lacks_its_script(module, piece)
        texts.append(with_script(result.module, piece, spelled) if is_set_aside else spelled(result.module))
        print(result.evidence, file=sys.stderr)
        is_changed |= bool(result.evidence.trials)
        if result.evidence.unrepaired or result.evidence.checked.differs:
            status = 1
        if is_set_aside or scripts_in(module):
            print(UNCHECKED_SCRIPT if is_set_aside else KEPT_SCRIPT, file=sys.stderr)
        for error in explanation.refusals(result.evidence.after.analysis):
            print(f"MLIR still refuses the program:\n{error}", file=sys.stderr)
            status = 1
        if any("--cse" in trial.rewrite.reason for trial in result.evidence.trials):
            advice = "Do not run --cse before bufferization: it would merge the new fills and empty tensors."
            print(advice, file=sys.stderr)
    text = f"{SPLIT_MARKER}\n".join(texts)
    if not _holds(args.output, source):
        write_output(args.output, text)
    elif is_changed:
        write_with_backup(Path(args.output), text.encode())
    else:
        print(f"{args.output} is left as it was.", file=sys.stderr)
    return status


def _holds(path: str | None, source: Source) -> bool:
    """Whether this is the file that was read, by any name or through standard input."""
    if path in (None, "-") or not Path(path).is_file():
        return False
    try:
        return read_source(path).text == source.text
    except Error:
        return False
