"""Runs functions on real MLIR: a generated caller passes the arguments and prints the outputs' bits."""

import itertools
import subprocess
from pathlib import Path

import numpy as np

from mlirlab.interfaces.semantics.numbers import exact_dtype
from mlirlab.ir import INDEX, FloatType, MemRefType, ShapedType, TensorType, element_type
from mlirlab.runtime.arguments import as_array, find_function, signature
from support.programs import find

LOWERING = [
    "--convert-elementwise-to-linalg",
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops",
    "--convert-bufferization-to-memref",
    "--convert-linalg-to-loops",
    "--convert-math-to-funcs",
    "--scf-forall-to-for",
    "--convert-vector-to-scf=full-unroll",
    "--expand-strided-metadata",
    "--affine-expand-index-ops",
    "--lower-affine",
    "--convert-arith-to-llvm",
    "--convert-scf-to-cf",
    "--convert-vector-to-llvm",
    "--convert-vector-to-scf",
    "--convert-scf-to-cf",
    "--lower-affine",
    "--convert-math-to-llvm",
    "--convert-math-to-libm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
INDICES = ["%zero = arith.constant 0 : index", "%one = arith.constant 1 : index"]


def output_of(text, entry):
    """What mlir-runner-22 prints for a program whose function `entry` takes and returns nothing."""
    script = ["--transform-interpreter", "--test-transform-dialect-erase-schedule"] * ("transform." in text)
    lowered = subprocess.run(
        [find("mlir-opt-22"), *script, *LOWERING],
        input=text,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert lowered.returncode == 0, lowered.stderr[:3000]
    runner = Path(find("mlir-runner-22")).resolve()
    folder = runner.parent.parent / "lib"
    library = ",".join(str(next(folder.glob(f"libmlir_{name}_utils.*"))) for name in ("c_runner", "runner"))
    command = [runner, "-e", entry, "--entry-point-result=void", f"--shared-libs={library}"]
    ran = subprocess.run(
        command, input=lowered.stdout, capture_output=True, text=True, timeout=60, check=False
    )
    assert ran.returncode == 0, ran.stderr[:3000]
    return ran.stdout


def real_outputs(text, module, calls):
    """For each `(function name, arguments)`: the results, and then the memref arguments."""
    caller, types = Caller(), []
    for name, arguments in calls:
        types.append(caller.call(name, signature(find_function(module, name)), arguments))
    numbers = map(int, output_of(f"{text}\n{caller}", "caller").split())
    return [[_read(type, numbers) for type in outputs] for outputs in types]


def _read(type, numbers):
    shape = [next(numbers) for _ in getattr(type, "shape", ())]
    dtype = exact_dtype(element_type(type))
    flat = np.array([next(numbers) for _ in range(int(np.prod(shape)))], np.int64)
    if isinstance(element_type(type), FloatType):
        return flat.astype(f"i{dtype.itemsize}").view(dtype).reshape(shape)
    return flat.astype(dtype).reshape(shape)


def _literal(array):
    if array.ndim:
        return f"[{', '.join(_literal(np.asarray(row)) for row in array)}]"
    if array.dtype == bool:
        return str(bool(array)).lower()
    return str(int(array)) if array.dtype.kind == "i" else f"0x{int(array.view(f'u{array.itemsize}')):X}"


class Caller:
    def __init__(self):
        self.globals, self.calls, self.lines, self.counter = [], [], [], itertools.count()

    def add(self, op):
        name = f"%v{next(self.counter)}"
        self.lines.append(f"{name} = {op}")
        return name

    def call(self, function, type, arguments):
        values = [self.argument(as_array(a, t), t) for a, t in zip(arguments, type.inputs, strict=True)]
        call = f"func.call @{function}({', '.join(values)}) : {type}"
        results = [f"%v{next(self.counter)}" for _ in type.results]
        self.lines.append(f"{', '.join(results)} = {call}" if results else call)
        outputs = [*zip(results, type.results, strict=True)]
        outputs += [(v, t) for v, t in zip(values, type.inputs, strict=True) if isinstance(t, MemRefType)]
        for value, output_type in outputs:
            self.show(value, output_type)
        # A function for each call, because bufferizing one long function takes minutes.
        name = f"@call{len(self.calls)}"
        self.globals += [f"func.func {name}() {{", *INDICES, *self.lines, "return", "}"]
        self.calls.append(f"func.call {name}() : () -> ()")
        self.lines.clear()
        return [output_type for _, output_type in outputs]

    def argument(self, array, type):
        if isinstance(type, MemRefType):
            static, name = MemRefType(array.shape, type.element), f"@g{next(self.counter)}"
            self.globals.append(f"memref.global {name} : {static} = dense<{_literal(array)}>")
            return self.add(
                f"memref.cast {self.add(f'memref.get_global {name} : {static}')} : {static} to {type}"
            )
        if isinstance(type, TensorType):
            static = type.with_shape(array.shape)
            constant = self.add(f"arith.constant dense<{_literal(array)}> : {static}")
            return self.add(f"tensor.cast {constant} : {static} to {type}")
        return self.add(f"arith.constant {_literal(array)}" + ("" if array.dtype == bool else f" : {type}"))

    def show(self, value, type):
        element, counters = element_type(type), []
        if isinstance(type, ShapedType):
            dialect, load = ("memref", "load") if isinstance(type, MemRefType) else ("tensor", "extract")
            axes = [self.add(f"arith.constant {axis} : index") for axis in range(type.rank)]
            sizes = [self.add(f"{dialect}.dim {value}, {axis} : {type}") for axis in axes]
            self.lines += [f"vector.print {size} : index" for size in sizes]
            for size in sizes:
                counters.append(f"%v{next(self.counter)}")
                self.lines.append(f"scf.for {counters[-1]} = %zero to {size} step %one {{")
            value = self.add(f"{dialect}.{load} {value}[{', '.join(counters)}] : {type}")
        if isinstance(element, FloatType):
            value = self.add(f"arith.bitcast {value} : {element} to i{element.width}")
        if element == INDEX:
            value = self.add(f"arith.index_cast {value} : index to i64")
        elif element.width < 64:
            value = self.add(f"arith.extsi {value} : i{element.width} to i64")
        self.lines += [f"vector.print {value} : i64", "}" * len(counters)]

    def __str__(self):
        return "\n".join([*self.globals, "func.func @caller() {", *self.calls, "return", "}"])
