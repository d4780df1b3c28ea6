"""Comparing two programs by running both."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any

from mlirlab.interfaces.semantics.constants import with_made_up_constants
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
from mlirlab.runtime.progress import Progress
from mlirlab.runtime.schedule import Schedule
from mlirlab.syntax.dumps import has_dumps
from mlirlab.syntax.pieces import Excerpt, pieces, whole
from mlirlab.tools.check.comparison import Comparison
from mlirlab.tools.check.search import Search
from mlirlab.tools.check.verdicts import Counterexample, Verdict


class Incomparable(Error):
    """The two functions take or give other things."""


def check(before: Op, after: Op, function: str | None = None, *, inputs: int = 10, seed: int = 0) -> Verdict:
    """Look for an input on which `after` does not do what `before` does.

    Every public function is compared, or only the one named. Each gets `inputs` ordinary inputs, and in
    proportion others whose sizes and values come from the programs. `after` runs under several schedules.
    Where `before` has a tensor, `after` may have a memref, and may overwrite it.
    """
    for name, value, least in (("inputs", inputs, 1), ("seed", seed, 0)):
        if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
            raise Error(f"`{name}` must be a whole number of at least {least}, not {value!r}")
    require_module(before)
    require_module(after)
    runs, notes = 0, [*_dump_read(before, "first"), *_dump_read(after, "second")]
    (before, elided), (after, more) = with_made_up_constants(before), with_made_up_constants(after)
    if elided or more:
        notes.append("some constants have no bytes in the file, so both programs got the same made-up ones")
    pairs = _pairs(before, after, function)
    with Progress("checking") as progress:
        for first, second in pairs:
            check_signatures(first, second)
            search = Search(Comparison(first, second, progress), int(inputs), int(seed))
            found = search.run()
            runs += search.comparison.runs
            if found:
                return Verdict(found, runs, tuple(dict.fromkeys(notes)))
            notes += search.notes()
    return Verdict(None, runs, tuple(dict.fromkeys(notes)))


def replay(before: Op, after: Op, case: Counterexample) -> Counterexample | None:
    """Compare two programs on the input that told two others apart."""
    return compare_on(before, after, case.function, case.arguments, case.schedule)


def compare_on(
    before: Op, after: Op, function: str, arguments: Sequence[Any], schedule: Schedule | None = None
) -> Counterexample | None:
    with Progress("comparing") as progress:
        for first, second in _pairs(before, after, None):
            if first.attrs["sym_name"] == function:
                check_signatures(first, second)
                comparison = Comparison(first, second, progress)
                expected = comparison.first.run(arguments)
                return (
                    None
                    if expected.error
                    else comparison.compare(arguments, expected, schedule or Schedule())
                )
    return None


def _dump_read(module: Op, which: str) -> Iterator[str]:
    """Of several dumps, `parse` takes only one."""
    source = next((op.span.source for op in module.walk() if op.span), None)
    if isinstance(source, Excerpt) and has_dumps(file := whole(source)):
        dumps = pieces(file)
        label = next(dump.label for dump in reversed(dumps) if list(dump.lines) == list(source.numbers))
        yield f"the {which} program is dump '{label}' of the {len(dumps)} in {file.name}; bisect tries each"


def _pairs(before: Op, after: Op, name: str | None) -> list[tuple[Op, Op]]:
    if name is not None:
        return [(find_function(before, name), find_function(after, name))]
    first, second = functions(before), functions(after)
    if len(first) == len(second) == 1:
        return list(zip(first.values(), second.values(), strict=True))
    public = [name for name, op in first.items() if op.attrs.get("sym_visibility") != "private"] or list(
        first
    )
    if not public:
        raise Error("the first program has no function to run")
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
    for mine, theirs in ((a.inputs, b.inputs), (a.results, b.results)):
        if len(mine) != len(theirs) or not all(map(alike, mine, theirs)):
            error = Incomparable(
                f"the two programs cannot be compared: this function has the type {b}", second.span
            )
            raise error.note(f"in the first program it has the type {a}", first.span)
