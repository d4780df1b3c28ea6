"""`fix`: the same program on tensors, with every rewrite that was found to save a copy or an allocation."""

from dataclasses import dataclass
from typing import Any

from mlirlab import releases
from mlirlab.analysis.verifier import verify
from mlirlab.ir import Module
from mlirlab.ir.collector import collector_paused
from mlirlab.tools.account.account import Account, account
from mlirlab.tools.fix.rewrites import REWRITES
from mlirlab.tools.fix.trials import Checked, Trial, apply, attempts, compare, effect, side_effects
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

    def __repr__(self) -> str:
        lines = [f"{trial.rewrite.title}: {trial.effect}." for trial in self.trials] or ["No rewrite helps."]
        if len(self.trials) > 1:
            lines.append(f"In all: {effect(self.before, self.after)}.")
        if self.unhelpful:
            titles = "; ".join(self.unhelpful).lower()
            lines.append(f"These were tried on what is left, and did not help: {titles}.")
        if self.trials:
            lines += side_effects(self.before, self.after)
        return "\n".join([*lines, self.checked.sentence]).strip()


@collector_paused()
def fix(module: Module, release: int | releases.Release = 22, **options: Any) -> Transformed[Fixes]:
    """The same program, rewritten so that bufferizing copies less. The options are those of `bufferize`."""
    first = account(module, release, **options)
    fixes = _search(first, check_each=False)
    if fixes.checked.differs:
        fixes = _search(first, check_each=True)

    def rewrite(copy: Module, recorder: Recorder) -> Fixes:
        for trial in fixes.trials:
            apply(trial.edits, trial.before.analysis.module, copy)
            recorder.step(trial.rewrite.title, f"{trial.rewrite.reason} Effect: {trial.effect}.")
        verify(copy)
        return fixes

    return Transformed(first.analysis.module, rewrite)


def _search(first: Account, check_each: bool) -> Fixes:
    """Go round the rewrites until none helps. A large program gets one round, at all places together."""
    one_by_one = EFFORT // sum(1 for _ in first.analysis.module.walk())
    current, kept, unhelpful = first, [], {}
    pending = list(REWRITES)
    while pending:
        rewrite = pending.pop(0)
        unhelpful[rewrite.title] = False
        for trial in attempts(rewrite, current, current.items, one_by_one):
            unhelpful[rewrite.title] = not trial.helps or (check_each and trial.checked.differs)
            if not unhelpful[rewrite.title]:
                current = trial.after
                kept.append(trial)
                if one_by_one:  # the last rewrite adds a copy, so it waits until no other helps
                    pending = [*dict.fromkeys([*pending[:-1], *REWRITES[:-1]]), REWRITES[-1]]
                break
    checked = compare(first, current) if kept else Checked(False, "")
    return Fixes(first, current, tuple(kept), tuple(filter(unhelpful.get, unhelpful)), checked)
