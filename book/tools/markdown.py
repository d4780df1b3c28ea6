"""The few pieces of Markdown that the generated pages share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ([cell.replace("|", r"\|") for cell in row] for row in [head, ["---"] * len(head), *rows])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def code_list(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def sentence(phrase: str) -> str:
    return f"{phrase[:1].upper()}{phrase[1:].removesuffix('.')}."
