"""`fix`: the same program on tensors, repaired where MLIR would miscompile it, and with fewer copies."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from mlirlab import releases
from mlirlab.analysis.verifier import verify
from mlirlab.ir import Diagnostic, Module
from mlirlab.ir.collector import collector_paused
from mlirlab.tools.account.account import Account, account
from mlirlab.tools.fix.arguments import describe, is_permitted
from mlirlab.tools.fix.edits import Rewrite, apply
from mlirlab.tools.fix.effects import effect, little_gain
from mlirlab.tools.fix.repairs import faults_of_script
from mlirlab.tools.fix.rewrites import REWRITES
from mlirlab.tools.fix.trials import (
    PERMISSION,
    Checked,
    Trial,
    attempts,
    checked_against,
    new_layouts,
    repairs,
)
from mlirlab.transforms.steps import Recorder, Transformed

EFFORT = 4_000
"""How many places are tried one by one: this, divided by the program's ops."""


@dataclass(frozen=True, repr=False)
class Fixes:
    before: Account
    after: Account
    trials: tuple[Trial, ...]
    """Those that were kept, in order."""
    unhelpful: tuple[str, ...]
    """The rewrites that still have a place in the result, and did not help there."""
    checked: Checked
    with_permission: Account | None = None
    """The result if arguments could be overwritten, where that is a better one."""

    @cached_property
    def unrepaired(self) -> list[Diagnostic]:
        """Where MLIR may still miscompile the result."""
        return [*(fault.warning for fault in self.after.faults), *faults_of_script(self.after)]

    def __repr__(self) -> str:
        lines = [f"{trial.rewrite.title}: {trial.effect}." for trial in self.trials]
        if not lines:
            lines.append(
                f"No rewrite helps{' without overwriting an argument' * bool(self.with_permission)}."
            )
        if len(self.trials) > 1:
            lines.append(f"In all: {effect(self.before, self.after)}.")
        lines += little_gain(self.before, self.after)
        if self.unhelpful:
            titles = "; ".join(self.unhelpful).lower()
            lines.append(f"These were tried on what is left, and did not help: {titles}.")
        lines += new_layouts(self.before, self.after)
        if self.with_permission:
            arguments = " and ".join(_needs_permission(self.before, self.with_permission))
            lines.append(
                f"If {arguments} may be overwritten, say so with {PERMISSION}, and run fix again. "
                f"That would save more: {effect(self.after, self.with_permission)}."
            )
        lines.append(self.checked.sentence)
        if self.unrepaired:
            lines += [
                "MLIR may still miscompile the program, and no rewrite repairs that:",
                *map(str, self.unrepaired),
            ]
        return "\n".join(filter(None, lines))


def _needs_permission(before: Account, after: Account) -> list[str]:
    functions = zip(before.analysis.module.body.ops, after.analysis.module.body.ops, strict=True)
    names = []
    for old, new in (pair for pair in functions if pair[0].name == "func.func" and pair[0].blocks):
        for argument, twin in zip(old.body.arguments, new.body.arguments, strict=True):
            if is_permitted(twin) and not is_permitted(argument):
                names.append(describe(argument))
    return names


@collector_paused()
def fix(module: Module, release: int | releases.Release = 22, **options: Any) -> Transformed[Fixes]:
    """The same program, rewritten so that this release of MLIR bufferizes it right, and copies less.

    The options are those of `bufferize`.
    """
    first = account(module, release, **options)
    fixes, was_hindered = _safe_search(first, may_overwrite=False)
    if was_hindered:
        best = _safe_search(first, may_overwrite=True).fixes.after
        if _needs_permission(first, best) and best.cost.is_better_than(fixes.after.cost):
            fixes = replace(fixes, with_permission=best)

    def rewrite(copy: Module, recorder: Recorder) -> Fixes:
        for trial in fixes.trials:
            apply(trial.edits, trial.before.analysis.module, copy)
            recorder.step(trial.rewrite.title, f"{trial.rewrite.reason} Effect: {trial.effect}.")
        verify(copy)
        return fixes

    return Transformed(first.analysis.module, rewrite)


class _Found(NamedTuple):
    fixes: Fixes
    was_hindered: bool
    """Whether some rewrite would have overwritten an argument."""


def _safe_search(first: Account, may_overwrite: bool) -> _Found:
    found = _search(first, may_overwrite, check_each=False)
    return _search(first, may_overwrite, check_each=True) if found.fixes.checked.differs else found


def _search(first: Account, may_overwrite: bool, check_each: bool) -> _Found:
    """Repair, and then go round the rewrites until none helps.

    A large program gets one round, at all places together.
    """
    one_by_one = EFFORT // sum(1 for _ in first.analysis.module.walk())
    kept = repairs(first)
    current = kept[-1].after if kept else first
    unhelpful: dict[str, None] = {}
    was_hindered = False
    pending = list(REWRITES)
    while pending:
        rewrite = pending.pop(0)
        unhelpful.pop(rewrite.title, None)
        for trial in attempts(rewrite, current, current.items, one_by_one, may_overwrite):
            was_hindered |= bool(trial.arguments)
            if trial.helps and not (check_each and trial.checked.differs):
                unhelpful.pop(rewrite.title, None)
                current = trial.after
                kept.append(trial)
                if one_by_one:
                    pending = _another_round(pending)
                break
            if not trial.arguments:
                unhelpful[rewrite.title] = None
    checked = checked_against(first, current) if kept else Checked(False, "")
    return _Found(Fixes(first, current, tuple(kept), tuple(unhelpful), checked), was_hindered)


def _another_round(pending: list[Rewrite]) -> list[Rewrite]:
    """The last rewrite adds a copy, so it waits until no other helps."""
    *others, last = REWRITES
    waiting = [rewrite for rewrite in pending if rewrite is not last]
    return [*waiting, *(rewrite for rewrite in others if rewrite not in waiting), last]
