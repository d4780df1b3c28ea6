"""`mlirlab class hand-out` and `drop`."""

import argparse
import io
import re
import sys
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from mlirlab.classroom.admin.assignment import (
    MEMORY,
    OWN_EXERCISES,
    RECORD,
    TO_SEND,
    Assignment,
    digest,
    read_assignment,
)
from mlirlab.classroom.admin.enrolment import enrol
from mlirlab.classroom.admin.people import student_called
from mlirlab.classroom.admin.roster import read_roster
from mlirlab.classroom.admin.sheets import is_untouched, sheets
from mlirlab.classroom.exercises import loading
from mlirlab.classroom.exercises.catalog import SUPERSEDED, built_in, find
from mlirlab.classroom.exercises.exercise import Exercise
from mlirlab.classroom.start import start_notebook
from mlirlab.cli.files import write_new, write_output, write_with_backup
from mlirlab.ir import Error, count
from mlirlab.syntax.text import decode

START, ZIPS = Path(TO_SEND, "start.ipynb"), Path(TO_SEND, "zips")


def hand_out(args: argparse.Namespace) -> None:
    folder = args.folder
    data = sys.stdin.buffer.read() if args.roster == "-" else Path(args.roster).read_bytes()
    roster = read_roster(data, args.roster, args.name_column, args.id_column)
    print(*roster.report, sep="\n")
    old = read_assignment(folder) if (folder / RECORD).exists() else None
    own_file = _own_file(args.own, folder, old)
    assignment = _assignment(args, old, own_file)
    before = len(assignment.students)
    report = enrol(assignment, list(roster.people.values()), args.same)
    chosen, shared = list(map(find, assignment.exercises)), {}
    if own_file:
        variants = [student.variant for student in assignment.active]
        report += loading.try_out(own_file, variants)
        shared[OWN_EXERCISES] = own_file.read_bytes()
    if args.own:
        assignment.own_digest = digest(args.own)
    assignment.one_notebook |= args.one_notebook or (folder / START).exists()
    packs = {student.folder: sheets(chosen, student) | shared for student in assignment.active}

    folder.mkdir(parents=True, exist_ok=True)
    if own_file:
        write_with_backup(folder / OWN_EXERCISES, shared[OWN_EXERCISES])
        write_new(folder, {Path(MEMORY, f"{digest(own_file)[:16]}.py"): shared[OWN_EXERCISES]})
    write_output(folder / RECORD, assignment.to_json())
    if own_file:
        report += _refresh(folder, assignment, chosen, packs)
    files = {Path(home, name): content for home, pack in packs.items() for name, content in pack.items()}
    written = write_new(folder, files)
    report.append(
        f"{count(len(chosen), 'exercise')} for {count(len(packs), 'student')} "
        f"({len(assignment.students) - before} new) in {folder}: {count(written, 'file')} written, "
        f"{len(files) - written} already there and left alone."
    )
    if assignment.one_notebook:
        (folder / TO_SEND).mkdir(exist_ok=True)
        source = decode(shared.get(OWN_EXERCISES, b""), OWN_EXERCISES)
        write_output(folder / START, start_notebook(assignment, folder.resolve().name, source))
        report.append(f"Give everyone {folder / START}, in which they enter their id.")
    if args.zips or (folder / ZIPS).exists():
        (folder / ZIPS).mkdir(parents=True, exist_ok=True)
        for home, pack in packs.items():
            write_output(folder / ZIPS / f"{home}.zip", _zipped(home, pack))
        report.append(f"There is a zip for each student in {folder / ZIPS}.")
    if not (folder / TO_SEND).exists():
        report.append(
            "Give each student their own folder. For a course platform, add --one-notebook or --zips."
        )
    print(*report, f"Keep {RECORD} for grading, and show it to no student.", sep="\n")


def _refresh(
    folder: Path,
    assignment: Assignment,
    chosen: Sequence[Exercise],
    packs: Mapping[str, Mapping[str, str | bytes]],
) -> list[str]:
    """Bring the students' folders up to date with a corrected exercise, where that loses no work."""
    versions = assignment.earlier_versions(folder)
    write_new(folder, {Path(MEMORY, f"{digest(path)[:16]}.py"): path.read_bytes() for path in versions})
    outdated = set(map(digest, versions))
    known = [*chosen, *(each for exercises in versions.values() for each in exercises)]
    refreshed, started = 0, []
    for student in assignment.active:
        home, pack = folder / student.folder, packs[student.folder]
        if not (home / OWN_EXERCISES).is_file() or digest(home / OWN_EXERCISES) not in outdated:
            continue
        for name in sheets([each for each in chosen if each.id not in built_in()], student):
            if not (home / name).exists() or is_untouched((home / name).read_bytes(), known, student.variant):
                write_output(home / name, pack[name])
                refreshed += 1
            else:
                started.append(str(student))
        write_output(home / OWN_EXERCISES, pack[OWN_EXERCISES])
    report = []
    if refreshed:
        report.append(f"Your correction is now in {count(refreshed, 'untouched notebook')}.")
    if started:
        report.append(f"These have started, so their notebooks keep the old text: {'; '.join(started)}.")
    if refreshed or started:
        report.append("Send the new files to any student who has a copy of the old ones.")
    return report


def _own_file(given: Path | None, folder: Path, old: Assignment | None) -> Path | None:
    """The teacher's file or the grader's copy of it, whichever was changed."""
    copy = folder / OWN_EXERCISES
    if not old or not old.has_own or not copy.exists():
        return given
    if not given or digest(given) == digest(copy):
        return given or copy
    handed_out = {old.own_digest}
    if not old.own_digest:  # version 1 did not record it, but the students have a copy
        handed_out = set(map(digest, folder.glob(f"*/{OWN_EXERCISES}")))
    if digest(given) in handed_out:
        print(f"Using {copy}, which was changed after it was copied from {given}.")
        return copy
    if digest(copy) in handed_out:
        print(f"Using the changed {given}.")
        return given
    raise Error(f"both '{given}' and '{copy}' were changed; copy the right one over the other")


def _assignment(args: argparse.Namespace, old: Assignment | None, own_file: Path | None) -> Assignment:
    """The one in the folder, which the options must agree with, or else a new one."""
    own_ids = [each.id for each in loading.load(own_file)] if own_file else []
    if args.only:
        ids = list(dict.fromkeys([*_selected(args.only, [*built_in(), *own_ids]), *own_ids]))
    elif old:
        ids = [*(id for id in old.exercises if id in built_in()), *own_ids]
    else:
        ids = own_ids or [id for id in built_in() if id not in SUPERSEDED]
    if not old:
        return Assignment(args.seed or "0", ids, bool(own_ids))
    if args.seed not in (None, old.seed) or _successors(ids) != _successors(old.exercises):
        raise Error(
            f"'{args.folder}' holds an assignment with another seed or other exercises; use a new folder"
        )
    return old


def _successors(ids: list[str]) -> set[str]:
    """The options that made a folder still fit it after one of its exercises has been superseded."""
    return {SUPERSEDED.get(id, id) for id in ids}


def _selected(only: str, ids: list[str]) -> list[str]:
    wanted = set()
    for word in re.findall(r"[^\s,]+", only) or [only]:
        lesson = [id for id in ids if id.startswith(f"{word.zfill(2)}-") and word.isdecimal()]
        wanted |= set(lesson) - SUPERSEDED.keys() if lesson else {find(word).id}
    return [id for id in ids if id in wanted]


def _zipped(home: str, files: Mapping[str, str | bytes]) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(f"{home}/{name}", content)
    return data.getvalue()


def drop(args: argparse.Namespace) -> None:
    assignment = read_assignment(args.folder)
    students = [student_called(word, assignment.students) for word in args.students]
    for student in students:
        student.dropped = not args.undo
    write_output(args.folder / RECORD, assignment.to_json())
    names = "; ".join(map(str, students))
    print(f"{'Took back' if args.undo else 'Dropped'} {names}. Grade again to bring grades.csv up to date.")
