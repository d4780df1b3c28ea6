"""Does a learner's program compute the right thing? The right thing is another program, or Python."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import mlirlab
from mlirlab.classroom.chance import current_seed
from mlirlab.classroom.feedback import Difference, Exhibit, Mismatch, Wrong, your_program
from mlirlab.ir import Error, Module, Op, ShapedType, Type, count, is_memref
from mlirlab.runtime.arguments import find_function
from mlirlab.runtime.inputs import draw_arguments

RUNS = ("small", "signed", "positive", "small", "signed", "wide")
DYNAMIC_SIZE = 5


def require_same(before: Module, after: Module, complaint: str, *evidence: Exhibit) -> None:
    verdict = mlirlab.check(before, after, "main", inputs=5, seed=current_seed())
    if not verdict.ok:
        raise Wrong(complaint, Difference(before, after, verdict), *evidence)


def require_safe_on_buffers(module: Module) -> None:
    """A thread that reads another's part of a shared output races, which shows only on buffers."""
    if any(op.name == "scf.forall" and op.results for op in module.walk()):
        buffers = mlirlab.bufferize(module, allow_return_allocs_from_loops=True).module
        require_same(
            module, buffers, "It goes wrong once it is bufferized, when the threads really share memory."
        )


def arguments_for(function: Op, kind: str = "small", seed: int = 0) -> list[Any]:
    types = [parameter.type for parameter in function.body.arguments]
    shapes = [type.shape if isinstance(type, ShapedType) else () for type in types]
    sized = [[DYNAMIC_SIZE if size is None else size for size in shape] for shape in shapes]
    return draw_arguments(function, sized, kind, np.random.default_rng(current_seed() + seed))


def empty_main(program: str) -> Op:
    """A function with the parameters of the `@main` in a program, which need not be valid."""
    header = re.search(r"func\.func @main\((.*?)\)\s*(?:->|\{)", program, re.DOTALL)
    if not header:
        raise Error("the exercise's program needs a func.func @main")
    text = f"{program[: header.start()]}func.func @main({header[1]}) {{ return }}"
    return find_function(mlirlab.parse(text), "main")


def require_computes(module: Module, wanted: Op, meaning: Callable[..., Any]) -> None:
    """`@main` has the parameters of `wanted` and no race. It returns, and writes, what `meaning` does."""
    parameters, main = wanted.body.arguments, find_function(module, "main")
    if [each.type for each in main.body.arguments] != [each.type for each in parameters]:
        types = ", ".join(str(each.type) for each in parameters)
        raise Wrong("Keep the parameters of `@main`.", main.error(f"must take ({types})"))
    for seed, kind in enumerate(RUNS):
        arguments = arguments_for(wanted, kind, seed)
        for number, parameter in enumerate(parameters):
            if str(parameter.type) == "i1":  # chance alone might never try both
                arguments[number] = bool(seed % 2)
        if seed < 2:
            _require_no_race(module, arguments)
        theirs, mine = ([np.array(argument) for argument in arguments] for _ in range(2))
        expected = _as_results(meaning(*theirs))
        actual = mlirlab.run(module, "main", *mine, schedule="reverse" if seed % 2 else "forward")
        if len(actual) != len(expected):
            raise Wrong("Keep the results of `@main`.", main.error(f"must have {len(expected)} results"))
        names = ["The result"] if len(expected) == 1 else [f"Result {n}" for n in range(len(expected))]
        outputs = dict(zip(names, zip(expected, actual, strict=True), strict=True))
        for parameter, *pair in zip(parameters, theirs, mine, strict=True):
            if is_memref(parameter.type):
                outputs[repr(parameter)] = pair[0], pair[1]
        for name, (right, got) in outputs.items():
            if not _agree(right, got):
                named = dict(zip(map(repr, parameters), arguments, strict=True))
                raise Wrong(f"{name} is wrong for these arguments.", Mismatch(named, right, got))


def verify_meaning(wanted: Op, results: Sequence[Type] | None, meaning: Callable[..., Any]) -> None:
    """`meaning` must take what `wanted` takes, and give the `results`, where those are known."""
    parameters = wanted.body.arguments
    for seed, kind in enumerate(RUNS):
        arguments = [np.array(each) for each in arguments_for(wanted, kind, seed)]
        try:
            returned = _as_results(meaning(*arguments))
        except TypeError as problem:
            names = ", ".join(map(repr, parameters))
            raise Error(f"`meaning` gets the parameters of @main ({names}), and fails: {problem}") from None
        if results is None:
            continue
        if len(returned) != len(results):
            raise Error(f"`meaning` gives {count(len(returned), 'result')}, and @main {len(results)}")
        for value, type in zip(returned, results, strict=True):
            shape = type.shape if isinstance(type, ShapedType) else ()
            if None not in shape and np.shape(value) != tuple(shape):
                raise Error(f"`meaning` gives the shape {np.shape(value)}, where @main gives {type}")


def _as_results(returned: Any) -> tuple[Any, ...]:
    if returned is None:
        return ()
    return returned if isinstance(returned, tuple) else (returned,)


def _require_no_race(module: Module, arguments: list[Any]) -> None:
    for race in mlirlab.races(module, "main", *arguments):
        remarks = dict.fromkeys((race.first.op, race.second.op), "in the race")
        raise Wrong(
            "There is a race, so the result can depend on which thread goes first.",
            race,
            your_program(module, remarks),
        )


def _agree(expected: Any, actual: Any) -> bool:
    if np.shape(expected) != np.shape(actual) or np.ma.is_masked(actual):
        return False
    if np.issubdtype(np.asarray(actual).dtype, np.integer):  # it wraps, and Python's numbers do not
        return np.array_equal(np.asarray(expected).astype(np.asarray(actual).dtype), actual)
    return np.allclose(np.asarray(actual, float), np.asarray(expected, float), rtol=1e-4, atol=1e-5)
