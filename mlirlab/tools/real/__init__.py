"""Asking real MLIR, where it is installed. Nothing else in the library needs it."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import asdict, dataclass, replace
from functools import cache

from mlirlab.analysis.verifier import verify
from mlirlab.dialects.arith.older import renumber_atomic_kinds
from mlirlab.interfaces.bufferizable import IN_PLACE, tensor_uses
from mlirlab.interfaces.options import Options
from mlirlab.ir import Error, Module, Source, Span, Use
from mlirlab.parsing import parse
from mlirlab.syntax.reader import read as read_unverified
from mlirlab.tools.real import origins
from mlirlab.transforms.respell import spell

PATIENCE = 60
"""Seconds that one call may take."""


@dataclass(frozen=True)
class MlirOpt:
    """An installed `mlir-opt`."""

    path: str
    release: int

    @property
    def name(self) -> str:
        return f"mlir-opt {self.release}"

    def run(self, source: Source, *flags: str) -> str:
        """What it prints. Its first complaint is raised, at its place in `source`."""
        command = [self.path, "--allow-unregistered-dialect", *flags]
        try:
            text = source.text.encode()
            done = subprocess.run(command, input=text, capture_output=True, timeout=PATIENCE, check=False)
        except (OSError, subprocess.TimeoutExpired) as problem:
            raise Error(f"{self.name} gave no answer: {problem}") from None
        if done.returncode:
            raise self._complaint(done.stderr.decode(errors="replace"), source)
        return done.stdout.decode(errors="replace")

    def has_pass(self, flag: str) -> bool:
        return re.search(rf"^\s*{re.escape(flag)}\s", _answer(self.path, "--help"), re.MULTILINE) is not None

    def _complaint(self, messages: str, source: Source) -> Error:
        found = re.search(r"^<stdin>:(\d+):(\d+): error: (.*)", messages, re.MULTILINE)
        if not found:
            first = messages.strip().partition("\n")[0]
            return Error(f"{self.name} failed: {first or 'it gave no reason'}")
        offset = origins.offset_of(source, int(found[1]), int(found[2]))
        return Error(f"{self.name} says: {found[3]}", Span(source, offset, offset))

    def bring_in(self, source: Source, *passes: str) -> Module:
        """Read a program whatever its ops are, by way of the generic form. Names and places are kept."""

        def printed(text: str) -> Module:
            flags = "--mlir-print-op-generic", "--mlir-print-debuginfo", "--mlir-print-local-scope"
            output = self.run(replace(source, text=text), *passes, *flags)
            return read_unverified(Source(output, f"<as {self.name} prints it>"))

        bare = origins.without_locations(source.text)
        module = printed(bare)
        origins.restore(module, source)
        if bare != source.text:
            origins.restore_locations(module, printed(source.text))
        if self.release < 22:
            renumber_atomic_kinds(module)
        verify(module)
        return module

    def bufferize(
        self, module: Module, options: Options, *extra: str, before: str = "", after: str = ""
    ) -> Module:
        """`before` and `after` are the flags of other passes, with spaces between."""
        flag = " ".join([*self._spell_options(options), *extra])
        source = Source(spell(module, self.release, generic=self.release > 22), f"<as given to {self.name}>")
        passes = [*before.split(), f"--one-shot-bufferize={flag}", *after.split()]
        return parse(Source(self.run(source, *passes, "--mlir-print-op-generic")))

    def decisions(self, module: Module, options: Options) -> dict[Use, bool]:
        """For each tensor operand that real MLIR decides, whether it is in place."""
        marked = self.bufferize(module, options, "test-analysis-only")
        left_out = "scf.forall" if self.release <= 15 else None
        ours = [op for op in module.walk() if tensor_uses(op) and op.name != left_out]
        theirs = [op for op in marked.walk() if tensor_uses(op) and op.name != left_out]
        if len(ours) != len(theirs):
            raise Error(f"{self.name} spells this program with other ops, so its answers cannot be paired")
        return {
            use: other.attrs[IN_PLACE][other_use.number] == "true"
            for op, other in zip(ours, theirs, strict=True)
            for use, other_use in zip(tensor_uses(op), tensor_uses(other), strict=False)
            if IN_PLACE in other.attrs
        }

    def _spell_options(self, options: Options) -> list[str]:
        usual = asdict(Options(bufferize_function_boundaries=False))
        changed = {name: value for name, value in asdict(options).items() if value != usual[name]}
        if self.release <= 17:  # one option covered all that a block or function may return
            changed.pop("allow_return_allocs_from_loops", None)
            changed["allow_return_allocs"] = True
        return [f"{name.replace('_', '-')}={str(value).lower()}" for name, value in changed.items()]


def read(source: Source, mlir_opt: MlirOpt | None) -> Module:
    """A program as mlirlab reads it, or failing that, as `mlir_opt` does."""
    try:
        return parse(source)
    except Error as ours:
        if mlir_opt is None:
            raise
        try:
            return mlir_opt.bring_in(source)
        except Error as theirs:
            raise ours.note(theirs.message, theirs.span) from None


def find(release: int = 22) -> MlirOpt | None:
    """`mlir-opt` of this release. For 22, any that is newer than 16 will do, and the nearest is taken.

    The program that `MLIR_OPT` names comes before `mlir-opt-N` and `mlir-opt` on the path.
    """
    chosen = os.environ.get("MLIR_OPT")
    if chosen and not _release_of(shutil.which(chosen) or chosen):
        raise Error(
            f"MLIR_OPT is set to '{chosen}', which is not an mlir-opt that runs; correct it or unset it"
        )
    names = [chosen, f"mlir-opt-{release}", "mlir-opt"]
    if release > 16:
        names += [f"mlir-opt-{number}" for number in range(17, 30)]
    fitting = []
    for name in filter(None, names):
        path = shutil.which(name)
        found = _release_of(path) if path else None
        if path and found and (found == release or min(found, release) > 16):
            if name == chosen or found == release:
                return MlirOpt(path, found)
            fitting.append(MlirOpt(path, found))
    return min(fitting, key=_distance_from_22, default=None)


def _distance_from_22(mlir_opt: MlirOpt) -> tuple[bool, bool, int]:
    """Releases before 20 have no `mlir-runner`, and those after 22 lack some of our ops."""
    return mlir_opt.release < 20, mlir_opt.release > 22, abs(mlir_opt.release - 22)


def how_to_install(release: int) -> str:
    formula = "llvm" if release == 22 else f"llvm@{release}"
    return (
        f"install MLIR with `apt install mlir-{release}-tools` on Debian, "
        f"with `conda install -c conda-forge mlir={release}`, or with `brew install {formula}` on macOS "
        f"(and then set MLIR_OPT to $(brew --prefix {formula})/bin/mlir-opt)"
    )


def require(release: int = 22) -> MlirOpt:
    if sys.platform == "emscripten":
        raise Error("a browser cannot run mlir-opt: to ask it, install mlirlab and MLIR on your computer")
    if found := find(release):
        return found
    if chosen := os.environ.get("MLIR_OPT"):
        raise Error(f"MLIR_OPT is set to '{chosen}', which does not follow the rules of MLIR {release}")
    raise Error(f"mlir-opt {release} was not found: {how_to_install(release)}; or set MLIR_OPT to its path")


def _release_of(path: str) -> int | None:
    found = re.search(r"LLVM version (\d+)", _answer(path, "--version"))
    return int(found[1]) if found else None


@cache
def _answer(path: str, flag: str) -> str:
    """It is empty if the program does not run."""
    try:
        done = subprocess.run([path, flag], capture_output=True, timeout=PATIENCE, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace")
