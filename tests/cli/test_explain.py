import subprocess

import pytest

from mlirlab.cli.main import main
from support.corpus import FILES


@pytest.fixture
def explain(capfd):
    def run(path, *flags):
        assert main(["explain", str(FILES.get(f"analysis/cases/{path}.mlir", path)), *flags]) == 0
        return capfd.readouterr().out

    return run


def test_a_copy_has_its_definition_write_read_and_experiment(explain):
    out = explain("yield-is-another-buffer")
    for words in (
        *("not equivalent to the corresponding iter bbArg", "cause: %new gets a new buffer"),
        *("read earlier", "allow-return-allocs-from-loops", "Move the read up"),
        *("definition:  line 9", "write:       line 10", "read:        line 11", "result 0 differs"),
    ):
        assert words in out


def test_the_release_and_the_options_count(explain):
    assert "%scratch gets a new buffer" in explain("scratch-is-only-written.22")
    for flag in ("--mlir-release=16", "--options=check-parallel-regions=0"):
        assert "That is a race" in explain("scratch-is-only-written.22", flag)


def test_each_piece_of_a_split_file_is_explained(explain, tmp_path):
    text = FILES["analysis/cases/scratch-is-read.22.mlir"].read_text()
    (path := tmp_path / "two.mlir").write_text(f"{text}// -----\n{text}", encoding="utf-16")
    out = explain(path)
    assert all(f"is copied for tensor.insert on line {line}" in out for line in (9, 25))


@pytest.mark.parametrize("when", ["before", "after"])
def test_of_many_dumps_the_input_of_bufferization_is_explained(explain, tmp_path, mlir_opt, when):
    passes = ["--cse", "--one-shot-bufferize=bufferize-function-boundaries", "--canonicalize"]
    command = [mlir_opt().path, FILES["analysis/cases/scratch-is-read.22.mlir"], *passes]
    done = subprocess.run([*command, f"--mlir-print-ir-{when}-all"], capture_output=True, check=True)
    (path := tmp_path / "log.txt").write_bytes(done.stderr)
    assert "%arg0 is copied for tensor.insert" in explain(path)


def test_an_unknown_op_is_named_at_its_line(explain, tmp_path):
    (path := tmp_path / "f.mlir").write_text('\n%t = "toy.make"() : () -> tensor<4xf32>')
    assert "f.mlir:2:1: warning: mlirlab does not know how toy.make treats buffers" in explain(path)


def test_a_file_with_no_tensors(explain, tmp_path):
    (path := tmp_path / "empty.mlir").touch()
    assert "nothing to decide" in explain(path)
    explain(path, "-o", str(tmp_path / "page.html"))
    assert "nothing to decide" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_failure_leaves_the_page_as_it_was(tmp_path):
    (source := tmp_path / "bad.mlir").write_text("func.func")
    (page := tmp_path / "page.html").write_text("precious")
    assert main(["explain", str(source), "-o", str(page)]) == 1
    assert page.read_text() == "precious"


def test_the_page_leaves_a_model_s_weights_out(explain, tmp_path):
    weights = "0000803F" * 300_000
    (path := tmp_path / "model.mlir").write_text(f"""
        func.func @main(%x: f32, %i: index) -> tensor<300000xf32> {{
          %w = arith.constant dense_resource<w> : tensor<300000xf32>
          %r = tensor.insert %x into %w[%i] : tensor<300000xf32>
          return %r : tensor<300000xf32>
        }}
        {{-# dialect_resources: {{ builtin: {{ w: "0x04000000{weights}" }} }} #-}}""")
    explain(path, "-o", str(tmp_path / "page.html"))
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "no listing and no inspector" in page
    assert "line 4: copy of" in page
    assert "0000803F" * 100 not in page
