"""`mlirlab lab`: put the lessons in a folder of the learner's own, and open JupyterLab there."""

import argparse
import os
from importlib.resources import files
from pathlib import Path

from mlirlab.classroom.course import lessons
from mlirlab.cli.files import write_new
from mlirlab.ir import Error


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        metavar="DIR",
        nargs="?",
        type=Path,
        default="mlirlab-lessons",
        help="where your copies live; files that are there already are kept (default: %(default)s)",
    )
    parser.add_argument("--no-browser", action="store_true", help="print the address, and open no browser")
    parser.add_argument(
        "--port", type=int, help="the port to listen on (default: 8888, or the next free one)"
    )
    parser.add_argument(
        "--copy-only", action="store_true", help="copy the lessons, and do not start JupyterLab"
    )


def run(args: argparse.Namespace) -> int:
    if args.port is not None and not 0 <= args.port <= 65535:
        raise Error(f"a port is a number from 0 to 65535, not {args.port}")
    first = lessons()[0].name
    is_new = not os.path.lexists(args.folder / first)
    try:
        copied = write_new(args.folder, {Path(lesson.name): lesson.read_bytes() for lesson in lessons()})
    except OSError as problem:
        raise Error(f"cannot copy the lessons into '{args.folder}': {problem.strerror}") from None
    kept = len(lessons()) - copied
    print(f"Lessons in {args.folder}: {copied} copied, {kept} already there and left alone.", flush=True)
    if not args.copy_only:
        from jupyterlab.labapp import LabApp  # type: ignore[import-untyped,unused-ignore]

        LabApp.launch_instance(lab_arguments(args, first if is_new else None))  # type: ignore[no-untyped-call,unused-ignore]
    return 0


def lab_arguments(args: argparse.Namespace, first_lesson: str | None) -> list[str]:
    """Whoever reaches the lab can run code, so it listens on this machine only and keeps its token."""
    arguments = ["--ServerApp.ip=127.0.0.1", f"--ServerApp.root_dir={args.folder.resolve()}"]
    # A wheel installs the extension for every JupyterLab, but an editable install's copy may be out of date.
    arguments.append(f"--LabApp.extra_labextensions_path={files('mlirlab_widgets') / 'labextensions'}")
    arguments.append("--MultiKernelManager.kernel_manager_class=mlirlab.cli.kernels.KernelWithMagics")
    if first_lesson:
        arguments.append(f"--LabApp.default_url=/lab/tree/{first_lesson}")
    if args.no_browser:
        arguments.append("--no-browser")
    if args.port is not None:
        arguments.append(f"--ServerApp.port={args.port}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        arguments.append("--allow-root")  # as in a container; Jupyter would refuse to start
    return arguments
