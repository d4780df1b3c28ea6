"""Where each tensor ends up: the buffers of a program, and the slices inside them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from mlirlab.analysis.bufferization.evidence import Analysis
from mlirlab.analysis.bufferization.state import Partition
from mlirlab.interfaces.bufferizable import Alias, tensors_of
from mlirlab.interfaces.subsets import extracts_from
from mlirlab.ir import Use, Value


@dataclass(eq=False)
class Place:
    """Tensors that take turns in the same memory, and the slices that lie inside it."""

    values: list[Value] = field(default_factory=list)
    slices: list[Place] = field(default_factory=list)

    def walk(self) -> Iterator[Value]:
        yield from self.values
        for inner in self.slices:
            yield from inner.walk()


def links(analysis: Analysis, uses: Iterable[Use]) -> list[Alias]:
    """Which tensors these operands hand their buffers to. A loop hands its own to its block argument."""
    state, found = analysis.state, []
    for use in uses:
        entries = {result: argument for argument, result in state.bufferizable(use.op).entries(use.op)}
        found += [Alias(use, entries.get(a.value, a.value), a.equivalent) for a in state.aliases(use)]
    return found


def places(analysis: Analysis, in_place: Iterable[Use]) -> list[Place]:
    """One place for each buffer, in the order of the text, if just these operands are in place.

    Unlike an alias set, a place also holds a loop's block argument, which the analysis keeps apart.
    """
    state, ops = analysis.state, list(analysis.module.walk())
    whole, same = Partition(), Partition()
    parents: dict[Value, Value] = {}
    pairs = [pair for op in ops for pair in state.bufferizable(op).entries(op)]
    for link in links(analysis, in_place):
        if extracts_from(link.use):
            parents[link.value] = link.use.value
            whole.join(link.use.value, link.value)
        else:
            pairs.append((link.use.value, link.value))
    for a, b in pairs:
        whole.join(a, b)
        same.join(a, b)

    roots: dict[Value, Place] = {}
    made: dict[Value, Place] = {}
    for value in (value for op in ops for value in tensors_of(op)):
        if same[value][0] not in made:
            outer = made.get(same[parents[value]][0]) if value in parents else None
            place = Place() if outer else roots.setdefault(whole[value][0], Place())
            made[same[value][0]] = place
            if outer:
                outer.slices.append(place)
        made[same[value][0]].values.append(value)
    return list(roots.values())
