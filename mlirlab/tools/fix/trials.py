"""Trying a rewrite: it is applied, the account is made again, and the program is run where it can be."""

from __future__ import annotations

import difflib
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mlirlab.analysis.bufferization.yields import stray_yields, yield_errors
from mlirlab.ir import Error, Module, Op, Use
from mlirlab.syntax.renumbering import renumbered
from mlirlab.tools.account.account import Account, Item, account_of
from mlirlab.tools.fix.buffers import keeps_buffers, overwritten
from mlirlab.tools.fix.rewrites import REWRITES, Edit, Rewrite
from mlirlab.tools.what_if import is_quick
from mlirlab.transforms.bufferize import analyze

ONE_BY_ONE = 3
"""If a rewrite does not help at all its places together, so many of them are tried one by one."""


@dataclass(frozen=True, repr=False)
class Trial:
    """A rewrite at some places, and what came of it."""

    rewrite: Rewrite
    edits: Sequence[Edit]
    before: Account
    after: Account

    @property
    def module(self) -> Module:
        return self.after.analysis.module

    @cached_property
    def helps(self) -> bool:
        """MLIR refuses less, or else less is copied, or else less is allocated. Nothing becomes less safe."""
        old, new = (
            (_refused(one), one.copied.count, one.copied.weight, one.allocated.weight, one.allocated.count)
            for one in (self.before, self.after)
        )
        if not new < old or (new[2] > old[2] and new[0] == old[0]):
            return False
        no_new_warning = not self.after.warnings or len(self.after.warnings) <= len(self.before.warnings)
        return no_new_warning and keeps_buffers(self.before, self.after)

    @cached_property
    def checked(self) -> Checked:
        return compare(self.before, self.after)

    @property
    def effect(self) -> str:
        return effect(self.before, self.after)

    def diff(self) -> list[str]:
        """The lines that go and those that come. Where they only move, their neighbours are shown too."""
        modules = self.before.analysis.module, self.after.analysis.module
        before, after = (str(module).partition("\n\n{-#")[0] for module in modules)
        old, new = renumbered(before, after).splitlines(), after.splitlines()
        lines = list(difflib.unified_diff(old, new, n=int(sorted(old) == sorted(new)), lineterm=""))[2:]
        return [f"{line[0]} {line[1:].strip()}" for line in lines if not line.startswith("@@")]

    def __repr__(self) -> str:
        return f"{self.rewrite.title}: {self.effect}"


def _refused(account: Account) -> int:
    """How many tensors MLIR does not let their loops yield."""
    analysis = account.analysis
    if not any(yield_errors(analysis)):
        return 0
    return sum(len(stray_yields(analysis.state, op)) for op in analysis.module.walk() if op.regions)


def side_effects(before: Account, after: Account) -> Iterator[str]:
    """What the caller of the new program must know."""
    left_alone = set(overwritten(before))
    for name in dict.fromkeys(name for name in overwritten(after) if name not in left_alone):
        yield f"The new program overwrites {name}, which the original left alone."
    for old, new in zip(before.meter.calls.entries, after.meter.calls.entries, strict=False):
        types = zip(old.attrs["function_type"].results, new.attrs["function_type"].results, strict=False)
        name = old.attrs["sym_name"]
        for number, (first, second) in enumerate(types):
            if first != second:
                yield f"Result {number} of @{name} gets another layout: {second}, and not {first}."


def effect(before: Account, after: Account) -> str:
    parts = ["MLIR now accepts the program"] if _refused(before) and not _refused(after) else []
    for name, old, new in (
        ("copies", before.copied, after.copied),
        ("allocations", before.allocated, after.allocated),
        ("fills", before.written_by("linalg.fill"), after.written_by("linalg.fill")),
    ):
        if old != new or name != "fills":
            parts.append(f"{name} {old.count:,} → {new.count:,} ({old.size} → {new.size})")
    return ", ".join(parts)


class Checked(NamedTuple):
    differs: bool
    sentence: str


def compare(before: Account, after: Account) -> Checked:
    """Run the old program on tensors beside the new one, on buffers unless MLIR would miscompile that."""
    old = before.analysis.module
    new = after.analysis.module if after.warnings or after.unknown_ops else after.buffers
    if not is_quick(old):
        sentence = "It was not run, as the program is large; `mlirlab check` compares two programs."
        return Checked(False, sentence)
    from mlirlab.tools.check import check  # a program that is not run should not wait for NumPy

    try:
        verdict = check(old, new, inputs=3)
    except Error as error:
        return Checked(False, f"It could not be run: {error.message}.")
    return Checked(not verdict.ok, f"Run beside the original: {verdict!r}")


def edits_for(rewrite: Rewrite, account: Account, items: Sequence[Item]) -> list[Edit]:
    return list({edit[1]: edit for edit in rewrite.propose(account, items)}.values())


def apply(edits: Iterable[Edit], seen: Module, copy: Module) -> None:
    """`copy` has the same ops as the program that the edits were proposed for."""
    clones = dict(zip(seen.walk(), copy.walk(), strict=True))
    for function, *parts in edits:
        places = [clones[part] for part in parts if isinstance(part, Op)]
        uses = [clones[part.op].use(part.number) for part in parts if isinstance(part, Use)]
        ops = [*places, *(use.op for use in uses)]
        if all(map(copy.contains, ops)):  # an earlier edit may have removed one, or a loop around it
            function(*uses, *places, *parts[len(ops) :])


def edited(account: Account, edits: Sequence[Edit]) -> Account:
    """The account of the edited program. If MLIR could not bufferize that, nothing is gained."""
    analysis, module = account.analysis, account.analysis.module.clone()
    apply(edits, analysis.module, module)
    try:
        return account_of(analyze(module, **analysis.settings), account.meter.entry)
    except Error:
        return account


def attempts(
    rewrite: Rewrite, account: Account, items: Sequence[Item], one_by_one: int = ONE_BY_ONE
) -> Iterator[Trial]:
    edits = edits_for(rewrite, account, items)
    if edits:
        yield Trial(rewrite, edits, account, edited(account, edits))
    if len(edits) > 1:
        for edit in edits[:one_by_one]:
            yield Trial(rewrite, [edit], account, edited(account, [edit]))


class Advice(NamedTuple):
    way_out: Trial | None
    unhelpful: list[str]
    """The rewrites that were tried before it, and did not help."""


def advise(account: Account, items: Sequence[Item]) -> Advice:
    """The first rewrite that helps against these items."""
    unhelpful: list[str] = []
    for rewrite in REWRITES:
        for trial in attempts(rewrite, account, items):
            if trial.helps and not trial.checked.differs:
                return Advice(trial, unhelpful)
            if rewrite.title not in unhelpful:
                unhelpful.append(rewrite.title)
    return Advice(None, unhelpful)


def advise_together(account: Account, parts: Mapping[str, Account]) -> dict[str, Advice]:
    """For a large program: the first rewrite that has a place for each cause, all in a single trial."""
    chosen: dict[str, tuple[Rewrite, list[Edit]]] = {}
    for (cause, part), rewrite in itertools.product(parts.items(), REWRITES):
        if cause not in chosen and (edits := edits_for(rewrite, account, part.items)):
            chosen[cause] = rewrite, edits
    places = {edit[1]: edit for _, edits in chosen.values() for edit in edits}
    after = edited(account, list(places.values())) if places else account
    advice, before, left = {cause: Advice(None, []) for cause in parts}, account.by_cause(), after.by_cause()
    for cause, (rewrite, edits) in chosen.items():
        trial = Trial(rewrite, edits, account, after)
        shrinks = cause not in left or len(left[cause].items) < len(before[cause].items)
        advice[cause] = Advice(trial, []) if shrinks and trial.helps else Advice(None, [rewrite.title])
    return advice
