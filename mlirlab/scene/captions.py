"""One sentence for each step of a scene, with its numbers. Names of code are between backquotes."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from mlirlab.interfaces.semantics.numbers import Array
from mlirlab.ir import Op, count, listed
from mlirlab.runtime import ThreadId
from mlirlab.scene.cells import Cells, Touch, numbers
from mlirlab.scene.ending import Output
from mlirlab.scene.marks import Mark

SPELLED_OUT = 8
"""So many numbers of a result are given in full."""
_FEW = 4
_MOST_ADDRESSES = 100_000
"""Of more elements than this, only the number is told."""
Namer = Callable[[Cells | Op], str]
"""Gives the name that the program on tensors has for an array or an op."""


def number_text(value: Any, digits: int = 4) -> str:
    if value is None:
        return "?"
    if isinstance(value, float) and not (value.is_integer() and abs(value) < 1e6):
        return f"{value:.{digits}g}"
    return str(int(value))


def numbers_text(values: Sequence[Any], digits: int = 4) -> str:
    return " ".join(number_text(value, digits) for value in values)


def digits_to_tell_apart(pairs: Sequence[tuple[Any, Any]]) -> int:
    """So that no wrong number looks like the one that it should be."""
    for digits in range(4, 17):
        if all(number_text(a, digits) != number_text(b, digits) for a, b in pairs):
            return digits
    return 17


def who(thread: ThreadId) -> str:
    """A block or a thread by its number, in which x runs fastest."""
    names = [f"{kind} {number}" for kind, number in zip(thread.kinds, thread.path, strict=True)]
    return " of ".join(reversed(names))


def caption(step: Sequence[Touch], marks: Mapping[Touch, Mark], name: Namer) -> str:
    touches = [touch for touch in step if touch.role == "drawn"]
    if not touches:
        return "Nothing is read or written."
    marked = [touch for touch in touches if touch in marks]
    last = marked[0] if marked else touches[-1]
    subject = _doer(last if last.thread.path else touches[-1], name)  # the op that the picture has a pill for
    if not marked and touches[0].thread != last.thread:
        subject = who(ThreadId(last.thread.path[:-1], (), last.thread.kinds[:-1]))
    elif not last.thread.path and last.counters:
        subject = f"at {', '.join(f'`{counter} = {number}`' for counter, number in last.counters)}, {subject}"
    if marked:
        its_own = {touch: marks[touch] for touch in marked if touch.thread == last.thread}
        text = f"{subject} {_trouble(last, its_own, name)}"
    elif last.fills_new_buffer and touches[0].thread == last.thread:
        source, size = _place(touches[:1], name), count(last.size, "element")
        text = f"{who(last.thread) or 'the program'} copies {source} into a new buffer ({size})"
    else:
        reads, writes = (_deeds([t for t in touches if t.writes == side], name) for side in (False, True))
        text = f"{subject} {', and '.join(filter(None, [reads, writes]))}"
    return f"{text[0].upper()}{text[1:]}."


def _doer(touch: Touch, name: Namer) -> str:
    return who(touch.thread) or f"the {name(touch.op)}"


def _deeds(touches: Sequence[Touch], name: Namer) -> str:
    """What several threads do to one array is told together."""
    groups: dict[Any, list[Touch]] = {}
    for number, touch in enumerate(touches):
        is_shared = touches[0].thread != touches[-1].thread
        groups.setdefault(name(touch.cells) if is_shared else number, []).append(touch)
    parts = list(dict.fromkeys(_deed(group, name) for group in groups.values()))
    told = listed(parts)
    return told and f"{'writes' if touches[0].writes else 'reads'} {told}"


def _deed(touches: Sequence[Touch], name: Namer) -> str:
    cells = touches[0].cells
    if any(touch.cells is not cells for touch in touches):
        return f"each thread's own `{name(cells)}`"
    if not 0 < sum(touch.size for touch in touches) <= _FEW:
        return _place(touches, name)
    values: dict[int, Any] = {}
    for touch in touches:
        values.update(zip(touch.addresses.tolist(), numbers(touch.values), strict=True))
    place = f"`{name(cells)}`" if len(values) == cells.size > 1 else _place(touches, name)
    in_order = [values[address] for address in sorted(values)]  # as the picture has them
    return f"{numbers_text(in_order)} {'to' if touches[0].writes else 'from'} {place}"


def _trouble(touch: Touch, marks: Mapping[Touch, Mark], name: Namer) -> str:
    mark = marks[touch]
    got, expected = _got_and_expected(touch, mark)
    place, rival = elements_text(touch.cells, touch.addresses[[mark.first]], name), _rival(touch, mark, name)
    if not mark.is_wrong:
        deed = f"reads the **{got}** that {rival} wrote in {place}"
        if touch.writes and mark.rival and mark.rival.writes:
            deed = f"writes **{got}** over what {rival} wrote in {place}"
        elif touch.writes:
            deed = f"writes **{got}** to {place}, which {rival} has read"
        return f"{deed}, and nothing says which of them goes first"
    if touch.writes:
        wrong = int(mark.wrong.sum())
        fault = f"should be {expected}" if expected else "is wrong"
        return f"writes **{got}** to {place}, which {fault}" + f" (one of {wrong:,} wrong values)" * (
            wrong > 1
        )
    if got == "?":
        return f"expects {expected or 'a number'} in {place}, but **nobody has written** that element"
    text = f"reads the wrong **{got}** from {place}"
    if expected:
        found = f"the **{got}** that {rival} wrote there" if rival else f"**{got}**"
        text = f"expects {expected} in {place}, but finds {found}"
    for write, other in marks.items():
        if write.writes and (wrong := int(other.wrong.sum())) > 1:
            return f"{text}, so it writes {wrong:,} wrong elements"
        if write.writes and other.is_wrong and other.expected:
            return "{}, so it writes {} and not {}".format(text, *_got_and_expected(write, other))
    return text


def _got_and_expected(touch: Touch, mark: Mark) -> tuple[str, str]:
    (got,) = numbers(touch.values, [mark.first])
    if mark.expected is None or not mark.is_wrong:
        return number_text(got), ""
    (expected,) = numbers(mark.expected, [mark.first])
    digits = digits_to_tell_apart([(got, expected)])
    return number_text(got, digits), number_text(expected, digits)


def _rival(touch: Touch, mark: Mark, name: Namer) -> str:
    rival = mark.rival
    if rival is None or rival.role == "start":
        return ""
    if rival.thread != touch.thread:
        return _doer(rival, name)
    if rival.counters and len(rival.counters) == len(touch.counters) and rival.counters != touch.counters:
        return "an earlier iteration"
    return f"the {name(rival.op)}"


def _place(touches: Sequence[Touch], name: Namer) -> str:
    cells = touches[0].cells
    if len(touches) == 1 and touches[0].size > _MOST_ADDRESSES:
        size = touches[0].size
        return f"all of `{name(cells)}`" if size == cells.size else f"{size:,} elements of `{name(cells)}`"
    return elements_text(cells, np.unique(np.concatenate([touch.addresses for touch in touches])), name)


def elements_text(cells: Cells, addresses: Array, name: Namer) -> str:
    """Exactly these cells: as a slice in Python's notation if they are one, or else listed or counted."""
    if len(addresses) == cells.size != 1:
        return f"all of `{name(cells)}`"
    if not len(addresses):
        return f"nothing of `{name(cells)}`"
    indices = np.unravel_index(addresses, cells.shape) if cells.shape else ()
    axes = [np.unique(along) for along in indices]
    if math.prod(map(len, axes)) == len(addresses) and all(len(set(np.diff(axis))) < 2 for axis in axes):
        return f"`{name(cells)}[{', '.join(map(_range_text, axes, cells.shape))}]`"
    if len(addresses) > _FEW:
        return f"{len(addresses):,} elements of `{name(cells)}`"
    *most, last = (elements_text(cells, addresses[[at]], name) for at in range(len(addresses)))
    return f"{', '.join(most)} and {last}"


def _range_text(indices: Array, size: int) -> str:
    if len(indices) == 1:
        return str(indices[0])
    stride = indices[1] - indices[0]
    return ":" if len(indices) == size else f"{indices[0]}:{indices[-1] + 1}{f':{stride}' * int(stride > 1)}"


def ending_text(outputs: Sequence[Output], is_compared: bool) -> str:
    """What the run gives, beside what it should."""
    sentences = []
    for output in [output for output in outputs if output.is_wrong][:2] or outputs[:2]:
        name, size, wrong = output.name, output.actual.data.size, int(output.wrong.sum())
        if max(size, output.expected.data.size) <= SPELLED_OUT:
            actual, expected = numbers(output.actual), numbers(output.expected)
            triples = zip(actual, expected, output.wrong.flat, strict=False)
            digits = digits_to_tell_apart([(got, wanted) for got, wanted, is_wrong in triples if is_wrong])
            should = f"but it should be {numbers_text(expected, digits)}" if wrong else "as it should be"
            said = f"In the end, {name} is **{numbers_text(actual, digits) or 'empty'}**"
            sentences.append(f"{said}, {should}." if is_compared else f"{said}.")
        elif wrong:
            sentences.append(
                f"**{wrong:,} of {size:,} elements** of {name} {'is' if wrong == 1 else 'are'} wrong."
            )
        elif is_compared:
            sentences.append(f"All {size:,} elements of {name} are right.")
    return " ".join(sentences)
