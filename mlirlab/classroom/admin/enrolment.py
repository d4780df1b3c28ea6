"""Bringing an assignment's students up to date with a roster, so that nobody is enrolled twice."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher

from mlirlab.classroom.admin.assignment import Assignment
from mlirlab.classroom.admin.people import (
    Person,
    Student,
    folder_for,
    is_same_name,
    plain_id,
    student_called,
    words_in,
)
from mlirlab.classroom.admin.variants import variant_of
from mlirlab.ir import Error

Likeness = Callable[[Person, Student], bool]

LIKENESSES: list[Likeness] = [
    lambda new, old: any(id == new.id == old.ids.get(kind) for kind, id in new.ids.items()),
    lambda new, old: any(old.has_id(id, kind) for kind, id in new.ids.items()),
    lambda new, old: bool(old.id) and is_same_name(new.name, old.name) and _shares_an_id(new, old),
    lambda new, old: new.may_be(old) and new.name.casefold() == old.name.casefold(),
    lambda new, old: new.may_be(old) and is_same_name(new.name, old.name),
]
"""The surest first. Namesakes with nothing else to go by are paired in the order of their rows."""


def _shares_an_id(new: Person, old: Student) -> bool:
    return plain_id(old.id) in map(plain_id, new.ids.values())


def recognize(people: Sequence[Person], students: Sequence[Student], found: dict[int, Student]) -> None:
    """Add to `found` the student that each person is, by the person's place."""
    for is_like in LIKENESSES:
        taken = {student.folder for student in found.values()}
        left = [student for student in students if student.folder not in taken]
        for at, person in enumerate(people):
            if at not in found and (student := next((each for each in left if is_like(person, each)), None)):
                named = [each for each in students if is_same_name(each.name, person.name)]
                if named and student not in named:
                    error = Error(f"{person} has the id of {student}, but the name of {named[0]}")
                    raise error.note("correct that row, or choose other ids with --id-column")
                found[at] = student
                left.remove(student)


def enrol(assignment: Assignment, people: Sequence[Person], same: Sequence[Sequence[str]] = ()) -> list[str]:
    """Add those who are new, and say what changed. `same` pairs a student with a name or id of the roster."""
    students, report = assignment.students, list[str]()
    found = {_place_of(new, people): student_called(old, students) for old, new in same}
    recognize(people, students, found)
    newcomers = [person for at, person in enumerate(people) if at not in found]
    absent = [student for student in assignment.active if student not in found.values()]
    if 2 * len(people) > len(assignment.active):  # or it is only a list of latecomers
        _refuse_lookalikes(newcomers, absent)

    for at, student in sorted(found.items()):
        was, person = str(student), people[at]
        student.name, student.ids = person.name, student.ids | person.ids
        if person.id and plain_id(person.id) != plain_id(student.id):
            student.id = person.id
        if str(student) != was:
            report.append(f"{was} is now {student}, and keeps the folder {student.folder}.")
        if student.dropped:
            report.append(f"{student} is on the roster, but stays dropped; see `mlirlab class drop --undo`.")
    for person in newcomers:
        key = person.key
        while any(key == student.key for student in students):
            key += "+"
        folder = folder_for(person, {student.folder for student in students})
        variant = variant_of(assignment.seed, key)
        students.append(Student(person.name, person.id, key, folder, variant, ids=person.ids))

    if absent:
        names = "; ".join(map(str, absent))
        report.append(f"No longer on the roster, but kept until `mlirlab class drop`: {names}.")
    if namesakes := [person.name for person in people if not person.id and not person.key.endswith(" 1")]:
        report.append(
            f"Only the order of the rows tells namesakes apart, so give them ids: {'; '.join(namesakes)}."
        )
    return report


def _place_of(word: str, people: Sequence[Person]) -> int:
    places = [at for at, person in enumerate(people) if word in (person.id, person.name)]
    if len(places) != 1:
        raise Error(f"--same needs the name or id of one row of the roster, and '{word}' fits {len(places)}")
    return places[0]


def _refuse_lookalikes(newcomers: Sequence[Person], absent: Sequence[Student]) -> None:
    """A corrected slip and an exchange of students look the same, and a wrong guess gives away a grade."""
    for new in newcomers:
        for old in absent:
            a, b = (" ".join(sorted(words_in(each.name))) for each in (new, old))
            is_close = new.may_be(old) and SequenceMatcher(None, a, b).ratio() >= 0.8
            if is_close or is_same_name(new.name, old.name):
                error = Error(f"cannot tell whether {new} is {old}, who is no longer on the roster")
                error.note(f'if so, add --same {old.folder} "{new.id or new.name}"')
                raise error.note(f"if not, first run `mlirlab class drop DIR {old.folder}`")
