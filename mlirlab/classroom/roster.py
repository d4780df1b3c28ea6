"""A class list, as any spreadsheet saves it."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Container
from typing import NamedTuple

from mlirlab.ir import Error, Source, Span

_RESERVED = re.compile(r"con|prn|aux|nul|(com|lpt)\d|feedback")
"""Windows takes these for devices, and the last is the grader's own folder."""


class Person(NamedTuple):
    name: str
    id: str
    key: str
    """What tells this student from all others, wherever the row stands."""


def read_roster(source: Source) -> list[Person]:
    rows = _rows(source)
    (_, header), *rest = rows
    columns = [cell.casefold() for cell in header]
    people: dict[str, Person] = {}
    namesakes: Counter[str] = Counter()
    for line, cells in rest:
        if any(cells[len(columns) :]):
            problem = "this row has more cells than the header; a name with a comma needs quotes"
            raise Error(problem, _at(source, line))
        row = dict(zip(columns, cells, strict=False))
        name, id = row.get("name", ""), row.get("id", "")
        if not name:
            raise Error("this row has no name", _at(source, line))
        namesakes[name.casefold()] += not id
        key = f"id {id}" if id else f"name {name.casefold()} {namesakes[name.casefold()]}"
        if key in people:
            raise Error(f"the id '{id}' belongs to {people[key].name} already", _at(source, line))
        people[key] = Person(name, id, key)
    if not people:
        raise Error("the roster has no students", _at(source, rows[0][0]))
    return list(people.values())


def _rows(source: Source) -> list[tuple[int, list[str]]]:
    """The rows that hold anything, with their line numbers, cut at whatever gives a column `name`."""
    text = re.sub(r"\Asep=.$", "", source.text, flags=re.MULTILINE)  # a note that Excel writes for itself
    readings = []
    for delimiter in ";\t,":  # a single column is best read with a delimiter that no name holds
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
        rows = []
        try:
            for cells in reader:
                if "".join(cells).strip(" \t,;\N{NO-BREAK SPACE}"):
                    rows.append((reader.line_num, list(map(_tidy, cells))))
        except csv.Error as problem:
            if rows and "name" in map(str.casefold, rows[0][1]):
                readings.append(Error(f"this is not valid CSV: {problem}", _at(source, reader.line_num)))
            continue
        if rows and "name" in map(str.casefold, rows[0][1]):
            return rows
    needed = "a roster is a CSV file whose first row names a column 'name', and perhaps 'id'"
    raise readings[0] if readings else Error(needed, _at(source, 1))


def _tidy(cell: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f]", " ", unicodedata.normalize("NFC", cell)).split())


def _at(source: Source, line: int) -> Span:
    start = source.line_starts[line - 1]
    return Span(source, start, start)


def folder_for(person: Person, taken: Container[str]) -> str:
    """Only letters, digits and hyphens, so that a name is never a path, on any system."""
    parts = ("-".join(re.findall(r"[^\W_]+", _plain(text)))[:30].strip("-") for text in person[:2])
    wish = "-".join(filter(None, parts)) or "student"
    folder, number = wish, 1
    while folder in taken or _RESERVED.fullmatch(folder):
        number += 1
        folder = f"{wish}-{number}"
    return folder


def _plain(text: str) -> str:
    """Lower case, and without accents, which file systems store in different ways."""
    letters = (each for each in unicodedata.normalize("NFKD", text) if unicodedata.category(each)[0] != "M")
    return unicodedata.normalize("NFC", "".join(letters)).casefold()
