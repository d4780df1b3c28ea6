"""What every transformation returns: the new module, and the steps that led there."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any, Generic, TypeVar

from mlirlab.ir import Diagnostic, Error, Module, Op, require_module
from mlirlab.ir.collector import collector_paused
from mlirlab.syntax import print_op

Evidence = TypeVar("Evidence", covariant=True)
SMALL = 2_000
"""A program with fewer ops, blocks and values than this is printed in a moment."""


@dataclass(frozen=True)
class Step:
    """One change to the IR, with the whole program before and after it."""

    title: str
    reason: str
    before: str
    after: str
    change: str = ""
    """What a pattern did, such as "moved `%x = memref.load`"."""


class Recorder:
    """A transformation tells this about each step that it has just made, and about its warnings."""

    def __init__(self, module: Module, keep_steps: bool, room: float = inf) -> None:
        """It stops keeping steps once it has printed `room` characters."""
        self.module = module
        self.keep_steps = keep_steps
        self.steps: list[Step] = []
        self.warnings: list[Diagnostic] = []
        self._text, self._room = str(module) if keep_steps else "", room

    def step(self, title: str, reason: str, change: str = "") -> None:
        if self.keep_steps:
            before, self._text = self._text, text_of(self.module)
            self.steps.append(Step(title, reason, before, self._text, change))
            self._room -= len(self._text)
            self.keep_steps = self._room > 0

    def has_missed_a_change(self) -> bool:
        return self.keep_steps and text_of(self.module) != self._text

    def warn(self, op: Op, message: str) -> None:
        self.warnings.append(op.warning(message))


def text_of(module: Module) -> str:
    """Between two steps, an op may lack a part that its custom form needs. The generic form needs none."""
    try:
        return str(module)
    except Exception:
        return print_op(module, generic=True)


def refusal(op: Op, problem: str, advice: str) -> Error:
    """The error for a request that MLIR 22 carries out, although no right program can come of it."""
    error = op.error(f"{problem}. To see what MLIR 22 makes of it, pass release=22 or --mlir-release=22")
    return error.note(advice)


class Transformed(Generic[Evidence]):
    """The outcome of running `rewrite` on a copy of a module. The original stays as it was.

    `rewrite` changes the module that it is given, and whatever it returns is kept as `evidence`.
    Printing the program at each step would make a large one slow, so `steps` runs `rewrite` a second
    time, only when someone asks. It must therefore do the same thing each time. A learner's code may not
    be repeatable, and its steps are printed at once while the program is small.
    """

    @collector_paused()
    def __init__(
        self, original: Module, rewrite: Callable[[Module, Recorder], Evidence], is_repeatable: bool = True
    ) -> None:
        require_module(original)
        self._original, self._rewrite = original.clone(), rewrite
        self.copies: dict[Any, Any] = {}
        """From each op, block and value of the original to its copy, which may since have been erased."""
        self.module = original.clone(self.copies)
        recorder = Recorder(self.module, not is_repeatable and len(self.copies) < SMALL, room=100 * SMALL)
        self.evidence = rewrite(self.module, recorder)
        self.warnings = tuple(recorder.warnings)
        if recorder.keep_steps:
            self.steps = tuple(recorder.steps)

    @staticmethod
    def in_one_step(original: Module, made: Module, title: str, reason: str) -> "Transformed[None]":
        """For a pass that has only given its result."""

        def become_it(copy: Module, recorder: Recorder) -> None:
            copy.attrs, copy.regions = dict(made.attrs), made.clone().regions
            copy.regions[0].op = copy
            if recorder.has_missed_a_change():
                recorder.step(title, reason)

        return Transformed(original, become_it)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        recorder = Recorder(self._original.clone(), keep_steps=True)
        self._rewrite(recorder.module, recorder)
        return tuple(recorder.steps)

    def __repr__(self) -> str:
        return "\n".join([*map(str, self.warnings), repr(self.module)])
