"""One version of a program, run and judged."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mlirlab.analysis.bufferization import Analysis, analyze
from mlirlab.analysis.bufferization.places import places
from mlirlab.interfaces.bufferizable import tensor_uses
from mlirlab.ir import Module
from mlirlab.runtime import Race
from mlirlab.runtime.asynchrony import changes_asynchronous_ops
from mlirlab.tools.scene.judging import ending_of, keys_of, mark, steps_of
from mlirlab.tools.scene.recording import Run, Touch
from mlirlab.transforms.bufferize.copies import insert_copies
from mlirlab.transforms.steps import Recorder, Transformed


@dataclass(frozen=True, eq=False)
class Version:
    """`module` is run, and `listed` is printed: for a program on buffers, that is still on tensors."""

    module: Module
    listed: Module
    tenants: dict[str, list[str]]
    """For the name of a buffer, the tensors that live in it."""

    @staticmethod
    def of(made: Module | Transformed[Any]) -> Version:
        if isinstance(made, Module):
            return Version(made, made, {})
        if not isinstance(made.evidence, Analysis):
            return Version(made.module, made.module, {})
        listed, state = made.evidence.module.clone(), made.evidence.state
        inserted = insert_copies(made.evidence, listed, Recorder(listed, keep_steps=False))
        copies = {op.result for op in inserted}
        uses = [use for op in listed.walk() for use in tensor_uses(op)]
        tenants = {}
        for place in places(analyze(listed, state.release, state.options), uses):
            tenants[repr(place.values[0])] = [repr(value) for value in place.values if value not in copies]
        return Version(made.module, listed, tenants)


class Replay:
    """The steps of a run, with each touch marked that is not what `meaning` does."""

    def __init__(
        self,
        version: Version,
        run: Run,
        meaning: Run,
        others: Sequence[Run] = (),
        races: Sequence[Race] | None = None,
    ) -> None:
        """A run that stops early has not seen all its races, so it can be given those of the whole run."""
        self.version, self.run, self.meaning = version, run, meaning
        self.races = run.races if races is None else races
        self.ending = ending_of(run, meaning)
        self.outputs = self.ending.outputs
        mark(run, meaning, self.ending, others, self.races)
        self.steps = steps_of(run)

    @property
    def has_undefined_output(self) -> bool:
        return any(None in output.actual for output in self.outputs)

    @cached_property
    def is_the_meaning(self) -> bool:
        """Whether the program was only compared with itself."""
        return self.run.module is self.meaning.module or str(self.run.module) == str(self.meaning.module)

    @cached_property
    def changes_waiting(self) -> bool:
        return changes_asynchronous_ops(self.meaning.module, self.run.module)

    @property
    def is_cleared(self) -> bool:
        """It does what another program means, and nothing about the run was left to chance."""
        if not self.ending.is_right or self.races or self.has_undefined_output:
            return False
        return not self.is_the_meaning and not self.changes_waiting

    @cached_property
    def keys(self) -> dict[Touch, Any]:
        return keys_of(self.run)

    @cached_property
    def first_wrong(self) -> int | None:
        """The number of the first step with a wrong value, or else of the first with a race."""
        for is_marked in (lambda touch: touch.wrong), (lambda touch: touch.contested):
            for number, step in enumerate(self.steps):
                if any(map(is_marked, step)):
                    return number
        return None
