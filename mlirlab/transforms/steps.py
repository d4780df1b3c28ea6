"""What every transformation returns: the new module, and the steps that led there."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from mlirlab.ir import Diagnostic, Error, Module, Op, require_module
from mlirlab.ir.collector import collector_paused

Evidence = TypeVar("Evidence", covariant=True)


@dataclass(frozen=True)
class Step:
    """One change to the IR, with the whole program before and after it."""

    title: str
    reason: str
    before: str
    after: str


class Recorder:
    """A transformation tells this about each step that it has just made, and about its warnings."""

    def __init__(self, module: Module, keep_steps: bool) -> None:
        self.module = module
        self.keep_steps = keep_steps
        self.steps: list[Step] = []
        self.warnings: list[Diagnostic] = []
        self._text = str(module) if keep_steps else ""

    def step(self, title: str, reason: str) -> None:
        if self.keep_steps:
            before, self._text = self._text, str(self.module)
            self.steps.append(Step(title, reason, before, self._text))

    def warn(self, op: Op, message: str) -> None:
        self.warnings.append(op.warning(message))


def refusal(op: Op, problem: str, advice: str) -> Error:
    """The error for a request that MLIR 22 carries out, although no right program can come of it."""
    error = op.error(f"{problem}. To see what MLIR 22 makes of it, pass release=22 or --mlir-release=22")
    return error.note(advice)


class Transformed(Generic[Evidence]):
    """The outcome of running `rewrite` on a copy of a module. The original stays as it was.

    `rewrite` changes the module that it is given, and whatever it returns is kept as `evidence`.
    Printing the program at each step would make a large one slow, so `steps` runs `rewrite` a second
    time, only when someone asks. It must therefore do the same thing each time.
    """

    @collector_paused()
    def __init__(self, original: Module, rewrite: Callable[[Module, Recorder], Evidence]) -> None:
        require_module(original)
        self._original, self._rewrite = original.clone(), rewrite
        self.copies: dict[Any, Any] = {}
        """From each op, block and value of the original to its copy, which may since have been erased."""
        self.module = original.clone(self.copies)
        recorder = Recorder(self.module, keep_steps=False)
        self.evidence = rewrite(self.module, recorder)
        self.warnings = tuple(recorder.warnings)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        recorder = Recorder(self._original.clone(), keep_steps=True)
        self._rewrite(recorder.module, recorder)
        return tuple(recorder.steps)

    def __repr__(self) -> str:
        return "\n".join([*map(str, self.warnings), repr(self.module)])
