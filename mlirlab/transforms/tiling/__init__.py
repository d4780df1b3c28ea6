"""Tiling and fusion, from Python. `tools.script` drives the same code from the transform dialect.

An op is picked by its result (`"%mm"`), by its kind (`"linalg.matmul"`, meaning all such), or as an `Op`
of the module. The evidence of each transformation is a `Tiling`.

With no `release`, the result is right: a producer that cannot be fused safely stays outside the loop, and
a request that is itself wrong is refused. A named release makes what that release makes, and warns.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from mlirlab import releases
from mlirlab.dialects.linalg.tiling import tileable
from mlirlab.interfaces.ops import constant_int
from mlirlab.ir import INDEX, Builder, Error, Module, Op, OpaqueAttr, require_module
from mlirlab.releases import Release
from mlirlab.transforms.steps import Recorder, Transformed
from mlirlab.transforms.tiling.containing import fuse_into_op
from mlirlab.transforms.tiling.fusion import tile_and_fuse, tile_op
from mlirlab.transforms.tiling.loops import Plan, counter_name
from mlirlab.transforms.tiling.rewiring import RewiringRule
from mlirlab.transforms.tiling.session import Session, Tiling, tiling_of

Target = str | Op
Size = int | str
"""A number, or the name of an index value of the program, such as `"%n"`."""


def tile(
    module: Module,
    target: Target,
    sizes: Sequence[Size],
    *,
    interchange: Sequence[int] = (),
    release: int | Release | None = None,
    rewire: RewiringRule | None = None,
) -> Transformed[Tiling]:
    """Tile into nested `scf.for` loops. A size of 0 leaves a loop whole.

    `rewire` replaces the release's rule for which uses of an init move to the `iter_arg`.
    """
    return _each(module, target, Plan((), _integers(interchange)), sizes, tile_op, release, rewire)


def tile_forall(
    module: Module,
    target: Target,
    sizes: Sequence[Size] | None = None,
    *,
    threads: Sequence[Size] | None = None,
    mapping: Sequence[str] = (),
    release: int | Release | None = None,
) -> Transformed[Tiling]:
    """Tile into one `scf.forall`, by tile `sizes` or by numbers of `threads`.

    `mapping` has an entry such as `"#gpu.block<x>"` for each loop that is cut.
    """
    given = sizes if threads is None else threads
    if given is None or (sizes is not None and threads is not None):
        raise Error("tile_forall needs either tile sizes or numbers of threads")
    mapping = [mapping] if isinstance(mapping, str) else mapping
    plan = Plan((), (), True, threads is not None, [OpaqueAttr(str(entry)) for entry in mapping])
    return _each(module, target, plan, given, tile_op, release)


def fuse(
    module: Module,
    target: Target,
    sizes: Sequence[Size],
    *,
    interchange: Sequence[int] = (),
    producers: Iterable[Target] | None = None,
    parallel: bool = False,
    release: int | Release | None = None,
    rewire: RewiringRule | None = None,
) -> Transformed[Tiling]:
    """Tile, and fuse the producers of the slices: all of them, transitively, or only those in `producers`."""
    chosen = None if producers is None else _places(module, producers)

    def apply(session: Session, op: Op, plan: Plan) -> None:
        wanted = {session.ops[place] for place in chosen or ()}
        tile_and_fuse(session, op, plan, lambda producer: chosen is None or producer in wanted)

    plan = Plan((), _integers(interchange), parallel)
    return _each(module, target, plan, sizes, apply, release, rewire)


def fuse_into(
    module: Module,
    producers: Target | Iterable[Target],
    loop: Target = "scf.forall",
    *,
    release: int | Release | None = None,
) -> Transformed[Tiling]:
    """Fuse producers into a loop that uses them. One that cannot be tiled is copied in whole."""
    rules = releases.release(release)
    places, containers = _places(module, producers), _places(module, loop)
    if len(containers) != 1:
        raise Error(f"there are {len(containers)} ops that match {loop!r}; name one by its result")

    def rewrite(module: Module, recorder: Recorder) -> Tiling:
        session = Session(module, recorder, rules)
        container = session.ops[containers[0]]
        named = [session.ops[place] for place in places]
        fuse_into_op(session, [op for op in named if not container.contains(op)] or named, container)
        session.evidence.loops.append(container)
        return session.finish()

    return Transformed(module, rewrite)


def tileable_ops(module: Module) -> dict[Op, Sequence[str]]:
    """Each op that can be tiled, with `parallel` or `reduction` for each of its loops."""
    return {op: tiling.iterators for op in module.walk() if (tiling := tileable(op))}


class Loop(NamedTuple):
    """One of the loops that an op stands for."""

    name: str
    """What its counter is called once it is cut."""
    kind: str
    extent: int | None
    """None if it is only known when the program runs."""


def loops_of(module: Module, op: Op) -> list[Loop]:
    copies: dict[Any, Any] = {}
    module.clone(copies)  # asking for an extent may add ops
    tiling = tiling_of(copies[op])
    loops = zip(tiling.iterators, tiling.extents(Builder.before(tiling.op)), strict=True)
    return [Loop(counter_name(n), kind, constant_int(extent)) for n, (kind, extent) in enumerate(loops)]


def find_ops(module: Module, target: Target) -> list[Op]:
    return [op for op in module.walk() if op is target or target in _names(op)]


def fusable_producers(op: Op) -> list[Op]:
    """The producers that `fuse` can reach from `op`, nearest first."""
    found, seen = [op], {op}
    for consumer in found:  # it grows
        for producer in (value.producer for value in consumer.operands):
            if producer and producer not in seen and tileable(producer):
                seen.add(producer)
                found.append(producer)
    return found[1:]


def _each(
    module: Module,
    target: Target,
    plan: Plan,
    sizes: Sequence[Size],
    apply: Callable[[Session, Op, Plan], object],
    release: int | Release | None,
    rule: RewiringRule | None = None,
) -> Transformed[Tiling]:
    if rule is not None and not callable(rule):
        raise Error(f"rewire takes a function from a wire to True or False, not {rule!r}")
    rules, places = releases.release(release), _places(module, target)
    if isinstance(sizes, str) or not isinstance(sizes, Iterable):
        raise Error(f"sizes come as a list with an entry for each loop, such as [4, 0], not as {sizes!r}")
    entries = [size if isinstance(size, str) else _integers([size])[0] for size in sizes]

    def rewrite(module: Module, recorder: Recorder) -> Tiling:
        session = Session(module, recorder, rules, rule)
        for op in (session.ops[place] for place in places):
            apply(session, op, replace(plan, sizes=[_size(op, entry) for entry in entries]))
        return session.finish()

    return Transformed(module, rewrite)


def _integers(entries: Any) -> list[int]:
    try:
        return list(map(operator.index, entries))
    except TypeError:
        raise Error(f"expected whole numbers, not {entries!r}") from None


def _size(op: Op, entry: Size) -> Any:
    """A named size is looked for among the values that are defined before `op`, nearest first."""
    if isinstance(entry, int):
        return entry
    for outer, block in ((outer, outer.block) for outer in op.ancestors() if outer.block):
        earlier = (result for other in block.ops if other.is_before(outer) for result in other.results)
        for value in (*block.arguments, *earlier):
            if repr(value) == entry and value.type == INDEX:
                return value
    raise op.error(f"cannot be tiled by {entry}: no index value of that name is defined before it")


def _places(module: Module, targets: Target | Iterable[Target]) -> list[int]:
    """The positions of some ops in a walk, by which they are found again in a copy of the module."""
    require_module(module)
    positions, places = {op: place for place, op in enumerate(module.walk())}, []
    for target in targets if isinstance(targets, Iterable) and not isinstance(targets, str) else [targets]:
        found = [positions[op] for op in find_ops(module, target)]
        if not found:
            choices = ", ".join(dict.fromkeys(name for op in tileable_ops(module) for name in _names(op)))
            hint = f"; those that can be tiled are {choices[:200]}" if choices else ""
            raise Error(f"the module has no op {target!r}{hint}")
        places += found
    return places


def _names(op: Op) -> list[str]:
    return [op.name, *(repr(result).partition("#")[0] for result in op.results if result.name)]
