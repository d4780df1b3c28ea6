"""The difference between two texts of a program, by lines and then by words. Every diff is made here."""

import difflib
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

_VALUE = re.compile(r"%[\w$.-]+")
_DEFINED = re.compile(r"%[\w$.-]+(?=(?::\d+)?(?:, %[\w$.-]+)*(?: = |\) (?:in|=) )|: )")
_NUMBER = re.compile(r"(%[\w$.-]*?)_?\d+(?![\w$.-])")
_OP = re.compile(r"(?<![%#!@\w.])[a-z_]\w*\.[\w.]+")
_WORD = re.compile(r"[%\w.$#]+|\S")
_MOST_LINES = 40
"""In a larger change, words are compared only if both sides have equally many lines."""


@dataclass
class Line:
    sign: str
    """`-` for a line that goes, `+` for one that comes, and a space for one that stays."""
    text: str
    index: int
    """Counted from 0, in the old text for a line that goes, and else in the new one."""
    changed: list[range] = field(default_factory=list)
    """The columns of the words that the other text does not have."""
    beside_gaps: list[range] = field(default_factory=list)
    """The columns of the words in front of which the other text has more."""


def diff(before: str, after: str) -> list[Line]:
    """All lines of both texts. One that is only indented anew, or only renumbered, has not changed."""
    old, new = _renumbered(before, after).split("\n"), after.split("\n")
    lines, position = [], 0
    for gone, come in _changes(_unindented(old), _unindented(new)):
        if old[gone.start : gone.stop] == new[come.start : come.stop]:
            continue
        lines += [Line(" ", new[index], index) for index in range(position, come.start)]
        removed = [Line("-", old[index], index) for index in gone]
        added = [Line("+", new[index], index) for index in come]
        if len(removed) == len(added):
            for one, other in zip(removed, added, strict=True):
                _compare_words([one], [other])
        elif len(removed) + len(added) <= _MOST_LINES:
            _compare_words(removed, added)
        lines += [*removed, *added]
        position = come.stop
    return lines + [Line(" ", new[index], index) for index in range(position, len(new))]


def hunks(lines: Sequence[Line], context: int) -> list[list[Line]]:
    """Each run of changed lines, with so many of their neighbours."""
    changed = (number for number, line in enumerate(lines) if line.sign != " ")
    shown = {near for number in changed for near in range(number - context, number + context + 1)}
    found: list[list[Line]] = []
    for number, line in enumerate(lines):
        if number in shown:
            if not found or number - 1 not in shown:
                found.append([])
            found[-1].append(line)
    return found


def _changes(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[range, range]]:
    """Which parts of `old` give way to which parts of `new`. Equal ends are cut off first, for speed."""
    start, end = 0, 0
    while start < min(len(old), len(new)) and old[start] == new[start]:
        start += 1
    while end < min(len(old), len(new)) - start and old[-1 - end] == new[-1 - end]:
        end += 1
    matcher = difflib.SequenceMatcher(None, old[start : len(old) - end], new[start : len(new) - end])
    for kind, first, last, new_first, new_last in matcher.get_opcodes():
        if kind != "equal":
            yield range(start + first, start + last), range(start + new_first, start + new_last)


def _compare_words(removed: list[Line], added: list[Line]) -> None:
    old, new = (
        [(line, word) for line in side for word in _WORD.finditer(line.text)] for side in (removed, added)
    )
    for gone, come in _changes([word[0] for _, word in old], [word[0] for _, word in new]):
        for words, positions in (old, gone), (new, come):
            for line, word in words[positions.start : positions.stop]:
                line.changed.append(range(*word.span()))
            if not positions and positions.start < len(words):
                line, word = words[positions.start]
                line.beside_gaps.append(range(*word.span()))


def _unindented(lines: list[str]) -> list[tuple[str, str]]:
    """Each line's text, and for a closing brace the op that it closes, since all braces look alike."""
    shown, op = [], ""
    opened: list[str] = []
    for line in lines:
        text = line.strip()
        closed = opened.pop() if text.startswith("}") and opened else ""
        named = _OP.search(text)
        op = closed or (named[0] if named else op)
        if text.endswith("{"):
            opened.append(op)
        shown.append((text, closed))
    return shown


# MLIR numbers values afresh, so removing one op would change every line after it.


def _stems(text: str) -> str:
    return _NUMBER.sub(r"\1", text.strip())


def _renumbered(before: str, after: str) -> str:
    """`before`, in which each value has the number that it has in `after`, if that makes them more alike."""
    old, new = before.split("\n"), after.split("\n")
    pairs: list[tuple[int, int]] = []
    position = new_position = 0
    ends = range(len(old), len(old)), range(len(new), len(new))
    for gone, come in [*_changes([*map(_stems, old)], [*map(_stems, new)]), ends]:
        pairs += zip(range(position, gone.start), range(new_position, come.start), strict=True)
        if len(gone) == len(come):
            pairs += zip(gone, come, strict=True)
        position, new_position = gone.stop, come.stop

    twins: dict[int, dict[str, str]] = {}
    for index, other in pairs:
        defined = zip(_DEFINED.findall(old[index]), _DEFINED.findall(new[other]), strict=False)
        twins[index] = {a: b for a, b in defined if _stems(a) == _stems(b)}
    taken = {b for twin in twins.values() for a, b in twin.items() if a != b}
    names: dict[str, str] = {}
    lines = []
    for index, line in enumerate(old):
        for name in _DEFINED.findall(line):
            names[name] = twins.get(index, {}).get(name, f"%old_{name[1:]}" if name in taken else name)
        lines.append(_VALUE.sub(lambda name: names.get(name[0], name[0]), line))
    kept = {line.strip() for line in new}
    return "\n".join(min(old, lines, key=lambda text: sum(line.strip() not in kept for line in text)))
