"""How much `check` finds: it is tried on mutants of correct programs, and on correct transformations.

In tests/, `python -m support.mutants COUNT [FIRST_SEED]` tries COUNT programs of each kind.
"""

import random
import re
import subprocess
import sys
from collections import Counter

import numpy as np

import mlirlab
from mlirlab.ir import Error, ShapedType, element_type
from mlirlab.runtime import trace
from mlirlab.runtime.arguments import entry_points, find_function
from mlirlab.tools.random_programs.chains import random_chain
from mlirlab.tools.random_programs.kernels import kernel_program
from mlirlab.tools.random_programs.varied import varied_program
from mlirlab.transforms.tiling import tileable_ops

PREDICATES = {
    "cmpi": ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "uge"],
    "cmpf": ["oeq", "une", "olt", "ole", "ogt", "oge", "ult", "uge"],
}
BUFFERIZE = "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops"
PIPELINES = [
    ["--canonicalize", "--cse", "--sccp", "--loop-invariant-code-motion"],
    ["--scf-for-loop-peeling", "--canonicalize"],
    ["--linalg-generalize-named-ops", "--linalg-fuse-elementwise-ops", "--int-range-optimizations"],
    [BUFFERIZE, "--convert-linalg-to-loops", "--canonicalize"],
]

# Correct programs. Each kind gives a program, and the same after a transformation of ours.


def scalar(rng):
    """Arithmetic, comparisons and branches on two numbers."""
    type = rng.choice(["i8", "i32", "i64", "f32", "f64"])
    is_float = type.startswith("f")
    compare = "cmpf" if is_float else "cmpi"
    ops = (
        ["addf", "subf", "mulf", "maximumf"]
        if is_float
        else ["addi", "subi", "muli", "andi", "minsi", "xori"]
    )
    lines, values = [], ["%x", "%y"]
    for n in range(rng.randint(2, 4)):
        a, b = values[-1], rng.choice([*values[:-1], f"%c{n}"])
        constant = rng.choice([0, 1, 3, 16, 100, -7])
        lines.append(f"%c{n} = arith.constant {float(constant) if is_float else constant} : {type}")
        lines.append(f"%a{n} = arith.{rng.choice(ops)} {a}, {b} : {type}")
        left, right = rng.choice([a, f"%a{n}"]), rng.choice([f"%c{n}", "%x"])
        lines.append(f"%p{n} = arith.{compare} {rng.choice(PREDICATES[compare])}, {left}, {right} : {type}")
        if rng.random() < 0.5:
            lines.append(f"%v{n} = arith.select %p{n}, %a{n}, {b} : {type}")
        else:
            arms = f"{{\nscf.yield %a{n} : {type}\n}} else {{\nscf.yield {a} : {type}\n}}"
            lines.append(f"%v{n} = scf.if %p{n} -> {type} {arms}")
        values.append(f"%v{n}")
    head = f"func.func @main(%x: {type}, %y: {type}) -> {type} {{"
    module = mlirlab.parse("\n".join([head, *lines, f"return {values[-1]} : {type}", "}"]))
    return module, mlirlab.canonicalize(module)


def tiled(rng):
    """A chain of linalg ops, mostly of dynamic size, with small or large tiles."""
    text, loops = random_chain(rng, 7, dynamic=rng.random() < 0.7)
    module = mlirlab.parse(text)
    sizes = [rng.choice([2, 3, 4, 16, 32]) for _ in range(loops)]
    return module, rng.choice([mlirlab.tile, mlirlab.fuse])(module, list(tileable_ops(module))[-1], sizes)


def bufferized(rng):
    text, options = varied_program(rng.randrange(10**6))
    module = mlirlab.parse(text)
    return module, mlirlab.bufferize(module, **options | {"allow_return_allocs_from_loops": True})


def kernel(rng):
    module = mlirlab.parse(kernel_program(rng))
    return module, mlirlab.outline(module)


KINDS = [scalar, tiled, bufferized, kernel]

# Mutations: each gives the lines that could stand in place of one.


def bound(line):
    if found := re.search(r"scf\.for %\S+ = (%\S+) to (%\S+) step", line):
        for group in (1, 2):
            for sign in "+-":
                moved = f"%moved = affine.apply affine_map<(n) -> (n {sign} 1)>({found[group]})\n"
                yield moved + line[: found.start(group)] + "%moved" + line[found.end(group) :]


def swapped_operand(line):
    for found in re.finditer(r"(%[\w#]+), (%[\w#]+)(?! ?=|\w)", line):
        if found[1] != found[2]:
            yield f"{line[: found.start()]}{found[2]}, {found[1]}{line[found.end() :]}"


def dropped_copy_or_barrier(line):
    if re.match(r" *(memref\.copy|gpu\.barrier)", line):
        yield ""


def predicate(line):
    if found := re.search(r"arith\.(cmp[if]) (\w+),", line):
        for other in PREDICATES[found[1]]:
            yield line.replace(f" {found[2]},", f" {other},")


def offset_or_constant(line):
    if re.search(r"constant|affine\.|slice|subview", line):
        for found in re.finditer(r"(?<![\w%#.])\d+(?=\.0\b|[^\w.])", line):
            for step in (1, -1):
                yield f"{line[: found.start()]}{int(found[0]) + step}{line[found.end() :]}"


MUTATIONS = [bound, swapped_operand, dropped_copy_or_barrier, predicate, offset_or_constant]


def mutants(module, rng, each=2):
    lines = str(module).splitlines()
    for mutation in MUTATIONS:
        options = [(at, new) for at, line in enumerate(lines) for new in mutation(line) if new != line]
        for at, new in rng.sample(options, min(each, len(options))):
            try:
                yield mutation.__name__, mlirlab.parse("\n".join([*lines[:at], new, *lines[at + 1 :]]))
            except Error:
                continue


def differ_by_brute_force(first, second, tries=100):
    """A judge that shares only the interpreter with `check`: whole numbers, and square shapes."""
    rng, name = np.random.default_rng(1), entry_points(first)[0]
    types = [parameter.type for parameter in find_function(first, name).body.arguments]
    if not any(isinstance(type, ShapedType) for type in types):
        tries *= 10
    for attempt in range(tries):
        size = attempt if attempt < 10 or attempt in (16, 17, 32, 33) else int(rng.integers(1, 6))
        arguments = []
        for type in types:
            shape = [size if each is None else each for each in getattr(type, "shape", ())]
            reach = 4 if shape or str(type) == "index" else int(rng.choice([4, 20, 127]))
            low, high = (0, 2) if str(element_type(type)) == "i1" else (-reach, max(reach, 9))
            arguments.append(rng.integers(low, high, shape))
        expected = trace(first, name, *arguments, events=False)
        if expected.error:
            continue
        actual = trace(second, name, *arguments, events=False)
        if actual.error:
            return True
        for wanted, got in zip(expected.results, actual.results, strict=True):
            if np.shape(wanted) != np.shape(got) or not np.ma.allclose(wanted, got, rtol=1e-2, atol=1e-2):
                return bool(np.all(np.isfinite(np.ma.filled(wanted, 0))))
    return False


def by_real_mlir(module, flags, mlir_opt):
    done = subprocess.run([mlir_opt, *flags], input=str(module), capture_output=True, text=True, check=False)
    return mlirlab.parse(done.stdout) if done.returncode == 0 else None


def trial(kind, seed, mlir_opt="mlir-opt-22", thorough=True):
    """Counts by outcome, and a description of each miss and false alarm."""
    rng, counts, faults = random.Random(seed), Counter(), []
    try:
        module, result = kind(rng)
        is_unsafe = result.warnings or mlirlab.bufferize(module, allow_return_allocs_from_loops=True).warnings
        if is_unsafe or mlirlab.check(module, module, inputs=2).counterexample:
            return counts, faults
    except Error:
        return counts, faults
    correct = {"ours": lambda: result.module}
    for flags in PIPELINES:
        correct[" ".join(flags)] = lambda flags=flags: by_real_mlir(result.module, flags, mlir_opt)
    for name, make in correct.items():
        try:
            if (other := make()) is None:
                continue
            verdict = mlirlab.check(module, other)
        except Error:
            counts["not compared"] += 1
            continue
        if not verdict.ok and name != "ours" and differ_by_brute_force(module, other):
            counts["miscompiled by mlir-opt"] += 1
            faults.append(f"miscompiled: {kind.__name__} {seed}, {name}")
            continue
        counts["correct"] += 1
        if not verdict.ok:
            counts["false alarms"] += 1
            faults.append(f"false alarm: {kind.__name__} {seed}, {name}\n{verdict}")
    for name, mutant in mutants(result.module, rng):
        try:
            if not mlirlab.check(module, mutant).ok:
                counts["caught"] += 1
            elif thorough and (
                not mlirlab.check(module, mutant, inputs=20, seed=1).ok
                or differ_by_brute_force(module, mutant)
            ):
                counts["missed"] += 1
                changed = set(str(mutant).splitlines()) - set(str(result.module).splitlines())
                faults.append(f"missed: {kind.__name__} {seed}, {name}: {sorted(changed)}")
            else:
                counts["no difference known"] += 1
        except Error:
            counts["not compared"] += 1
    return counts, faults


def main(count, first=0, kinds=KINDS):
    total = Counter()
    for kind in kinds:
        counts = Counter()
        for seed in range(first, first + count):
            more, faults = trial(kind, seed)
            counts += more
            for fault in faults:
                print(fault, flush=True)
        print(kind.__name__, dict(counts), flush=True)
        total += counts
    print(f"{dict(total)}: {total['caught'] / (total['caught'] + total['missed']):.1%} caught")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
