"""The versions of a program, each run and judged."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mlirlab.analysis.bufferization.evidence import Analysis
from mlirlab.analysis.bufferization.module_analysis import analyze
from mlirlab.analysis.bufferization.places import places
from mlirlab.interfaces.bufferizable import tensor_uses
from mlirlab.ir import Module
from mlirlab.runtime import Race, Schedule
from mlirlab.runtime.asynchrony import changes_asynchronous_ops
from mlirlab.scene.cells import Touch, undefined
from mlirlab.scene.ending import Ending, ending_of
from mlirlab.scene.marks import Mark, marks_of
from mlirlab.scene.pairing import Key, Pairing
from mlirlab.scene.run import Run
from mlirlab.scene.steps import Step, steps_of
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

    def __init__(self, version: Version, run: Run, meaning: Run, pairing: Pairing) -> None:
        self.version, self.run, self.meaning, self.pairing = version, run, meaning, pairing
        self.races: Sequence[Race] = run.trace.races
        """A run that stops early has not seen all its races, so it can be given those of the whole run."""
        self.others: Sequence[Replay] = ()
        """Other versions. One that is right, and more like this one, can stand for `meaning`."""
        self.blame = ""
        """A sentence on what made this version wrong, for the caption that the scene opens on."""

    @cached_property
    def ending(self) -> Ending:
        return ending_of(self.run, self.meaning)

    @cached_property
    def marks(self) -> dict[Touch, Mark]:
        if self.ending.is_right and not self.races:
            return {}
        twins: dict[Touch, Touch] = {}
        if not self.ending.is_right and self.run is not self.meaning:
            for run in self.meaning, *(other.run for other in self.others if other.ending.is_right):
                twins = max(twins, self.pairing.twins(self.run, run), key=len)
        return marks_of(self.run.touches, twins, self.ending.outputs, self.races)

    @cached_property
    def steps(self) -> list[Step]:
        return steps_of(
            self.run.touches, {touch for touch, mark in self.marks.items() if mark.contested.any()}
        )

    @property
    def keys(self) -> dict[Touch, Key]:
        return self.pairing.keys(self.run)

    @cached_property
    def first_wrong(self) -> int | None:
        """The number of the first step with a wrong value, or else of the first with a race."""
        wrong = {touch for touch, mark in self.marks.items() if mark.is_wrong} or self.marks.keys()
        return next((number for number, step in enumerate(self.steps) if not wrong.isdisjoint(step)), None)

    @property
    def has_undefined_output(self) -> bool:
        return any(undefined(output.actual).any() for output in self.ending.outputs)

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


def replays(
    source: Module,
    versions: Mapping[str, Version],
    run: Callable[[Module, Schedule], Run],
    schedule: Schedule,
) -> dict[str, Replay]:
    """Each version is judged by what `source` does with its threads one after another."""
    meaning, pairing = run(source, Schedule()), Pairing([source, *(it.module for it in versions.values())])
    made = {}
    for label, version in versions.items():
        is_that_run = version.module is source and schedule == Schedule()
        made[label] = Replay(
            version, meaning if is_that_run else run(version.module, schedule), meaning, pairing
        )
    for replay in made.values():
        replay.others = [other for other in made.values() if other is not replay]
    return made
