"""Finding races in the record of one run.

Threads of one loop are unordered from its start to its end, and those of one GPU block from barrier to
barrier. So each thread's accesses are collected, and compared with its siblings' whenever they all meet.
After that they count as accesses of the parent, whose own siblings have been running all the while.
Nothing in this depends on the order in which the threads happened to run.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from mlirlab.interfaces.semantics.memory import Allocation
from mlirlab.interfaces.semantics.numbers import Array
from mlirlab.ir import Op, Trait
from mlirlab.runtime.accesses import Access, element_at
from mlirlab.runtime.arguments import find_function
from mlirlab.runtime.judge import Judge
from mlirlab.runtime.progress import Progress
from mlirlab.runtime.record import Detail, Meeting, Record
from mlirlab.runtime.running import Outcome, execute
from mlirlab.runtime.schedule import RIVALS, Path, Schedule

Entries = list[tuple[int, Access]]
"""The accesses to one buffer, each with the number of the sibling that made it."""


@dataclass(frozen=True)
class Race:
    """Two threads touch one element, at least one of them writes, and nothing says who goes first.

    There is one race for each pair of ops and buffer. `first` and `second` are one example of it.
    """

    first: Access
    second: Access
    element: tuple[int, ...]
    addresses: Array = field(repr=False, compare=False)
    schedule: Schedule | None = None
    """One under which the outputs differ from those of the default schedule, if such was found."""
    is_harmless: bool = False
    """All the threads store the same value, so on these arguments their order changes nothing."""

    @property
    def buffer(self) -> Allocation:
        return self.first.buffer

    @property
    def ops(self) -> tuple[Op, Op]:
        return self.first.op, self.second.op

    @property
    def threads(self) -> tuple[Any, Any]:
        return self.first.thread, self.second.thread

    @property
    def elements(self) -> list[tuple[int, ...]]:
        """Every element on which these two ops race."""
        return [element_at(self.buffer, address) for address in self.addresses]

    def __repr__(self) -> str:
        more = f" (and {len(self.addresses) - 1} more)" if len(self.addresses) > 1 else ""
        text = f"race on {self.buffer.name}{list(self.element)}{more}: {self.first}, {self.second}"
        if self.is_harmless:
            return f"{text}; all of them store the same value"
        if self.schedule and self.schedule.delay:
            later, sooner = (
                f"{a.thread} {'writes' if a.writes else 'reads'}" for a in (self.first, self.second)
            )
            return f"{text}; the result changes if {sooner} before {later}"
        return f"{text}; the result changes when run {self.schedule}" if self.schedule else text


def races_in(outcome: Outcome) -> list[Race]:
    """The races of a recorded run.

    To tell whether two writes store the same value, a run that was recorded without values is repeated.
    """
    record = outcome.machine.record
    if record is None:
        return []
    found: dict[tuple[Any, ...], Race] = {}
    for logs in _siblings(record):
        _compare(logs, found)
    if record.detail < Detail.MEMORY and any(r.first.writes and r.second.writes for r in found.values()):
        return races_in(_rerun(outcome, outcome.schedule, Record(Detail.MEMORY)))
    return list(found.values())


def _siblings(record: Record) -> Iterator[list[list[Access]]]:
    """For each meeting, what each thread has done since the one before."""
    logs: dict[Path, dict[Path, list[Access]]] = defaultdict(lambda: defaultdict(list))  # by parent

    def meet(parent: Path) -> list[list[Access]]:
        siblings = list(logs.pop(parent, {}).values())
        if parent:
            shared = (access for log in siblings for access in log if access.buffer.thread.path != parent)
            logs[parent[:-1]][parent] += shared
        return siblings

    for entry in record.sharing:
        if isinstance(entry, Meeting):
            yield meet(entry.parent.path)
        else:
            logs[entry.thread.path[:-1]][entry.thread.path].append(entry)
    while logs:  # After an error, some threads have not met. What they did until then still counts.
        yield meet(max(logs, key=len))


def _compare(logs: list[list[Access]], found: dict[tuple[Any, ...], Race]) -> None:
    """Each log is one sibling's. Only buffers that one of them writes can have a race."""
    written = {access.buffer for log in logs for access in log if access.writes} if len(logs) > 1 else ()
    by_buffer: dict[Allocation, Entries] = defaultdict(list)
    for sibling, log in enumerate(logs):
        for access in log:
            if access.buffer in written:
                by_buffer[access.buffer].append((sibling, access))
    for buffer, entries in by_buffer.items():
        for first, second, addresses in _conflicts(entries):
            key = (buffer.op, buffer.value, frozenset([(a.op, a.writes) for a in (first, second)]))
            is_harmless = _store_the_same(entries, first, second, addresses)
            race = found.get(key)
            if race is None:
                race = Race(first, second, element_at(buffer, addresses[0]), addresses, None, is_harmless)
            elif race.buffer.shape == buffer.shape:
                race = replace(race, addresses=np.union1d(race.addresses, addresses))
            found[key] = replace(race, is_harmless=race.is_harmless and is_harmless)


def _store_the_same(entries: Entries, first: Access, second: Access, addresses: Array) -> bool:
    writes = [access for _, access in entries if access.writes and access.op in (first.op, second.op)]
    stored = [access.values.data for access in writes if access.values and access.values.marks is None]
    if not (first.writes and second.writes) or len(stored) < len(writes):
        return False
    places, values = np.concatenate([access.addresses for access in writes]), np.concatenate(stored)
    bits = values.view(f"u{values.itemsize}")
    last = np.zeros(places.max() + 1, bits.dtype)
    last[places] = bits
    return bool((last[places] == bits)[np.isin(places, addresses)].all())


@dataclass
class _Footprint:
    """All that one op read, or wrote: each address once, with the first and the last sibling to touch it."""

    writes: bool
    atomic: bool
    addresses: Array
    first: Array
    last: Array
    """Like `first`, as positions in the list of entries."""


def _footprint(entries: Entries, positions: list[int]) -> _Footprint:
    accesses = [entries[position][1] for position in positions]
    if all(isinstance(access.where, int) for access in accesses):
        addresses, owners = np.array([access.where for access in accesses]), np.array(positions)
    else:
        parts = [access.addresses for access in accesses]
        addresses, owners = np.concatenate(parts), np.repeat(positions, [len(part) for part in parts])
    unique, first = np.unique(addresses, return_index=True)
    _, last = np.unique(addresses[::-1], return_index=True)
    is_atomic = accesses[0].op.has(Trait.ATOMIC)
    return _Footprint(accesses[0].writes, is_atomic, unique, owners[first], owners[::-1][last])


def _conflicts(entries: Entries) -> Iterator[tuple[Access, Access, Array]]:
    """For each racing pair of ops, two accesses that race on the first of the addresses."""
    siblings = np.array([sibling for sibling, _ in entries])
    by_op: dict[tuple[Op, bool], list[int]] = defaultdict(list)
    for position, (_, access) in enumerate(entries):
        by_op[access.op, access.writes].append(position)
    footprints = [_footprint(entries, positions) for positions in by_op.values()]
    for a, b in itertools.combinations_with_replacement(footprints, 2):
        if (a.writes or b.writes) and not (a.atomic and b.atomic):
            common, in_a, in_b = np.intersect1d(
                a.addresses, b.addresses, assume_unique=True, return_indices=True
            )
            one_way = siblings[a.first[in_a]] != siblings[b.last[in_b]]
            racing = one_way | (siblings[a.last[in_a]] != siblings[b.first[in_b]])
            if racing.any():
                at = int(racing.argmax())
                of_a, of_b = (a.first, b.last) if one_way[at] else (a.last, b.first)
                pair = of_a[in_a[at]], of_b[in_b[at]]
                yield entries[min(pair)][1], entries[max(pair)][1], common[racing]


def races(module: Op, function: str, *arguments: Any) -> list[Race]:
    """The races in one run of a function. The arguments stay as they are.

    An error in the program is raised, unless a race came before it and may well be its cause.
    """
    entry = find_function(module, function)
    with Progress(f"looking for races in @{function}") as progress:
        outcome = execute(entry, arguments, Schedule(), progress, Record(Detail.THREADS))
        found = races_in(outcome)
        if not found and (error := outcome.error or outcome.undefined_output()):
            raise error
        return with_schedules(found, outcome)


def _rerun(outcome: Outcome, schedule: Schedule, record: Record | None = None) -> Outcome:
    machine = outcome.machine
    return execute(outcome.function, outcome.given, schedule, machine.progress, record, series=machine.series)


def with_schedules(found: list[Race], outcome: Outcome) -> list[Race]:
    """Try to make each race matter: first by swapping just its two accesses, then by other schedules."""
    if not found:
        return []
    judge = Judge(outcome.function, outcome.function)

    @cache
    def changes_outcome(schedule: Schedule) -> bool:
        return not judge.agree(outcome, _rerun(outcome, schedule))

    def witness(race: Race) -> Schedule | None:
        swapped = Schedule(delay=(race.first.thread.path, race.first.turn))
        return next(filter(changes_outcome, (swapped, *RIVALS)), None)

    return [race if race.is_harmless else replace(race, schedule=witness(race)) for race in found]
