"""Made-up inputs: sizes that fit together, from small to large, and numbers of several kinds."""

from __future__ import annotations  # so that `np.random` is loaded only when it is used

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlirlab.interfaces.semantics.numbers import Fault, SizeFault, exact_dtype
from mlirlab.interfaces.semantics.values import check_size
from mlirlab.ir import INDEX, Error, FloatType, Op, ShapedType, Type, UnrankedType, Unsupported, element_type
from mlirlab.runtime import Trace, trace
from mlirlab.runtime.arguments import as_array, entry_points, find_function
from mlirlab.runtime.machine import Series
from mlirlab.runtime.progress import Progress
from mlirlab.runtime.running import execute
from mlirlab.runtime.schedule import Schedule

KINDS = ("small", "fractions", "signed", "positive", "wide")
"""Small whole numbers come first: sums of them are exact, and a counterexample is easy to read."""

_MOST_ELEMENTS = 20_000
"""Dynamic sizes are chosen so that no argument is much larger than this."""
_MOST_STEPS = 200_000
_USUAL_SIZES = (4, 8, 16, 2, 1)
"""What `make_call` tries first for a dynamic size."""


def numbers(kind: str, type: Type, shape: Sequence[int], rng: np.random.Generator) -> Any:
    """An argument of `type`, filled with numbers of one of the `KINDS`."""
    element = element_type(type)
    exact_dtype(element)
    check_size(shape)
    if isinstance(element, FloatType) and kind in ("fractions", "positive", "wide"):
        scale = 10.0 ** rng.integers(-2, 3, shape) if kind == "wide" else 1
        drawn = rng.uniform(0.1 if kind == "positive" else -1, 1, shape) * scale
    else:
        low, high = {"small": (1, 4), "signed": (-4, 5), "wide": (-1000, 1000)}.get(kind, (0, 10))
        if element == INDEX:
            low, high = max(low, 0), min(high, 40)
        if not isinstance(element, FloatType):
            width = getattr(element, "width", 64)
            low, high = (0, 2) if width == 1 else (max(low, -(2 ** (width - 1))), min(high, 2 ** (width - 1)))
        drawn = rng.integers(low, high, shape)
    return as_array(drawn, type)[()] if element == type else as_array(drawn, type)


class Sizes:
    """Chooses the dynamic sizes of a function's arguments.

    Many must be equal, as the inner sizes of a matmul are. No analysis finds out which: the function
    is run with all sizes different, and each complaint about two of them joins those two.
    """

    def __init__(self, types: Sequence[Type]) -> None:
        self.shapes = [
            type.shape if isinstance(type, ShapedType) else (None,) if isinstance(type, UnrankedType) else ()
            for type in types
        ]
        count = sum(shape.count(None) for shape in self.shapes)
        fixed = {size for shape in self.shapes for size in shape}
        self.trial = [size for size in range(2, 2 + count + len(fixed)) if size not in fixed][:count]
        """A size for each question mark. Those with the same size here always get the same size."""
        self.free = set(self.trial)

    def learn(self, attempt: Callable[[list[tuple[int, ...]]], Error | None]) -> None:
        """`attempt` runs the function on arguments of some shapes, and gives its error."""
        for _ in self.trial:
            error = attempt(self._fill(self.trial))
            if not (error and isinstance(error.__cause__, SizeFault)):
                return
            kept, dropped = sorted(error.__cause__.sizes, key=lambda size: (size in self.free, size))
            if dropped not in self.free:
                return
            self.free.remove(dropped)
            self.trial = [kept if size == dropped else size for size in self.trial]

    def make_equal(self) -> None:
        self.trial = [min(self.free) if size in self.free else size for size in self.trial]
        self.free &= set(self.trial)

    def choose(self, around: int, alike: bool, rng: np.random.Generator) -> dict[int, int]:
        """For each of `free`, the size `around` or a little more."""
        for shape in self.shapes:
            if rank := shape.count(None):
                room = _MOST_ELEMENTS / math.prod(size or 1 for size in shape)
                around = min(around, max(3, int(room ** (1 / rank))))
        return {size: around + (0 if alike else int(rng.integers(0, 3))) for size in sorted(self.free)}

    def shapes_with(self, chosen: Mapping[int, int]) -> list[tuple[int, ...]]:
        """The shapes, given a size for each of `free`."""
        return self._fill([chosen.get(size, size) for size in self.trial])

    def _fill(self, sizes: Sequence[int]) -> list[tuple[int, ...]]:
        given = iter(sizes)
        return [tuple(next(given) if size is None else size for size in shape) for shape in self.shapes]


def written_sizes(scopes: Sequence[Op]) -> set[int]:
    """The whole numbers in these ops' text, any of which may be a tile size or a bound."""
    text = re.sub(r"dense<[^>]{200,}>", "", "\n".join(map(str, scopes)))
    return {int(number) for number in re.findall(r"(?<![\w%#.^])\d{1,6}(?![\w.])", text)}


def telling_sizes(functions: Sequence[Op], count: int) -> list[int]:
    """Growing sizes, up to beyond twice the numbers in the programs: one tile alone hides most bugs."""
    largest = 2 * max((number for number in written_sizes(functions) if number <= 4096), default=0) + 1
    top = max(largest, 9)
    return [round(top ** (step / max(count - 1, 1))) for step in range(count)]


def draw_arguments(
    function: Op, shapes: Sequence[Sequence[int]], kind: str, rng: np.random.Generator
) -> list[Any]:
    arguments = []
    for parameter, shape in zip(function.body.arguments, shapes, strict=True):
        try:
            arguments.append(numbers(kind, parameter.type, shape, rng))
        except Fault as fault:
            raise fault.kind(f"an input for {parameter!r} {fault}", parameter.span or function.span) from None
    return arguments


@dataclass(frozen=True, eq=False)
class Call:
    """A function and its arguments, as in `run(module, call.function, *call.arguments)`."""

    function: str
    arguments: tuple[Any, ...]
    made_up: tuple[str, ...] = ()
    """The parameters whose arguments were not given, or were replaced."""
    replaced: tuple[str, ...] = ()
    """For each given argument that is not used, a sentence that says why."""

    def trace(self, module: Op, schedule: Schedule | None = None, events: bool = False) -> Trace:
        return trace(module, self.function, *self.arguments, schedule=schedule, events=events)


def make_call(
    module: Op, function: str | None = None, given: Sequence[Any] = (), replace: bool = False
) -> Call:
    """A call of `function`, or of the module's entry, with the `given` arguments and then made-up ones.

    Those are whole numbers that differ, if the function can run on such, and else small ones. Their dynamic
    sizes are some that the function was tried on and accepted. If it accepts none, the first that were tried
    are kept, so that running it shows why. A given argument that does not fit is an error, or with `replace`
    gives way to a made-up one.
    """
    names = entry_points(module)
    if function is None and not names:
        raise Error("the module has no function to run")
    entry = find_function(module, names[0] if function is None else function)
    name, parameters = entry.attrs["sym_name"], entry.body.arguments
    kept, unfit = {}, []
    for number, argument in enumerate(given):
        if number >= len(parameters):
            unfit.append(f"@{name} has no parameter for argument {number}")
            continue
        try:
            kept[number] = as_array(argument, parameters[number].type)
        except Fault as fault:
            unfit.append(f"argument {number} ({parameters[number]!r}: {parameters[number].type}) {fault}")
    if unfit and not replace:
        raise Error(unfit[0], entry.span)
    made_up = tuple(repr(parameter) for parameter in parameters if parameter.index not in kept)
    return Call(name, tuple(_told_apart(entry, _completed(entry, kept), kept)), made_up, tuple(unfit))


def _told_apart(function: Op, arguments: list[Any], kept: Collection[int]) -> list[Any]:
    """The same with the made-up numbers counting up, so that a picture shows where each has gone."""
    counted, start = list(arguments), 0
    made_up = [it for it in function.body.arguments if it.index not in kept]
    if not made_up or sum(map(np.size, arguments)) > _MOST_ELEMENTS:
        return arguments
    for parameter in made_up:
        element, old = element_type(parameter.type), np.asarray(arguments[parameter.index])
        if element != INDEX and getattr(element, "width", 0) >= 8:
            period = 127 if getattr(element, "width", 0) <= 16 else 9973
            new = 1 + (start + np.arange(old.size).reshape(old.shape)) % period
            counted[parameter.index] = as_array(new, parameter.type)[()]
            start += old.size if old.size <= 64 else 1
    with Progress("looking for inputs") as progress:
        outcome = execute(function, counted, Schedule(), progress, series=Series(most_steps=_MOST_STEPS))
    is_finite = all(np.isfinite(output.data).all() for output in outcome.outputs().values())
    return counted if outcome.error is None and is_finite else arguments


def _completed(function: Op, kept: dict[int, Any]) -> list[Any]:
    """The `kept` arguments, by number, and others that go with them."""
    types = [parameter.type for parameter in function.body.arguments]
    for number, array in kept.items():
        if isinstance(type := types[number], ShapedType):
            types[number] = type.with_shape(array.shape)
    indices = [number for number, type in enumerate(types) if type == INDEX and number not in kept]
    sizes = Sizes(types)

    def drawn(shapes: Sequence[Sequence[int]], index: int | None = None) -> list[Any]:
        arguments = draw_arguments(function, shapes, "small", np.random.default_rng(0))
        if index is not None:
            for number in indices:
                arguments[number] = np.int64(index)
        return [kept.get(number, argument) for number, argument in enumerate(arguments)]

    def shapes_of(size: int) -> list[tuple[int, ...]]:
        return sizes.shapes_with(sizes.choose(size, True, np.random.default_rng(0)))

    with Progress("looking for inputs") as progress:

        def failure(arguments: list[Any]) -> Error | None:
            return execute(function, arguments, Schedule(), progress).error

        if not sizes.free and not indices:
            return drawn(shapes_of(1))
        sizes.learn(lambda shapes: failure(drawn(shapes)))
        ladder = [*_USUAL_SIZES, *telling_sizes([function], 4)] if sizes.free else _USUAL_SIZES[:1]
        for size in dict.fromkeys(ladder):
            tries: list[int | None] = [None]
            if indices:
                tries += [0, size]  # an index may be a position or a size
            for index in tries:
                arguments = drawn(shapes_of(size), index)
                error = failure(arguments)
                if error is None or isinstance(error, Unsupported):
                    return arguments
    return drawn(shapes_of(_USUAL_SIZES[0]))
