"""The GPU simulator, on launches and on the kernels that real MLIR outlines from them."""

import subprocess
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

import mlirlab
from mlirlab.runtime import Schedule, races, run, trace
from mlirlab.runtime.schedule import RIVALS
from mlirlab.tools.check import check

KERNELS = {  # the shapes of the arguments, and what the last one must become
    "reverse": ([(2, 8)], lambda data: data[:, ::-1]),
    "reduction": ([(3, 16), (3,)], lambda rows, sums: rows.sum(axis=1)),
    "transpose": ([(8, 12), (12, 8)], lambda matrix, out: matrix.T),
    "matmul": ([(8, 8)] * 3, lambda a, b, c: a @ b),
}


def text_of(name):
    return (Path(__file__).parent / "kernels" / f"{name}.mlir").read_text(encoding="utf-8")


def arguments_of(name):
    rng = np.random.default_rng(0)
    return [rng.integers(1, 50, shape).astype(np.float32) for shape in KERNELS[name][0]]


@pytest.fixture(params=["launch", "outlined"])
def parse(request, tool):
    def parse(text):
        if request.param == "outlined":
            command = [tool("mlir-opt-22"), "--gpu-kernel-outlining"]
            text = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
        return mlirlab.parse(text)

    return parse


def launch(body, blocks=1, threads=4, attributions=""):
    return f"""func.func @main(%data: memref<4xindex>) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %blocks = arith.constant {blocks} : index
      %threads = arith.constant {threads} : index
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
          threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {attributions} {{
        {body}
        gpu.terminator
      }}
      return
    }}"""


@pytest.mark.parametrize("name", KERNELS)
def test_kernels_equal_numpy_and_have_no_race(name, parse):
    module, expected = parse(text_of(name)), KERNELS[name][1](*arguments_of(name))
    assert races(module, "main", *arguments_of(name)) == []
    for schedule in (None, *RIVALS):
        arguments = arguments_of(name)
        run(module, "main", *arguments, schedule=schedule)
        np.testing.assert_array_equal(arguments[-1], expected)


@pytest.mark.parametrize("name", KERNELS)
def test_every_barrier_is_needed(name, parse):
    parts = text_of(name).split("gpu.barrier")
    for gone in range(1, len(parts)):
        module = parse("gpu.barrier".join(parts[:gone]) + "gpu.barrier".join(parts[gone:]))
        found = races(module, "main", *arguments_of(name))
        assert {race.buffer.space for race in found} == {"workgroup"}
        assert any(race.schedule for race in found)


@pytest.mark.parametrize("name", KERNELS)
def test_check_accepts_an_outlined_kernel(name, parse):
    assert check(mlirlab.parse(text_of(name)), parse(text_of(name)), inputs=3).ok


def test_a_barrier_does_not_order_blocks(parse):
    body = "memref.store %bx, %data[%tx] : memref<4xindex>\n gpu.barrier"
    (race,) = races(parse(launch(body, blocks=2)), "main", np.zeros(4))
    assert [thread.path for thread in race.threads] == [(0, 0), (1, 0)]
    assert len(race.elements) == 4


def test_a_barrier_that_only_some_threads_reach(parse):
    body = "%first = arith.cmpi eq, %tx, %c0 : index\n scf.if %first { gpu.barrier }"
    with pytest.raises(mlirlab.Error, match=r"only some threads: thread \(0, 0, 0\).*\(1, 0, 0\).*has ended"):
        run(parse(launch(body)), "main", np.zeros(4))
    with pytest.raises(mlirlab.Error, match="another barrier"):
        races(parse(launch(body + " else { gpu.barrier }")), "main", np.zeros(4))


def test_faults_name_the_op_and_the_thread():
    with pytest.raises(
        mlirlab.Error, match=r"out of bounds.*in thread \(4, 0, 0\) of block \(0, 0, 0\)"
    ) as caught:
        run(
            mlirlab.parse(launch("memref.store %tx, %data[%tx] : memref<4xindex>", threads=5)),
            "main",
            np.zeros(4),
        )
    assert caught.value.line == 8
    body = "%x = memref.load %mine[] : memref<index, 5>\n memref.store %x, %data[%tx] : memref<4xindex>"
    module = mlirlab.parse(launch(body, attributions="private(%mine : memref<index, 5>)"))
    with pytest.raises(
        mlirlab.Error, match=r"'memref.load' op reads an element that was never written, in thread"
    ):
        run(module, "main", np.zeros(4))


def test_too_many_threads_are_refused():
    with pytest.raises(mlirlab.Error, match=r"limits\.threads"):
        run(mlirlab.parse(launch("", blocks=10**9, threads=1024)), "main", np.zeros(4))


def test_tokens_are_passed_along():
    text = launch("memref.store %tx, %data[%tx] : memref<4xindex>")
    text = text.replace("gpu.launch", "%start = gpu.wait async\n %end = gpu.launch async [%start]")
    data = np.zeros(4)
    run(mlirlab.parse(text.replace("return", "gpu.wait [%end]\n return")), "main", data)
    assert data.tolist() == [0, 1, 2, 3]


def test_counts_by_memory_space(parse):
    counts = trace(parse(text_of("matmul")), "main", *arguments_of("matmul"), events=False).counts
    assert counts == {"global": (256, 64), "workgroup": (1024, 256), "private": (576, 576)}


def test_memory_from_barrier_to_barrier():
    (data,) = arguments_of("reverse")
    traced = trace(mlirlab.parse(text_of("reverse")), "main", data, schedule=Schedule(interleave="lockstep"))
    argument, *tiles = traced.allocations
    assert [(tile.kind, tile.thread.path, tile.bytes) for tile in tiles] == [
        ("workgroup", (n,), 32) for n in (0, 1)
    ]
    turns = [turn for turn in traced.turns if turn.thread.path[0] == 1]
    loaded, stored = turns[15], turns[-1]  # each of eight threads loads and stores before the barrier
    assert tiles[1].initial.mask.all()
    np.testing.assert_array_equal(stored.memory[argument][1], data[1, ::-1])
    np.testing.assert_array_equal(loaded.memory[tiles[1]], data[1])
    np.testing.assert_array_equal(loaded.memory[argument][1], data[1])


def test_a_global_in_workgroup_memory_exists_once_for_each_block(parse):
    text = text_of("reverse").replace(
        "workgroup(%tile : !tile) {", "{ %tile = memref.get_global @tile : !tile"
    )
    module = parse(
        text.replace("func.func", 'memref.global "private" @tile : !tile = uninitialized\nfunc.func')
    )
    assert check(mlirlab.parse(text_of("reverse")), module, inputs=3).ok


def test_three_dimensions_with_memory_for_each_block_and_thread(parse):
    """Each thread notes its six ids as digits, and takes over those of its mirror image in the block."""
    module = parse("""!all = memref<2x3x2x2x2x3xindex>
    func.func @main(%out: !all) {
      %c2 = arith.constant 2 : index
      %c3 = arith.constant 3 : index
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c3, %gz = %c2)
          threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c2, %sz = %c3)
          workgroup(%tile : memref<2x2x3xindex, 3>) private(%mine : memref<index, 5>) {
        %digits = affine.apply affine_map<(a, b, c, d, e, f) ->
            (((((a * 10 + b) * 10 + c) * 10 + d) * 10 + e) * 10 + f)>(%bx, %by, %bz, %tx, %ty, %tz)
        memref.store %digits, %mine[] : memref<index, 5>
        gpu.barrier
        %kept = memref.load %mine[] : memref<index, 5>
        memref.store %kept, %tile[%tx, %ty, %tz] : memref<2x2x3xindex, 3>
        gpu.barrier
        %z = affine.apply affine_map<(z, size) -> (size - 1 - z)>(%tz, %sz)
        %theirs = memref.load %tile[%tx, %ty, %z] : memref<2x2x3xindex, 3>
        memref.store %theirs, %out[%bx, %by, %bz, %tx, %ty, %tz] : !all
        gpu.terminator
      }
      return
    }""")
    out = np.zeros((2, 3, 2, 2, 2, 3), np.int64)
    assert races(module, "main", out) == []
    run(module, "main", out, schedule=Schedule(interleave="random"))
    digits = np.tensordot(10 ** np.arange(5, -1, -1), np.indices(out.shape), 1)
    np.testing.assert_array_equal(out, digits[..., ::-1])


def test_a_barrier_in_loops_of_different_lengths(parse):
    with pytest.raises(mlirlab.Error, match="only some threads"):
        run(parse(launch("scf.for %i = %c0 to %tx step %c1 { gpu.barrier }")), "main", np.zeros(4))


def test_waiting_for_another_block_does_not_hang(parse, monkeypatch):
    monkeypatch.setattr(mlirlab.limits, "steps", 20_000)
    body = """memref.store %bx, %data[%c0] : memref<4xindex>
      cf.br ^wait
    ^wait:
      gpu.barrier
      %flag = memref.load %data[%c0] : memref<4xindex>
      %unset = arith.cmpi eq, %flag, %c0 : index
      cf.cond_br %unset, ^wait, ^done
    ^done:"""
    with pytest.raises(mlirlab.Error, match=r"limits\.steps"):
        run(parse(launch(body, blocks=2, threads=1)), "main", np.zeros(4))


def test_threads_find_their_element_from_a_linear_id():
    module = mlirlab.parse((Path(__file__).parent / "kernels" / "linear_ids.mlir").read_text())
    out = np.zeros(6, np.float32)
    mlirlab.run(module, "main", np.arange(6, dtype=np.float32), out)
    assert out.tolist() == [0, 3, 1, 4, 2, 5]


@pytest.mark.parametrize("axis", "xy")
def test_a_grid_is_shorter_along_y(axis):
    module = mlirlab.parse(f"""func.func @main() {{
      scf.forall (%i) in (70000) {{}} {{mapping = [#gpu.block<{axis}>]}}
      return
    }}""")
    with pytest.raises(mlirlab.Error, match="65,535 along y") if axis == "y" else nullcontext():
        assert "gpu.launch" in str(mlirlab.map_to_gpu(module).module)
