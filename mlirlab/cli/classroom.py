"""`mlirlab class`: hand out exercises to a class, and grade what comes back."""

from __future__ import annotations

import argparse
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mlirlab.classroom import exercises, gradebook, nbgrader
from mlirlab.classroom.assignment import OWN_EXERCISES, RECORD, Assignment, read_assignment
from mlirlab.classroom.catalog import catalog, find
from mlirlab.classroom.feedback import count
from mlirlab.classroom.grading import Grader, Report
from mlirlab.classroom.own import load
from mlirlab.classroom.processes import Allowance
from mlirlab.classroom.roster import read_roster
from mlirlab.classroom.sheets import sheets
from mlirlab.cli.files import read_source, write_output
from mlirlab.ir import Error

NO_SANDBOX = (
    "Grading runs students' Python with your own rights. Its limits stop accidents, and it is no security "
    "sandbox: if you do not trust the class, grade in a container or under an account of its own."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def action(name: str, function: object, summary: str) -> argparse.ArgumentParser:
        new = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        new.set_defaults(action=function)
        return new

    out = action("hand-out", hand_out, "write a folder of notebooks for each student of a roster")
    out.add_argument("roster", metavar="ROSTER.csv", help="has a column `name`, and may have `id`")
    out.add_argument("folder", metavar="DIR", type=Path, help="files that are there already are kept")
    out.add_argument("--seed", help="any word; another seed gives other variants (default: 0)")
    out.add_argument(
        "--only", metavar="LIST", help="lessons and exercises, such as 3,5,07-rewire (default: all)"
    )
    out.add_argument("--own", metavar="FILE.py", type=Path, help="your exercises; --only adds others to them")

    back = action("grade", grade, "write grades.csv, a feedback page for each student, and a summary")
    back.add_argument("folder", metavar="DIR", type=Path, help="the folder that hand-out wrote")
    for flag, unit, default, text in [
        ("--time-limit", "SECONDS", 30, "for each answer"),
        ("--memory-limit", "MB", 1024, "for each process"),
        ("--jobs", "N", min(os.cpu_count() or 1, 4), "students to grade at once"),
    ]:
        back.add_argument(
            flag, metavar=unit, type=_positive, default=default, help=f"{text} (default: {default})"
        )
    back.epilog = NO_SANDBOX

    action("list", list_exercises, "name the exercises")

    export = action("to-nbgrader", to_nbgrader, "copy an assignment and its answers into an nbgrader course")
    export.add_argument("folder", metavar="DIR", type=Path, help="the folder that hand-out wrote")
    export.add_argument("course", metavar="COURSE", type=Path, help="files that are there already are kept")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not '{text}'")
    return int(text)


def run(args: argparse.Namespace) -> int:
    args.action(args)
    return 0


def list_exercises(_: argparse.Namespace) -> None:
    for each in catalog().values():
        print(f"{each.id:20} {each.task().kind:10} {count(each.points, 'point'):9} {each.title}")


def hand_out(args: argparse.Namespace) -> None:
    folder, people = args.folder, read_roster(read_source(args.roster))
    assignment = _assignment(args)
    new = assignment.enrol(people)
    own = {OWN_EXERCISES: (args.own or folder / OWN_EXERCISES).read_bytes()} if assignment.has_own else {}
    chosen = list(map(find, assignment.exercises))
    files: dict[Path, str | bytes] = {Path(name): content for name, content in own.items()}
    for student in assignment.students:
        files |= {Path(student.folder, name): text for name, text in (sheets(chosen, student) | own).items()}
    folder.mkdir(parents=True, exist_ok=True)
    write_output(folder / RECORD, assignment.to_json())
    written = _write_new(folder, files)
    print(
        f"{count(len(chosen), 'exercise')} for {count(len(assignment.students), 'student')} ({new} new) in "
        f"{folder}: {count(written, 'file')} written, {len(files) - written} already there and left alone.\n"
        f"Give each student their own folder, and keep {RECORD} for grading."
    )
    keys = {person.key for person in people}
    if gone := [student.name for student in assignment.students if student.key not in keys]:
        print(f"No longer on the roster, but kept: {', '.join(gone)}.")
    if twins := [person.name for person in people if not person.id and not person.key.endswith(" 1")]:
        print(f"Only the order of the rows tells namesakes apart, so give them ids: {', '.join(twins)}.")


def _assignment(args: argparse.Namespace) -> Assignment:
    """The one in the folder, which the options must agree with, or else a new one."""
    old = read_assignment(args.folder) if (args.folder / RECORD).exists() else None
    if old:
        old.load_exercises(args.folder)
    own = [each.id for each in load(args.own)] if args.own else []
    if old and not args.own:
        own = [id for id in old.exercises if not exercises.is_built_in(find(id).build)]
    built_in = [id for id, each in catalog().items() if exercises.is_built_in(each.build)]
    ids = list(dict.fromkeys([*_selected(args.only, built_in + own), *own])) if args.only else own or built_in
    if not old:
        return Assignment(args.seed or "0", ids, bool(own))
    other_file = args.own and (
        not old.has_own or args.own.read_bytes() != (args.folder / OWN_EXERCISES).read_bytes()
    )
    if other_file or args.seed not in (None, old.seed) or (args.only and ids != old.exercises):
        raise Error(
            f"'{args.folder}' holds an assignment with another seed or other exercises; use a new folder"
        )
    return old


def _selected(only: str, ids: list[str]) -> list[str]:
    wanted = set()
    for word in re.findall(r"[^\s,]+", only) or [only]:
        lesson = [id for id in ids if id.startswith(f"{word.zfill(2)}-") and word.isdecimal()]
        wanted |= set(lesson or [find(word).id])
    return [id for id in ids if id in wanted]


def _write_new(folder: Path, files: dict[Path, str | bytes]) -> int:
    missing = {
        folder / path: content for path, content in files.items() if not os.path.lexists(folder / path)
    }
    for path, content in missing.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_output(path, content)
    return len(missing)


def grade(args: argparse.Namespace) -> None:
    from mlirlab_widgets.pages import grade_pages  # handing out should not wait for the widgets

    folder, assignment = args.folder, read_assignment(args.folder)
    chosen, students, book = assignment.load_exercises(folder), assignment.students, folder / "grades.csv"
    earlier = gradebook.read_totals(read_source(book)) if book.exists() else {}
    allowance = Allowance(args.time_limit, args.memory_limit)
    grader = Grader(folder, chosen, assignment.has_own, grade_pages.__name__, allowance)
    (folder / "feedback").mkdir(exist_ok=True)
    print(NO_SANDBOX, file=sys.stderr)

    reports: list[Report] = []
    with ThreadPoolExecutor(args.jobs) as pool:
        for report in pool.map(grader.grade, students):
            reports.append(report)
            student = report.student
            write_output(
                folder / "feedback" / f"{student.folder}.html", grade_pages.feedback_page(chosen, report)
            )
            was = earlier.get(student.folder, str(report.total))
            remarks = [report.status] * (report.status != "graded") + [f"was {was}"] * (
                was != str(report.total)
            )
            line = "; ".join([count(report.total, "point"), *remarks, *report.notes])
            print(f"[{len(reports)}/{len(students)}] {student.name}: {line}", flush=True)

    text = gradebook.grades_csv(chosen, reports)
    if book.exists() and book.read_bytes() != text.encode("utf-8", "replace"):
        backups = (folder / f"grades.csv.{number}.bak" for number in range(1, sys.maxsize))
        write_output(backup := next(path for path in backups if not path.exists()), book.read_bytes())
        print(f"The earlier grades are kept in {backup}.")
    write_output(book, text)
    write_output(folder / "summary.html", grade_pages.summary_page(chosen, reports))
    known = {student.folder for student in students}
    strays = [path.name for path in folder.iterdir() if path.name not in known and _holds_notebooks(path)]
    if strays:
        print(f"Not graded, because it is in no student's folder: {', '.join(sorted(strays))}.")
    missed = [
        f"{each.id} ({counts['right']} right)" for each, counts in gradebook.summary(chosen, reports)[:3]
    ]
    print(f"Most missed: {', '.join(missed)}.\nWrote {book}, summary.html and the pages in feedback/.")


def _holds_notebooks(path: Path) -> bool:
    return not path.name.startswith(".") and (path.suffix == ".ipynb" or any(path.glob("*.ipynb")))


def to_nbgrader(args: argparse.Namespace) -> None:
    name = args.folder.resolve().name
    files = nbgrader.course_files(args.folder, read_assignment(args.folder), name)
    written = _write_new(args.course, files)
    print(
        f"{count(written, 'file')} written, {len(files) - written} already there and left alone. In "
        f"{args.course}, run `nbgrader generate_assignment` and `nbgrader autograde` on '{name}'."
    )
