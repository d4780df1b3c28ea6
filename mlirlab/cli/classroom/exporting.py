"""`mlirlab class export` and `to-nbgrader`."""

from __future__ import annotations

import argparse
from pathlib import Path

from mlirlab.classroom.admin import gradebook, nbgrader
from mlirlab.classroom.admin.assignment import RECORD, read_assignment
from mlirlab.classroom.admin.export import fill_export
from mlirlab.classroom.admin.roster import read_roster
from mlirlab.cli.classroom.folders import write_new
from mlirlab.cli.files import write_output
from mlirlab.ir import Error, count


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
