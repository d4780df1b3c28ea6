"""Advice for what costs most in models and in tiled loops. Real MLIR is the judge of each effect."""

import pytest

import mlirlab
from mlirlab.tools import explanation
from mlirlab.tools.account.causes import FROM_CONSTANTS
from mlirlab.tools.real.opinion import real_count
from support.differential import with_permission

SAME = "affine_map<(i, j) -> (i, j)>"


def pointwise(result, op, source, destination):
    return f"""{result} = linalg.generic {{indexing_maps = [{SAME}, {SAME}],
      iterator_types = ["parallel", "parallel"]}} ins({source} : !tile) outs({destination} : !tile) {{
      ^bb0(%e: f32, %old: f32):
        %new = {op} %e, %half : f32
        linalg.yield %new : f32 }} -> !tile"""


def layer(body, threads=False, before=""):
    """`body` makes `%last`, which goes into rows `%row` of the block argument `%so_far`."""
    slice = "%so_far[%row, 0] [2, 4] [1, 1] : !tile into !t"
    if threads:
        head = "scf.forall (%i) in (4) shared_outs(%so_far = %out) -> !t"
        end = f"scf.forall.in_parallel {{ tensor.parallel_insert_slice %last into {slice} }}"
    else:
        head = "scf.for %i = %c0 to %c4 step %c1 iter_args(%so_far = %out) -> !t"
        end = f"%next = tensor.insert_slice %last into {slice}\n scf.yield %next : !t"
    constants = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 4))
    return mlirlab.parse(f"""!t = tensor<8x4xf32>
    !tile = tensor<2x4xf32>
    func.func @main(%a: !t, %b: tensor<4x4xf32>, %out: !t) -> !t {{
      {constants}
      %half = arith.constant 0.5 : f32
      %scratch = tensor.empty() : !t
      {before}
      %r = {head} {{
        %first = affine.apply affine_map<(i) -> (2 * i)>(%i)
        %rows = tensor.extract_slice %a[%first, 0] [2, 4] [1, 1] : !t to !tile
        {body}
        {end} }}
      return %r : !t }}""")


def tile_of(name, tensor, row="%first"):
    return f"{name} = tensor.extract_slice {tensor}[{row}, 0] [2, 4] [1, 1] : !t to !tile"


MATMUL = "%product = linalg.matmul ins(%rows, %b : !tile, tensor<4x4xf32>) outs({} : !tile) -> !tile"
FILL = "%filled = linalg.fill ins(%half : f32) outs(%start : !tile) -> !tile"
OWN_TILE = "%row = affine.apply affine_map<(i) -> (2 * i)>(%i)\n" + tile_of("%own", "%so_far", "%row")
CHAINS = {
    "from the init": [tile_of("%start", "%out"), MATMUL.format("%start")],
    "from a fill of the init": [tile_of("%start", "%out"), FILL, MATMUL.format("%filled")],
    "from a fill of another tensor": [tile_of("%start", "%scratch"), FILL, MATMUL.format("%filled")],
}


def left(module, mlir_opt):
    return tuple(real_count(mlirlab.analyze(module, 22), mlir_opt()).values())


@pytest.mark.parametrize("threads", [False, True])
@pytest.mark.parametrize("start", CHAINS)
def test_a_fused_chain_comes_to_work_in_one_slice(start, threads, mlir_opt):
    bias, relu = ("%sum", "arith.addf", "%product", "%start"), ("%last", "arith.maximumf", "%sum", "%own")
    module = layer("\n".join([*CHAINS[start], pointwise(*bias), OWN_TILE, pointwise(*relu)]), threads)
    fixed = mlirlab.fix(with_permission(module)).module
    assert left(module, mlir_opt) != (0, 0)
    assert left(fixed, mlir_opt) == (0, 0)
    assert mlirlab.check(module, mlirlab.bufferize(fixed, 22).module)


def test_the_producers_that_fusion_leaves_behind_are_removed(mlir_opt):
    lines = [tile_of("%unused", "%whole"), OWN_TILE, MATMUL.format("%own").replace("%product", "%last")]
    whole = "%whole = linalg.matmul ins(%a, %b : !t, tensor<4x4xf32>) outs(%out : !t) -> !t"
    module = with_permission(layer("\n".join(lines), before=whole))
    assert left(module, mlir_opt) != (0, 0)
    assert left(mlirlab.fix(module).module, mlir_opt) == (0, 0)


def test_a_chain_that_starts_from_another_tile_keeps_its_result():
    lines = [tile_of("%start", "%out", "0"), MATMUL.format("%start"), OWN_TILE]
    module = layer("\n".join([*lines, pointwise("%last", "arith.addf", "%product", "%own")]))
    fixes = mlirlab.fix(with_permission(module)).evidence
    assert not any("whole chain" in title for title in (*fixes.unhelpful, *map(repr, fixes.trials)))


def with_scratch(row):
    square = "%last = linalg.matmul ins(%filled, %b : !tile, tensor<4x4xf32>) outs(%own : !tile) -> !tile"
    return layer("\n".join([tile_of("%start", "%a", row), FILL, OWN_TILE, square]), threads=True)


def test_an_outside_tensor_whose_slices_the_threads_write_becomes_a_shared_output(mlir_opt):
    module = with_scratch("%first")
    fixed = mlirlab.fix(with_permission(module))
    assert fixed.evidence.trials[0].rewrite.title == "Make the outside tensor a shared output"
    assert (left(module, mlir_opt), left(fixed.module, mlir_opt)) == ((0, 1), (0, 0))
    assert mlirlab.check(module, mlirlab.bufferize(fixed.module, 22).module)


def test_threads_that_write_the_same_slice_do_not_share_it():
    fixes = mlirlab.fix(with_permission(with_scratch("0"))).evidence
    assert not any("shared output" in title for title in (*fixes.unhelpful, *map(repr, fixes.trials)))


WEIGHTS = """!m = tensor<2x3xf32>
!w = tensor<3x2xf32>
func.func @main(%x: !m, %out: tensor<2x2xf32>, %xs: tensor<4x2x3xf32>, %outs: tensor<4x2x2xf32>) -> RESULT {
  %w = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : !m
  %empty = tensor.empty() : !w
  %t = linalg.transpose ins(%w : !m) outs(%empty : !w) permutation = [1, 0]
  BODY
  return %r : RESULT
}"""
READERS = {
    "tensor<2x2xf32>": "%r = linalg.matmul ins(%x, %t : !m, !w) outs(%out : RESULT) -> RESULT",
    "tensor<4x2x2xf32>": """%more = tensor.empty() : tensor<4x3x2xf32>
      %each = linalg.generic {indexing_maps = [affine_map<(b, i, j) -> (i, j)>,
        affine_map<(b, i, j) -> (b, i, j)>], iterator_types = ["parallel", "parallel", "parallel"]}
        ins(%t : !w) outs(%more : tensor<4x3x2xf32>) {
      ^bb0(%e: f32, %old: f32):
        linalg.yield %e : f32 } -> tensor<4x3x2xf32>
      %r = linalg.batch_matmul ins(%xs, %each : tensor<4x2x3xf32>, tensor<4x3x2xf32>)
        outs(%outs : RESULT) -> RESULT""",
}


@pytest.mark.parametrize("result", READERS)
def test_a_transposed_weight_is_named_and_then_read_as_it_is_stored(result, mlir_opt):
    module = mlirlab.parse(WEIGHTS.replace("BODY", READERS[result]).replace("RESULT", result))
    first = mlirlab.account(module).allocations[0]
    assert first.cause == FROM_CONSTANTS
    assert first.reason.startswith("linalg.transpose on line 6 computes this from the constant %w")
    fixed = mlirlab.fix(module).module
    assert left(fixed, mlir_opt) == (0, 0)
    assert mlirlab.check(module, fixed)
    assert "indexing_maps=" not in str(mlirlab.fix(module, 16).module)


def explained(text):
    return " ".join(" ".join(explanation.explain(mlirlab.account(mlirlab.parse(text)))).split())


FLATTEN = """func.func @main(%t: tensor<2x4xf32>, %i: index) -> f32 {
  %flat = tensor.collapse_shape %t [[0, 1]] : tensor<2x4xf32> into tensor<8xf32>
  %x = tensor.extract %flat[%i] : tensor<8xf32>
  return %x : f32
}"""


@pytest.mark.parametrize("small", [True, False])
def test_the_identity_layout_is_tried_against_a_copy_for_a_layout(small, monkeypatch, mlir_opt):
    monkeypatch.setattr(explanation, "is_small", lambda account: small)
    text = explained(FLATTEN)
    assert "function-boundary-type-conversion=identity-layout-map" in text
    assert "copies 1 → 0" in text
    analysis = mlirlab.analyze(
        mlirlab.parse(FLATTEN), function_boundary_type_conversion="identity-layout-map"
    )
    assert real_count(analysis, mlir_opt())["copies"] == 0


def test_empty_tensor_elimination_is_tried():
    text = explained("""func.func @main(%t: tensor<8xf32>, %x: f32) -> tensor<8xf32> {
      %empty = tensor.empty() : tensor<4xf32>
      %part = linalg.fill ins(%x : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
      %r = tensor.insert_slice %part into %t[2] [4] [1] : tensor<4xf32> into tensor<8xf32>
      return %r : tensor<8xf32> }""")
    effect = text.partition("pipeline: Run --eliminate-empty-tensors")[2]
    assert "copies 1 → 0" in effect
    assert "bytes written 32 bytes → 16 bytes, peak 16 bytes → 0 bytes" in effect


def test_what_compilers_do_about_padding_is_marked_as_not_tried():
    text = explained("""func.func @main(%t: tensor<6xf32>, %x: f32) -> tensor<8xf32> {
      %r = tensor.pad %t low[1] high[1] { ^bb0(%i: index): tensor.yield %x : f32
      } : tensor<6xf32> to tensor<8xf32>
      return %r : tensor<8xf32> }""")
    assert "not tried: A padded tensor" in text


def test_fills_in_place_of_copies_are_said_to_gain_little():
    module = mlirlab.parse("""!m = tensor<4x4xf32>
    func.func @main(%a: !m, %x: f32) -> (!m, !m) {
      %empty = tensor.empty() : !m
      %same = linalg.fill ins(%x : f32) outs(%empty : !m) -> !m
      %p = linalg.matmul ins(%a, %a : !m, !m) outs(%same : !m) -> !m
      %q = linalg.matmul ins(%p, %a : !m, !m) outs(%same : !m) -> !m
      return %p, %q : !m, !m }""")
    said = repr(mlirlab.fix(module).evidence)
    assert "bytes written 256 bytes → 256 bytes, peak 128 bytes → 128 bytes" in said
    assert "This gains little" in said
