"""What a figure of a replay shows, before anything has a place: its moments, its names and its listing."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

from mlirlab.interfaces.ops import LOOP
from mlirlab.interfaces.subsets import EXTRACTION
from mlirlab.ir import Op, Value
from mlirlab.runtime import ThreadId
from mlirlab.runtime.arguments import find_function
from mlirlab.scene.captions import SPELLED_OUT, caption, numbers_text
from mlirlab.scene.cells import Cells, Touch, numbers
from mlirlab.scene.listing import short_name, summary
from mlirlab.scene.pairing import kind_of
from mlirlab.scene.replay import Replay
from mlirlab.scene.steps import Step, steps_of
from mlirlab.syntax.diff import diff

MOST_STEPS, AT_EACH_END = 120, 20
"""Of a longer run, the first and the last steps are shown, and those around the first wrong one."""
MOST_LINES, MOST_OUTPUTS = 400, 2
NOTES = {"filled": "the result so far", "alloc": "a new buffer", "constant": "constant"}


class Line(NamedTuple):
    text: str
    op: Op
    marked: list[range]
    """The columns that the switch changes."""


class Actor(NamedTuple):
    """A thread, or outside of all threads an op."""

    label: str
    path: tuple[int, ...] = ()
    number: int = 0
    """It tells two ops of one name apart."""


class Opened(NamedTuple):
    """What the reader has unfolded."""

    threads: bool = False
    """The threads of a GPU block then take their steps one at a time."""
    first_step: int | None = None


@dataclass
class Moment:
    """One position of the slider."""

    caption: str
    number: int
    """How many steps have run."""
    key: int | str
    """The same for the same step of another version."""
    touches: Step = field(default_factory=list)
    actors: dict[Touch, Actor] = field(default_factory=dict)
    """For the touches that are drawn."""
    lines: Sequence[int] = ()
    folded: Sequence[Step] = ()
    """Steps that happen, but are not drawn."""
    arrays: Sequence[Cells] = ()
    """Those that must be in sight."""


class Picture:
    """`others` are the versions that a switch leads to. The picture opens where one of them goes wrong."""

    def __init__(
        self,
        replay: Replay,
        others: Sequence[Replay] = (),
        at_end: bool = False,
        opened: Opened | None = None,
    ) -> None:
        self.replay, self.others, self.opened = replay, others, opened or Opened()
        self.steps = steps_of(replay.run.touches, None) if self.opened.threads else replay.steps
        wanted = self.opened.first_step if self.opened.first_step is not None else self._first_trouble()
        wanted = len(self.steps) if at_end or not self.steps else wanted
        self.moments = self._moments(wanted)
        numbers = [moment.number for moment in self.moments]
        last = numbers[-1] if replay.ending.mismatches else len(self.steps)
        self.at = len(numbers) - 1 if at_end else numbers.index(max(1, min(wanted or last, numbers[-1])))
        """The moment that it opens on. With nothing wrong, that is the last step."""
        if replay.blame:
            self.moments[self.at].caption += f" {replay.blame}"

    def _first_trouble(self) -> int | None:
        """The number of the step at which this version goes wrong, or else another."""
        if self.replay.first_wrong is not None:
            wrong = self.replay.steps[self.replay.first_wrong]
            touch = next(touch for touch in wrong if touch in self.replay.marks)
            return next(number for number, step in enumerate(self.steps, 1) if touch in step)
        for other in (other for other in self.others if other.first_wrong is not None):
            key = _key(other, other.steps[other.first_wrong or 0])
            for number, step in enumerate(self.steps, 1):
                if _key(self.replay, step) == key:
                    return number
        return None

    def _moments(self, wanted: int | None) -> list[Moment]:
        total, around = len(self.steps), MOST_STEPS - 2 * AT_EACH_END
        start = (wanted or 1) - 1 - (0 if self.opened.first_step is not None else around // 2)
        start = max(AT_EACH_END, min(start, total - AT_EACH_END - around))
        moments, position = [Moment("Nothing has run yet.", 0, "start")], 0
        for first, last in (0, AT_EACH_END), (start, start + around), (total - AT_EACH_END, total):
            if min(first, total) > position + 1:
                said = f"Steps {position + 1:,} to {first:,} are folded. This is the memory after them."
                moments.append(Moment(said, first, f"from {position + 1}", folded=self.steps[position:first]))
                position = first
            moments += [self._moment(self.steps[at], at + 1) for at in range(position, min(last, total))]
            position = max(position, min(last, total))
        if self.replay.run.is_cut:
            moments.append(Moment("The run goes on, but it is too long to draw the rest.", total, "cut"))
        elif self.replay.ending.outputs:
            outputs = sorted(self.replay.ending.outputs, key=lambda output: not output.is_wrong)
            arrays = [output.view.cells for output in outputs if output.view][:MOST_OUTPUTS]
            moments.append(Moment("The run is over.", total + 1, "end", arrays=arrays))
        if len(moments) == 1:
            said = "This program reads and writes no array."
            if self.replay.run.outcome.error:
                said = "The run stops with an error before it reads or writes an array."
            moments.append(Moment(said, 1, "end"))
        return moments

    def _moment(self, step: Step, number: int) -> Moment:
        last, op = step[-1], step[-1].op
        for _ in range(10):  # an op with no line of its own is written into that of its user
            if op.identity not in self._line_numbers and op.results and op.results[0].users:
                op = op.results[0].users[0]
        doer = Actor("copy") if last.fills_new_buffer else Actor(self.name(last.op), (), last.op.identity)
        actors = {it: actor_of(it.thread) if it.thread.path else doer for it in step if it.role == "drawn"}
        said = caption(step, self.replay.marks, partial(self.name, step=step))
        lines, arrays = (
            self._line_numbers.get(op.identity, []),
            list(dict.fromkeys(it.cells for it in actors)),
        )
        return Moment(said, number, _key(self.replay, step), step, actors, lines, arrays=arrays)

    # Who and what is in it

    @cached_property
    def actors(self) -> list[Actor]:
        """The ops come first, and then the threads in their order."""
        ops = [actor for moment in self.moments for actor in moment.actors.values() if not actor.path]
        threads = [touch.thread for step in self.steps for touch in step if touch.role == "drawn"]
        threads += [thread for thread, _ in self.replay.run.outcome.waiting]
        by_path = {thread.path: thread for thread in threads if thread.path}
        return [*dict.fromkeys(ops), *(actor_of(by_path[path]) for path in sorted(by_path))]

    @cached_property
    def arrays(self) -> list[Cells]:
        needed = {cells for moment in self.moments for cells in moment.arrays}
        return [cells for cells in self.replay.run.arrays if cells.is_given or cells in needed]

    def is_output(self, cells: Cells) -> bool:
        outputs = self.replay.ending.outputs
        return cells.kind == "filled" or any(output.view and output.view.cells is cells for output in outputs)

    def title_of(self, cells: Cells) -> str:
        *first, last = self._names(cells)[:3]
        return f"{', '.join(first)} and {last}" if first else last

    def note_on(self, cells: Cells) -> str:
        wrong = {it.name for each in (self.replay, *self.others) for it in each.ending.outputs if it.is_wrong}
        for output in self.replay.ending.outputs:
            is_all_of_it = output.view == cells.whole and output.expected.shape == cells.shape
            if is_all_of_it and output.name in wrong and cells.size <= SPELLED_OUT:
                return f"should become {numbers_text(numbers(output.expected))}"
        return "never changes" if cells.kind == "tensor" and cells.is_given else NOTES.get(cells.kind, "")

    def name(self, part: Cells | Op, step: Sequence[Touch] = ()) -> str:
        """An op on buffers is named after the op on tensors that it came from.

        A buffer goes by its first tensor, unless the step reaches it through a loop's block argument.
        """
        if isinstance(part, Cells):
            ops = [self._as_listed.get(touch.op.identity, touch.op) for touch in (*step[:1], *step[-1:])]
            if ops and not step[0].writes and self._names(part)[0] in map(repr, ops[0].operands):
                return self._names(part)[0]
            wholes = (_sliced_from(value) for op in ops for value in op.operands)
            carried = [repr(value) for value in wholes if not value.producer and value.owner in LOOP]
            return next((name for name in self._names(part)[:3] if name in carried), self._names(part)[0])
        written = self._as_listed.get(part.identity, part)
        return short_name(written if kind_of(written) == kind_of(part) else part)

    def _names(self, cells: Cells) -> list[str]:
        return self.replay.version.tenants.get(cells.name) or [cells.name]

    @cached_property
    def _as_listed(self) -> dict[int, Op]:
        return {op.identity: op for op in self.replay.version.listed.walk()}

    # What dragging leads to

    def rewired(self, touch: Touch) -> tuple[str, int] | None:
        """The other array that this touch goes to in another version, and that version's number."""
        for number, twins in enumerate(self._twins):
            if touch in twins and twins[touch].cells.name != touch.cells.name:
                return twins[touch].cells.name, number
        return None

    def other_homes(self, cells: Cells) -> dict[int, int]:
        """For each other depth of threads at which a version has this array, that version's number."""
        homes = self._homes.get(cells.name, {})
        return {depth: number for depth, number in homes.items() if depth != len(cells.thread.path)}

    @cached_property
    def _twins(self) -> list[dict[Touch, Touch]]:
        return [self.replay.pairing.twins(self.replay.run, other.run) for other in self.others]

    @cached_property
    def _homes(self) -> dict[str, dict[int, int]]:
        found: dict[str, dict[int, int]] = {}
        for number, other in enumerate(self.others):
            for cells in other.run.arrays:
                found.setdefault(cells.name, {})[len(cells.thread.path)] = number
        return found

    # The listing

    @cached_property
    def lines(self) -> list[Line]:
        """The words are marked that the other version does not have."""
        is_right = self.replay.first_wrong is None
        opposites = [other for other in self.others if (other.first_wrong is None) != is_right]
        mine = _listed(self.replay)
        theirs = _listed([*opposites, *self.others][0]) if self.others else mine
        changes = diff(*("\n".join(text for text, _ in side) for side in (theirs, mine)))
        ours = [change for change in changes if change.sign != "-"]
        marked = [change.changed for change in ours]
        if not any(marked):  # the other version only adds to this one, as in `copy(%t)`
            marked = [change.beside_gaps[:1] for change in ours]
        return [Line(text, op, columns) for (text, op), columns in zip(mine, marked, strict=False)]

    @cached_property
    def _line_numbers(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for number, line in enumerate(self.lines):
            found.setdefault(line.op.identity, []).append(number)
        return found


def actor_of(thread: ThreadId) -> Actor:
    inner = thread.path[1:] or thread.path
    return Actor(f"{thread.kinds[-1]} {'.'.join(map(str, inner))}", thread.path)


def _sliced_from(value: Value) -> Value:
    while value.producer and value.producer in EXTRACTION:
        value = value.producer.operands[0]
    return value


def _listed(replay: Replay) -> list[tuple[str, Op]]:
    function = find_function(replay.version.listed, replay.run.function.attrs["sym_name"])
    return list(summary(function))[:MOST_LINES]


def _key(replay: Replay, step: Step) -> int:
    keys = [replay.keys[touch]._replace(size=0) for touch in step if touch.role != "start"]
    return zlib.crc32(repr(keys[:1]).encode())
