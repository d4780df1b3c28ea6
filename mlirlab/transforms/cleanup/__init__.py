"""Clean-ups that keep a program readable. None changes what it computes."""

from __future__ import annotations

from mlirlab.dialects.tensor.folds import rank_reduce_insert
from mlirlab.interfaces.subsets import INSERTION
from mlirlab.ir import Builder, Module, Op, count
from mlirlab.transforms.cleanup.duplicates import merge_duplicates
from mlirlab.transforms.cleanup.folding import fold_everything
from mlirlab.transforms.cleanup.unused import remove_unused
from mlirlab.transforms.steps import Recorder, Transformed

__all__ = ["canonicalize", "cse", "drop_unit_dimensions"]


def cse(module: Module) -> Transformed[None]:
    """Compute each thing once: an op gives way to an equal one that dominates it. Unused ops go too."""
    return Transformed(module, lambda copy, recorder: simplify(copy, recorder, fold=False, merge=True))


def canonicalize(module: Module) -> Transformed[None]:
    """Apply each op's folds until none applies, and remove what is unused."""
    return Transformed(module, lambda copy, recorder: simplify(copy, recorder, fold=True, merge=False))


def simplify(root: Op, recorder: Recorder, *, fold: bool, merge: bool) -> None:
    """Either of the two, or both, inside `root` itself."""
    if fold:
        _remove_unused(root, recorder)
        while fold_everything(root, recorder):
            _remove_unused(root, recorder)
    if merge:
        if merged := merge_duplicates(root):
            recorder.step(f"Merge {count(merged, 'repeated op')}", "An equal op has always run before.")
        _remove_unused(root, recorder)


def drop_unit_dimensions(module: Module) -> Transformed[None]:
    """Let each insert, parallel or not, take a source without its dimensions of size 1."""

    def rewrite(module: Module, recorder: Recorder) -> None:
        for op in module.walk():
            if op in INSERTION and rank_reduce_insert(op, Builder.before(op)) is not None:
                recorder.step(f"Drop unit dimensions from {op.name}", rank_reduce_insert.__doc__ or "")

    return Transformed(module, rewrite)


def _remove_unused(root: Op, recorder: Recorder) -> None:
    if removed := remove_unused(op for op in root.walk(post_order=True) if op is not root):
        recorder.step(
            f"Remove {count(removed, 'unused op')}", "Nothing needs the result, and there is no other effect."
        )
