"""Mapping parallel loops to a launch, staging tiles, and the edits behind the what-ifs."""

import random
from pathlib import Path

import numpy as np
import pytest

import mlirlab
from mlirlab.dialects.gpu.launch import BLOCK, GRID, attributions, launches, sizes_of
from mlirlab.interfaces.ops import constant_int
from mlirlab.runtime import trace
from mlirlab.transforms.gpu import edits
from mlirlab.transforms.gpu.staging import stageable
from support.kernels import as_printed, host, kernel, launch, mapped_by_real_mlir

CUBE = "memref<6x6x6xindex>"
BLOCKS, THREADS = ["#gpu.block<y>", "#gpu.block<x>"], ["#gpu.thread<y>", "#gpu.thread<x>"]


def forall(head, mapping, body):
    entries = ", ".join(f"#gpu.{entry}" for entry in mapping.split())
    return f"scf.forall {head} {{\n{body}\n}} {{mapping = [{entries}]}}\n"


def main(body):
    return f"""func.func @main(%cube: {CUBE}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      {body}
      return
    }}"""


def bump(a, b, c):
    """Each element shows how often it was visited."""
    return f"""%old = memref.load %cube[{a}, {b}, {c}] : {CUBE}
      %new = arith.addi %old, %c1 : index
      memref.store %new, %cube[{a}, {b}, {c}] : {CUBE}"""


def in_blocks(*parts):
    return main(forall("(%b) in (2)", "block<x>", "\n".join(parts)))


def shape_of(module):
    (op,) = launches(module)
    names = [inner.name for inner in op.walk()]
    return [constant_int(size) for size in sizes_of(op, GRID + BLOCK)], names.count("gpu.barrier")


def faithful(before, after, opt):
    """The same results with no race, also once outlined, and valid to real MLIR."""
    for module in (after, mlirlab.outline(after, sink=True).module):
        as_printed(opt, module)
        verdict = mlirlab.check(before, mlirlab.parse(str(module)), inputs=2)
        assert verdict.ok, verdict
        assert "nothing defined" not in repr(verdict)


ROW = forall("(%t) in (6)", "thread<x>", bump("%b", "%c0", "%t"))
SHARED = {
    "one loop": in_blocks(ROW),
    "permuted": main(
        forall(
            "(%a, %b) in (2, 3)",
            "block<z> block<x>",
            forall("(%t) in (5)", "thread<y>", bump("%a", "%b", "%t")),
        )
    ),
    "three dimensions": main(
        forall(
            "(%b) in (1)",
            "block<y>",
            forall("(%i, %j, %k) in (2, 3, 4)", "thread<y> thread<z> thread<x>", bump("%i", "%j", "%k")),
        )
    ),
    "spare threads": in_blocks(
        forall("(%i, %j) in (3, 4)", "thread<x> thread<y>", bump("%b", "%i", "%j")), ROW
    ),
    "threads in a loop": in_blocks("scf.for %k = %c0 to %c3 step %c1 {", ROW, "}"),
    "linear": main(
        forall(
            "(%a, %b) in (2, 3)",
            "block<linear_dim_0> block<linear_dim_1>",
            forall("(%t) in (5)", "thread<linear_dim_0>", bump("%a", "%b", "%t")),
        )
    ),
    "linear beside plain": in_blocks(
        forall("(%i, %j) in (2, 4)", "thread<x> thread<y>", bump("%b", "%i", "%j")),
        forall("(%i, %j) in (5, 3)", "thread<linear_dim_1> thread<linear_dim_0>", bump("%b", "%i", "%j")),
    ),
}


@pytest.mark.parametrize("name", SHARED)
def test_the_same_launch_as_real_mlir_makes(tool, name):
    opt, module = tool("mlir-opt-22"), mlirlab.parse(SHARED[name])
    result = mlirlab.map_to_gpu(module)
    sizes, barriers = shape_of(result.module)
    theirs = mlirlab.parse(mapped_by_real_mlir(opt, SHARED[name], sizes[3:]))
    assert shape_of(theirs) == (sizes, barriers)
    writers = [
        {
            (turn.thread.coordinates, turn.accesses[0].elements[0])
            for turn in trace(program, "main", np.zeros((6, 6, 6)), events=False).turns
        }
        for program in (result.module, theirs)
    ]
    assert writers[0] == writers[1]
    assert result.warnings == ()
    faithful(module, result.module, opt)


SCRATCH = """%s = memref.alloc() : memref<2x1xindex>
  %v = memref.subview %s[1, 0] [1, 1] [1, 1] : memref<2x1xindex> to memref<1xindex, strided<[1], offset: 1>>
  %u = memref.cast %v : memref<1xindex, strided<[1], offset: 1>> to memref<?xindex, strided<[?], offset: ?>>
  %flat = memref.collapse_shape %s [[0, 1]] : memref<2x1xindex> into memref<2xindex>
  memref.store %t, %u[%c0] : memref<?xindex, strided<[?], offset: ?>>
  %x = memref.load %flat[%c1] : memref<2xindex>
  memref.store %x, %cube[%b, %t, %c0] : memref<6x6x6xindex>
  memref.dealloc %s : memref<2x1xindex>"""
OURS = {
    "only threads": main(forall("(%t) in (4)", "thread<x>", bump("%t", "%t", "%t"))),
    "only blocks": in_blocks(bump("%b", "%b", "%b")),
    "two nests": main(forall("(%b) in (2)", "block<x>", ROW) * 2),
    "four dimensions": main(
        forall(
            "(%a, %b, %c, %d) in (2, 3, 1, 4)",
            " ".join(f"block<linear_dim_{n}>" for n in (2, 0, 3, 1)),
            bump("%a", "%b", "%d"),
        )
    ),
    "steps": main(
        forall(
            "(%b) = (1) to (6) step (2)",
            "block<x>",
            forall("(%t) = (2) to (6) step (3)", "thread<x>", bump("%b", "%t", "%t")),
        )
    ),
    "a varying step": main(
        f"%x = memref.load %cube[%c0, %c0, %c0] : {CUBE}\n %step = arith.maxsi %x, %c1 : index\n"
        + forall("(%b) = (%c1) to (6) step (%step)", "block<x>", ROW)
    ),
    "no iterations": in_blocks(forall("(%t) in (0)", "thread<x>", bump("%b", "%t", "%t")), ROW),
    "a varying grid": main(
        f"%x = memref.load %cube[%c0, %c0, %c0] : {CUBE}\n %n = arith.minsi %x, %c3 : index\n"
        + forall("(%b) in (%n)", "block<x>", ROW)
    ),
    "varying threads": in_blocks(
        "%n = affine.apply affine_map<(b) -> (b * 2 + 3)>(%b)",
        forall("(%t) in (%n)", "thread<x>", bump("%b", "%t", "%t")),
    ),
    "a block reads, then its threads write": in_blocks(
        f"%first = memref.load %cube[%b, %c0, %c0] : {CUBE}",
        forall("(%t) in (4)", "thread<x>", f"memref.store %t, %cube[%b, %c0, %t] : {CUBE}"),
        forall("(%t) in (4)", "thread<x>", f"memref.store %first, %cube[%b, %c1, %t] : {CUBE}"),
    ),
    "scratch": in_blocks(forall("(%t) in (4)", "thread<x>", SCRATCH)),
}


@pytest.mark.parametrize("name", OURS)
def test_a_mapped_program_computes_the_same(tool, name):
    module = mlirlab.parse(OURS[name])
    result = mlirlab.map_to_gpu(module)
    assert not any(op.name in ("scf.forall", "memref.alloc") for op in result.module.walk())
    assert result.steps[-1].after == str(result.module)
    for step in result.steps:
        mlirlab.parse(step.after)
    faithful(module, result.module, tool("mlir-opt-22"))


def test_a_blocks_own_write_races_in_real_mlir_and_not_in_ours(tool):
    opt, text = (
        tool("mlir-opt-22"),
        in_blocks(bump("%b", "%c0", "%c0"), ROW.replace("%old", "%a").replace("%new", "%z")),
    )
    assert mlirlab.races(
        mlirlab.parse(mapped_by_real_mlir(opt, text, [6, 1, 1])), "main", np.zeros((6, 6, 6))
    )
    result = mlirlab.map_to_gpu(mlirlab.parse(text))
    (warning,) = result.warnings
    assert "memref.store" in text.splitlines()[warning.span.line - 1]
    faithful(mlirlab.parse(text), result.module, opt)


def test_real_mlir_leaves_allocations_in_the_kernel(tool):
    assert "memref.alloc" in mapped_by_real_mlir(tool("mlir-opt-22"), OURS["scratch"], [4, 1, 1])


REFUSED = {
    "no scf.forall with a GPU mapping": main(""),
    "only #gpu.block and #gpu.thread": main(forall("(%w) in (2)", "warp<x>", "")),
    "mixes kinds": main(forall("(%a, %b) in (2, 2)", "block<x> thread<y>", "")),
    "to the same id": main(forall("(%a, %b) in (2, 2)", "block<x> block<x>", "")),
    "blocks inside a loop that is mapped to blocks": in_blocks(forall("(%a) in (2)", "block<y>", "")),
    "threads inside a loop that is mapped to threads": in_blocks(forall("(%a) in (2)", "thread<y>", ROW)),
    "at most 1024": main(forall("(%a, %b) in (64, 32)", "thread<x> thread<y>", "")),
    "no known limit to its number": host(forall("(%t) in (%n)", "thread<x>", "")),
    "needs constant bounds": host(forall("(%t) in (%n)", "thread<linear_dim_0>", "")),
    "size has no known limit": host(
        forall("(%t) in (2)", "thread<x>", "%s = memref.alloc(%n) : memref<?xf32>")
    ),
    "inside a kernel already": host(launch(forall("(%t) in (2)", "thread<x>", ""))),
    "would end up inside a kernel": host(forall("(%t) in (2)", "block<x>", launch())),
    "holds a loop over threads": in_blocks("scf.forall (%u) in (2) {", ROW, "}"),
    "may write memory and has a result": in_blocks(
        '%r = "t.next"() : () -> index', forall("(%t) in (2)", "thread<x>", bump("%b", "%r", "%t"))
    ),
    "asks for private memory": in_blocks("%s = memref.alloca() : memref<f32, 5>"),
    "cannot share one buffer": in_blocks("scf.forall (%u) in (2) { %s = memref.alloc() : memref<f32> }"),
    "needs %s to stay": in_blocks('%s = memref.alloc() : memref<f32>\n "t.keep"(%s) : (memref<f32>) -> ()'),
    "still works on tensors": """func.func @main(%t: tensor<2xf32>) {
      %r = scf.forall (%i) in (2) shared_outs(%o = %t) -> tensor<2xf32> {
        scf.forall.in_parallel {}
      } {mapping = [#gpu.block<x>]}
      return
    }""",
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_mapped_is_refused_at_its_place(message):
    module = mlirlab.parse(REFUSED[message])
    with pytest.raises(mlirlab.Error, match=message) as caught:
        mlirlab.map_to_gpu(module)
    assert caught.value.line or "forall" not in REFUSED[message]


def matmul(m, n, k, block, thread, step=0, fuse_fill=True):
    """`A * B + bias`, tiled for blocks, for `step` elements of each sum at a time, and for threads."""
    a, b, c = f"tensor<{m}x{k}xf32>", f"tensor<{k}x{n}xf32>", f"tensor<{m}x{n}xf32>"
    source = mlirlab.parse(f"""func.func @main(%A: {a}, %B: {b}, %bias: {c}, %out: {c}) -> {c} {{
      %zero = arith.constant 0.0 : f32
      %empty = tensor.empty() : {c}
      %zeros = linalg.fill ins(%zero : f32) outs(%empty : {c}) -> {c}
      %product = linalg.matmul ins(%A, %B : {a}, {b}) outs(%zeros : {c}) -> {c}
      %sum = linalg.add ins(%product, %bias : {c}, {c}) outs(%out : {c}) -> {c}
      return %sum : {c}
    }}""")
    producers = ["linalg.matmul", "linalg.fill"]
    module = mlirlab.tile_forall(source, "linalg.add", block, mapping=BLOCKS).module
    module = mlirlab.canonicalize(mlirlab.fuse_into(module, producers).module).module
    if step:
        module = mlirlab.tile(module, "linalg.matmul", [0, 0, step]).module
        for name in ["linalg.add", *producers][: 2 + fuse_fill]:
            module = mlirlab.tile_forall(module, name, thread, mapping=THREADS).module
    else:
        tiled = mlirlab.tile_forall(module, "linalg.add", thread, mapping=THREADS)
        module = mlirlab.fuse_into(tiled.module, producers, tiled.evidence.loops[0]).module
    module = mlirlab.canonicalize(mlirlab.cse(module).module).module
    return source, mlirlab.canonicalize(mlirlab.cse(mlirlab.bufferize(module).module).module).module


def spaces(module):
    return [(space, buffer.type.shape) for op in launches(module) for space, buffer in attributions(op)]


def test_scratch_goes_to_whoever_allocated_it():
    per_thread = mlirlab.map_to_gpu(matmul(8, 8, 8, [4, 4], [2, 1])[1]).module
    per_block = mlirlab.map_to_gpu(matmul(8, 8, 8, [4, 4], [2, 1], step=4)[1]).module
    ragged = mlirlab.map_to_gpu(matmul(7, 5, 3, [4, 4], [3, 2])[1]).module
    assert spaces(per_thread) == [("private", (2, 1))]
    assert spaces(per_block) == [("workgroup", (4, 4))]
    assert spaces(ragged) == [("private", (3, 2))]


@pytest.mark.parametrize("seed", range(8))
def test_random_matmuls_survive_mapping_and_staging(tool, seed):
    rng = random.Random(seed)
    sizes = [rng.randint(3, 7) for _ in range(3)]
    block, thread = [rng.randint(2, 4) for _ in range(2)], [rng.randint(1, 2) for _ in range(2)]
    source, buffers = matmul(*sizes, block, thread, step=[0, 2][seed % 2], fuse_fill=seed % 4 != 3)
    mapped = mlirlab.map_to_gpu(buffers).module
    assert sorted(stageable(mapped)) == ["%A", "%B", "%bias"]
    faithful(source, mapped, tool("mlir-opt-22"))
    faithful(source, mlirlab.stage(mapped, *stageable(mapped)).module, tool("mlir-opt-22"))


def test_staging_in_a_loop_takes_small_tiles_and_saves_reads():
    mapped = mlirlab.map_to_gpu(matmul(8, 8, 8, [4, 4], [1, 1], step=2)[1]).module
    staged = mlirlab.stage(mapped, "%A", "%B").module
    assert spaces(staged)[1:] == [("workgroup", (4, 2)), ("workgroup", (2, 4))]
    reads = [trace(m, "main", *[np.ones((8, 8))] * 4).counts["global"].reads for m in (mapped, staged)]
    assert reads == [64 * 16 + 64, 4 * 64 + 64]
    assert shape_of(staged)[1] == shape_of(mapped)[1] + 1


WINDOW = "memref<4xf32, strided<[1], offset: ?>>"
SLIDING = f"""func.func @main(%in: memref<8xf32>, %out: memref<4xf32>) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %n = arith.constant 4 : index
  HOST
  {
    launch(
        blocks="%c1",
        body=f'''scf.for %k = %c0 to %n step %c1 {{
    %window = memref.subview %in[%k] [4] [1] : memref<8xf32> to {WINDOW}
    %mirror = arith.subi %c3, %tx : index
    %x = memref.load %window[%mirror] : {WINDOW}
    %old = memref.load %out[%tx] : memref<4xf32>
    %new = arith.addf %old, %x : f32
    memref.store %new, %out[%tx] : memref<4xf32>
  }}''',
    )
}
  return
}}"""


def test_each_barrier_that_staging_adds_is_needed(tool):
    module = mlirlab.parse(SLIDING.replace("HOST", ""))
    staged = mlirlab.stage(module, "%in").module
    faithful(module, staged, tool("mlir-opt-22"))
    assert len(edits.barriers(staged)) == 2
    for number in (0, 1):
        assert mlirlab.races(edits.remove_barrier(staged, number).module, "main", np.ones(8), np.ones(4))


def test_a_view_that_differs_between_threads_is_no_tile(tool):
    module = mlirlab.parse(SLIDING.replace("HOST", "").replace("to %n step", "to %tx step"))
    staged = mlirlab.stage(module, "%in").module
    assert spaces(staged) == [("workgroup", (8,))]
    faithful(module, staged, tool("mlir-opt-22"))


@pytest.mark.parametrize(
    "write",
    [
        "func.call @change() : () -> ()",
        "%again = memref.get_global @g : memref<f32>\n memref.store %x, %again[] : memref<f32>",
    ],
)
def test_a_global_can_be_written_under_another_name(write):
    def program(write):
        start = "memref.global @g : memref<f32> = dense<1.0>\n func.func private @change()\n"
        body = f"%x = memref.load %g[] : memref<f32>\n {write}"
        return mlirlab.parse(start + host("%g = memref.get_global @g : memref<f32>", launch(body)))

    assert (stageable(program("gpu.barrier")), stageable(program(write))) == (["%g"], [])


def test_what_cannot_be_staged():
    plain = mlirlab.parse(SLIDING.replace("HOST", ""))
    aliased = SLIDING.replace(", %out: memref<4xf32>", ", %other: memref<4xf32>, %which: i1").replace(
        "HOST",
        """%part = memref.subview %in[0] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1]>>
        %cast = memref.cast %part : memref<4xf32, strided<[1]>> to memref<4xf32>
        %out = arith.select %which, %cast, %other : memref<4xf32>""",
    )
    for module, names, message in [
        (plain, ["%out"], "'memref.store' op may write %out"),
        (mlirlab.parse(aliased), ["%in"], "'memref.store' op may write %in"),
        (plain, ["%typo"], "they use %in, %out"),
        (plain, [], "name the buffers"),
        (mlirlab.outline(plain).module, ["%in"], "before outlining"),
        (mlirlab.parse(kernel("reduction")), ["%rows"], "no known limit"),
        (mlirlab.outline(plain), ["%in"], "expected a module"),
    ]:
        with pytest.raises(mlirlab.Error, match=message):
            mlirlab.stage(module, *names)


@pytest.mark.parametrize("outlined", [False, True])
def test_the_what_ifs_are_valid_and_wrong(tool, outlined):
    module = mlirlab.parse(kernel("reverse"))
    module = mlirlab.outline(module).module if outlined else module
    data = np.arange(16, dtype=np.float32).reshape(2, 8)
    shared, private = edits.make_argument(module, 0).module, edits.make_private(module, 0).module
    for changed in (shared, private):
        as_printed(tool("mlir-opt-22"), changed)
    found = mlirlab.races(mlirlab.parse(str(shared)), "main", data)
    assert {tuple(thread.path[0] for thread in race.threads) for race in found} == {(0, 1)}
    with pytest.raises(mlirlab.Error, match="never written"):
        mlirlab.run(mlirlab.parse(str(private)), "main", data)
    with pytest.raises(mlirlab.Error, match="no barrier 1: the program has 1"):
        edits.remove_barrier(module, 1)


def test_the_manuals_differences_from_real_mlir(tool):
    opt = tool("mlir-opt-22")
    with pytest.raises(AssertionError, match="requires statically sized"):
        mapped_by_real_mlir(opt, OURS["varying threads"], [5, 1, 1])
    theirs = mapped_by_real_mlir(opt, OURS["a block reads, then its threads write"], [4, 1, 1])
    assert mlirlab.races(mlirlab.parse(theirs), "main", np.zeros((6, 6, 6)))


def test_the_manuals_example():
    page = (Path(__file__).parents[2] / "book" / "manual" / "gpu.md").read_text(encoding="utf-8")
    names = {}
    exec(page.split("```python")[1].split("```")[0], names)
    assert spaces(names["staged"]) == [("workgroup", (4,))]
