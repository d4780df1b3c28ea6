"""Which variant a student gets, and which one a returned answer is judged as.

The class's notebook knows no roster, so it draws the variant from whatever the student types. That may be
any of their ids, or a slip. An answer is judged as the variant that its student saw, unless the notebook is
a copy of a classmate's.
"""

import re
from collections.abc import Sequence

from mlirlab.classroom.admin.assignment import Assignment
from mlirlab.classroom.admin.people import Student, is_same_name, plain_id
from mlirlab.classroom.admin.returned import ReturnedFile
from mlirlab.classroom.exercises.seeds import stable_hash


def variant_of(seed: str, key: str) -> str:
    return f"{stable_hash(seed, key) % 16**8:08x}"


def typed_variant(seed: str, typed: str) -> str:
    """An id or a name that is typed as the roster has it gives the variant of that student's folder."""
    typed = " ".join(typed.split())
    is_name = not re.search(r"[\d@]", typed) and not re.fullmatch(r"[a-z._-]+", typed)
    return variant_of(seed, f"name {typed.casefold()} 1" if is_name else f"id {typed}")


class Variants:
    def __init__(self, assignment: Assignment) -> None:
        self.students, self.are_typed = assignment.students, assignment.one_notebook
        self.own = {student.folder: {student.variant} for student in self.students}
        """By folder, each variant that the student gets without a slip."""
        for student in self.students if self.are_typed else []:
            self.own[student.folder] |= {typed_variant(assignment.seed, each) for each in _ids_of(student)}

    def claimed_by(self, file: ReturnedFile) -> list[Student]:
        """Whose the notebook itself says that it is. A name settles what a mistyped id leaves open."""
        variants = {cell.variant for cell in file.cells}
        by_id = [each for each in self.students if self.own[each.folder] & variants]
        if not file.origin:
            return by_id
        typed = plain_id(file.origin.id)
        by_id = by_id or [each for each in self.students if typed in map(plain_id, _ids_of(each))]
        names = file.origin.name or file.origin.id
        by_name = [each for each in self.students if is_same_name(each.name, names)]
        return [each for each in by_name if each in by_id] or by_name or by_id

    def accepted(self, file: ReturnedFile, student: Student, files: Sequence[ReturnedFile]) -> set[str]:
        """The variants that this file's answers may be judged as. `files` have their owners already."""
        own = self.own[student.folder]
        others = {cell.variant for cell in file.cells if re.fullmatch(r"[0-9a-f]{8}", cell.variant)} - own
        if not others or not self.are_typed:
            return own
        claimed = self.claimed_by(file)
        if claimed and student not in claimed:
            if not file.origin or any(is_same_name(each.name, file.origin.name) for each in claimed):
                return own
            homes = [each.folder for each in claimed]
            if any(other.origin == file.origin and other.owner in homes for other in files):
                return own
        return own | others


def _ids_of(student: Student) -> list[str]:
    ids = [student.id, *(student.ids.get(kind, "") for kind in ("number", "login", "email"))]
    return [*filter(None, ids)] or [student.name]
