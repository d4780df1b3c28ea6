"""`mlirlab class grade`, and `export` and `to-nbgrader`, which pass its work on."""

import argparse
import contextlib
import copy
import hashlib
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from mlirlab.classroom.admin import confinement, gradebook, nbgrader, reports
from mlirlab.classroom.admin.assignment import (
    DOWNLOADS,
    MEMORY,
    OWN_EXERCISES,
    RECORD,
    digest,
    read_assignment,
)
from mlirlab.classroom.admin.export import fill_export
from mlirlab.classroom.admin.grading import Grader, is_python
from mlirlab.classroom.admin.people import Student, labels_of
from mlirlab.classroom.admin.processes import Allowance
from mlirlab.classroom.admin.reports import LeftFiles, Report
from mlirlab.classroom.admin.returned import LARGEST_ARCHIVE, ReturnedFile, files_in
from mlirlab.classroom.admin.roster import read_roster
from mlirlab.classroom.admin.submissions import GRADED, OUR_FILE, UNTOUCHED, Submission, collect
from mlirlab.classroom.admin.tables import as_text, to_csv
from mlirlab.cli.files import write_new, write_output, write_with_backup
from mlirlab.ir import Error, count


def grade(args: argparse.Namespace) -> int:
    folder, assignment = args.folder, read_assignment(args.folder)
    chosen = assignment.load_exercises(folder)
    book = gradebook.Gradebook(folder, assignment, chosen)
    for download in args.downloads:
        _keep(download, folder)
    write_output(folder / RECORD, assignment.to_json())  # a record of version 1 has only now got its secret
    submissions, files = collect(folder, assignment, chosen)
    allowance, judge = Allowance(args.time_limit, args.memory_limit), f"{__package__}.child"
    grader = Grader(folder, assignment, allowance, judge, run_unconfined=args.run_unconfined)
    if args.run_unconfined and confinement.obstacle():
        print("Students' Python runs with your own rights, and can read your files.", file=sys.stderr)

    corrected, uncorrected, labels = list[Report](), list[Report](), labels_of(assignment.active)
    with (
        _stopping_on_sigterm(),
        contextlib.closing(grader.grade_all(chosen, submissions, args.jobs)) as graded,
    ):
        for report in graded:
            uncorrected.append(copy.deepcopy(report))
            corrected.append(report)
            remarks = book.enter(report) + book.above_maximum(report.student.folder)
            if report.status != "graded":
                remarks.insert(0, report.status)
            total = report.total if isinstance(report.total, str) else count(report.total, "point")
            line = "; ".join([total, *remarks, *report.notes])
            print(
                f"[{len(corrected)}/{len(submissions)}] {labels[report.student.folder]}: {line}", flush=True
            )

    dropped = [student.folder for student in assignment.students if student.dropped]
    _warn_of_lower_marks(folder, grader, submissions, corrected)
    (folder / MEMORY).mkdir(exist_ok=True)
    write_output(folder / gradebook.BASELINE, book.baseline_json(dropped))  # first, so each stamp is known
    left = _account_for(files, folder)
    write_output(folder / reports.FILE, reports.to_json(uncorrected, left))
    write_with_backup(folder / gradebook.FILE, book.to_csv(dropped).encode("utf-8", "replace"))
    _write_pages(book, corrected, left)
    hardest = gradebook.summary(chosen, corrected)[:3]
    missed = [f"{each.id} ({counts['right']} right)" for each, counts in hardest]
    print(f"Judged new answers of {count(len(grader.judged), 'student')}. Most missed: {', '.join(missed)}.")
    print(f"Wrote {folder / gradebook.FILE}, files.csv, summary.html and the pages in feedback/.")
    return _tell_of_unrun(sum(len(_unmarked(report)) for report in corrected))


def _unmarked(report: Report) -> list[str]:
    return [] if "total" in report.changed else report.unmarked


def _tell_of_unrun(answers: int) -> int:
    """Gives the exit status."""
    if not answers:
        return 0
    error = Error(f"{count(answers, 'answer')} in Python cannot be run here, and can get no mark")
    error.note(f"this machine cannot confine students' Python: {confinement.obstacle()}")
    error.note("use a machine that can; or if you trust the class with your files, add --run-unconfined")
    print(error, file=sys.stderr)
    return 1


def _write_pages(book: gradebook.Gradebook, corrected: Sequence[Report], left: LeftFiles) -> None:
    from mlirlab_widgets.pages import grade_pages  # handing out should not wait for the widgets

    (book.folder / "feedback").mkdir(exist_ok=True)
    for report in corrected:
        page = grade_pages.feedback_page(book.exercises, report)
        write_output(book.folder / "feedback" / f"{report.student.folder}.html", page)
    write_output(book.folder / "summary.html", grade_pages.summary_page(book.exercises, corrected, left))


def _warn_of_lower_marks(
    folder: Path, now: Grader, submissions: Mapping[str, Submission], corrected: Sequence[Report]
) -> None:
    """Stop once for each answer that was right before the teacher changed the exercise."""
    warnings = {}
    for path, exercises in now.assignment.earlier_versions(folder).items():
        grader = Grader(folder, now.assignment, now.allowance, own=path, run_unconfined=now.run_unconfined)
        with contextlib.closing(grader):
            for report in corrected:
                student = report.student
                lower = [each for each in exercises if report.points[each.id] < each.points]
                for id, points in grader.grade(student, lower, submissions[student.folder]).points.items():
                    told = Path(MEMORY, f"told-{digest(folder / OWN_EXERCISES)[:16]}-{student.folder}-{id}")
                    if points > report.points[id] and id not in [*report.changed, *report.unmarked]:
                        warnings[told] = f"{student} would get {report.points[id]} for {id}, and not {points}"
    if write_new(folder, warnings):
        error = Error("your change to the exercises lowers marks for answers that were right before it")
        for warning in warnings.values():
            error.note(warning)
        raise error.note("no grade has been written; to accept the lower marks, run this command again")


def _account_for(files: Sequence[ReturnedFile], folder: Path) -> LeftFiles:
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
    return [[file.name, file.outcome] for file in left]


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
    report += _update_pages(book, students)
    output = args.output or args.folder / "grades-to-import.csv"
    write_output(output, text)
    if missing:
        report.append(f"Missing work counts as 0: {'; '.join(missing.values())}.")
    report += [f"Warning: {each}: {words}." for each in students for words in book.above_maximum(each.folder)]
    print(*report, f"Wrote {output}.", sep="\n")


def _update_pages(book: gradebook.Gradebook, students: Sequence[Student]) -> list[str]:
    """Give the pages the corrections that are being exported. Nothing is judged again."""
    if not (book.folder / reports.FILE).exists():
        for student in students:
            if not book.agrees_with_page(student.folder):
                error = Error(f"the feedback page of {student} does not have your corrections yet")
                raise error.note("run `mlirlab class grade` once, and then export again")
        return []
    corrected, left = reports.read_reports(book.folder, students)
    entered, said = copy.deepcopy(book), []
    for report in corrected:
        if gradebook.WITHHELD in entered.enter(report):
            said.append(f"{report.student}: {gradebook.WITHHELD}.")
        if unmarked := _unmarked(report):
            error = Error(f"{report.student} has no mark for {', '.join(unmarked)}, which was not run")
            raise error.note(f"run `mlirlab class grade` to see why, or type the marks into {gradebook.FILE}")
    _write_pages(book, corrected, left)
    return [*said, "The pages in feedback/ have the same marks, and your notes."]


def to_nbgrader(args: argparse.Namespace) -> int:
    folder, name, assignment = args.folder, args.folder.resolve().name, read_assignment(args.folder)
    write_output(folder / RECORD, assignment.to_json())  # so that both graders have the same secret
    chosen = assignment.load_exercises(folder)
    submissions, _ = collect(folder, assignment, chosen)
    files = nbgrader.course_notebooks(assignment, chosen, name, submissions)
    written = write_new(args.course, files)
    (args.course / nbgrader.PRIVATE / name).mkdir(parents=True, exist_ok=True)
    for path, content in nbgrader.grader_files(
        folder, assignment, name, submissions, args.run_unconfined
    ).items():
        write_output(args.course / path, content)
    for place in "source", "release", "autograded/*":  # copies of the record, which anyone could read
        for path in args.course.glob(f"{place}/*/{RECORD}"):
            if path.parent.name == name and not path.samefile(folder / RECORD):
                path.unlink()
    print(
        f"{count(written, 'notebook')} written, {len(files) - written} already there and left alone. In "
        f"{args.course}, run `nbgrader generate_assignment` and `nbgrader autograde` on '{name}'."
    )
    if args.run_unconfined or not confinement.obstacle():
        return 0
    python = [each.id for each in chosen if is_python(each)]
    return _tell_of_unrun(sum(id in found.answers for found in submissions.values() for id in python))
