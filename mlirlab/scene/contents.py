"""What the arrays of a picture hold as the slider moves forwards, and how each element is marked."""

from collections.abc import Mapping, Sequence

import numpy as np

from mlirlab.interfaces.semantics.numbers import Array
from mlirlab.runtime.accesses import Window, put, store, take
from mlirlab.scene.cells import Cells, Touch
from mlirlab.scene.marks import Mark

GOT, WRITTEN, MISREAD, SPOILED = 1, 2, 4, 8
MARK_NAMES = {GOT: "got", WRITTEN: "written", MISREAD: "misread", SPOILED: "spoiled"}


class Contents:
    """Of one array."""

    def __init__(self, cells: Cells) -> None:
        self.cells, self.values = cells, cells.start.map(np.ravel)
        self.exists = cells.is_given or cells.kind not in ("tensor", "alloc", "alloca")
        self.marks = np.zeros(cells.size, np.uint8)
        """`SPOILED` stays. The others are those of the present step."""
        self.focus = 0
        """The address of the element that matters most just now."""
        self.changes = 0
        self._is_a_copy = False

    def apply(self, touch: Touch, mark: Mark | None) -> None:
        self.exists, self.changes = True, self.changes + 1
        if not touch.writes:
            return
        if isinstance(touch.where, Window) and touch.where == self.cells.whole.window:
            self.values, self._is_a_copy = touch.values.map(np.ravel), False
        else:
            if not self._is_a_copy:
                self.values, self._is_a_copy = self.values.map(np.array), True
            store(self.values, touch.where, touch.values)
        put(self.marks, touch.where, mark.wrong * np.uint8(SPOILED) if mark else 0)

    def point_out(self, touches: Sequence[Touch], marks: Mapping[Touch, Mark]) -> None:
        """Mark what one step does to this array."""
        for touch in touches:
            bits: Array = take(self.marks, touch.where) | np.uint8(WRITTEN if touch.writes else GOT)
            if mark := marks.get(touch):
                bits |= (mark.contested if touch.writes else mark.contested | mark.wrong) * np.uint8(MISREAD)
            put(self.marks, touch.where, bits)
        for bit in MISREAD, SPOILED | WRITTEN, WRITTEN, GOT:
            if (found := self.marks & bit == bit).any():
                self.focus = int(found.argmax())
                break

    def spoil(self, window: Window, wrong: Array) -> None:
        """At the end, every wrong element of an output is marked, whether or not a step wrote it."""
        self.exists, self.changes = True, self.changes + 1
        if wrong.any():
            put(self.marks, window, take(self.marks, window) | wrong.ravel() * np.uint8(SPOILED))
            self.focus = int((self.marks & SPOILED).argmax())

    def calm_down(self) -> None:
        self.marks &= SPOILED
        self.changes += 1
