"""Every `.mlir` file among the tests. Together they use each op that mlirlab knows."""

from pathlib import Path

import mlirlab

TESTS = Path(__file__).parent.parent
FILES = {str(path.relative_to(TESTS)): path for path in sorted(TESTS.rglob("*.mlir"))}


def case(name):
    """One of the small programs about bufferization."""
    return mlirlab.parse((TESTS / "analysis" / "cases" / f"{name}.mlir").read_text())
