"""The GPU mapping of transform scripts: MLIR's under release 22, and free of races by default."""

import os
import random

import numpy as np
import pytest

import mlirlab
from mlirlab.tools.random_programs.chains import script, transform
from support.kernels import as_printed, launch

GRID = "memref<2x4xindex>"
FUNCTION = transform(["%f"], 'structured.match ops{["func.func"]} in %root')
LAUNCH = transform(["%l"], 'structured.match ops{["gpu.launch"]} in %root')
BLOCKS = transform(["%l"], "gpu.map_forall_to_blocks %f generate_gpu_launch")


def to_threads(block=(4, 1, 1), waits=True, launch="%l"):
    options = f"block_dims = {list(block)} sync_after_distribute = {str(waits).lower()}"
    return transform(["%m"], f"gpu.map_nested_forall_to_threads {launch} {options}")


def program(body, *steps):
    constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(5))
    head = f"func.func @main(%a: {GRID}, %b: {GRID}, %c: {GRID}) {{\n{constants}"
    return mlirlab.parse(f"{head}{body}\nreturn }}\n{script(*steps)}")


def loop(level, counter, count, *body):
    return f"scf.forall ({counter}) in ({count}) {{\n{' '.join(body)}\n}} {{mapping = [#gpu.{level}<x>]}}\n"


def add(source, target, at="%t", to="%t", name=""):
    """One element of the block's row of `target` grows by one of `source`."""
    return f"""%x{name} = memref.load {source}[%row, {at}] : {GRID}
      %y{name} = memref.load {target}[%row, {to}] : {GRID}
      %z{name} = arith.addi %x{name}, %y{name} : index
      memref.store %z{name}, {target}[%row, {to}] : {GRID}\n"""


def threads(source, target, mirrored=False, count=4):
    mirror = "%u = arith.subi %c3, %t : index\n"
    return loop("thread", "%t", count, mirror, add(source, target, "%u" if mirrored else "%t"))


def in_blocks(*parts, **options):
    return program(loop("block", "%row", 2, *parts), FUNCTION, BLOCKS, to_threads(**options))


def is_right(before, after):
    def arguments():
        return list(np.random.default_rng(0).integers(1, 50, (3, 2, 4)))

    wanted, got = arguments(), arguments()
    mlirlab.run(before, "main", *wanted)
    try:
        mlirlab.run(after, "main", *got)
    except mlirlab.Error:  # a thread has read what nobody wrote
        return False
    return np.array_equal(wanted, got) and not mlirlab.races(after, "main", *arguments())


def scratch(name):
    fill = f"%v = memref.load %a[%row, %t] : {GRID} memref.store %v, {name}[%row, %t] : {GRID}"
    return f"{name} = memref.alloc() : {GRID}\n" + loop("thread", "%t", 4, fill)


FAULTS = [
    ("order_block_code", in_blocks(add("%a", "%b", "%c0", "%c0", "0"), threads("%b", "%c"))),
    (
        "order_block_code",
        in_blocks(
            f"%first = memref.load %b[%row, %c0] : {GRID}",
            loop("thread", "%t", 4, f"memref.store %first, %c[%row, %t] : {GRID}", add("%a", "%b")),
        ),
    ),
    ("share_block_buffers", in_blocks(scratch("%s"), threads("%s", "%b", mirrored=True))),
    ("keep_needed_barriers", in_blocks(threads("%a", "%b"), threads("%b", "%c", mirrored=True), waits=False)),
]


@pytest.mark.parametrize(("switch", "module"), FAULTS, ids=[row[0] for row in FAULTS])
def test_one_switch_fixes_each_race_of_real_mlir(switch, module, tool):
    theirs = mlirlab.parse(as_printed(tool("mlir-opt-22"), module, "--transform-interpreter"))
    assert not is_right(module, theirs)
    assert not is_right(module, mlirlab.apply_script(module, mlirlab.release().but(**{switch: False})).module)
    assert is_right(module, mlirlab.apply_script(module, mlirlab.release(22).but(**{switch: True})).module)
    as_printed(tool("mlir-opt-22"), mlirlab.apply_script(module).module)


@pytest.mark.parametrize(
    "module",
    [
        in_blocks(threads("%a", "%b"), threads("%b", "%c"), waits=False),
        in_blocks(threads("%a", "%b"), threads("%a", "%c", mirrored=True), waits=False),
        in_blocks(threads("%a", "%b"), "gpu.barrier\n", threads("%b", "%c", mirrored=True), waits=False),
        in_blocks(f"%first = memref.load %a[%row, %c0] : {GRID}", threads("%a", "%b"), block=(8, 2, 1)),
    ],
)
def test_where_mlir_is_right_nothing_is_added(module):
    result = mlirlab.apply_script(module)
    assert not result.warnings
    assert str(result.module) == str(mlirlab.apply_script(module, 22).module)


def test_threads_may_be_mapped_before_blocks():
    body = loop("block", "%row", 2, add("%a", "%b", "%c0", "%c0", "0"), threads("%b", "%c"))
    blocks = transform(["%n"], "gpu.map_forall_to_blocks %m")
    module = program(launch(body, blocks="%c1", threads="%c1"), LAUNCH, to_threads(), blocks)
    assert is_right(module, mlirlab.apply_script(module).module)


ROWS = loop("block", "%row", 2, add("%a", "%b", "%c0", "%c0", "0"))
TO_BLOCKS = transform(["%n"], "gpu.map_forall_to_blocks %l")
REFUSED = {
    "all blocks would run it": (f"{ROWS} memref.store %c1, %b[%c0, %c0] : {GRID}", TO_BLOCKS),
    "could run ahead": (f"scf.for %k = %c0 to %c2 step %c1 {{ {ROWS} }}", TO_BLOCKS),
    "depends on the number of threads": (f"memref.store %sx, %b[%c0, %c0] : {GRID}", to_threads()),
    "iterations would be lost": (loop("thread", "%row", 2, threads("%a", "%b")), to_threads()),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_no_barrier_can_fix_is_refused(message):
    body, step = REFUSED[message]
    module = program(launch(body, blocks="%c1", threads="%c1"), LAUNCH, step)
    with pytest.raises(mlirlab.Error, match=f"{message}.*release=22") as caught:
        mlirlab.apply_script(module)
    assert caught.value.line
    assert "scf.forall" not in str(mlirlab.apply_script(module, 22).module)


def random_code(rng, buffers, depth=0):
    parts = []
    for _ in range(rng.randint(1, 3)):
        name, (source, target) = str(rng.getrandbits(32)), rng.sample(buffers, 2)
        kind = rng.choice(["threads", "threads", "threads", "block", "scratch", "repeat", "branch"])
        if kind == "block":
            parts.append(add(source, target, f"%c{rng.randrange(4)}", f"%c{rng.randrange(4)}", name))
        elif kind == "scratch":
            parts.append(scratch(f"%s{name}"))
            buffers = [*buffers, f"%s{name}"]
        elif kind == "repeat" and depth < 2:
            parts.append(
                f"scf.for %k{name} = %c0 to %c2 step %c1 {{ {random_code(rng, buffers, depth + 1)} }}"
            )
        elif kind == "branch" and depth < 2:
            parts += [
                f"%n{name} = memref.load {source}[%row, %c1] : {GRID}",
                f"%odd{name} = arith.index_cast %n{name} : index to i1",
                f"scf.if %odd{name} {{ {random_code(rng, buffers, depth + 1)} }}",
            ]
        else:
            parts.append(threads(source, target, rng.random() < 0.4, rng.choice([4, 4, 3, 2])))
    return "\n".join(parts)


def test_random_kernels_have_no_race():
    wrong, count = 0, int(os.environ.get("MLIRLAB_CHAINS", "40"))
    for seed in range(count):
        rng = random.Random(seed)
        block = rng.choice([(4, 1, 1), (4, 1, 1), (6, 1, 1), (4, 2, 1)])
        module = in_blocks(random_code(rng, ["%a", "%b", "%c"]), block=block, waits=rng.random() < 0.5)
        assert is_right(module, mlirlab.apply_script(module).module), f"seed {seed}"
        wrong += not is_right(module, mlirlab.apply_script(module, 22).module)
    print(f"{count} kernels: {wrong} are wrong or race with release 22")
    assert 0 < wrong < count
