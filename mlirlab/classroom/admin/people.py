"""Students, and how to recognize one by a name, an id, or what a platform writes into a file's name."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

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


_UPLOAD = r"_((?P<order>\d+)_|(text|link)\.html)"
FILE_NAMES = [
    ("moodle", r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_"),
    ("login", r".+?_(?P<id>.+?)_attempt_(?P<order>\d{4}(-\d\d){5})"),  # Blackboard
    ("anonymous", r"(?P<late>LATE_|late_)?anon_(?P<id>[A-Za-z0-9]+)" + _UPLOAD),  # Canvas, with names hidden
    ("canvas", r"(?P<name>\d*[^\W\d]\w*?)(?P<late>_LATE|_late)?_(?P<id>\d+)" + _UPLOAD),
]
"""Each with the kind of its id. Canvas numbers its uploads, so a resubmission has the greater number."""


class Sender(NamedTuple):
    """Who handed a file in, by its name."""

    kind: str
    id: str
    name: str
    order: int
    is_late: bool

    def among(self, students: Sequence[Student]) -> list[Student]:
        known = [each for each in students if each.has_id(self.id, self.kind)]
        if self.kind == "moodle":  # a group's number may be some student's too
            known = [each for each in known if names_agree(each.name, self.name)]
        if known:
            return known
        unknown = [each for each in students if self.kind not in each.ids or self.kind == "moodle"]
        by_name = [each for each in unknown if is_same_name(each.name, self.name)]
        by_id = [each for each in unknown if plain_id(each.id.partition("@")[0]) == plain_id(self.id)]
        if self.kind == "login":
            return by_id
        return [each for each in by_name if each in by_id] or by_name


def sender_of(parts: Sequence[str], students: Sequence[Student]) -> Sender | None:
    """The outermost name that fits a student counts, because the student chose those inside it."""
    senders = []
    for part in parts:
        for kind, pattern in FILE_NAMES:
            if match := re.match(pattern, without_marks(part)):
                found = match.groupdict()
                order = int((found.get("order") or "0").replace("-", ""))
                name, words = found.get("name", ""), found["id"].split("_")
                for start in range(len(words)):  # the title and the login may both hold underscores
                    is_late = bool(found.get("late"))
                    senders.append(Sender(kind, "_".join(words[start:]), name, order, is_late))
    known = [sender for sender in senders if sender.among(students)]
    return next(iter(known or senders), None)
