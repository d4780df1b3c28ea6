"""Students, and how to recognize one by a name or an id."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field

from mlirlab.ir import Error

_RESERVED = re.compile(r"con|prn|aux|nul|(com|lpt)\d|feedback")
"""Windows takes these for devices, and the last is the grader's own folder."""


@dataclass
class Person:
    """A row of a roster."""

    name: str
    id: str
    key: str
    """What the variant is drawn from, on the first hand-out."""
    ids: dict[str, str] = field(default_factory=dict, kw_only=True)
    """Every id that is known, by its kind: `number`, `login`, `email`, `canvas` or `moodle`."""

    def __str__(self) -> str:
        return f"{self.name} ({self.id})" if self.id else self.name

    def has_id(self, id: str, kind: str) -> bool:
        return kind in self.ids and plain_id(self.ids[kind]) == plain_id(id)

    def may_be(self, other: Person) -> bool:
        """None of their ids says otherwise."""
        return all(other.has_id(id, kind) for kind, id in self.ids.items() if kind in other.ids)


@dataclass
class Student(Person):
    folder: str
    variant: str
    dropped: bool = False


def plain_id(id: str) -> str:
    """What is left of an id after a spreadsheet has taken it for a number."""
    id = id.strip().casefold()
    if number := re.fullmatch(r"""['="]*0*(\d+?)(?:[.,]0+)?"?""", id):
        return number[1]
    return id


def kind_of(id: str) -> str:
    return "email" if "@" in id else "number"


def without_marks(text: str) -> str:
    """Platforms and file systems store accents and other marks in different ways."""
    letters = (each for each in unicodedata.normalize("NFKD", text) if unicodedata.category(each)[0] != "M")
    return unicodedata.normalize("NFC", "".join(letters))


def words_in(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", without_marks(name).casefold())


def names_agree(a: str, b: str) -> bool:
    """One may have more words than the other, such as a middle name."""
    mine, theirs = set(words_in(a)), set(words_in(b))
    return mine <= theirs or theirs <= mine or is_same_name(a, b)


def is_same_name(a: str, b: str) -> bool:
    """`Ünal, Zoë` is `Zoe Unal`, and also Canvas's `unalzoe`."""
    for mine, theirs in (a, b), (b, a):
        words = words_in(mine)
        if "".join(words_in(theirs)) in ("".join(words[at:] + words[:at]) for at in range(len(words))):
            return True
    return False


def is_named_in(text: str, student: Student) -> bool:
    """By all the words of their name, or by an id that is too long to be a number of points."""
    words = set(words_in(text))
    for name in student.name, *(id for id in student.ids.values() if len(id) > 3):
        if words_in(name) and words.issuperset(words_in(name)):
            return True
    return False


def labels_of(students: Sequence[Student]) -> dict[str, str]:
    """By folder, what to call each student. Namesakes get their id, or else their folder."""
    names = Counter(each.name.casefold() for each in students)
    labels = {}
    for each in students:
        is_unique = names[each.name.casefold()] == 1
        labels[each.folder] = each.name if is_unique else f"{each.name} ({each.id or each.folder})"
    return labels


def student_called(word: str, students: Iterable[Student]) -> Student:
    """By folder, id or name."""
    students = list(students)
    found = (
        [each for each in students if each.id and plain_id(each.id) == plain_id(word)]
        or [each for each in students if is_same_name(each.name, word)]
        or [each for each in students if plain_id(word) in map(plain_id, each.ids.values())]
    )
    found = [each for each in students if each.folder == word] or found
    if not found:
        raise Error(f"no student has the name, id or folder '{word}'")
    if len(found) > 1:
        raise Error(f"'{word}' fits several students; name one of {', '.join(each.folder for each in found)}")
    return found[0]


def folder_for(person: Person, taken: Container[str]) -> str:
    """Only letters, digits and hyphens, so that a name is never a path, on any system."""
    parts = ("-".join(words_in(text))[:30].strip("-") for text in (person.name, person.id))
    wish = "-".join(filter(None, parts)) or "student"
    folder, number = wish, 1
    while folder in taken or _RESERVED.fullmatch(folder):
        number += 1
        folder = f"{wish}-{number}"
    return folder
