"""`mlirlab class`: hand out exercises to a class, and grade what comes back."""

import argparse
import contextlib
import os
from pathlib import Path

from mlirlab.classroom.admin.assignment import DOWNLOADS, RECORD
from mlirlab.classroom.admin.processes import Allowance
from mlirlab.classroom.admin.submissions import OURS
from mlirlab.classroom.exercises.catalog import SUPERSEDED, catalog
from mlirlab.cli.classroom import grading, handing_out
from mlirlab.ir import count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def action(name: str, function: object, summary: str) -> argparse.ArgumentParser:
        new = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        new.set_defaults(action=function)
        return new

    def on_folder(name: str, function: object, summary: str) -> argparse.ArgumentParser:
        new = action(name, function, summary)
        new.add_argument("folder", metavar="DIR", type=Path, help="the folder that hand-out wrote")
        return new

    out = action("hand-out", handing_out.hand_out, "write the exercises for each student of a roster")
    out.add_argument("roster", metavar="ROSTER", help="CSV or .xlsx, as your course platform exports it")
    out.add_argument(
        "folder", metavar="DIR", type=Path, help="students' files that are there already are kept"
    )
    out.add_argument("--seed", help="any word; another seed gives other variants (default: 0)")
    out.add_argument(
        "--only", metavar="LIST", help="lessons and exercises, such as 3,5,07-walk-back (default: all)"
    )
    out.add_argument("--own", metavar="FILE.py", type=Path, help="your exercises; --only adds others to them")
    out.add_argument(
        "--one-notebook", action="store_true", help="also write one notebook for the whole class"
    )
    out.add_argument("--zips", action="store_true", help="also write a zip for each student")
    _add_columns(out)
    out.add_argument(
        "--same",
        nargs=2,
        action="append",
        default=[],
        metavar=("OLD", "NEW"),
        help="the student OLD is the row of the roster with the name or id NEW",
    )

    drop = on_folder("drop", handing_out.drop, "leave students out of the grades; their files are kept")
    drop.add_argument("students", metavar="STUDENT", nargs="+", help="a name, an id or a folder")
    drop.add_argument("--undo", action="store_true", help="take them back in")

    back = on_folder(
        "grade", grading.grade, "write grades.csv, a feedback page for each student, and a summary"
    )
    back.add_argument(
        "downloads",
        metavar="DOWNLOAD",
        nargs="*",
        type=Path,
        help="a platform's bulk download, zipped or unpacked; DIR keeps a copy",
    )
    for flag, unit, default, text in [
        ("--time-limit", "SECONDS", Allowance.seconds, "of processor time for each answer"),
        ("--memory-limit", "MB", Allowance.megabytes, "for each process"),
        ("--jobs", "N", min(os.cpu_count() or 1, 4), "students to grade at once"),
    ]:
        back.add_argument(
            flag, metavar=unit, type=_positive, default=default, help=f"{text} (default: {default})"
        )
    _add_unconfined(back)

    export = on_folder(
        "export", grading.export, "fill the grades into your platform's export, for its import"
    )
    export.add_argument(
        "export", metavar="EXPORT", help="Canvas's or Moodle's gradebook, or a grading worksheet"
    )
    export.add_argument(
        "--column", metavar="NAME", default="", help="the assignment, as the platform calls it"
    )
    export.add_argument(
        "--out-of", metavar="POINTS", type=_positive, help="the maximum, if the export does not state it"
    )
    export.add_argument("-o", "--output", metavar="FILE", type=Path, help="default: DIR/grades-to-import.csv")
    _add_columns(export)

    action("list", list_exercises, "name the exercises")

    copy = on_folder(
        "to-nbgrader", grading.to_nbgrader, "copy an assignment and its answers into an nbgrader course"
    )
    copy.add_argument("course", metavar="COURSE", type=Path, help="notebooks that are there already are kept")
    _add_unconfined(copy)


def _add_unconfined(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--run-unconfined",
        action="store_true",
        help="where students' Python cannot be confined, run it with your own rights",
    )


def _add_columns(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--name-column", metavar="COLUMN", default="", help="or two of them, as FIRST+LAST")
    parser.add_argument("--id-column", metavar="COLUMN", default="", help="a number, a login or an address")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not '{text}'")
    return int(text)


def run(args: argparse.Namespace) -> int:
    """Whatever these commands write is for the teacher alone, until the teacher hands it on."""
    umask = os.umask(0o077)
    try:
        if "folder" in args:
            _make_private(args.folder)
        status = args.action(args)
        if "folder" in args:
            _make_private(args.folder)  # it may only now have become an assignment
        return status or 0
    finally:
        os.umask(umask)


def _make_private(folder: Path) -> None:
    """Even the names of the students' folders say who is in the class."""
    if not (folder / RECORD).exists():
        return
    ours = [path for path in folder.iterdir() if OURS.fullmatch(path.name) or path.name == DOWNLOADS]
    for path in folder, *ours:
        with contextlib.suppress(OSError):  # some file systems have no modes
            path.chmod(path.stat().st_mode & ~0o077)


def list_exercises(_: argparse.Namespace) -> None:
    for each in catalog().values():
        title = f"{each.title} (superseded by {SUPERSEDED[each.id]})" if each.id in SUPERSEDED else each.title
        print(f"{each.id:20} {each.task().kind:10} {count(each.points, 'point'):9} {title}")
