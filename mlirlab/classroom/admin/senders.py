"""Who has sent a file, by what a course platform writes into the file's name."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from mlirlab.classroom.admin.people import Student, is_same_name, names_agree, plain_id, without_marks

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
