"""A rewrite is safe by its own conditions, so the trial run is turned off here."""

import numpy as np
import pytest

import mlirlab
from mlirlab.cli.main import main
from mlirlab.ir import Source
from mlirlab.tools import what_if
from mlirlab.tools.random_programs.mixed import mixed_program
from mlirlab.tools.random_programs.tensors import tensor_program
from support.differential import overwritten

TYPES = "!t = tensor<4xf32>\n!m = memref<4xf32>\n!s = memref<4xf32, strided<[?], offset: ?>>\n"
HEAD = TYPES + 'memref.global "private" @g : !m = dense<1.0>\nfunc.func @main(%a: !t, %x: f32, %i: index)'


@pytest.fixture(autouse=True)
def no_trial_run(monkeypatch):
    monkeypatch.setattr(what_if, "QUICK_OPS", 0)


def outcome(module, *arguments):
    try:
        results = mlirlab.run(mlirlab.bufferize(module).module, "main", np.arange(4, dtype="f4"), *arguments)
    except mlirlab.Error as error:
        return error.message
    return [np.asarray(result).tolist() for result in results]


def test_random_programs_with_buffers_frees_and_guards_keep_their_results():
    changed = 0
    for seed in range(100):
        module = mlirlab.parse(mixed_program(seed))
        result = mlirlab.fix(module)
        if result.evidence.trials:
            changed += 1
            assert "was not run" in result.evidence.checked.sentence
            for arguments in ((10.0, 0, 1), (7.0, 1, 2), (7.0, 2, 0)):
                assert outcome(result.module, *arguments) == outcome(module, *arguments), seed
    assert changed > 25


MUST_KEEP = {
    "a store after the read": """-> (!t, f32) {
      %m = memref.alloc() : !m
      linalg.fill ins(%x : f32) outs(%m : !m)
      %t = bufferization.to_tensor %m restrict : !m to !t
      %sum = linalg.add ins(%t, %a : !t, !t) outs(%a : !t) -> !t
      %ok = arith.cmpi eq, %i, %i : index
      cf.assert %ok, "never"
      %old = tensor.extract %a[%i] : !t
      memref.store %old, %m[%i] : !m
      return %sum, %old : !t, f32 }""",
    "a load after the write": """-> (f32, f32, f32) {
      %m = memref.get_global @g : !m
      %t = bufferization.to_tensor %m restrict writable : !m to !t
      %new = tensor.insert %x into %t[%i] : !t
      %p = tensor.extract %t[%i] : !t
      %q = tensor.extract %new[%i] : !t
      %r = memref.load %m[%i] : !m
      return %p, %q, %r : f32, f32, f32 }""",
    "a buffer that is read after its tensor is written": """-> (!t, f32) {
      %m = bufferization.to_buffer %a : !t to !s
      %new = tensor.insert %x into %a[%i] : !t
      %old = memref.load %m[%i] : !s
      %last = tensor.insert %old into %new[%i] : !t
      return %last, %old : !t, f32 }""",
}


@pytest.mark.parametrize("name", MUST_KEEP)
def test_what_happens_through_a_memref_counts(name):
    module = mlirlab.parse(HEAD + MUST_KEEP[name])
    assert mlirlab.account(module).items
    assert outcome(mlirlab.fix(module).module, 9.0, 1) == outcome(module, 9.0, 1)


def test_a_global_that_was_left_alone_is_not_overwritten():
    rest = MUST_KEEP["a load after the write"].replace("memref.load %m[%i] : !m", "arith.negf %x : f32")
    assert mlirlab.fix(mlirlab.parse(HEAD + rest)).evidence.trials == ()


def test_an_argument_is_overwritten_only_with_permission():
    forbidden = mlirlab.parse(LOCATED.replace(" {bufferization.writable = true}", ""))
    fixes = mlirlab.fix(forbidden).evidence
    assert fixes.trials == ()
    assert "If the argument %a of @main may be overwritten, say so with {bufferization" in repr(fixes)
    assert "save more: copies 1 → 0 (16 bytes → 0 bytes)" in repr(fixes)
    assert "Result 0 of @main gets another layout" in repr(mlirlab.fix(mlirlab.parse(LOCATED)).evidence)


@pytest.mark.parametrize("seed", range(30, 45))
def test_fix_changes_no_argument_that_a_run_left_alone(seed):
    fixes = mlirlab.fix(mlirlab.parse(tensor_program(seed)), allow_return_allocs_from_loops=True).evidence
    assert overwritten(fixes.after.buffers) <= overwritten(fixes.before.buffers)


@pytest.mark.parametrize("output", ["in.mlir", "link.mlir"])
def test_fixing_a_file_in_place_loses_no_comment(output, tmp_path, capfd):
    (path := tmp_path / "in.mlir").write_text(text := f"// Mine.\n{LOCATED}")
    (tmp_path / "link.mlir").symlink_to(path)
    assert main(["fix", str(path), "-o", str(tmp_path / output)]) == 0
    assert (tmp_path / f"{output}.1.bak").read_text() == text != path.read_text()
    path.write_text(text := f"// Fixed already.\n{path.read_text()}")
    assert main(["fix", str(path), "-o", str(tmp_path / output)]) == 0
    assert (path.read_text(), len(list(tmp_path.glob("*.bak")))) == (text, 1)
    assert "is left as it was" in capfd.readouterr().err


def test_a_new_buffer_is_in_the_memory_space_of_the_old():
    result = mlirlab.fix(
        mlirlab.parse(f"""{HEAD} -> (!t, !t) {{
          %e = bufferization.alloc_tensor() {{memory_space = 5 : i64}} : !t
          %f = linalg.fill {{mine}} ins(%x : f32) outs(%e : !t) -> !t
          %y = tensor.extract %a[%i] : !t
          %p = tensor.insert %y into %f[%i] : !t
          %q = tensor.insert %x into %f[%i] : !t
          return %p, %q : !t, !t }}""")
    )
    assert (str(result.module).count("{mine}"), result.evidence.after.copies) == (2, [])
    assert {item.op.result.type.space for item in result.evidence.after.allocations} == {"5"}


LOCATED = f"""#first = loc("net.py":1:2)
{TYPES}func.func @main(%a: !t {{bufferization.writable = true}} loc(#first),
    %x: f32 loc("x"), %i: index) -> (!t, f32) {{
  %new = tensor.insert %x into %a[%i] : !t loc(#call)
  %old = tensor.extract %a[%i] : !t loc(fused<#tag>["net.py":5:6, #first])
  return %new, %old : !t, f32 loc("net.py":7:8)
}} loc("net.py":9:1)
#second = loc("net.py":3:4)
#call = loc(callsite(#second at #first))
""".replace("#first =", '#tag = "why"\n#first =')


def test_every_location_is_kept(tmp_path, capfd, mlir_opt):
    (path := tmp_path / "in.mlir").write_text(LOCATED)
    assert main(["fix", str(path)]) == 0
    fixed = capfd.readouterr().out
    assert fixed.index("tensor.extract") < fixed.index("tensor.insert")
    flags = "--mlir-print-debuginfo", "--mlir-print-local-scope"
    before, after = (
        {line.partition(" loc(")[2] for line in mlir_opt().run(Source(text), *flags).splitlines()}
        for text in (LOCATED, fixed)
    )
    assert {place for place in before if "stdin" not in place} <= after
    assert all(argument in fixed for argument in ("loc(#first), %x", 'loc("x"), %i'))
    assert "loc(" not in str(mlirlab.parse(LOCATED))


def test_a_loop_that_is_still_refused_fails_the_command(tmp_path, capfd):
    (path := tmp_path / "in.mlir").write_text("""
      func.func @main(%t: tensor<?xf32>, %x: f32, %n: index) -> tensor<?xf32> {
        %c1 = arith.constant 1 : index
        %r = scf.for %i = %c1 to %n step %c1 iter_args(%a = %t) -> tensor<?xf32> {
          %longer = tensor.splat %x[%i] : tensor<?xf32>
          scf.yield %longer : tensor<?xf32>
        }
        return %r : tensor<?xf32> }""")
    assert main(["fix", str(path)]) == 1
    assert "MLIR still refuses the program" in capfd.readouterr().err
