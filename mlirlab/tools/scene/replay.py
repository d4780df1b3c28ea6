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
from mlirlab.tools.scene.judging import judge, keys_of, steps_of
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
        self, version: Version, run: Run, meaning: Run, others: Sequence[Run] = (), races: Sequence[Race] = ()
    ) -> None:
        self.version, self.run, self.meaning = version, run, meaning
        self.outputs = judge(run, meaning, others, races)
        self.steps = steps_of(run)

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
