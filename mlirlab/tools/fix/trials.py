"""Trying a rewrite: it is applied, the account is made again, and the program is run where it can be."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from mlirlab.ir import Error, Module, Value
from mlirlab.syntax.diff import diff, hunks
from mlirlab.tools.account.account import Account, Item, account_of
from mlirlab.tools.account.causes import LAYOUT
from mlirlab.tools.fix.arguments import describe, mark_writable, newly_written
from mlirlab.tools.fix.buffers import keeps_buffers
from mlirlab.tools.fix.edits import Edit, Rewrite, apply
from mlirlab.tools.fix.effects import effect, little_gain
from mlirlab.tools.fix.pipelines import ELIMINATION, IDENTITY_LAYOUT, IDENTITY_OPTION, may_change_layout
from mlirlab.tools.fix.repairs import REPAIR
from mlirlab.tools.fix.rewrites import REWRITES
from mlirlab.tools.what_if import is_quick
from mlirlab.transforms.bufferize import analyze
from mlirlab.transforms.bufferize.empties import eliminate_empty_tensors, empties_behind

ONE_BY_ONE = 3
"""If a rewrite does not help at all its places together, so many of them are tried one by one."""
SEARCHED_OPS = 100
"""A program with more is run on one ordinary input. Dozens of runs with edge values would take seconds."""
PERMISSION = "{bufferization.writable = true}"


@dataclass(frozen=True, repr=False)
class Trial:
    """A rewrite at some places, and what came of it."""

    rewrite: Rewrite
    edits: Sequence[Edit]
    before: Account
    after: Account
    arguments: Sequence[Value] = ()
    """Those that the rewrite would newly overwrite. The edits mark them as writable, or else as not."""

    @property
    def module(self) -> Module:
        return self.after.analysis.module

    @cached_property
    def helps(self) -> bool:
        """It costs less, and nothing becomes less safe."""
        if not self.after.cost.is_better_than(self.before.cost):
            return False
        return _is_as_safe(self.before, self.after) and keeps_buffers(self.before, self.after)

    @cached_property
    def checked(self) -> Checked:
        return checked_against(self.before, self.after)

    @cached_property
    def effect(self) -> str:
        return effect(self.before, self.after)

    def diff(self) -> list[str]:
        """The lines that go and those that come. Where they only move, their neighbours are shown too."""
        lines = diff(self.before.text, self.after.text)
        gone, come = (sorted(line.text for line in lines if line.sign == sign) for sign in "-+")
        shown = hunks(lines, context=1 if gone == come else 0)
        return [f"{line.sign} {line.text.strip()}" for hunk in shown for line in hunk]

    def __repr__(self) -> str:
        return f"{self.rewrite.title}: {self.effect}"


def _is_as_safe(before: Account, after: Account) -> bool:
    if not after.warnings:
        return True
    return len(after.warnings) <= len(before.warnings) and len(after.faults) <= len(before.faults)


def side_effects(trial: Trial) -> Iterator[str]:
    """What the effect does not say. Arguments are taken to have been allowed to be overwritten."""
    yield from little_gain(trial.before, trial.after)
    for argument in trial.arguments:
        yield (
            f"The new program overwrites {describe(argument)}, which the original left alone. "
            f"`mlirlab fix` does that only to an argument that you have marked {PERMISSION}."
        )
    yield from new_layouts(trial.before, trial.after)


def new_layouts(before: Account, after: Account) -> Iterator[str]:
    for old, new in zip(before.meter.calls.entries, after.meter.calls.entries, strict=False):
        types = zip(old.attrs["function_type"].results, new.attrs["function_type"].results, strict=False)
        name = old.attrs["sym_name"]
        for number, (first, second) in enumerate(types):
            if first != second:
                yield f"Result {number} of @{name} gets another layout: {second}, and not {first}."


class Checked(NamedTuple):
    differs: bool
    sentence: str


def checked_against(before: Account, after: Account) -> Checked:
    """Run the old program on tensors beside the new one, on buffers unless MLIR would miscompile that."""
    new = after.analysis.module if after.faults or after.unknown_ops else after.buffers
    return compare(before.analysis.module, new)


def compare(old: Module, new: Module) -> Checked:
    if not is_quick(old):
        sentence = "It was not run, as the program is large; `mlirlab check` compares two programs."
        return Checked(False, sentence)
    from mlirlab.tools.check import check  # a program that is not run should not wait for NumPy

    try:
        verdict = check(old, new, inputs=3 if len(list(old.walk())) <= SEARCHED_OPS else 1)
    except Error as error:
        return Checked(False, f"It could not be run: {error.message}.")
    return Checked(verdict.counterexample is not None, f"Run beside the original: {verdict!r}")


def edits_for(rewrite: Rewrite, account: Account, items: Sequence[Item]) -> list[Edit]:
    return list({edit[1]: edit for edit in rewrite.propose(account, items)}.values())


def edited(account: Account, edits: Sequence[Edit], **options: Any) -> Account:
    """The account of the edited program. If MLIR could not bufferize that, nothing is gained."""
    analysis, module = account.analysis, account.analysis.module.clone()
    apply(edits, analysis.module, module)
    try:
        return account_of(analyze(module, **analysis.settings | options), account.meter.entry)
    except Error:
        return account


def tried(
    rewrite: Rewrite, edits: Sequence[Edit], account: Account, may_overwrite: bool, **options: Any
) -> Trial:
    """An argument that the edits would newly overwrite is marked, so MLIR itself keeps to what is allowed."""
    after, arguments = edited(account, edits, **options), []
    while more := [it for it in newly_written(account, after) if it not in arguments]:
        arguments += more
        edits = [*edits, *((mark_writable, it.owner, it.index, may_overwrite) for it in more)]
        after = edited(account, edits, **options)
    return Trial(rewrite, edits, account, after, arguments)


def attempts(
    rewrite: Rewrite, account: Account, items: Sequence[Item], one_by_one: int, may_overwrite: bool
) -> Iterator[Trial]:
    edits = edits_for(rewrite, account, items)
    if edits:
        yield tried(rewrite, edits, account, may_overwrite)
    if len(edits) > 1:
        for edit in edits[:one_by_one]:
            yield tried(rewrite, [edit], account, may_overwrite)


def repairs(account: Account) -> list[Trial]:
    """Round by round, until MLIR gets the program right or no more can be done."""
    rounds: list[Trial] = []
    for _ in range(len(account.analysis.decisions)):  # no operand needs a second copy
        current = rounds[-1].after if rounds else account
        if not (edits := edits_for(REPAIR, current, ())):
            break
        trial = tried(REPAIR, edits, current, may_overwrite=False)
        if trial.after is current:
            break
        rounds.append(trial)
    while rounds and len(rounds[-1].after.faults) >= len(rounds[-1].before.faults) > 0:
        rounds.pop()  # these only added copies
    return rounds


class Advice(NamedTuple):
    way_out: Trial | None
    unhelpful: list[str]
    """The rewrites that were tried before it, and did not help."""


def advise(account: Account, items: Sequence[Item]) -> Advice:
    """The first rewrite that helps against these items."""
    unhelpful: list[str] = []
    for rewrite in REWRITES:
        for trial in attempts(rewrite, account, items, ONE_BY_ONE, may_overwrite=True):
            if trial.helps and not trial.checked.differs:
                return Advice(trial, unhelpful)
            if rewrite.title not in unhelpful:
                unhelpful.append(rewrite.title)
    return Advice(None, unhelpful)


def other_pipelines(account: Account) -> list[Trial]:
    """The options and passes that leave the text as it is. Each is tried if it has anything to work on."""
    analysis, trials = account.analysis, []
    if may_change_layout(account) and any(item.cause == LAYOUT for item in account.items):
        trials.append(Trial(IDENTITY_LAYOUT, (), account, edited(account, (), **IDENTITY_OPTION)))
    if any(empties_behind(analysis.state, op) for op in analysis.module.walk()):
        try:
            module = eliminate_empty_tensors(analysis.module, analysis.state.release).module
            after = account_of(analyze(module, **analysis.settings), account.meter.entry)
        except Error:
            after = account
        trials.append(Trial(ELIMINATION, (), account, after, newly_written(account, after)))
    return trials


def advise_together(account: Account, parts: Mapping[str, Account]) -> dict[str, Advice]:
    """For a large program: the first rewrite that has a place for each cause, all in a single trial.

    Against copies for a layout, that trial has the identity layout too.
    """
    chosen: dict[str, tuple[Rewrite, list[Edit]]] = {}
    for (cause, part), rewrite in itertools.product(parts.items(), REWRITES):
        if cause not in chosen and (edits := edits_for(rewrite, account, part.items)):
            chosen[cause] = rewrite, edits
    places = {edit[1]: edit for _, edits in chosen.values() for edit in edits}
    options = {}
    if LAYOUT in parts and LAYOUT not in chosen and may_change_layout(account):
        chosen[LAYOUT], options = (IDENTITY_LAYOUT, []), IDENTITY_OPTION
    together = tried(REWRITES[0], list(places.values()), account, True, **options) if chosen else None
    after = together.after if together else account
    advice, before, left = {cause: Advice(None, []) for cause in parts}, account.by_cause(), after.by_cause()
    helps = together is not None and together.helps
    for cause, (rewrite, edits) in chosen.items():
        trial = Trial(rewrite, edits, account, after, together.arguments if together else ())
        shrinks = cause not in left or len(left[cause].items) < len(before[cause].items)
        advice[cause] = Advice(trial, []) if shrinks and helps else Advice(None, [rewrite.title])
    return advice
