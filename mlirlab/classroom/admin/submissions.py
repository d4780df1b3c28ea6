"""Whose each returned file is, and which answers count."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from mlirlab.classroom.admin.assignment import DOWNLOADS, MEMORY, OWN_EXERCISES, RECORD, TO_SEND, Assignment
from mlirlab.classroom.admin.people import Student, is_same_name
from mlirlab.classroom.admin.returned import HIDDEN, AnswerCell, ReturnedFile, files_in
from mlirlab.classroom.admin.senders import sender_of
from mlirlab.classroom.admin.variants import Variants
from mlirlab.classroom.exercises.exercise import Exercise

GRADED, UNTOUCHED = "graded", "it is the hand-out, untouched"
OUR_FILE = "it is the copy of the exercises that was handed out"
REPLACED = "other answers were graded in its place"
OURS = re.compile(
    rf"{RECORD}|{OWN_EXERCISES}(\.\d+\.bak)?|{TO_SEND}|{MEMORY}|feedback|summary\.html|files\.csv"
    r"|grades(\.csv(\.\d+\.bak)?|-to-import\.csv)|__pycache__"
)
_LEFTOVER = re.compile(rf"([^/]+/)?\.[^/]+\.\d+\.tmp|{DOWNLOADS}/\.\w{{8}}/.*|(~\$|\.~lock\.)[^/]*")
"""The drafts of a command that was killed, and the lock of an open spreadsheet."""


@dataclass
class Submission:
    files: list[ReturnedFile] = field(default_factory=list)
    answers: dict[str, str] = field(default_factory=dict)
    """For each exercise whose cell has been changed."""
    seen: set[str] = field(default_factory=set)
    """The exercises that have a cell in a notebook that was worked on."""
    variants: dict[str, str] = field(default_factory=dict)
    """For each answer, the variant that it is judged as."""
    notes: list[str] = field(default_factory=list)
    """For the teacher."""
    explanations: list[str] = field(default_factory=list)
    """For the student. They name nobody else."""


def collect(
    folder: Path, assignment: Assignment, exercises: Sequence[Exercise]
) -> tuple[dict[str, Submission], list[ReturnedFile]]:
    """Each student's submission, by folder, and every file with its outcome."""
    paths = [path for path in sorted(folder.iterdir()) if not OURS.fullmatch(path.name)]
    files = list(chain.from_iterable(files_in(path, folder) for path in paths))
    files = [file for file in files if not _LEFTOVER.fullmatch(file.name)]
    variants = Variants(assignment)
    submissions = {student.folder: Submission() for student in assignment.students}
    doubtful = []
    for file in files:
        file.cells = [cell for cell in file.cells if cell.exercise in assignment.exercises]
        if file.parts[-1] == OWN_EXERCISES:
            file.outcome = OUR_FILE
        elif not file.cells and not file.outcome:
            file.outcome = "it holds no answer cell of this assignment"
        file.sender = sender_of(file.parts, assignment.students)
        claimed = variants.claimed_by(file)
        named = _named_by(file, assignment.students)
        if len(named) > 1:
            named = [student for student in named if student in claimed]
        if len(named) == 1:
            _give(file, named[0], submissions[named[0].folder])
        elif len(claimed) == 1:
            doubtful.append((file, claimed[0]))
        elif not file.outcome:
            file.outcome = "cannot tell whose it is; put it into its student's folder"
            if file.origin:
                file.outcome += f" (it was made for the id '{file.origin.id}')"
    _place_by_variant(doubtful, submissions)

    earlier = list(chain.from_iterable(assignment.earlier_versions(folder).values()))
    for student in assignment.students:
        if student.dropped:
            for file in submissions.pop(student.folder).files:
                file.outcome = "its student has been dropped"
        else:
            found = submissions[student.folder]
            accepted = {file: variants.accepted(file, student, files) for file in found.files}
            for file in found.files:
                found.notes += _about_variant(file, student, variants, accepted[file], files)
            _choose_answers(found, exercises, earlier, student, accepted)
            _forgive_replaced_files(found, exercises)
            _explain(found, exercises, student)
    return submissions, files


def _give(file: ReturnedFile, student: Student, submission: Submission) -> None:
    file.owner = student.folder
    submission.files.append(file)


def _named_by(file: ReturnedFile, students: Sequence[Student]) -> list[Student]:
    """The folder that the teacher put it in, or else the platform's word, or else a name in its path."""
    if at_home := [student for student in students if student.folder == file.parts[0]]:
        return at_home
    if file.sender:
        return file.sender.among(students)
    for part in file.parts[2:] if file.parts[0] == DOWNLOADS else file.parts:
        stem = re.sub(r"(\.\w+)+$", "", part)
        pieces = {stem, stem.partition(" - ")[0], stem.rpartition(" - ")[2]}
        if found := [student for student in students if student.folder == stem]:
            return found
        if found := [each for each in students if any(is_same_name(each.name, piece) for piece in pieces)]:
            return found
    return []


def _place_by_variant(
    doubtful: Sequence[tuple[ReturnedFile, Student]], submissions: Mapping[str, Submission]
) -> None:
    """A stranger's copy of a notebook must not replace what its student handed in."""
    handed_in = {
        folder
        for folder, submission in submissions.items()
        if any(file.cells and file.sender for file in submission.files)
    }
    for file, student in doubtful:
        sender, submission = file.sender, submissions[student.folder]
        senders = {other.sender.id for other, claimed in doubtful if other.sender and claimed is student}
        if sender and len(senders) > 1:
            file.outcome = f"several senders have the variant of {student}; put theirs into their folder"
        elif not sender or (sender.kind == "anonymous" and student.folder not in handed_in):
            _give(file, student, submission)
        elif student.folder in handed_in:
            file.outcome = f"its sender is not on the roster, and it has the variant of {student}"
        else:
            _give(file, student, submission)
            submission.notes.append(
                f"'{file.name}' has this student's variant, but the platform calls its sender "
                f"'{sender.name or sender.id}'"
            )


class _Order(NamedTuple):
    """Later is greater. The first three are the platform's word, and the others are guesses."""

    is_from_platform: bool
    attempt: int
    stamp: tuple[int, ...]
    download: int
    copy: int
    modified: float


def _order(file: ReturnedFile) -> _Order:
    """A file's own time counts only for loose files, of which nothing else is known."""
    sender = file.sender
    shelf = re.match(rf"{DOWNLOADS}/(\d+)", file.name)
    counter = re.search(r"(?:-| ?\()(\d\d?)\)?(?:\.[a-z]+)+$", file.parts[-1])
    is_loose = not (sender or shelf or file.stamp)
    return _Order(
        is_from_platform=sender is not None,
        attempt=sender.order if sender else 0,
        stamp=file.stamp,
        download=int(shelf[1]) if shelf else 0,
        copy=int(counter[1]) if counter else 0,
        modified=file.modified if is_loose else 0,
    )


def _oldest_first(files: Sequence[ReturnedFile]) -> list[tuple[_Order, ReturnedFile]]:
    """An unpacked download has lost its times. Then only the order of the downloads is left to compare."""
    pairs = [(_order(file), file) for file in files]
    if any(order.is_from_platform and not order.stamp for order, _ in pairs):
        pairs = [(order._replace(stamp=()), file) for order, file in pairs]
    return sorted(pairs, key=lambda pair: (pair[0], len(pair[1].name), pair[1].name))


def _choose_answers(
    found: Submission,
    exercises: Sequence[Exercise],
    older: Sequence[Exercise],
    student: Student,
    accepted: Mapping[ReturnedFile, set[str]],
) -> None:
    """Of several answers to one exercise, the last in the latest file counts."""
    variants = {student.variant}
    for file in found.files:
        variants |= accepted[file] & {cell.variant for cell in file.cells}
    starters = [
        (each.id, each.task(one).starter.split()) for each in (*exercises, *older) for one in variants
    ]
    chosen: dict[str, tuple[AnswerCell, _Order, ReturnedFile]] = {}
    rivals: dict[str, _Order] = {}
    for order, file in _oldest_first(found.files):
        if file.outcome:
            continue
        changed = [cell for cell in file.cells if (cell.exercise, cell.text.split()) not in starters]
        if not (file.was_run or changed or file.has_new_cells):
            file.outcome = UNTOUCHED
            continue
        file.outcome = "none of its exercises is answered"
        for cell in file.cells:
            found.seen.add(cell.exercise)
            if cell not in changed or not cell.text.strip():
                continue
            file.outcome = REPLACED
            if cell.exercise in chosen:
                earlier, earlier_order, earlier_file = chosen[cell.exercise]
                if earlier.variant in accepted[earlier_file] and cell.variant not in accepted[file]:
                    continue  # such as a lesson, returned beside the sheet
                if earlier.text.split() != cell.text.split():
                    rivals[cell.exercise] = earlier_order
            chosen[cell.exercise] = cell, order, file

    for id, (cell, _, file) in chosen.items():
        found.answers[id], file.outcome = cell.text, GRADED
        # A cell whose first line was typed over has the variant of the rest of its notebook.
        named = [cell.variant] if cell.variant else [each.variant for each in file.cells]
        found.variants[id] = next((each for each in named if each in accepted[file]), student.variant)
    found.notes += _remarks(found, chosen, rivals)
    printed = {cell.exercise for file in found.files for cell in file.cells}
    if found.seen and (lost := [each.id for each in exercises if each.id not in printed]):
        found.notes.append(f"no cell was found for {', '.join(lost)}")


def _remarks(
    found: Submission,
    chosen: Mapping[str, tuple[AnswerCell, _Order, ReturnedFile]],
    rivals: Mapping[str, _Order],
) -> Iterator[str]:
    several: dict[str, list[str]] = {}
    for id, rival in rivals.items():
        _, order, file = chosen[id]
        how = f"the last in '{file.name}' was graded"
        if order[:3] == rival[:3] and len([each for each in found.files if each.cells]) > 1:
            how += ", though no platform says that it is the latest"
        several.setdefault(how, []).append(id)
    for how, ids in several.items():
        yield f"{', '.join(ids)}: of several answers, {how}"
    if foreign := [id for id, (cell, _, _) in chosen.items() if cell.variant not in (found.variants[id], "")]:
        found.explanations.append(
            f"Your answers to {', '.join(foreign)} were written for other numbers than yours. They were "
            "checked against your own exercises, which are shown below."
        )
        if not any("another variant" in note for note in found.notes):
            yield f"another variant than the student's is named in {', '.join(foreign)}"
    senders = [file.sender for _, _, file in chosen.values()]
    if any(sender and sender.is_late for sender in senders):
        yield "the platform marks it as late"


def _forgive_replaced_files(found: Submission, exercises: Sequence[Exercise]) -> None:
    """A corrupt file no longer counts once the same sheet, or all of the work, has come again."""
    ordered = _oldest_first(found.files)
    good = [(order, file) for order, file in ordered if file.outcome in (GRADED, REPLACED)]
    for order, file in ordered:
        if not file.is_corrupt:
            continue
        # What the teacher has put into the student's folder came by another way, after the upload failed.
        later = [other for at, other in good if at >= order or (file.sender and not other.sender)]
        if sheet := re.search(r"\d\d-[a-z-]+-exercises", file.parts[-1]):
            is_replaced = any(sheet[0] in other.parts[-1] for other in later)
        else:
            is_replaced = False
        if is_replaced or (later and len(found.seen) == len(exercises)):
            file.is_corrupt, file.outcome = False, f"{REPLACED}, and {file.outcome}"
        else:
            found.notes.append(f"'{file.name}': {file.outcome}")


def _about_variant(
    file: ReturnedFile,
    student: Student,
    variants: Variants,
    accepted: set[str],
    files: Sequence[ReturnedFile],
) -> Iterator[str]:
    """A slip and a friend's id look the same, so the teacher is told of each."""
    others = {cell.variant for cell in file.cells if cell.variant} - variants.own[student.folder]
    if not others:
        return
    whose = [each for each in variants.students if variants.own[each.folder] & others]
    if not others & accepted:
        if whose:
            yield f"'{file.name}' has another variant, that of {whose[0]}, and was judged as this student's"
        return
    sharing = {other.owner for other in files if others & {cell.variant for cell in other.cells}}
    whose += [each for each in variants.students if each.folder in sharing and each not in (student, *whose)]
    typed = f"the id '{file.origin.id}'" if file.origin else "an id"
    note = f"'{file.name}' was made for {typed}, which the roster does not have for this student"
    yield f"{note}, and was judged as it was made" + (
        f", but {whose[0]} has the same variant" if whose else ""
    )


def _explain(found: Submission, exercises: Sequence[Exercise], student: Student) -> None:
    """Tell the student why work of theirs may not have counted."""
    has_gaps = len(found.answers) < len(exercises)
    for file in found.files:
        is_theirs = not file.sender or file.sender.among([student])  # or its name is someone else's
        name = f"Your file '{file.name.rpartition('/')[2]}'" if is_theirs else "One of your files"
        was_never_sent = file.outcome == UNTOUCHED and file.parts[0] == student.folder
        if file.is_corrupt:
            found.explanations.append(f"{name} could not be read, so nothing in it was graded.")
        elif not has_gaps or was_never_sent:
            continue
        elif file.cells and file.has_new_cells:
            found.notes.append(f"'{file.name}' has new cells, which may hold answers and were not graded")
            found.explanations.append(
                f"{name} has new cells, which were not graded. An answer counts only in the cell that "
                "starts with %%answer, under its exercise."
            )
        elif not file.outcome.startswith((GRADED, REPLACED, OUR_FILE, HIDDEN)):
            found.explanations.append(f"{name} was not graded, because {file.outcome}.")
    if not found.seen:
        found.explanations.append(
            "No notebook with your answers arrived. Save the notebook with your exercises, and hand in "
            "that .ipynb file."
        )
