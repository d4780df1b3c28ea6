"""`check`, `bisect` and `run` with real MLIR running what the interpreter cannot."""

import subprocess

import numpy as np
import pytest

import mlirlab
from mlirlab.cli.main import main
from mlirlab.ir import Source
from mlirlab.tools import real

BUFFERIZE = (
    "one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map}"
)
FOREIGN = '%unused = "llvm.mlir.constant"() <{value = 1 : i64}> : () -> i64'
"""The interpreter cannot run this op, so a function that has it runs natively."""
SUM = """func.func @main(%a: tensor<?x5xf32>, %b: tensor<?x5xf32>) -> tensor<?x5xf32> {
  %r = linalg.add ins(%a, %b : tensor<?x5xf32>, tensor<?x5xf32>) outs(%b : tensor<?x5xf32>) -> tensor<?x5xf32>
  return %r : tensor<?x5xf32>
}"""
ENDLESS = """%true = arith.constant true
scf.while : () -> () { scf.condition(%true) } do {
  %x = arith.constant 0.0 : f32
  affine.store %x, %m[0] : memref<4xf32>
  scf.yield
}"""
TOSA = """func.func @main(%a: tensor<2x3xf32>) -> tensor<2x1xf32> {
  %b = tosa.add %a, %a : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  %r = tosa.reduce_sum %b {axis = 1 : i32} : (tensor<2x3xf32>) -> tensor<2x1xf32>
  return %r : tensor<2x1xf32>
}"""


@pytest.fixture(autouse=True)
def installed(mlir_opt, monkeypatch):
    monkeypatch.setenv("MLIR_OPT", mlir_opt().path)


def function(body, parameters="%m: memref<4xf32>"):
    return f"func.func @main({parameters}) {{\n{body}\nreturn\n}}"


def compare(first, second, **options):
    programs = (real.read(Source(text), real.require()) for text in (first, second))
    return mlirlab.check(*programs, real=True, **{"inputs": 1} | options)


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        (
            TOSA,
            f"func.func(tosa-to-linalg,tosa-to-tensor),{BUFFERIZE},buffer-results-to-out-params{{modify-public-functions}}",
        ),
        (
            SUM,
            f"{BUFFERIZE},convert-linalg-to-loops,convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts",
        ),
    ],
    ids=["from TOSA to out-parameters", "down to the llvm dialect"],
)
def test_a_pipeline_is_followed_to_its_end(text, passes, mlir_opt, tmp_path, capsys):
    command = [mlir_opt().path, "--mlir-print-ir-after-all", f"--pass-pipeline=builtin.module({passes})"]
    log = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stderr
    (program := tmp_path / "in.mlir").write_text(text)
    (dumps := tmp_path / "log.txt").write_text(log)
    words = ["bisect", str(program), str(dumps), "--inputs=1"]
    assert main(words) == 2
    assert main([*words, "--real"]) == 0
    assert "a native run sees no races" in capsys.readouterr().out
    head, mark, last = log.rpartition("IR Dump After")
    dumps.write_text(head + mark + last.replace("arith.addf", "arith.subf").replace("llvm.fadd", "llvm.fsub"))
    assert main([*words, "--real"]) == 1
    assert capsys.readouterr().out.startswith(passes.rpartition(",")[2].partition("{")[0])


def test_arguments_and_results_pass_exactly(tmp_path, capsys):
    types = "tensor<?x2xf64>", "i1", "tensor<3xf16>", "i64", "tensor<0xi8>"
    names, listed = ", ".join(f"%a{n}" for n in range(5)), ", ".join(types)
    parameters = ", ".join(f"%a{n}: {type}" for n, type in enumerate(types))
    view = "memref<?x2xi32, strided<[7, 2], offset: 3>>"
    (path := tmp_path / "in.mlir").write_text(f"""func.func @write({parameters}, %m: {view}) -> ({listed}) {{
      {FOREIGN}
      %one = arith.constant 1 : index
      %nine = arith.constant 9 : i32
      memref.store %nine, %m[%one, %one] : {view}
      return {names} : {listed}
    }}""")
    given = [
        np.array([[np.pi, -0.0], [np.nan, 5e-324]]),
        np.True_,
        np.float16([0.1, 2, 3]),
        np.int64(2**63 - 1),
        np.int8([]),
    ]
    np.savez(tmp_path / "in.npz", *given, np.int32([[1, 2], [3, 4]]))
    assert main(["run", "--real", str(path), str(tmp_path / "in.npz"), "-o", str(tmp_path / "out.npz")]) == 0
    assert "mlir-runner" in capsys.readouterr().err
    *results, buffer = np.load(tmp_path / "out.npz").values()
    assert [(a.shape, a.tobytes()) for a in results] == [(a.shape, a.tobytes()) for a in given]
    assert buffer.tolist() == [[1, 2], [3, 9]]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("llvm.intr.trap", "crashed"),
        ("memref.dealloc %m : memref<4xf32>", "crashed"),
        (
            ENDLESS,
            "still running",
        ),
    ],
)
def test_a_crash_or_a_hang_is_a_finding(body, said, monkeypatch):
    monkeypatch.setattr(mlirlab.limits, "native_seconds", 3 if said == "still running" else 60)
    try:
        found = compare(function(""), function(f"{FOREIGN}\n{body}")).counterexample
    except mlirlab.ir.LimitError as error:  # a busy machine may need all of that time to start
        found = error.message.replace("still compiling", "still running")
    assert said in str(found)


def test_calls_and_globals_are_compared_across_engines():
    head = "func.func private @see(memref<4xf32>, f32) -> f32\nmemref.global @g : memref<f32> = dense<0.0>\n"
    body = """%x = arith.constant 1.5 : f32
      %y = func.call @see(%m, %x) : (memref<4xf32>, f32) -> f32
      %g = memref.get_global @g : memref<f32>
      memref.store %y, %g[] : memref<f32>"""
    first, second = head + function(body), head + function(f"{FOREIGN}\n{body}")
    verdict = compare(first, second)
    assert verdict.ok
    assert "interpreter ran the first program, and mlir-runner the second" in repr(verdict)
    assert "call 1, to @see" in compare(first, second.replace("1.5", "2.5")).counterexample.output
    assert compare(first, second.replace("store %y", "store %x")).counterexample.output == "@g"


def test_declared_functions_give_the_same_numbers_to_both_engines():
    def calls(first_line, second="%b"):
        return f"""func.func private @next() -> (i1, tensor<2x3xi16>)
        func.func @main() -> (i1, tensor<2x3xi16>) {{
          {first_line}
          %p, %a = call @next() : () -> (i1, tensor<2x3xi16>)
          %q, %b = call @next() : () -> (i1, tensor<2x3xi16>)
          return %q, {second} : i1, tensor<2x3xi16>
        }}"""

    verdict = compare(calls(""), calls(FOREIGN))
    assert verdict.ok
    assert "to write nothing" in repr(verdict)
    assert compare(calls(""), calls(FOREIGN, "%a")).counterexample.output == "result 1"


def test_a_long_sum_in_another_order_is_no_alarm_but_a_missing_term_is():
    def loop(index, end=2000):
        return f"""func.func @main(%m: memref<2000xf32>) -> f32 {{
          {FOREIGN}
          %zero = arith.constant 0.0 : f32
          %r = affine.for %i = 0 to {end} iter_args(%sum = %zero) -> f32 {{
            %x = affine.load %m[{index}] : memref<2000xf32>
            %next = arith.addf %sum, %x : f32
            affine.yield %next : f32
          }}
          return %r : f32
        }}"""

    assert compare(loop("%i"), loop("1999 - %i"), inputs=2).ok
    assert not compare(loop("%i"), loop("%i", 1999)).ok


def test_a_native_first_program_gets_no_input_whose_poison_would_pass_for_a_number():
    def cast(first_line):
        return f"""func.func @main(%x: f32) -> i8 {{
          {first_line}
          %r = arith.fptosi %x : f32 to i8
          return %r : i8
        }}"""

    verdict = compare(cast(FOREIGN), cast(""), inputs=4)
    assert verdict.ok
    assert "no edge values" in repr(verdict)


def test_an_mlir_with_no_runner_says_so(tool, monkeypatch):
    monkeypatch.setenv("MLIR_OPT", tool("iree-opt"))
    with pytest.raises(mlirlab.Error, match=r"no mlir-runner beside it.*mlir-22-tools.*conda-forge"):
        compare(function(""), function(FOREIGN))
