import io
import re
import subprocess
import sys

import pytest

from mlirlab.cli.main import main
from mlirlab.ir import Source
from support.corpus import FILES
from support.lessons import run_lesson

GOOD = "func.func @good() {\n  return\n}\n"
BAD = "func.func @bad() {\n  // expected-error @+1 {{undeclared}}\n  return %x : i32\n}\n"
ANALYSE = "--one-shot-bufferize=bufferize-function-boundaries test-analysis-only"


@pytest.fixture
def opt(monkeypatch, capfd):
    def run(text, *flags):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return main(["opt", *flags]), *capfd.readouterr()

    return run


def test_a_refused_piece_prints_nothing_and_the_rest_goes_on(opt):
    status, out, err = opt(f"{BAD}// -----\n{GOOD}// -----\n{BAD}", "-split-input-file")
    assert (status, out.count("// -----"), out.count("@good"), out.count("@bad")) == (1, 2, 1, 0)
    assert [line.split(":")[1] for line in err.splitlines() if ": error:" in line] == ["3", "12"]


@pytest.mark.parametrize(
    ("text", "status"), [(BAD, 0), (BAD.replace("undeclared", "other"), 1), (BAD.replace("%x : i32", ""), 1)]
)
def test_diagnostics_are_verified(opt, text, status):
    assert opt(text, "--verify-diagnostics")[0] == status


def test_an_unregistered_dialect_needs_its_flag(opt):
    assert opt('"toy.op"() : () -> ()')[0] == 1
    assert opt('"toy.op"() : () -> ()', "--allow-unregistered-dialect")[0] == 0


def test_the_generic_form(opt):
    assert '"func.return"() : () -> ()' in opt(GOOD, "--mlir-print-op-generic")[1]


@pytest.mark.parametrize("flags", [["--nonsense"], ["--cse=fast"], ["--one-shot-bufferize=print-conflicts"]])
def test_a_bad_flag_exits_with_1(opt, flags):
    status, out, err = opt(GOOD, *flags)
    assert (status, out) == (1, "")
    assert "error" in err


def test_a_failure_leaves_the_output_file_as_it_was(opt, tmp_path):
    (target := tmp_path / "out.mlir").write_text("precious")
    assert opt(BAD, "-o", str(target))[0] == 1
    assert target.read_text() == "precious"
    assert opt(GOOD, "-o", str(target))[0] == 0
    assert "@good" in target.read_text()
    assert list(tmp_path.iterdir()) == [target]


def test_a_missing_file_is_named(opt, tmp_path):
    assert "cannot read" in opt("", str(tmp_path / "none.mlir"))[2]


@pytest.mark.parametrize(
    ("release", "loop"), [(15, "-> (tensor<4xf32>)"), (16, "(%c4) shared_outs"), (22, "scf.forall (")]
)
def test_an_old_loop_is_captured_for_the_releases_that_need_it(opt, release, loop):
    out = opt(FILES["analysis/cases/scratch-is-read.15.mlir"].read_text(), f"--mlir-release={release}")[1]
    assert loop in out
    assert ("shared_outs" in out) == (release > 15)


def test_marks_follow_the_operands_of_the_older_spelling(opt):
    text = FILES["analysis/cases/scratch-is-read.22.mlir"].read_text()
    assert '} {__inplace_operands_attr__ = ["none", "true"]}' in opt(text, ANALYSE, "--mlir-release=16")[1]
    assert "} {__inplace" not in opt(text, ANALYSE, "--mlir-release=15")[1]


def test_conflicts_are_printed_as_real_mlir_prints_them(opt, mlir_opt):
    text, flag = str(run_lesson("04").exchange), f"{ANALYSE} print-conflicts"
    out = opt(text, flag)[1]
    assert mlir_opt().run(Source(out)) == mlir_opt().run(Source(text), flag)
    for mark in ("C_0[DEF: bbArg 0]", "C_0[CONFL-WRITE: 1]", "C_0[READ: 0]"):
        assert mark in out


@pytest.mark.parametrize(
    "pipeline",
    [
        "builtin.module(func.func(cse))",
        "builtin.module(builtin.module(func.func(cse)), gpu.module(cse))",
        "builtin.module(builtin.module(one-shot-bufferize{bufferize-function-boundaries}))",
        "any(any(cse))",
        "builtin.module()",
        "func.func(cse)",
        "builtin.module(func.func(one-shot-bufferize))",
        "builtin.module(cse canonicalize)",
        "builtin.module(cse,)",
        "builtin.module(cse),builtin.module(cse)",
    ],
)
def test_a_pipeline_is_nested_and_refused_as_in_mlir(pipeline, tool, tmp_path, capfd):
    function = """func.func @f(%x: i8, %t: tensor<i8>) -> (i8, i8) {
      %a = arith.muli %x, %x : i8
      %b = arith.muli %x, %x : i8
      return %a, %b : i8, i8
    }"""
    (path := tmp_path / "in.mlir").write_text(f"{function}\nmodule {{\n{function}\n}}")
    words = [str(path), f"--pass-pipeline={pipeline}"]
    real = subprocess.run([tool("mlir-opt-22"), *words], capture_output=True, text=True, check=False)
    assert main(["opt", *words]) == real.returncode
    telling = re.compile("func|muli|tensor|memref")
    assert telling.findall(capfd.readouterr().out) == telling.findall(real.stdout)
