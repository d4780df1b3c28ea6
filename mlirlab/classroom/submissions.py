"""Finding the answers in a student's folder. Only the text of answer cells is read, and nothing is run."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from mlirlab.classroom import sheets
from mlirlab.classroom.assignment import require_version
from mlirlab.classroom.exercises import ExerciseTask
from mlirlab.ir import Error
from mlirlab.syntax.text import clean, decode

LARGEST = 200_000_000
"""Bytes in a notebook, with all its stored outputs."""

_MAGIC = re.compile(r"\s*%%answer[ \t]+(\S+)[ \t]*(\S*).*\n?")


class AnswerCell(NamedTuple):
    exercise: str
    text: str
    variant: str
    """What the cell claims. It is judged as the student's own variant all the same."""
    file: str


@dataclass
class Submission:
    answers: dict[str, AnswerCell] = field(default_factory=dict)
    """For each exercise whose cell has been changed."""
    seen: set[str] = field(default_factory=set)
    """The exercises that have a cell at all."""
    unreadable: int = 0
    notes: list[str] = field(default_factory=list)


def read_submission(folder: Path, tasks: Mapping[str, ExerciseTask], variant: str) -> Submission:
    """Of several answers to one exercise, the last in the newest file counts."""
    found, several = Submission(), set()
    for path in notebooks_in(folder):
        name = path.relative_to(folder).as_posix()
        try:
            answers = [answer for answer in answers_in(path, name) if answer.exercise in tasks]
        except Error as error:
            found.unreadable += 1
            found.notes.append(error.message)
            continue
        for answer in answers:
            found.seen.add(answer.exercise)
            earlier = found.answers.get(answer.exercise)
            if tasks[answer.exercise].is_blank(answer.text):
                continue
            if earlier and earlier.variant == variant != answer.variant:
                continue  # such as a lesson, returned beside the sheet
            if earlier and earlier.text.split() != answer.text.split():
                several.add(answer.exercise)
            found.answers[answer.exercise] = answer
    for id, answer in found.answers.items():
        if id in several:
            found.notes.append(f"{id} has several answers; the last in '{answer.file}' was graded")
    if foreign := [id for id, answer in found.answers.items() if answer.variant not in (variant, "")]:
        found.notes.append(f"another variant than the student's is named in {', '.join(foreign)}")
    return found


def notebooks_in(folder: Path) -> list[Path]:
    """The oldest first. Hidden files, such as Jupyter's checkpoints, do not count."""
    paths = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() == ".ipynb"
        and path.is_file()
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    ]
    return sorted(paths, key=lambda path: (path.stat().st_mtime, len(path.name), path.name))


def answers_in(path: Path, name: str) -> Iterator[AnswerCell]:
    try:
        if path.stat().st_size > LARGEST:
            raise Error(f"'{name}' is larger than {LARGEST:,} bytes")
        notebook = json.loads(decode(path.read_bytes(), name))
        version = notebook.get("metadata", {}).get("mlirlab", {}).get("sheet_version", sheets.VERSION)
        require_version(version, sheets.VERSION, f"'{name}'")
        cells = [(str(cell.get("id")), clean("".join(cell.get("source", "")))) for cell in notebook["cells"]]
    except OSError as problem:
        raise Error(f"'{name}' cannot be read: {problem.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise Error(f"'{name}' is corrupt: it is no Jupyter notebook") from None
    for id, source in cells:
        if magic := _MAGIC.match(source):
            yield AnswerCell(magic[1], source[magic.end() :], magic[2], name)
        elif id.startswith("answer-"):  # its first line has been typed over
            yield AnswerCell(id.removeprefix("answer-"), source, "", name)
