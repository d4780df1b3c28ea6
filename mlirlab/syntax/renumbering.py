"""Keeping a diff small. MLIR numbers values afresh, so removing one op changes every line after it."""

import difflib
import re

_VALUE = re.compile(r"%[\w$.-]+")
_DEFINED = re.compile(r"%[\w$.-]+(?=(?::\d+)?(?:, %[\w$.-]+)*(?: = |\) (?:in|=) )|: )")
_NUMBER = re.compile(r"(%[\w$.-]*?)_?\d+(?![\w$.-])")


def _stems(text: str) -> str:
    return _NUMBER.sub(r"\1", text.strip())


def renumbered(before: str, after: str) -> str:
    """`before`, in which each value has the number that it has in `after`."""
    old, new = before.split("\n"), after.split("\n")
    matcher = difflib.SequenceMatcher(None, [_stems(line) for line in old], [_stems(line) for line in new])
    twins: dict[int, dict[str, str]] = {}
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        if end - start == new_end - new_start:
            for index, twin in enumerate(new[new_start:new_end], start):
                pairs = zip(_DEFINED.findall(old[index]), _DEFINED.findall(twin), strict=False)
                twins[index] = {a: b for a, b in pairs if _stems(a) == _stems(b)}
    taken = {b for pairs in twins.values() for a, b in pairs.items() if a != b}
    names: dict[str, str] = {}
    lines = []
    for index, line in enumerate(old):
        for name in _DEFINED.findall(line):
            names[name] = twins.get(index, {}).get(name, f"%old_{name[1:]}" if name in taken else name)
        lines.append(_VALUE.sub(lambda name: names.get(name[0], name[0]), line))
    kept = {line.strip() for line in new}
    return "\n".join(min(old, lines, key=lambda text: sum(line.strip() not in kept for line in text)))
