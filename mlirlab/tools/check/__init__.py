"""Comparing two programs by running both."""

import math
from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import Any

from mlirlab.interfaces.semantics.constants import is_elided, with_made_up_constants
from mlirlab.ir import (
    Error,
    Op,
    ShapedType,
    Type,
    element_type,
    is_memref,
    is_tensor,
    require_module,
    sizes_agree,
)
from mlirlab.runtime.arguments import find_function, functions, signature
from mlirlab.runtime.asynchrony import UNSEEN, changes_asynchronous_ops
from mlirlab.runtime.outputs import moved_results
from mlirlab.runtime.progress import Progress
from mlirlab.syntax.dumps import has_dumps
from mlirlab.syntax.pieces import Excerpt, pieces, whole
from mlirlab.tools.check.comparison import Comparison
from mlirlab.tools.check.inputs import make_call
from mlirlab.tools.check.search import Search
from mlirlab.tools.check.verdicts import Verdict
from mlirlab.tools.launches import HOW, idle_kernels, with_launches
from mlirlab.tools.real import require
from mlirlab.tools.real.entries import with_entries


class Incomparable(Error):
    """The two functions take or give other things."""


def check(
    before: Op,
    after: Op,
    function: str | None = None,
    *,
    inputs: int = 10,
    seed: int = 0,
    arguments: Sequence[Any] | None = None,
    tolerance: float | None = None,
    real: bool = False,
    grid: Sequence[int] | None = None,
    block: Sequence[int] | None = None,
) -> Verdict:
    """Look for an input on which `after` does not do what `before` does.

    Every public function is compared, or only the one named. Each gets `inputs` ordinary inputs, and in
    proportion others whose sizes and values come from the programs. `after` runs under several schedules.
    Where `before` has a tensor, `after` may have a memref, and may overwrite it.

    Your own `arguments` for the entry function are tried first. A relative `tolerance` replaces ours.
    With `real`, an installed MLIR runs what the interpreter cannot. A kernel that nothing launches is
    run on a `grid` of blocks, each with `block` threads.
    """
    require_whole_number("inputs", inputs, least=1)
    require_whole_number("seed", seed, least=0)
    if tolerance is not None and not (isinstance(tolerance, Real) and 0 <= tolerance < math.inf):
        raise Error(f"`tolerance` must be a number that is not negative, not {tolerance!r}")
    require_module(before)
    require_module(after)
    mlir_opt = require() if real else None
    notes = [*_dump_read(before, "first"), *_dump_read(after, "second")]
    before, after = with_launches(before, grid, block), with_launches(after, grid, block)
    for kernel in idle_kernels(after):
        notes.append(f"nothing launches the kernel @{kernel.attrs['sym_name']}, so it was not run; {HOW}")
    ours, theirs = _elided(before), _elided(after)
    if ours | theirs:
        notes.append("some constants have no bytes in the file, so made-up ones took their place")
    before, after = with_made_up_constants(before)[0], with_made_up_constants(with_entries(after, before))[0]
    runs, found, natives, harmless = 0, None, set[int](), []
    with Progress("checking") as progress:
        pairs = _pairs(before, after, function)
        call = None if arguments is None else make_call(before, function, arguments)
        if call and call.made_up:
            raise Error(
                f"the given inputs have no argument for {', '.join(call.made_up)} of @{call.function}"
            )
        for first, second in pairs:
            check_signatures(first, second)
            comparison = Comparison(first, second, progress, mlir_opt, tolerance)
            search = Search(comparison, int(inputs), int(seed))
            found = search.run(own=call.arguments if call and call.function == comparison.name else None)
            runs += comparison.runs
            natives.update(number for number, side in enumerate(search.sides) if side.is_native)
            if found:
                break
            notes += search.notes()
            if race := comparison.harmless_race:
                harmless.append(race)
                notes.append(f"the second program has a {race}, so it changes no result")
    if found and ours != theirs:
        raise Error(
            "the programs may differ only because one lacks the bytes of some constants; "
            "print it without flags such as --mlir-elide-elementsattrs-if-larger"
        )
    doubt = UNSEEN if not found and changes_asynchronous_ops(before, after) else ""
    engines = _engines(natives) if real else ""
    return Verdict(found, runs, tuple(dict.fromkeys(notes)), engines, tuple(harmless), doubt)


def require_whole_number(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise Error(f"`{name}` must be a whole number of at least {least}, not {value!r}")


def _elided(module: Op) -> set[str]:
    return {str(value) for op in module.walk() for value in op.attrs.values() if is_elided(value, op)}


def _engines(natives: set[int]) -> str:
    first, second = ("mlir-runner" if side in natives else "mlirlab's interpreter" for side in (0, 1))
    said = f"{first} ran both programs"
    if first != second:
        said = f"{first} ran the first program, and {second} the second"
    return f"{said}; a native run sees no races and no undefined elements" if natives else said


def _dump_read(module: Op, which: str) -> Iterator[str]:
    """Of several dumps, `parse` takes only one."""
    if isinstance(source := module.source, Excerpt) and has_dumps(file := whole(source)):
        dumps = pieces(file)
        label = next(dump.label for dump in reversed(dumps) if list(dump.lines) == list(source.numbers))
        yield f"the {which} program is dump '{label}' of the {len(dumps)} in {file.name}; bisect tries each"


def _pairs(before: Op, after: Op, name: str | None) -> list[tuple[Op, Op]]:
    if name is not None:
        return [(find_function(before, name), find_function(after, name))]
    first, second = functions(before), functions(after)
    if len(first) == len(second) == 1:
        return list(zip(first.values(), second.values(), strict=True))
    if not first:
        raise Error("the first program has no function to run")
    public = [name for name in first if first[name].attrs.get("sym_visibility") != "private"] or list(first)
    for name in public:
        if name not in second:
            raise Error(f"the second program has no function @{name}", first[name].span)
    return [(first[name], second[name]) for name in public]


def check_signatures(first: Op, second: Op) -> None:
    def alike(a: Type, b: Type) -> bool:
        if not all(is_tensor(type) or is_memref(type) for type in (a, b)):
            return a == b
        ranked = isinstance(a, ShapedType) and isinstance(b, ShapedType)
        return element_type(a) == element_type(b) and (not ranked or sizes_agree(a.shape, b.shape))  # type: ignore[attr-defined]

    a, b = signature(first), signature(second)
    moved = moved_results(first, second)
    inputs = [*a.inputs, *(a.results[number] for number in moved)]
    results = [type for number, type in enumerate(a.results) if number not in moved]
    for mine, theirs in ((inputs, b.inputs), (results, b.results)):
        if len(mine) != len(theirs) or not all(map(alike, mine, theirs)):
            error = Incomparable(
                f"the two programs cannot be compared: this function has the type {b}", second.span
            )
            raise error.note(f"in the first program it has the type {a}", first.span)
