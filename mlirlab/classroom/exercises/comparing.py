"""Does a learner's program compute the right thing? The right thing is another program, or Python."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import mlirlab
from mlirlab.classroom.exercises.feedback import Difference, Exhibit, Wrong, your_program
from mlirlab.classroom.exercises.seeds import current_seed
from mlirlab.ir import Error, MemRefType, Module, Op, ShapedType, TensorType, Type, count
from mlirlab.ir.types import type_list
from mlirlab.runtime import meaning as give_meaning
from mlirlab.runtime.arguments import find_function, signature
from mlirlab.runtime.custom import as_results
from mlirlab.runtime.progress import Progress
from mlirlab.tools.check import check_signatures
from mlirlab.tools.check.comparison import Comparison
from mlirlab.tools.check.inputs import KINDS, draw_arguments
from mlirlab.tools.check.search import Search
from mlirlab.tools.check.verdicts import Verdict

RUNS = 6
DYNAMIC_SIZE = 5
SAME_VALUE = "There is a race: several threads store the same value in one element. One of them is enough."


def require_same(before: Module, after: Module, complaint: str, *evidence: Exhibit) -> None:
    verdict = mlirlab.check(before, after, "main", inputs=5, seed=current_seed())
    if not verdict.ok:
        raise Wrong(complaint, Difference(before, after, verdict), *evidence)
    for race in verdict.harmless_races:
        raise Wrong(SAME_VALUE, race, *evidence)


def require_safe_on_buffers(module: Module) -> None:
    """A thread that reads another's part of a shared output races, which shows only on MLIR's buffers."""
    if any(op.name == "scf.forall" and op.results for op in module.walk()):
        buffers = mlirlab.bufferize(module, 22, allow_return_allocs_from_loops=True).module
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


def require_computes(
    module: Module, wanted: Op, results: Sequence[Type] | None, meaning: Callable[..., Any]
) -> None:
    """`@main` has the parameters of `wanted` and no race. It returns, and writes, what `meaning` does."""
    parameters, main = wanted.body.arguments, find_function(module, "main")
    if [each.type for each in main.body.arguments] != [each.type for each in parameters]:
        types = ", ".join(str(each.type) for each in parameters)
        raise Wrong("Keep the parameters of `@main`.", main.error(f"must take ({types})"))
    try:
        results = signature(main).results if results is None else results
        verify_meaning(wanted, results, meaning)
        reference = _as_program(meaning, wanted, results)
        check_signatures(find_function(reference, "main"), main)
    except Error as error:
        cause = main.error(f"gives other results: {error.message}")
        raise Wrong("Keep the results of `@main`.", cause) from None
    with Progress("checking") as progress:
        comparison = Comparison(find_function(reference, "main"), main, progress)
        judge = comparison.judge
        judge.arithmetic = replace(
            judge.arithmetic, only_reordered=True
        )  # NumPy may give a zero another sign
        found = Search(comparison, RUNS, current_seed()).run(edge_values=False)
    if found is None:
        if race := comparison.harmless_race:
            raise Wrong(SAME_VALUE, race, your_program(module, dict.fromkeys(race.ops, "in the race")))
        return
    difference = Difference(reference, module, Verdict(found, comparison.runs))
    if found.race:
        remarks = dict.fromkeys(found.race.ops, "in the race")
        complaint = "There is a race, so the result can depend on which thread goes first."
        raise Wrong(complaint, difference, your_program(module, remarks))
    if found.error:
        raise found.error
    raise Wrong("The result is wrong for these arguments.", difference)


def _as_program(meaning: Callable[..., Any], wanted: Op, results: Sequence[Type]) -> Module:
    """A `@main` with one op, which runs `meaning`. So `check` is the judge of this kind of answer too."""
    name = f"exercise.meaning{id(meaning)}"
    give_meaning(name)(lambda op, *arguments: meaning(*arguments))
    names = ", ".join(map(repr, wanted.body.arguments))
    types = [str(each.type).replace("?x", f"{DYNAMIC_SIZE}x") for each in wanted.body.arguments]
    typed = zip(wanted.body.arguments, types, strict=True)
    parameters = ", ".join(f"{each!r}: {type}" for each, type in typed)
    returned = type_list(TensorType(t.shape, t.element) if isinstance(t, MemRefType) else t for t in results)
    values = ", ".join(f"%expected{number}" for number in range(len(results)))
    return mlirlab.parse(f"""func.func @main({parameters}) -> ({returned}) {{
      {values and f"{values} = "}"{name}"({names}) : ({", ".join(types)}) -> ({returned})
      "func.return"({values}) : ({returned}) -> ()
    }}""")


def verify_meaning(wanted: Op, results: Sequence[Type] | None, meaning: Callable[..., Any]) -> None:
    """`meaning` must take what `wanted` takes, and give the `results`, where those are known."""
    parameters = wanted.body.arguments
    for seed, kind in enumerate(KINDS):
        arguments = [np.array(each) for each in arguments_for(wanted, kind, seed)]
        try:
            returned = as_results(meaning(*arguments))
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
