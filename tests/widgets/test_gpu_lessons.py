"""What the two GPU lessons say, checked against real MLIR, and their widgets beyond the first frame."""

import html
import re
from collections import Counter

import numpy as np
import pytest

import mlirlab
from mlirlab.dialects.gpu.launch import attributions, launches
from mlirlab.runtime import trace
from mlirlab.transforms.gpu.edits import make_argument
from mlirlab_widgets import MemoryView, Outlining, Prediction, Staging, Verifier, WhatIf
from mlirlab_widgets.core.embed import pack, record
from mlirlab_widgets.core.programs import text_of
from support.kernels import as_printed, host, kernel, launch, mapped_by_real_mlir, real
from support.lessons import run_lesson
from support.scenes import Shown

OUTLINE, SINK = "--gpu-kernel-outlining", "--gpu-launch-sink-index-computations"
STAGES = ["source", "blocks", "threads", "buffers", "launch", "kernel", "staged"]
KERNELS = ["reverse", "reduction", "transpose", "matmul", "calls-a-helper"]


@pytest.mark.parametrize(
    ("lesson", "answers"),
    [("08", ["Private", "2"]), ("09", ["A 1×1 in each thread", "320"])],
)
def test_the_computed_answers_are_those_that_the_feedback_explains(lesson, answers):
    assert [w.answer for w in run_lesson(lesson).widgets if isinstance(w, Prediction)] == answers


def test_the_commands_of_the_attributions_lesson(tool):
    lesson, new, old = run_lesson("08"), tool("mlir-opt-22"), tool("mlir-opt-16")
    text = text_of(lesson.reverse)
    line = re.search(r":(\d+):\d+: error: expected '{' to begin a region", real(old, text).stderr)[1]
    assert text.splitlines()[int(line)].lstrip().startswith("workgroup")  # it points behind the word before
    assert as_printed(new, text, OUTLINE) == as_printed(new, mlirlab.outline(lesson.reverse).module)
    assert as_printed(new, text, SINK, OUTLINE) == as_printed(
        new, mlirlab.outline(lesson.reverse, sink=True).module
    )
    assert "workgroup(" in as_printed(old, text_of(lesson.by_hand))
    then, now = (
        as_printed(
            opt,
            text_of(make_argument(lesson.reverse, 0).module).replace("gpu.alloc", "memref.alloc"),
            OUTLINE,
        )
        for opt in (old, new)
    )
    for gone in ("cf.br", "gpu.known_block_size"):
        assert (gone in then, gone in now) == (True, False)
    assert "known_block_size" in now


@pytest.mark.parametrize("lowering", ["--convert-gpu-to-nvvm", "--convert-gpu-to-rocdl=chipset=gfx900"])
def test_both_targets_number_workgroup_memory_3(tool, lowering):
    lowered = as_printed(tool("mlir-opt-22"), run_lesson("08").reverse, OUTLINE, lowering)
    assert re.search(r"llvm\.mlir\.global.*addr_space = 3", lowered)


def test_constants_fold_across_a_launch_and_not_into_a_kernel(tool):
    text = host(launch('%x = arith.addi %c1, %c1 : index\n "t.use"(%x) : (index) -> ()'))
    assert "addi" not in as_printed(tool("mlir-opt-22"), text, "--canonicalize", OUTLINE)
    assert "addi" in as_printed(tool("mlir-opt-22"), text, OUTLINE, "--canonicalize")


def test_what_gets_past_the_verifier(tool):
    (widget,) = (widget for widget in run_lesson("08").widgets if type(widget) is Verifier)
    ours = [label for label in widget.versions if "error:" not in repr(widget.at(edit=label))]
    theirs = [
        label for label, text in widget.versions.items() if not real(tool("mlir-opt-22"), text).returncode
    ]
    assert ours == theirs == ["as written", "the wrong space by number", "no address space", "a dynamic size"]


@pytest.mark.parametrize(("down", "races"), [(1, False), (2, True)])
def test_moving_the_barrier_down(down, races):
    lesson = run_lesson("08")
    lines = text_of(lesson.reverse).splitlines()
    at = lines.index("    gpu.barrier")
    lines.insert(at + down, lines.pop(at))
    assert ("**Race**" in repr(MemoryView(lesson.reverse).at(source="\n".join(lines)))) == races


@pytest.mark.parametrize("stage", STAGES)
def test_each_stage_of_the_capstone_is_valid_and_right(tool, stage):
    lesson = run_lesson("09")
    module = mlirlab.parse(as_printed(tool("mlir-opt-22"), getattr(lesson, stage)))
    assert mlirlab.check(lesson.source, module, inputs=3).ok
    (result,) = mlirlab.run(module, "main", *map(np.copy, lesson.matrices))
    np.testing.assert_array_equal(result, lesson.A @ lesson.B + lesson.bias)


def test_real_mlir_takes_the_capstone_the_same_way(tool):
    lesson, opt = run_lesson("09"), tool("mlir-opt-22")
    flags = "--one-shot-bufferize=bufferize-function-boundaries", "--cse", "--canonicalize"
    (allocation,) = lesson.allocations(mlirlab.parse(as_printed(opt, lesson.threads, *flags)))
    assert (allocation.result.type.shape, str(allocation.parent.attrs["mapping"][0])) == (
        (1, 1),
        "#gpu.thread<y>",
    )
    theirs = mapped_by_real_mlir(opt, lesson.buffers.body.ops[0], [4, 4, 1])
    assert (theirs.count("gpu.barrier"), theirs.count("memref.alloc"), "private(" in theirs) == (1, 1, False)
    assert "known_grid_size = array<i32: 2, 2, 1>" in as_printed(opt, theirs, OUTLINE)
    assert as_printed(opt, lesson.launch, SINK, OUTLINE) == as_printed(opt, lesson.kernel)
    as_printed(opt, mlirlab.outline(lesson.staged, sink=True).module)


def test_the_capstones_claims_about_staging_and_barriers():
    lesson = run_lesson("09")
    staging, memory = (w for w in lesson.widgets if isinstance(w, Staging | MemoryView))
    assert "**1,088**" in repr(staging)
    assert "fall from 1,088 to **704**" in repr(staging.at(**{"stage %A": True}))
    assert "stay at **1,088**" in repr(staging.at(**{"stage %bias": True}))
    _, first, second = next(c["options"] for c in memory.at().controls if c["name"] == "removed")
    assert "**Race**" in repr(memory.at(removed=first))
    assert "even without that barrier" in repr(memory.at(removed=second))
    assert "The host passes 4 parameters" in repr(Outlining(lesson.launch).at(sink=True))


def test_without_privatization_the_scratch_stays_in_global_memory():
    lesson = run_lesson("09")
    mapped = mlirlab.map_to_gpu(lesson.tidy(mlirlab.bufferize(lesson.threads, release=15))).module
    assert attributions(launches(mapped)[0]) == []
    assert mlirlab.check(lesson.source, mapped, inputs=1).ok
    assert trace(mapped, "main", *lesson.matrices).counts["global"] == (1088 + 192, 64 + 192)


def test_adding_a_workgroup_buffer_moves_the_private_one():
    widget = Outlining(
        mlirlab.add_attribution(run_lesson("08").reverse, "private", "memref<i32>", "mine").module
    )
    assert "13 | private `%mine` | argument 3" in repr(widget)
    assert "15 (was 13) | private `%mine` | argument 5" in repr(widget.at(workgroup=2))
    assert "14 (new) | private `%private1` | argument 4" in repr(widget.at(private=1))
    assert "attributions in MLIR 16" in repr(widget.at(release=16))
    assert "error" not in repr(Outlining(make_argument(run_lesson("08").reverse, 0).module).at(release=16))


@pytest.mark.parametrize("name", KERNELS)
def test_each_arrow_joins_a_value_to_its_namesake_and_the_ids_are_one_bundle(name):
    picture = next(
        panel for panel in Outlining(kernel(name)).at(sink=True).panel.walk() if "<svg" in panel.html
    )
    names = Counter(re.findall(r">(%\w+)</text>", picture.html))
    assert set(names.values()) == {2}
    assert picture.html.count('class="edge"') == len(names) + 1
    assert "12 ids and sizes become ops" in picture.text


def test_a_launch_can_be_chosen():
    widget = Outlining(kernel("calls-a-helper"))
    assert "1 attribution." in repr(widget)
    assert "0 attributions." in repr(widget.at(launch="line 25"))
    assert any("lock 3" in caption for caption in Shown(MemoryView(kernel("calls-a-helper")).at()).captions)


def test_memory_from_barrier_to_barrier():
    program = text_of(run_lesson("08").reverse)
    widget = MemoryView(program, [[1, 2], [3, 4]])
    shown = Shown(widget.at())
    assert shown.memory("%tile", after=0) == ["? ?"] * 2
    assert shown.memory("%tile", after=1) == ["1 2", "? ?"]
    assert shown.memory("%tile") == ["1 2", "3 4"]
    (_, barrier) = next(
        control["options"] for control in widget.at().controls if control["name"] == "removed"
    )
    without = repr(widget.at(removed=barrier))
    assert "**Race** on `%tile[0]`: thread 0 of block 0 writes it" in without
    assert "is **? 1 ? 3**" in without
    assert "is **2 ? 4 ?**" in repr(widget.at(removed=barrier, order="backwards"))


@pytest.mark.parametrize("outlined", [False, True])
def test_what_if(outlined):
    lesson = run_lesson("08")
    widget = WhatIf(mlirlab.outline(lesson.reverse).module if outlined else lesson.reverse, lesson.rows)
    for state, phrases in [
        ({}, ["is **2 1 4 3**.", "There is no race"]),
        ({"memory": "an argument"}, ["is **4 3 4 3**", "**Race**"]),
        ({"memory": "an argument", "order": "one by one"}, ["as it should be", "would be luck", "**Race**"]),
        ({"memory": "private"}, ["is **? ? ? ?**", "nobody has written"]),
    ]:
        assert all(phrase in repr(widget.at(**state)) for phrase in phrases), state
    kinds = "workgroup", "an argument", "private"
    assert [len(Shown(widget.at(memory=kind)).owners("%tile")) for kind in kinds] == [2, 1, 4]


@pytest.mark.parametrize("view", [Outlining, MemoryView, WhatIf])
@pytest.mark.parametrize("name", ["reduction", "transpose"])
def test_every_state_works_on_other_kernels(view, name):
    recording = record(view(kernel(name)))
    assert recording.complete
    assert [frame.error for frame in recording.frames if frame.error] == []
    assert len(pack(recording)) < 500_000


@pytest.mark.parametrize("view", [Outlining, MemoryView, WhatIf, Staging])
def test_a_program_with_no_kernel_gets_a_hint(view):
    assert "this view needs a gpu.launch" in view(host()).at().error.message


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%x = memref.load %data[%sx] : memref<?xf32>", "out of bounds"),
        ("scf.for %i = %c0 to %tx step %c1 { gpu.barrier }", "only some threads"),
        ('"t.<b>"() : () -> ()', "no meaning"),
    ],
)
def test_a_kernel_that_fails_shows_why(body, message):
    frame = MemoryView(host(launch(body)), 4, np.ones(4)).at()
    shown = "".join(panel.html for panel in frame.panel.walk())
    assert message in html.unescape(shown)
    assert "t.<b>" not in shown


def test_real_mlir_tiles_the_capstone_from_a_script(tool):
    lesson, any = run_lesson("09"), "!transform.any_op"
    one, two = f"({any}) -> ({any}, {any})", f"({any}, {any}) -> ({any}, {any})"
    lines = [
        f'%{op}0 = transform.structured.match ops{{["linalg.{op}"]}} in %root : ({any}) -> {any}'
        for op in ("add", "matmul", "fill")
    ]
    for n, (size, level) in enumerate([(4, "block"), (1, "thread")]):
        lines.append(
            f"%add{n + 1}, %add_loop{n} = transform.structured.tile_using_forall %add{n} "
            f"tile_sizes [{size}, {size}] (mapping = [#gpu.{level}<y>, #gpu.{level}<x>]) : {one}"
        )
        lines += [
            f"%{op}{n + 1}, %{op}_loop{n} = transform.structured.fuse_into_containing_op %{op}{n} "
            f"into %{before}_loop{n} : {two}"
            for before, op in (("add", "matmul"), ("matmul", "fill"))
        ]
    lines.append(f"%last:2 = transform.structured.tile_using_for %matmul2 tile_sizes [0, 0, 4] : {one}")
    script = f"""module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: {any}) {{ {" ".join(lines)} transform.yield }}
    }}"""
    flags = "--transform-interpreter", "--test-transform-dialect-erase-schedule", "--cse", "--canonicalize"
    theirs = mlirlab.parse(as_printed(tool("mlir-opt-22"), text_of(lesson.source) + script, *flags))

    def outline_of(module):
        kept = (op for op in module.walk() if op.name.startswith(("scf.", "linalg.")))
        return [(op.name, [str(value.type) for value in op.results]) for op in kept]

    assert outline_of(theirs) == outline_of(lesson.threads)
