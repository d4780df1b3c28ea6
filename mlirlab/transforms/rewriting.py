"""Running a learner's patterns and passes: on a copy, with the result verified and the culprit named."""

import contextlib
import inspect
import io
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, TypeAlias

from mlirlab.analysis.verifier import fault_in, verify
from mlirlab.interfaces.patterns import Pattern
from mlirlab.ir import Error, Module, Value, listed, require_module
from mlirlab.ir.errors import DominanceError, PassError, as_pass_error, blamed_on
from mlirlab.syntax.names import Names
from mlirlab.transforms.greedy import Application, applications, label
from mlirlab.transforms.pattern_rewriter import PatternRewriter
from mlirlab.transforms.steps import SMALL, Recorder, Transformed, text_of

Pass: TypeAlias = Callable[[Module], Module | Transformed[Any]] | Pattern
"""A pattern by itself is the pass that applies only it."""


def rewrite(module: Module, *patterns: Pattern) -> Transformed[None]:
    """Apply these patterns, and nothing else, to a copy of `module` until none applies.

    The ops are visited in the order of the text, and the first pattern that changes something wins. Each
    application is a step. If the result is invalid, the error names the application that made it so.
    """
    require_module(module)
    if not patterns:
        raise Error("rewrite needs at least one pattern after the module")
    for each in patterns:
        if not isinstance(each, Pattern):
            name = getattr(each, "__name__", f"a {type(each).__name__}")
            raise Error(f'{name} is no pattern; write @mlirlab.pattern("arith.addi") above a function')

    def apply_all(copy: Module, recorder: Recorder) -> None:
        for application in applications(copy, patterns, PatternRewriter.before):
            if recorder.keep_steps:
                recorder.step(application.pattern.name, application.pattern.reason, application.change)
        if recorder.has_missed_a_change():
            recorder.step("Changes without the rewriter", "A pattern has changed another op by itself.")

    try:
        result = Transformed(module, apply_all, is_repeatable=False)
    except RecursionError:
        raise PassError("the patterns never stop: they nest the ops deeper and deeper") from None
    except PassError as error:
        if error.__cause__ and (earlier := _first_fault(module, patterns)):  # it may be why a pattern failed
            raise earlier from None
        raise
    if fault := fault_in(result.module):
        names = listed([f"'{each.name}'" for each in patterns])
        raise _first_fault(module, patterns) or as_pass_error(f"{names} left the program invalid", fault)
    if len(result.copies) < SMALL:
        _name_as_printed(result.module)
    return result


def _name_as_printed(module: Module) -> None:
    """A new value has no name, or its original's. A message or a picture must call it as the text does."""
    for value, name in Names(module).items():
        if isinstance(value, Value):
            value.name = name.removeprefix("%")


def _first_fault(module: Module, patterns: Sequence[Pattern]) -> Error | None:
    """Start again with ever more applications, and then halve, to find one that makes the program invalid."""

    def after(number: int) -> tuple[list[Application], Error | None]:
        copy, made = module.clone(), list[Application]()
        with contextlib.suppress(Error, RecursionError), contextlib.redirect_stdout(io.StringIO()):
            made += islice(applications(copy, patterns, PatternRewriter.before), number)
        fault = fault_in(copy) if len(made) == number else None
        if fault and len(text := text_of(copy).rstrip()) < SMALL and not isinstance(fault, DominanceError):
            fault.note(f"the program was then:\n{text}")
        return made, fault

    valid, invalid = 0, 1
    made, fault = after(invalid)
    while not fault and len(made) == invalid:
        valid, invalid = invalid, 2 * invalid
        made, fault = after(invalid)
    if not fault and len(made) > valid:
        invalid = len(made)
        made, fault = after(invalid)
    while fault and invalid - valid > 1:
        middle = (valid + invalid) // 2
        earlier, earlier_fault = after(middle)
        if earlier_fault:
            made, fault, invalid = earlier, earlier_fault, middle
        else:
            valid = middle
    if not fault:
        return None
    last = made[-1]
    doing = (
        f"the pattern '{last.pattern.name}' left the program invalid when it was applied to {label(last.op)}"
    )
    return as_pass_error(doing, fault).note(f"in step {invalid}, it {last.change}", last.op.span)


def run_pass(a_pass: Pass, module: Module) -> Transformed[Any]:
    """What any pass makes of a copy of `module`. If it gives a plain module, that is one step."""
    if isinstance(a_pass, Pattern):
        return rewrite(module, a_pass)
    require_pass(a_pass)
    name = f"the pass '{name_of(a_pass)}'" if name_of(a_pass) else "the pass"
    try:
        made = a_pass(module.clone())
    except Error:
        raise
    except (Exception, SystemExit) as problem:
        raise blamed_on(f"{name} ran", problem, None) from problem
    if not isinstance(made, Module | Transformed):
        kind = "nothing" if made is None else f"a {type(made).__name__}"
        raise PassError(f"{name} returned {kind}; it must return a module, or the result of mlirlab.rewrite")
    try:
        verify(made if isinstance(made, Module) else made.module)
    except Error as fault:
        raise as_pass_error(f"{name} left the program invalid", fault) from None
    if isinstance(made, Transformed):
        return made
    reason = Pattern(a_pass, ()).reason  # type: ignore[arg-type]
    return Transformed.in_one_step(module, made, name_of(a_pass) or "The pass", reason)


def require_pass(given: object) -> None:
    if not callable(given):
        error = Error(f"a pass is a function from a module to a module, and not a {type(given).__name__}")
        raise error.note("give the function itself, as in lambda module: mlirlab.rewrite(module, my_pattern)")
    if inspect.isfunction(given):
        try:
            inspect.signature(given).bind(None)
        except TypeError:
            error = Error(f"a pass takes just a module, but '{given.__name__}' has other parameters")
            raise error.note('to make it a pattern, write @mlirlab.pattern("arith.addi") above it') from None


def name_of(a_pass: Pass) -> str:
    """A lambda has none."""
    name = a_pass.name if isinstance(a_pass, Pattern) else getattr(a_pass, "__name__", "")
    return name if name.isidentifier() else ""
