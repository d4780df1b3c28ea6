"""Clean-ups that keep a program readable. None changes what it computes."""

from __future__ import annotations

from mlirlab.dialects.tensor.folds import rank_reduce_insert
from mlirlab.interfaces.subsets import EXTRACTION, INSERTION
from mlirlab.ir import Builder, Module
from mlirlab.transforms.cleanup.duplicates import merge_duplicates
from mlirlab.transforms.cleanup.folding import fold_everything
from mlirlab.transforms.cleanup.unused import remove_unused
from mlirlab.transforms.steps import Recorder, Transformed

__all__ = ["EXTRACTION", "canonicalize", "cse", "drop_unit_dimensions"]


def cse(module: Module) -> Transformed[None]:
    """Compute each thing once: an op gives way to an equal one that dominates it. Unused ops go too."""

    def rewrite(module: Module, recorder: Recorder) -> None:
        if count := merge_duplicates(module):
            recorder.step(
                f"Merge {count} repeated op{'s' if count > 1 else ''}", "An equal op has always run before."
            )
        _remove_unused(module, recorder)

    return Transformed(module, rewrite)


def canonicalize(module: Module) -> Transformed[None]:
    """Apply each op's folds until none applies, and remove what is unused."""

    def rewrite(module: Module, recorder: Recorder) -> None:
        _remove_unused(module, recorder)
        while fold_everything(module, recorder):
            _remove_unused(module, recorder)

    return Transformed(module, rewrite)


def drop_unit_dimensions(module: Module) -> Transformed[None]:
    """Let each insert, parallel or not, take a source without its dimensions of size 1."""

    def rewrite(module: Module, recorder: Recorder) -> None:
        for op in module.walk():
            if op in INSERTION and rank_reduce_insert(op, Builder.before(op)) is not None:
                recorder.step(f"Drop unit dimensions from {op.name}", rank_reduce_insert.__doc__ or "")

    return Transformed(module, rewrite)


def _remove_unused(module: Module, recorder: Recorder) -> None:
    if count := remove_unused(module.walk(post_order=True)):
        recorder.step(
            f"Remove {count} unused op{'s' if count > 1 else ''}",
            "Nothing needs the result, and there is no other effect.",
        )
