"""Which installed MLIR is taken, and what it is given."""

import pytest

import mlirlab
from mlirlab.ir import Source
from mlirlab.runtime.progress import Progress
from mlirlab.tools import real
from mlirlab.tools.real import native
from mlirlab.tools.real.opinion import other_passes

PROGRAM = "func.func @main(%t: tensor<2xf32>) -> tensor<2xf32> { return %t : tensor<2xf32> }"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts scripts that only tell their version on an empty path."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("MLIR_OPT", raising=False)

    def write(name, release):
        (tmp_path / name).write_text(f"#!/bin/sh\necho LLVM version {release}.1.0\n")
        (tmp_path / name).chmod(0o755)
        return str(tmp_path / name)

    return write


def test_the_nearest_release_is_taken_unless_one_is_named(install, monkeypatch):
    old = install("mlir-opt", 19)
    assert real.find().release == 19
    install("mlir-opt-21", 21)
    assert real.find().release == 21
    monkeypatch.setenv("MLIR_OPT", old)
    assert real.find().release == 19


def test_the_advice_installs_the_release_that_is_wanted(install):
    with pytest.raises(mlirlab.Error, match=r"mlir-15-tools.*mlir=15.*brew install llvm@15"):
        real.require(15)
    with pytest.raises(mlirlab.Error, match="`brew install llvm`"):
        real.require()


def test_a_build_with_no_runner_libraries_names_none(install):
    install("mlir-runner", 22)
    assert not any(
        "shared-libs" in word for word in native._runner(real.MlirOpt(install("mlir-opt", 22), 22))
    )


def test_a_release_is_not_given_a_pass_that_it_lacks(mlir_opt):
    analysis = mlirlab.analyze(mlirlab.parse(PROGRAM))
    assert "mlir-opt 16 has no --buffer-deallocation-pipeline" in next(other_passes(analysis, mlir_opt(16)))
    assert "not tried" not in " ".join(other_passes(analysis, mlir_opt()))


def test_the_newest_mlir_reads_the_harness(tool, monkeypatch):
    texts = []
    monkeypatch.setattr(native, "_runner", lambda mlir_opt: [])
    monkeypatch.setattr(native, "_run", lambda *given: b"")
    monkeypatch.setattr(native, "lowered", lambda mlir_opt, text, bounds: texts.append(text))
    newest, function = real.MlirOpt(tool("iree-opt"), 24), mlirlab.parse(PROGRAM).body.ops[0]
    native.execute_natively(newest, function, [[1.0, 2.0]], Progress("running"), False, None)
    assert "memref.alloc" in newest.run(Source(texts[0]))
