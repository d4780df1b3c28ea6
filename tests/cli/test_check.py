"""`mlirlab check` and its exit status."""

import subprocess
import sys

import pytest

from mlirlab.cli.main import main

TWICE = "func.func @f(%x: i32) -> i32 {\n %r = arith.OP %x, %x : i32\n return %r : i32\n}"


@pytest.mark.parametrize(
    ("op", "status", "message"),
    [
        ("addi", 0, "no difference in 15 runs"),
        ("muli", 1, "result 0 differs"),
        ("nonsense", 2, "after.mlir:2:"),
    ],
)
def test_exit_status(op, status, message, tmp_path, capsys):
    (tmp_path / "before.mlir").write_text(TWICE.replace("OP", "addi"), encoding="utf-8")
    (tmp_path / "after.mlir").write_text(TWICE.replace("OP", op), encoding="utf-16")
    assert main(["check", str(tmp_path / "before.mlir"), str(tmp_path / "after.mlir")]) == status
    printed = capsys.readouterr()
    assert message in (printed.err if status == 2 else printed.out)


def test_a_missing_file(tmp_path, capsys):
    assert main(["check", str(tmp_path / "gone.mlir"), str(tmp_path / "gone.mlir")]) == 2
    assert "cannot read" in capsys.readouterr().err


def test_the_commands_start_without_numpys_random_numbers():
    script = "import sys, mlirlab.cli.check, mlirlab.cli.run; print('numpy.random' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
