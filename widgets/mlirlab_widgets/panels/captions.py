"""One sentence for each step of a scene, with its numbers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlirlab.ir import Op, count
from mlirlab.runtime import ThreadId
from mlirlab.tools.scene.judging import Output, is_new_copy
from mlirlab.tools.scene.recording import Cells, Touch

SPELLED_OUT = 8
"""So many numbers are given in full."""
Namer = Callable[[Cells | Op], str]
"""Gives the name that the program on tensors has for an array or an op."""


def number_text(value: Any) -> str:
    return "?" if value is None else f"{value:.4g}" if isinstance(value, float) else str(int(value))


def numbers_text(values: Sequence[Any]) -> str:
    return " ".join(map(number_text, values))


def who(thread: ThreadId) -> str:
    """A block or a thread by its number, in which x runs fastest."""
    names = [f"{kind} {number}" for kind, number in zip(thread.kinds, thread.path, strict=True)]
    return " of ".join(reversed(names))


def doer(touch: Touch, name: Namer) -> str:
    return who(touch.thread) or f"the {name(touch.op)}"


def caption(step: Sequence[Touch], name: Namer) -> str:
    touches = [touch for touch in step if touch.role == "drawn"]
    if not touches:
        return "Nothing is read or written."
    marked = [touch for touch in touches if touch.wrong or touch.contested]
    last = marked[0] if marked else touches[-1]
    subject = doer(last, name)
    if not marked and touches[0].thread != last.thread:
        subject = who(ThreadId(last.thread.path[:-1], (), last.thread.kinds[:-1]))
    elif not last.thread.path and last.counters:
        subject = f"at {', '.join(f'`{counter} = {number}`' for counter, number in last.counters)}, {subject}"
    if marked:
        its_own = [touch for touch in touches if touch.thread == last.thread]
        text = f"{subject} {_trouble(last, its_own, name)}"
    elif is_new_copy(last):
        size = count(len(last.values), "element")
        source = _place(touches[:1], name)
        text = f"{who(last.thread) or 'the program'} copies {source} into a new buffer ({size})"
    else:
        reads, writes = (_deeds([t for t in touches if t.writes == side], name) for side in (False, True))
        text = f"{subject} {', and '.join(filter(None, [reads, writes]))}"
    return f"{text[0].upper()}{text[1:]}."


def _deeds(touches: Sequence[Touch], name: Namer) -> str:
    groups: dict[Any, list[Touch]] = {}
    for touch in touches:
        is_shared = touches[0].thread != touches[-1].thread
        group = groups.setdefault(name(touch.cells) if is_shared else (touch.cells, *touch.addresses), [])
        group += [touch] if is_shared or not group else []
    parts = []
    for group in groups.values():
        values = [value for touch in group for value in touch.values]
        numbers = f"{numbers_text(values)} {'to' if group[0].writes else 'from'} " if len(values) <= 4 else ""
        is_whole = numbers and len(values) == len(group[0].cells.start) > 1
        parts.append(numbers + (f"`{name(group[0].cells)}`" if is_whole else _place(group, name)))
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
    return listed and f"{'writes' if touches[0].writes else 'reads'} {listed}"


def _trouble(touch: Touch, step: Sequence[Touch], name: Namer) -> str:
    at = min(touch.wrong or touch.contested)
    got, place = number_text(touch.values[at]), _slice(touch.cells, [touch.addresses[at]], name)
    expected, writer = number_text(touch.expected[at]) if touch.expected else "", _writer(touch, name)
    if not touch.wrong:
        verb = f"writes **{got}** over what" if touch.writes else f"reads the **{got}** that"
        return f"{verb} {writer} wrote in {place}, and nothing says which of them goes first"
    if touch.writes:
        more = f" (one of {len(touch.wrong):,} wrong values)" if len(touch.wrong) > 1 else ""
        fault = f"should be {expected}" if expected else "is wrong"
        return f"writes **{got}** to {place}, which {fault}{more}"
    if touch.values[at] is None:
        return f"expects {expected or 'a number'} in {place}, but **nobody has written** that element"
    cause = f"the **{got}** that {writer} wrote there" if writer else f"**{got}**"
    text = f"reads the wrong **{got}** from {place}"
    if expected:
        text = f"expects {expected} in {place}, but finds {cause}"
    for write in step:
        if write.writes and len(write.wrong) > 1:
            return f"{text}, so it writes {len(write.wrong):,} wrong elements"
        if write.writes and write.wrong and write.expected:
            at = min(write.wrong)
            actual, wanted = number_text(write.values[at]), number_text(write.expected[at])
            return f"{text}, so it writes {actual} and not {wanted}"
    return text


def _writer(touch: Touch, name: Namer) -> str:
    writer = touch.writer
    if writer is None:
        return ""
    if writer.thread != touch.thread:
        return doer(writer, name)
    if writer.counters and writer.counters != touch.counters:
        return "an earlier iteration"
    return f"the {name(writer.op)}"


def _place(touches: Sequence[Touch], name: Namer) -> str:
    return _slice(touches[0].cells, [address for touch in touches for address in touch.addresses], name)


def _slice(cells: Cells, addresses: Sequence[int], name: Namer) -> str:
    """Some cells in Python's notation."""
    if len(set(addresses)) == len(cells.start) and len(addresses) != 1:
        return f"all of `{name(cells)}`"
    if not addresses:
        return f"nothing of `{name(cells)}`"
    parts, indices = [], np.unravel_index(addresses, cells.shape) if cells.shape else ()
    for size, along in zip(cells.shape, indices, strict=True):
        first, *rest = sorted(set(along.tolist()))
        if rest:
            stride = f":{rest[0] - first}" if rest[0] - first > 1 else ""
            parts.append(":" if len(rest) + 1 == size else f"{first}:{rest[-1] + 1}{stride}")
        else:
            parts.append(str(first))
    return f"`{name(cells)}[{', '.join(parts)}]`"


def ending(outputs: Sequence[Output], is_compared: bool) -> str:
    """What the run gives, beside what it should."""
    sentences = []
    for output in [output for output in outputs if output.wrong][:2] or outputs[:2]:
        name, size = output.name, len(output.actual)
        if max(size, len(output.expected)) <= SPELLED_OUT:
            actual, expected = numbers_text(output.actual) or "empty", numbers_text(output.expected)
            should = f"but it should be {expected}" if output.wrong else "as it should be"
            said = f"In the end, {name} is **{actual}**"
            sentences.append(f"{said}, {should}." if is_compared else f"{said}.")
        elif output.wrong:
            verb = "is" if len(output.wrong) == 1 else "are"
            sentences.append(f"**{len(output.wrong):,} of {size:,} elements** of {output.name} {verb} wrong.")
        elif is_compared:
            sentences.append(f"All {size:,} elements of {output.name} are right.")
    return " ".join(sentences)
