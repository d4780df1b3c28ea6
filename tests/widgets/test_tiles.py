"""The tile view, on programs that no lesson has."""

import numpy as np
import pytest

import mlirlab
from mlirlab.tools.random_programs.chains import random_case
from mlirlab_widgets import TileView, panels
from mlirlab_widgets.core.embed import record
from support.scenes import Shown
from support.tiling import MATMUL, named, square

TWICE = square("%r = linalg.matmul ins(%A, %C : !m, !m) outs(%C : !m) -> !m", type="tensor<4x4xf32>")


def options(frame, name):
    return next((control["options"] for control in frame.controls if control["name"] == name), None)


@pytest.mark.parametrize("parallel", [False, True], ids=["for", "forall"])
def test_each_iteration_has_its_tiles_and_the_result_so_far(parallel):
    a, b, c = (np.random.default_rng(0).integers(1, 9, shape) for shape in [(5, 7), (7, 6), (5, 6)])
    shown, built = Shown(TileView(MATMUL, a, b, c, sizes=[3, 4], parallel=parallel).at()), c.copy()
    corners = [(0, 0), (0, 4), (3, 0), (3, 4)]
    assert len(shown.steps) == 1 + len(corners) + 1
    for number, (i, j) in enumerate(corners, 1):
        read, (result,) = shown.marked_cells(number, "got"), shown.marked_cells(number, "written")
        assert read["%A"] == np.arange(a.size).reshape(a.shape)[i : i + 3].ravel().tolist()
        assert read["%B"] == np.arange(b.size).reshape(b.shape)[:, j : j + 4].ravel().tolist()
        built[i : i + 3, j : j + 4] = (c + a @ b)[i : i + 3, j : j + 4]
        assert shown.memory(result, number) == [" ".join(map(str, built.ravel()))]


def test_the_old_rule_is_marked_in_the_tiles_the_result_and_the_ir():
    view = TileView(TWICE, *np.ones((3, 4, 4)), release=15)
    old, new = repr(view.at()), repr(view.at(rule="16 and later"))
    for part in (
        "**8 of 16 elements** of the result are wrong",
        "At `%i = 2`, `%j = 0`, the matmul expects 1 in `%acc_j[0, 0]`, but finds the **5**",
        "tensor.extract_slice [✗]%acc_j[0, %j]",
    ):
        assert part in old
    shown = Shown(view.at())
    assert list(shown.marked_cells(3, "misread").values()) == [[0, 1, 4, 5]]
    assert list(shown.marked_cells(3, "spoiled").values()) == [[8, 9, 12, 13]]
    assert "[✗]" not in new
    assert "tensor.extract_slice [R]%C[0, %j]" in new
    assert "MLIR 15 | 4 | 32 | 4 | 32\n16 and later | 1 | 16 | 1 | 16" in new
    assert "by luck" in repr(view.at(i=4, j=4))


def test_a_rule_of_ones_own_is_a_third_choice():
    view = TileView(TWICE, sizes=[2, 2, 2], rewire=lambda wire: False)
    assert options(view.at(), "rule") == ["MLIR 15", "16 and later", "yours"]
    assert "**16 of 16 elements** of the result are wrong" in repr(view)


def test_the_controls_follow_an_edited_program():
    edited = square(
        "%z = linalg.fill ins(%zero : f32) outs(%C : !m) -> !m",
        "%r = linalg.add ins(%A, %z : !m, !m) outs(%B : !m) -> !m",
    )
    frame = TileView(TWICE, target="linalg.matmul", sizes=[2, 2, 2], fuse=["%gone"]).at(source=edited)
    assert [control["name"] for control in frame.controls] == [
        *("source", "op", "i", "j", "loops", "order", "fuse %z", "rule")
    ]
    assert "All 36 elements of the result are right" in repr(frame)


OTHERS = {
    "buffers": """func.func @f(%a: memref<4x6xi32>, %b: memref<4x6xi32>) {
        linalg.add ins(%a, %b : memref<4x6xi32>, memref<4x6xi32>) outs(%b : memref<4x6xi32>)  return }""",
    "a reduction to rank 0": """func.func @f(%a: tensor<?xf32>, %s: tensor<f32>) -> tensor<f32> {
        %r = linalg.dot ins(%a, %a : tensor<?xf32>, tensor<?xf32>) outs(%s : tensor<f32>) -> tensor<f32>
        return %r : tensor<f32> }""",
    "no loops": square("%r = linalg.add ins(%A, %B : !m, !m) outs(%C : !m) -> !m", type="tensor<f32>"),
    "rank 3 booleans": square("%r = linalg.copy ins(%A : !m) outs(%C : !m) -> !m", type="tensor<2x3x4xi1>"),
    "bf16": square("%r = linalg.matmul ins(%A, %B : !m, !m) outs(%C : !m) -> !m", type="tensor<9x9xbf16>"),
    "large": square(
        "%r = linalg.matmul ins(%A, %B : !m, !m) outs(%C : !m) -> !m", type="tensor<200x200xf32>"
    ),
    "inside a loop": square(
        "%c1 = arith.constant 1 : index  %c2 = arith.constant 2 : index",
        "%r = scf.for %n = %c0 to %c2 step %c1 iter_args(%t = %C) -> !m {",
        "%s = linalg.add ins(%A, %t : !m, !m) outs(%t : !m) -> !m  scf.yield %s : !m }",
    ),
    "pack": """func.func @f(%t: tensor<4x6xf32>, %p: tensor<2x2x2x3xf32>) -> tensor<2x2x2x3xf32> {
        %r = linalg.pack %t inner_dims_pos = [0, 1] inner_tiles = [2, 3] into %p
             : tensor<4x6xf32> -> tensor<2x2x2x3xf32>
        return %r : tensor<2x2x2x3xf32> }""",
    "unpack": """func.func @f(%t: tensor<5x6xf32>, %p: tensor<3x2x2x3xf32>) -> tensor<5x6xf32> {
        %r = linalg.unpack %p inner_dims_pos = [0, 1] inner_tiles = [2, 3] into %t
             : tensor<3x2x2x3xf32> -> tensor<5x6xf32>
        return %r : tensor<5x6xf32> }""",
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_kinds_of_program(name):
    view = TileView(OTHERS[name])
    assert ("[✓]" in repr(view)) == (name != "no loops")  # an unchanged program gets no tick
    assert view.at(loops="scf.forall").error is None
    whole = view.at(i="whole", j="whole")
    assert (whole.error, "[✓]" in repr(whole), "[✗]" in repr(whole)) == (None, False, False)


@pytest.mark.parametrize("seed", range(12))
def test_wrong_numbers_come_with_a_marked_cause(seed):
    view = TileView(random_case(seed)[0], release=15)
    for state in ({}, {"k": 2}, {"k": 2, "loops": "scf.forall"}):
        frame = view.at(**state)
        assert frame.error is None
        assert "are wrong." not in repr(frame) or Shown(frame).has_wrong_cells


@pytest.mark.parametrize(
    ("view", "state", "message"),
    [
        (TileView("func.func @f() { return }"), {}, "nothing to tile"),
        (TileView(TWICE, target="%nothing"), {}, "has no op '%nothing'"),
        (TileView(TWICE, fuse=["%nothing"]), {}, "has no op '%nothing'"),
        (TileView(TWICE, sizes=[2, -2]), {}, "cannot be tiled by -2"),
        (TileView(TWICE, sizes=[2, 2, 2, 2]), {}, "too many tiles"),
        (TileView(TWICE, sizes=[2.5]), {}, "whole numbers"),
        (TileView(TWICE), {"source": TWICE.replace("%A,", "%X,")}, "<program>:5:"),
        (TileView(OTHERS["large"]), {"i": 1, "j": 1}, "40,000 tiles"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_problem_is_shown_in_place_of_the_picture(view, state, message):
    assert message in str(view.at(**state).error)


def test_a_page_has_every_state():
    recording = record(TileView(TWICE, controls=["sizes", "rule"]))
    assert recording.complete
    assert not any(frame.error for frame in recording.frames)
    assert options(recording.frames[0], "i") == ["2", "3", "4"]


def test_a_named_op_can_be_marked_although_it_has_an_unwritten_body():
    module = mlirlab.parse(MATMUL)
    for written in (False, True):
        marks = dict.fromkeys(named(module, "linalg.matmul"), "good")
        assert "[✓] %r = linalg.matmul" in repr(panels.listing(module, marks=marks, written=written))
