"""What `check` and `run` must not miss, and what must not alarm them."""

import numpy as np
import pytest

import mlirlab
from mlirlab.cli.main import main


def program(body, parameters, result="", head=""):
    ending = f"return %r : {result}" if result else "return"
    return f"{head}\nfunc.func @main({parameters}) -> ({result}) {{\n{body}\n{ending}\n}}"


def check(first, second, *rest, **options):
    return mlirlab.check(*(mlirlab.parse(program(body, *rest)) for body in (first, second)), **options)


def test_freeing_the_callers_buffer_is_a_difference():
    frees = "memref.dealloc %m : memref<2xi8>"
    assert "belongs to the caller" in repr(check("", frees, "%m: memref<2xi8>"))
    assert check(frees, frees, "%m: memref<2xi8>").ok


@pytest.mark.parametrize("type", ["i8", "i64"])
def test_poison_may_become_anything_but_nothing_may_become_poison(type):
    grows = f"""%one = arith.constant 1 : {type}
      %s = arith.addi %x, %one FLAG : {type}
      %r = arith.cmpi sgt, %s, %x : {type}"""
    promised, wraps, rest = (
        grows.replace("FLAG", "overflow<nsw>"),
        grows.replace("FLAG", ""),
        (f"%x: {type}", "i1"),
    )
    assert check(promised, "%r = arith.constant true", *rest).ok
    assert not check(wraps, "%r = arith.constant true", *rest).ok
    assert check(wraps, promised, *rest).counterexample.kind == "undefined"


def test_one_rounding_in_f16_is_no_alarm():
    divides = "%c = arith.constant 3.0 : f16\n%r = arith.divf %x, %c : f16"
    multiplies = "%c = arith.constant 0.33333 : f16\n%r = arith.mulf %x, %c : f16"
    assert check(divides, multiplies, "%x: f16", "f16").ok
    assert not check(divides, multiplies.replace("0.33333", "0.336"), "%x: f16", "f16").ok


def test_both_programs_must_make_the_same_outside_calls():
    store, call = "memref.store %x, %m[] : memref<i32>\n", "func.call @see(%m) : (memref<i32>) -> ()\n"
    rest = "%m: memref<i32>, %x: i32", "", "func.func private @see(memref<i32>)"
    assert "@see has no body" in repr(check(store + call, store + call, *rest))
    assert "argument 0 of call 1, to @see, differs" in repr(check(store + call, call + store, *rest))
    assert "calls @see, but the second calls nothing" in repr(check(store + call, store, *rest))


def test_the_users_inputs_and_tolerance(tmp_path, capsys):
    def status(body, *flags):
        (tmp_path / "b.mlir").write_text(program(body, "%x: f32, %k: i32", "f32"))
        return main(["check", str(tmp_path / "a.mlir"), str(tmp_path / "b.mlir"), *flags])

    scaled = "%c = arith.constant 2.0 : f32\n%r = arith.mulf %x, %c : f32"
    (tmp_path / "a.mlir").write_text(program(scaled, "%x: f32, %k: i32", "f32"))
    np.savez(given := tmp_path / "in.npz", 0.8125, 54321)
    near = scaled.replace("2.0", "2.001")
    assert status(near, f"--inputs={given}") == 1
    assert "argument 1 = 54321" in capsys.readouterr().out
    assert [status(near, f"--tolerance={share}") for share in ("1e-3", "1e-4", "-1")] == [0, 1, 2]
    np.savez(given, 1.0)
    assert status(near, f"--inputs={given}") == 2
    assert "no argument for %k" in capsys.readouterr().err


def test_run_fails_after_a_race(tmp_path, capsys):
    body = "scf.forall (%i) in (2) { memref.store %i, %m[] : memref<index> }"
    (path := tmp_path / "race.mlir").write_text(program(body, "%m: memref<index>"))
    assert main(["run", str(path), "-o", str(tmp_path / "out.npz")]) == 1
    assert "the run had a race on %m" in capsys.readouterr().err
    assert not (tmp_path / "out.npz").exists()
    (race,) = mlirlab.races(mlirlab.parse(path.read_text()), "main", np.array(0))
    assert repr(race).endswith("the result changes if thread 1 writes before thread 0 writes")


def test_run_only_notes_threads_that_store_the_same_value(tmp_path, capsys):
    body = "scf.forall (%i) in (2) { memref.store %x, %m[] : memref<index> }"
    (path := tmp_path / "same.mlir").write_text(program(body, "%m: memref<index>, %x: index"))
    assert main(["run", str(path)]) == 0
    assert "all of them store the same value" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["out.npy", "out.npz"])
def test_run_saves_no_undefined_element(name, tmp_path, capsys):
    (path := tmp_path / "a.mlir").write_text(
        program("%r = tensor.empty() : tensor<2xi8>", "", "tensor<2xi8>")
    )
    assert main(["run", str(path), "-o", str(tmp_path / name)]) == 1
    assert "never written" in capsys.readouterr().err
    assert not (tmp_path / name).exists()


def test_only_the_arrays_of_results_are_left_out_of_a_file(tmp_path, capsys):
    body = "%r = arith.subi %x, %y : i32"
    (path := tmp_path / "a.mlir").write_text(program(body, "%x: i32, %y: i32", "i32"))
    np.savez(tmp_path / "in.npz", out=1, outer=50, out0=2, output_scale=8, out12=3)
    assert main(["run", str(path), str(tmp_path / "in.npz")]) == 0
    assert capsys.readouterr().out == "result 0: 42\n"


COPIES = """%start = gpu.wait async
  %copied = gpu.memcpy async [%start] %b, %a : memref<i32>, memref<i32>
  WAIT
  %x = memref.load %b[] : memref<i32>
  LATE
  %r = arith.addi %x, %x : i32"""


def copies(wait="", late=""):
    body = COPIES.replace("WAIT", wait).replace("LATE", late)
    return program(body, "%a: memref<i32>, %b: memref<i32>", "i32")


@pytest.mark.parametrize(
    ("second", "status"),
    [
        (copies(), 2),
        (copies("gpu.wait [%start]"), 2),
        (copies(late="gpu.wait [%copied]"), 2),
        (copies("gpu.wait [%copied]").replace("addi", "muli"), 1),
        (copies("%unused = arith.constant 1 : i32\ngpu.wait [%copied]"), 0),
    ],
    ids=["no wait", "another token", "too late", "a wrong value", "another change"],
)
def test_a_change_to_asynchronous_ops_is_never_cleared(second, status, tmp_path, capsys):
    (first := tmp_path / "a.mlir").write_text(copies("gpu.wait [%copied]"))
    (other := tmp_path / "b.mlir").write_text(second)
    (dumps := tmp_path / "log.txt").write_text(
        f"// -----// IR Dump After CSE (cse) //----- //\nmodule {{\n{second}\n}}"
    )
    for words in ["check", str(first), str(other)], ["bisect", str(first), str(dumps)]:
        assert main(words) == status
        assert ("missing `gpu.wait`" in capsys.readouterr().out) == (status == 2)
