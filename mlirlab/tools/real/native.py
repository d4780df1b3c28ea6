"""Running a function as machine code: `mlir-opt` lowers it, and `mlir-runner` runs it."""

import io
import math
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from mlirlab.analysis.sizes import times_run
from mlirlab.interfaces.semantics.memory import ThreadId
from mlirlab.interfaces.semantics.numbers import Fault, exact_dtype
from mlirlab.interfaces.semantics.values import Tensor
from mlirlab.ir import Error, LimitError, Op, Source, SymbolRef, Unsupported, element_type
from mlirlab.ir.limits import limits
from mlirlab.runtime.arguments import bring_in
from mlirlab.runtime.interpreter import Interpreter
from mlirlab.runtime.machine import Machine, Series
from mlirlab.runtime.progress import Progress
from mlirlab.runtime.running import Outcome
from mlirlab.runtime.schedule import Schedule
from mlirlab.runtime.surroundings import OutsideCall, Surroundings
from mlirlab.syntax.parser import TOSA_PASSES
from mlirlab.tools.real import MlirOpt, how_to_install
from mlirlab.tools.real.harness import ENTRY, Harness

TO_LOOPS = (
    f"{TOSA_PASSES},convert-elementwise-to-linalg,func.func(lower-vector-mask),"
    "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops},"
    "bufferization-lower-deallocations,convert-bufferization-to-memref,convert-linalg-to-loops,scf-forall-to-for,"
    "func.func(lower-vector-multi-reduction),convert-vector-to-scf,func.func(affine-expand-index-ops),lower-affine"
)
TO_LLVM = (
    "expand-realloc,memref-expand,expand-strided-metadata,lower-affine,convert-vector-to-llvm,convert-vector-to-scf,"
    "lower-affine,convert-scf-to-cf,convert-math-to-funcs,convert-math-to-llvm,convert-math-to-libm,"
    "arith-expand,convert-vector-to-llvm,convert-to-llvm,reconcile-unrealized-casts"
)
_SPOIL_THE_HEAP = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165"}
"""New and freed memory is filled with a pattern, so that reading it gives wrong numbers in every run."""
_STEPS_OF_A_RUN = 60_000
"""The interpreter takes about as long for these as `mlir-runner` needs to start."""
_WORTH_OPTIMIZING = 100_000_000
"""With fewer scalar ops to run, optimizing would take longer than it saves."""
_OPS_PER_STEP = 15_000
"""A long native run counts against the search's limit of work, so such a program gets fewer inputs."""


def execute_natively(
    mlir_opt: MlirOpt,
    function: Op,
    arguments: Sequence[Any],
    progress: Progress,
    check_bounds: bool,
    surroundings: Surroundings | None,
) -> Outcome:
    """Like `execute`. With `check_bounds`, an index out of bounds is an error and not a wrong number."""

    def repeat(others: Sequence[Any]) -> Outcome:
        return execute_natively(mlir_opt, function, others, progress, check_bounds, surroundings)

    machine = Machine(None, progress, False, Series(surroundings=surroundings))
    main = Interpreter(machine, ThreadId())
    values = bring_in(main, function, arguments)
    outcome = Outcome(
        function, machine, [], None, None, values, arguments, Schedule(), repeat, is_native=True
    )
    machine.steps = _STEPS_OF_A_RUN
    try:
        harness = Harness(function, values, surroundings or Surroundings())
        command = _runner(mlir_opt)
        work = sum(times_run(op, ()).number or 0 for op in (function.parent or function).walk())
        if work > _WORTH_OPTIMIZING:
            command.append("--O2")
            machine.steps += work // _OPS_PER_STEP
        data = _run(command, lowered(mlir_opt, harness.text, check_bounds), harness.data, machine)
        _take_in(data, harness, outcome, main)
    except Fault as fault:
        outcome.error = function.error(str(fault), fault.kind)
    except Error as error:
        outcome.error = error
    return outcome


def _runner(mlir_opt: MlirOpt) -> list[str]:
    folder = Path(mlir_opt.path).resolve().parent
    libraries = sorted(folder.parent.glob("lib/libmlir_[cr]*unner_utils.*"))
    shared = dict.fromkeys(str(path.resolve()) for path in libraries if path.suffix != ".a")
    if not (folder / "mlir-runner").exists():
        problem = f"{mlir_opt.path} can read programs, but has no mlir-runner beside it to run them"
        raise Unsupported(f"{problem}: {how_to_install(22)}")
    options = ["-e", ENTRY, "--entry-point-result=void", *(f"--shared-libs={path}" for path in shared)]
    return [str(folder / "mlir-runner"), *options]


@lru_cache(maxsize=4)
def lowered(mlir_opt: MlirOpt, text: str, check_bounds: bool) -> str:
    passes = [TO_LOOPS, *["generate-runtime-verification"] * check_bounds, TO_LLVM]
    try:
        return mlir_opt.run(Source(text), f"--pass-pipeline=builtin.module({','.join(passes)})")
    except Error as error:
        raise Unsupported(f"the program could not be lowered for a native run; {error.message}") from None


def _run(command: list[str], program: str, arguments: bytes, machine: Machine) -> bytes:
    """What the harness wrote. If that is nothing, it never started, which is no fault of the program."""
    with tempfile.TemporaryDirectory() as folder, Path(folder, "data").open("w+b", buffering=0) as file:
        Path(folder, "program.mlir").write_text(program, encoding="utf-8")
        file.write(arguments)
        file.seek(0)
        done = None
        try:
            done = subprocess.run(
                [*command, "program.mlir"],
                stdin=file,
                capture_output=True,
                cwd=folder,
                check=False,
                env=os.environ | _SPOIL_THE_HEAP,
                timeout=limits.native_seconds,
            )
        except subprocess.TimeoutExpired:
            machine.steps = limits.steps
        file.seek(len(arguments))
        data = file.readall()
    if done is None:
        too_long = f"after too many seconds; {limits.describe('native_seconds')}"
        if not data:
            raise LimitError(f"mlir-runner was still compiling the program {too_long}")
        raise Error(f"the native program was still running {too_long}")
    said = done.stderr.decode(errors="replace").strip().partition("\n")[0][:200]
    if not data:
        raise Unsupported(f"mlir-runner could not start the program: {said}")
    if done.returncode:
        how = signal.strsignal(-done.returncode) if done.returncode < 0 else f"exit status {done.returncode}"
        error = Error(f"the native program crashed ({how})")
        raise error.note(said) if said and not said.startswith("PLEASE") else error
    printed = done.stdout.decode(errors="replace")  # the interpreter prints no addresses either
    machine.output += filter(None, [re.sub(r"(base@ = \S+|offset = \d+|strides = \[.*?\]) ", "", printed)])
    return data


def _take_in(data: bytes, harness: Harness, outcome: Outcome, main: Interpreter) -> None:
    """Leave in `outcome` what the interpreter would have left."""
    stream, calls = io.BytesIO(data), outcome.machine.outside.calls

    def take(dtype: Any, count: int) -> Any:
        return np.frombuffer(stream.read(np.dtype(dtype).itemsize * count), dtype)

    outcome.results = []
    while stream.tell() < len(data):
        kind, which, type = harness.sent[take(np.int64, 1)[0]]
        shape = take(np.int64, getattr(type, "rank", 0)).tolist()
        contents = Tensor(take(exact_dtype(element_type(type)), math.prod(shape)).reshape(shape))
        if kind == "result":
            outcome.results.append(contents)
        elif kind == "argument":
            outcome.arguments[which].live.assign(..., contents)
        elif kind == "global":
            op = main.lookup(outcome.function, SymbolRef((which,)))
            main.global_buffer(op, partial(Tensor, contents.data))
        elif kind == "call":
            calls.append(OutsideCall(which, {}))
        elif kind == "seen":
            calls[-1].seen[which] = contents
