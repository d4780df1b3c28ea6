"""The interpreter against mlir-runner-22, on every op that has a meaning."""

import itertools
import math
import re
from pathlib import Path

import numpy as np
import pytest

import mlirlab
from mlirlab.interfaces.ops import STRUCTURED
from mlirlab.interfaces.semantics.numbers import exact_dtype, is_float
from mlirlab.interfaces.semantics.protocol import MEANING
from mlirlab.ir import DEFINITIONS, INDEX, FloatType, IntType, MemRefType, ShapedType, element_type
from mlirlab.runtime import run
from mlirlab.runtime.arguments import functions, signature
from support import named_ops
from support.runner import output_of, real_outputs

HERE = Path(__file__).parent
PROGRAMS = sorted((HERE / "programs").glob("*.mlir"))
INTEGERS = [*map(IntType, (1, 5, 8, 16, 32, 47, 64)), INDEX]
FLOATS = [FloatType(name) for name in ("f16", "bf16", "f32", "f64")]
SIGNED_DIVISIONS = ["divsi", "ceildivsi", "floordivsi", "remsi"]
SHIFTS = ["shli", "shrsi", "shrui"]
TOTAL = ["addi", "subi", "muli", "minsi", "maxsi", "minui", "maxui", "andi", "ori", "xori"]
MATH = [
    *("atan", "ceil", "cos", "erf", "exp2", "expm1", "floor", "log10", "log1p", "log2"),
    *("round", "roundeven", "sin", "tan", "trunc"),
]
CMPI = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
CMPF = [
    "false",
    "true",
    "ord",
    "uno",
    *(kind + test for kind in "ou" for test in ("eq", "ne", "lt", "le", "gt", "ge")),
]


def edges(type):
    if isinstance(type, FloatType):
        tiny, huge = {"f16": (6e-8, 65504), "f64": (5e-324, 1.7e308)}.get(type.name, (1e-37, 3.3e38))
        return [0.0, -0.0, 1.0, -1.5, 0.1, 3.0, 257.0, tiny, huge, math.inf, -math.inf, math.nan]
    top = 2 ** (type.width - 1)
    return sorted(
        {n for n in (-top, 1 - top, -7, -2, -1, 0, 1, 2, 3, 7, top // 3, top - 1) if -top <= n < top}
    )


def wide_float_cases(type, singles, pairs):
    for name in MATH:
        # MLIR lowers `expm1` and `log1p` with a plain 1, which swallows a tiny operand.
        yield f"math.{name} %a : $T", type, [(a,) for (a,) in singles if "1" not in name or not abs(a) < 0.5]
    for name in ("math.atan2", "math.powf", "arith.remf"):
        yield f"{name} %a, %b : $T", type, pairs
    yield "math.copysign %a, %b : $T", type, [(a, b) for a, b in pairs if not math.isnan(b)]
    yield "math.fma %a, %b, %a : $T", type, [(0.1, 3.0), (-1.5, 257.0)]


def number_cases(type):
    """The op's text, the result's type, and the rows of operands on which it is defined."""
    values = edges(type)
    singles, pairs = [(value,) for value in values], list(itertools.product(values, repeat=2))
    if isinstance(type, FloatType):
        for name in ("addf", "subf", "mulf", "divf", "minimumf", "maximumf", "minnumf", "maxnumf"):
            # With `num`, MLIR leaves open which of two zeros it is.
            rows = [(a, b) for a, b in pairs if "num" not in name or a or b]
            yield f"arith.{name} %a, %b : $T", type, rows
        yield from ((f"arith.cmpf {test}, %a, %b : $T", IntType(1), pairs) for test in CMPF)
        yield "arith.negf %a : $T", type, singles
        for name in ("absf", "exp", "log", "sqrt", "rsqrt", "tanh"):
            yield f"math.{name} %a : $T", type, singles
        yield "arith.bitcast %a : $T to $R", IntType(type.width), singles[:-1]
        yield "arith.fptoui %a : $T to $R", IntType(8), [(0.1,), (3.0,), (200.5,)]
        if type.width >= 32:
            yield from wide_float_cases(type, [*singles, (2.5,), (-0.5,)], pairs)
        for other in FLOATS:
            if other.width != type.width:
                yield (
                    f"arith.{'extf' if other.width > type.width else 'truncf'} %a : $T to $R",
                    other,
                    singles,
                )
        yield "arith.fptosi %a : $T to $R", IntType(16), [(a,) for a in values if abs(a) < 1000]
        return
    lowest = -(2 ** (type.width - 1))
    yield from ((f"arith.{name} %a, %b : $T", type, pairs) for name in TOTAL)
    yield from ((f"arith.cmpi {test}, %a, %b : $T", IntType(1), pairs) for test in CMPI)
    yield from (
        (f"arith.{name} %a, %b : $T", type, [p for p in pairs if p[1]])
        for name in ("divui", "remui", "ceildivui")
    )
    for name in SIGNED_DIVISIONS * (type.width > 1):
        yield f"arith.{name} %a, %b : $T", type, [p for p in pairs if p[1] and p != (lowest, -1)]
    for name in SHIFTS:
        yield (
            f"arith.{name} %a, %b : $T",
            type,
            [(a, b) for a in values for b in {0, type.width // 2, type.width - 1}],
        )
    if type == INDEX:
        yield "arith.index_cast %a : $T to $R", IntType(8), singles
        return
    yield "arith.index_cast %a : $T to $R", INDEX, singles
    yield "arith.index_castui %a : $T to $R", INDEX, singles
    yield "math.absi %a : $T", type, singles
    if type.width > 1:
        yield "math.ipowi %a, %b : $T", type, [(a, b) for a, b in pairs if abs(b) < 8 and (a or b >= 0)]
    for name in ["extsi", "extui"] * (type.width < 64):
        yield f"arith.{name} %a : $T to $R", IntType(64), singles
    for width in (1, 3) * (type.width > 3):
        yield "arith.trunci %a : $T to $R", IntType(width), singles
    yield from (
        (f"arith.{name} %a : $T to $R", to, singles) for name in ("sitofp", "uitofp") for to in FLOATS
    )


def number_function(name, op, type, result, arity, on_tensors):
    """The op on whole tensors, or in a loop on one scalar after another."""
    given, made = f"tensor<?x{type}>", f"tensor<?x{result}>"
    parameters = ", ".join(f"%{x}{'' if on_tensors else 's'}: {given}" for x in "ab"[:arity])
    head = f"func.func @{name}({parameters}) -> {made} {{"
    if on_tensors:
        return f"{head}\n%r = {op.replace('$T', given).replace('$R', made)}\nreturn %r : {made}\n}}"
    loads = "\n".join(f"%{x} = tensor.extract %{x}s[%i] : {given}" for x in "ab"[:arity])
    return f"""{head}
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %n = tensor.dim %as, %c0 : {given}
      %empty = tensor.empty(%n) : {made}
      %all = scf.for %i = %c0 to %n step %c1 iter_args(%t = %empty) -> {made} {{
        {loads}
        %r = {op.replace("$T", str(type)).replace("$R", str(result))}
        %next = tensor.insert %r into %t[%i] : {made}
        scf.yield %next : {made}
      }}
      return %all : {made}
    }}"""


def number_program(type, on_tensors):
    cases = list(number_cases(type))
    texts = [
        number_function(f"f{n}", op, type, to, len(rows[0]), on_tensors)
        for n, (op, to, rows) in enumerate(cases)
    ]
    return (
        "\n".join(texts),
        [(f"f{n}", list(np.array(rows).T)) for n, (_, _, rows) in enumerate(cases)],
        cases,
    )


def assert_same(ours, real, what, exact=True):
    assert (ours.dtype, ours.shape) == (real.dtype, real.shape), what
    assert not np.ma.is_masked(ours), what
    if not is_float(real):
        np.testing.assert_array_equal(ours, real, what)
        return
    tolerance = 0 if exact else {2: 1e-2, 4: 1e-6, 8: 1e-14}[real.itemsize]
    ours, real = ours.astype(float), real.astype(float)
    np.testing.assert_allclose(ours, real, rtol=tolerance, err_msg=what)
    np.testing.assert_array_equal(np.signbit(ours) & (ours == 0), np.signbit(real) & (real == 0), what)


def flushed_like(real, ours):
    """A processor with AVX512-BF16 rounds to `bf16` with an instruction that turns subnormals into 0."""
    if ours.dtype != exact_dtype(FloatType("bf16")):
        return ours
    subnormal = np.abs(ours.astype(float)) < np.finfo(np.float32).smallest_normal
    return np.where(subnormal & (real == 0), np.copysign(0, ours).astype(ours.dtype), ours)


@pytest.mark.parametrize("type", INTEGERS + FLOATS, ids=str)
def test_arithmetic_on_edge_values(type):
    text, calls, cases = number_program(type, on_tensors=False)
    scalars, tensors = mlirlab.parse(text), mlirlab.parse(number_program(type, on_tensors=True)[0])
    for (name, arguments), (op, *_), (real,) in zip(
        calls, cases, real_outputs(text, scalars, calls), strict=True
    ):
        for module in (scalars, tensors):
            ours = run(module, name, *arguments)[0]
            assert_same(flushed_like(real, ours), real, op, exact=not op.startswith("math"))


def arguments_for(function, seed):
    """Every dynamic size is 5, and every scalar integer is small."""
    rng, arguments = np.random.default_rng(seed), []
    for type in signature(function).inputs:
        shape = (
            [size if size is not None else 5 for size in type.shape] if isinstance(type, ShapedType) else []
        )
        dtype = exact_dtype(element_type(type))
        if dtype.kind == "b":
            arguments.append(rng.integers(0, 2, shape).astype(bool) if shape else np.array(seed % 2 == 0))
        elif isinstance(element_type(type), FloatType):
            arguments.append(np.array(rng.uniform(-2, 2, shape)).astype(dtype))
        else:
            arguments.append(np.array(rng.integers(-9 if shape else 1, 9 if shape else 4, shape), dtype))
    return arguments


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_programs(path):
    text = path.read_text(encoding="utf-8")
    module = mlirlab.parse(text)
    public = {name: op for name, op in functions(module).items() if "sym_visibility" not in op.attrs}
    calls = [(name, arguments_for(op, seed)) for name, op in public.items() for seed in (0, 1)]
    for (name, arguments), real in zip(calls, real_outputs(text, module, calls), strict=True):
        for reference in (False, True):
            copies = [np.array(argument) for argument in arguments]
            results = run(module, name, *copies, reference=reference)
            buffers = [
                a
                for a, t in zip(copies, signature(public[name]).inputs, strict=True)
                if isinstance(t, MemRefType)
            ]
            for ours, theirs in zip([*results, *buffers], real, strict=True):
                assert_same(np.asanyarray(ours), theirs, name, exact="inexact" not in name)


PRINTING = """
func.func @main() {
  %a = arith.constant dense<[[1.5, -2.0], [1.0e9, 0.1]]> : vector<2x2xf32>
  %b = arith.constant -3 : i8
  %c = arith.constant true
  %d = arith.constant 7 : index
  vector.print %a : vector<2x2xf32>
  vector.print %b : i8 punctuation <comma>
  vector.print %c : i1
  vector.print str "done\\n"
  vector.print %d : index
  return
}"""


def test_printing(capsys):
    run(mlirlab.parse(PRINTING), "main")
    assert capsys.readouterr().out == output_of(PRINTING, "main")


def test_every_op_with_a_meaning_is_compared():
    texts = [PRINTING, *(path.read_text(encoding="utf-8") for path in PROGRAMS)]
    compared = {op.name for text in texts for op in mlirlab.parse(text).walk()}
    compared |= {op.split()[0] for type in INTEGERS + FLOATS for op, _, _ in number_cases(type)}
    compared |= {f"linalg.{name}" for name in [*named_ops.CASES, "softmax"]}  # in test_named_ops.py
    runnable = {name for name in [*MEANING.table, *STRUCTURED.table] if name in DEFINITIONS}
    # The runner has no GPU and no ops of MLIR 15. The other tests compare those with NumPy.
    elsewhere = {name for name in runnable if re.match(r"gpu\.|scf\.foreach_thread|linalg\.elemwise", name)}
    assert {name for name in runnable - compared - elsewhere if not name.startswith(("toy.", "my."))} == set()
