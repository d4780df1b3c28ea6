"""`mlirlab class grade`, and `export` and `to-nbgrader`, which pass its work on."""

import argparse
import contextlib
import hashlib
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from mlirlab.classroom.admin import gradebook, nbgrader
from mlirlab.classroom.admin.assignment import (
    DOWNLOADS,
    MEMORY,
    OWN_EXERCISES,
    RECORD,
    Assignment,
    digest,
    read_assignment,
)
from mlirlab.classroom.admin.export import fill_export
from mlirlab.classroom.admin.grading import Grader, Report
from mlirlab.classroom.admin.processes import Allowance
from mlirlab.classroom.admin.returned import LARGEST_ARCHIVE, ReturnedFile, files_in
from mlirlab.classroom.admin.roster import read_roster
from mlirlab.classroom.admin.submissions import GRADED, OUR_FILE, UNTOUCHED, Submission, collect
from mlirlab.classroom.admin.tables import as_text, to_csv
from mlirlab.cli.files import write_new, write_output, write_with_backup
from mlirlab.ir import Error, count

NO_SANDBOX = (
    "Grading runs students' Python with your own rights. Its limits stop accidents, and it is no security "
    "sandbox: if you do not trust the class, grade in a container or under an account of its own."
)


def grade(args: argparse.Namespace) -> None:
    from mlirlab_widgets.pages import grade_pages  # handing out should not wait for the widgets

    folder, assignment = args.folder, read_assignment(args.folder)
    chosen = assignment.load_exercises(folder)
    book = gradebook.Gradebook(folder, assignment, chosen)
    for download in args.downloads:
        _keep(download, folder)
    write_output(folder / RECORD, assignment.to_json())  # a record of version 1 has only now got its secret
    submissions, files = collect(folder, assignment, chosen)
    grader = Grader(folder, assignment, Allowance(args.time_limit, args.memory_limit), f"{__package__}.child")
    print(NO_SANDBOX, file=sys.stderr)

    reports: list[Report] = []
    with (
        _stopping_on_sigterm(),
        contextlib.closing(grader.grade_all(chosen, submissions, args.jobs)) as graded,
    ):
        for report in graded:
            reports.append(report)
            remarks = book.enter(report) + book.above_maximum(report.student.folder)
            if report.status != "graded":
                remarks.insert(0, report.status)
            total = report.total if isinstance(report.total, str) else count(report.total, "point")
            line = "; ".join([total, *remarks, *report.notes])
            print(f"[{len(reports)}/{len(submissions)}] {report.student.name}: {line}", flush=True)

    dropped = [student.folder for student in assignment.students if student.dropped]
    _warn_of_lower_marks(folder, assignment, grader.allowance, submissions, reports)
    (folder / MEMORY).mkdir(exist_ok=True)
    write_output(folder / gradebook.BASELINE, book.baseline_json(dropped))  # first, so each stamp is known
    write_with_backup(folder / gradebook.FILE, book.to_csv(dropped).encode("utf-8", "replace"))
    (folder / "feedback").mkdir(exist_ok=True)
    for report in reports:
        page = grade_pages.feedback_page(chosen, report)
        write_output(folder / "feedback" / f"{report.student.folder}.html", page)
    left = _account_for(files, folder)
    write_output(folder / "summary.html", grade_pages.summary_page(chosen, reports, left))
    hardest = gradebook.summary(chosen, reports)[:3]
    missed = [f"{each.id} ({counts['right']} right)" for each, counts in hardest]
    print(f"Judged new answers of {count(len(grader.judged), 'student')}. Most missed: {', '.join(missed)}.")
    print(f"Wrote {folder / gradebook.FILE}, files.csv, summary.html and the pages in feedback/.")


def _warn_of_lower_marks(
    folder: Path,
    assignment: Assignment,
    allowance: Allowance,
    submissions: Mapping[str, Submission],
    reports: Sequence[Report],
) -> None:
    """Stop once for each answer that was right before the teacher changed the exercise."""
    warnings = {}
    for path, exercises in assignment.earlier_versions(folder).items():
        with contextlib.closing(Grader(folder, assignment, allowance, own=path)) as grader:
            for report in reports:
                student = report.student
                lower = [each for each in exercises if report.points[each.id] < each.points]
                for id, points in grader.grade(student, lower, submissions[student.folder]).points.items():
                    told = Path(MEMORY, f"told-{digest(folder / OWN_EXERCISES)[:16]}-{student.folder}-{id}")
                    if points > report.points[id] and id not in report.changed:
                        warnings[told] = f"{student} would get {report.points[id]} for {id}, and not {points}"
    if write_new(folder, warnings):
        error = Error("your change to the exercises lowers marks for answers that were right before it")
        for warning in warnings.values():
            error.note(warning)
        raise error.note("no grade has been written; to accept the lower marks, run this command again")


def _account_for(files: Sequence[ReturnedFile], folder: Path) -> list[ReturnedFile]:
    """Write the outcome of every file, and give those that came back and were not graded."""
    rows = [[as_text(file.name), file.owner, file.outcome, 1] for file in files]
    write_output(folder / "files.csv", to_csv([["file", "student", "outcome", "version"], *rows]))
    graded = [file for file in files if file.outcome == GRADED]
    unsent = [file for file in files if file.outcome in (UNTOUCHED, OUR_FILE) and file.parts[0] == file.owner]
    left = [file for file in files if file not in graded and file not in unsent]
    for file in left:
        print(f"Not graded: '{file.name}': {file.outcome}.")
    print(
        f"Of {count(len(files), 'file')}: {len(graded)} graded, {len(left)} not graded, and "
        f"{len(unsent)} hand-outs left in the students' folders."
    )
    return left


def _keep(download: Path, folder: Path) -> None:
    """Copy a download into a numbered folder, so that every later grading sees it too."""
    download = download.resolve()
    if not download.exists():
        raise Error(f"there is no file or folder '{download}'")
    if download.is_relative_to(folder.resolve()):
        return  # all that is in the folder is read anyway
    if folder.resolve().is_relative_to(download):
        raise Error(f"'{download}' holds the assignment itself; name only the download")
    paths = [path for path in [download, *sorted(download.rglob("*"))] if path.is_file()]
    if sum(path.stat().st_size for path in paths) > LARGEST_ARCHIVE:
        raise Error(f"'{download}' is larger than {LARGEST_ARCHIVE:,} bytes")
    if download.suffix.lower() == ".zip" and download.is_file():
        first = next(files_in(download, download.parent))
        if first.parts == (download.name,):
            raise Error(f"cannot use '{download}': {first.outcome}")

    contents = hashlib.sha256()
    for path in paths:
        contents.update(bytes(path.relative_to(download.parent)) + path.read_bytes())
    shelf, mark = folder / DOWNLOADS, contents.hexdigest()[:8]
    if any(shelf.glob(f"*-{mark}")):
        return
    numbers = [int(path.name[:3]) for path in shelf.glob("[0-9][0-9][0-9]-*")]
    shelf.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=shelf, prefix=".") as draft:
        copy = Path(draft, "copy")
        copy.mkdir()
        if download.is_dir():
            shutil.copytree(download, copy / download.name, symlinks=True)
        else:
            shutil.copy(download, copy)
        copy.rename(shelf / f"{max(numbers, default=0) + 1:03}-{mark}")


@contextlib.contextmanager
def _stopping_on_sigterm() -> Iterator[None]:
    """As on Ctrl-C, so that the children are ended too. Only the main thread can take signals."""
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, earlier)
        yield


def export(args: argparse.Namespace) -> None:
    assignment = read_assignment(args.folder)
    book = gradebook.Gradebook(args.folder, assignment, assignment.load_exercises(args.folder))
    if not book.rows:
        raise Error(f"'{args.folder}' has no grades yet; run `mlirlab class grade` first")
    theirs = read_roster(Path(args.export).read_bytes(), args.export, args.name_column, args.id_column)
    students = [student for student in assignment.active if student.folder in book.rows]
    totals = {student.folder: book.total(student.folder) for student in students}
    missing = {each.folder: str(each) for each in students if book.is_missing(each.folder)}
    text, report = fill_export(
        theirs, assignment.students, totals, book.out_of, args.column, args.out_of, missing
    )
    output = args.output or args.folder / "grades-to-import.csv"
    write_output(output, text)
    if missing:
        report.append(f"Missing work counts as 0: {'; '.join(missing.values())}.")
    report += [f"Warning: {each}: {words}." for each in students for words in book.above_maximum(each.folder)]
    print(*report, f"Wrote {output}.", sep="\n")


def to_nbgrader(args: argparse.Namespace) -> None:
    name, assignment = args.folder.resolve().name, read_assignment(args.folder)
    write_output(args.folder / RECORD, assignment.to_json())  # so that both graders have the same secret
    files = nbgrader.course_notebooks(args.folder, assignment, name)
    written = write_new(args.course, files)
    for file, content in nbgrader.master_files(args.folder, assignment).items():
        write_output(args.course / "source" / name / file, content)
    print(
        f"{count(written, 'notebook')} written, {len(files) - written} already there and left alone. In "
        f"{args.course}, run `nbgrader generate_assignment` and `nbgrader autograde` on '{name}'."
    )
