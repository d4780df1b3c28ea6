"""Run `python tasks.py lab`, `test`, `lint`, `book`, `serve`, `bench` or `refresh`.

It needs only Python 3.11 or later: it makes the environment `.venv` and installs the rest there.
Further arguments go to the tool, as in `python tasks.py test -k dominance`.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def lab(arguments: list[str]) -> None:
    """Open JupyterLab on your own copy of the lessons."""
    install()
    run(
        PYTHON,
        "-c",
        "import sys, mlirlab.cli.main as cli; sys.exit(cli.main())",
        "lab",
        *arguments,
        cwd=Path(),
    )


def test(arguments: list[str]) -> None:
    """Run the tests, the lessons and the browser tests."""
    install("test", "book", *(["iree"] if os.environ.get("CI") else []))  # it is large, so only CI insists
    install_from_npm()
    # The tests start hundreds of processes. Where Python may not keep bytecode, each would compile anew.
    run(PYTHON, "-m", "compileall", "-q", "mlirlab", "widgets")
    workers = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadscope", "--no-loadscope-reorder"]
    run(PYTHON, "-m", "pytest", *workers, *arguments)


def lint(arguments: list[str]) -> None:
    """Check the style and the types of the Python, and of the JavaScript if Node.js is there."""
    install("test", "book", "lint")
    run(PYTHON, "-m", "ruff", "check", *arguments)
    run(PYTHON, "-m", "ruff", "format", "--check")
    run(PYTHON, "-m", "mypy")
    if npm := install_from_npm():
        run(npm, "run", "--silent", "lint")
    elif os.environ.get("CI"):
        sys.exit("npm is missing, and CI must lint the JavaScript")
    else:
        print("The JavaScript was not linted: that needs Node.js 18 or later.")


def book(arguments: list[str]) -> None:
    """Build the book into book/_build/html."""
    install("book")
    install_from_npm()
    run(PYTHON, "-m", "book.tools.build", *arguments)


def serve(arguments: list[str]) -> None:
    """Serve the built book on this machine, at port 8000 or the given one."""
    site = ROOT / "book" / "_build" / "html"
    if not site.is_dir():
        sys.exit("There is no book yet. Build it with `python tasks.py book`.")
    run(sys.executable, "-m", "http.server", "--bind", "127.0.0.1", "--directory", site, *arguments)


def bench(arguments: list[str]) -> None:
    """Measure the speed, against xDSL where it can do the same. `bench book` measures the built book."""
    install("bench", "test", "book")
    run(PYTHON, "-m", "benchmarks", *arguments)


def refresh(arguments: list[str]) -> None:
    """Run the given lessons, or all, and store their text outputs and opening figures."""
    install("book")
    run(PYTHON, "-m", "book.tools.refresh", *(Path(name).resolve() for name in arguments))


def install(*extras: str) -> None:
    """Make `.venv` hold the project with these extras. It is quick when nothing has changed."""
    recipe = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    digest = hashlib.sha256(recipe + bytes(ROOT)).hexdigest()[:16]
    stamps = [VENV / f"installed-{extra}-{digest}" for extra in ("base", *extras)]
    if PYTHON.exists() and all(stamp.exists() for stamp in stamps):
        return
    print("Installing into .venv; the first time takes a few minutes.", flush=True)
    if not PYTHON.exists() or not any(VENV.glob("installed-*")):
        run(sys.executable, "-m", "venv", "--clear", VENV)
    target = f".[{','.join(extras)}]" if extras else "."
    pip: list[str | Path] = [
        PYTHON,
        "-m",
        "pip",
        "install",
        "-q",
        "--disable-pip-version-check",
        "-e",
        target,
    ]
    pinned = [*pip, "--only-binary=:all:", "-c", "constraints.txt"]
    if subprocess.run(pinned, cwd=ROOT, capture_output=True, check=False).returncode:
        print("The versions in constraints.txt could not be installed here; looking for others.", flush=True)
        run(*pip, "--prefer-binary")
    for stamp in stamps:
        stamp.touch()


def install_from_npm() -> str | None:
    """Make `node_modules` hold what package.json pins, and return npm's path. Without npm, do nothing."""
    if npm := shutil.which("npm"):
        run(npm, "install", "--no-package-lock", "--no-audit", "--no-fund", "--loglevel=error")
    return npm


def run(*command: str | Path, cwd: Path = ROOT) -> None:
    """Run a command with the environment's programs first on the path, and stop if it fails."""
    path = os.pathsep.join([str(PYTHON.parent), os.environ.get("PATH", "")])
    with subprocess.Popen(command, cwd=cwd, env=os.environ | {"PATH": path}) as process:
        while process.returncode is None:
            try:
                process.wait()
            except KeyboardInterrupt:
                continue  # the command got it too, and decides: JupyterLab asks before it stops
    if process.returncode:
        sys.exit(process.returncode)


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("mlirlab needs Python 3.11 or later")
    tasks = {task.__name__: task for task in (lab, test, lint, book, serve, bench, refresh)}
    if arguments and arguments[0] in tasks:
        tasks[arguments[0]](arguments[1:])
        return
    print(__doc__, *(f"  {name:8} {task.__doc__}" for name, task in tasks.items()), sep="\n")
    sys.exit(0 if arguments in ([], ["-h"], ["--help"]) else 2)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
