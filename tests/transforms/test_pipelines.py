"""Scripts and flags that run whole passes, beside real MLIR."""

import numpy as np
import pytest

import mlirlab
from mlirlab.cli.main import main
from mlirlab.ir import Source

ANY = "!transform.any_op"
ONE = f"({ANY}) -> {ANY}"
MATMUL = """
func.func @main(%a: tensor<8x4xf32>, %b: tensor<4x8xf32>, %out: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%out : tensor<8x8xf32>) -> tensor<8x8xf32>
  %r = linalg.matmul ins(%a, %b : tensor<8x4xf32>, tensor<4x8xf32>)
                    outs(%init : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %r : tensor<8x8xf32>
}"""
TO_GPU = f"""{MATMUL}
module attributes {{transform.with_named_sequence}} {{
  transform.named_sequence @tidy(%f: {ANY} {{transform.readonly}}) {{
    transform.apply_patterns to %f {{ transform.apply_patterns.canonicalization }} : {ANY}
    transform.apply_cse to %f : {ANY}
    transform.yield
  }}
  transform.named_sequence @__transform_main(%root: {ANY} {{transform.consumed}}) {{
    %matmul = transform.structured.match ops{{["linalg.matmul"]}} in %root : {ONE}
    %fill = transform.get_producer_of_operand %matmul[2] : {ONE}
    %tile, %blocks = transform.structured.tile_using_forall %matmul tile_sizes [4, 4]
        (mapping = [#gpu.block<y>, #gpu.block<x>]) : ({ANY}) -> ({ANY}, {ANY})
    %fused, %loop = transform.structured.fuse_into_containing_op %fill into %blocks
        : ({ANY}, {ANY}) -> ({ANY}, {ANY})
    %host = transform.get_parent_op %tile {{isolated_from_above}} : {ONE}
    %both = transform.merge_handles %fused, %tile : {ANY}
    transform.foreach %both : {ANY} {{
    ^bb0(%op: {ANY}):
      %generic = transform.structured.generalize %op : {ONE}
      %part, %threads = transform.structured.tile_using_forall %generic num_threads [2, 2]
          (mapping = [#gpu.thread<y>, #gpu.thread<x>]) : ({ANY}) -> ({ANY}, {ANY})
    }}
    transform.include @tidy failures(propagate) (%host) : ({ANY}) -> ()
    %buffers = transform.bufferization.one_shot_bufferize layout{{IdentityLayoutMap}} %root
        {{bufferize_function_boundaries = true}} : {ONE}
    %function = transform.structured.match ops{{["func.func"]}} in %buffers : {ONE}
    transform.include @tidy failures(propagate) (%function) : ({ANY}) -> ()
    transform.include @tidy failures(propagate) (%function) : ({ANY}) -> ()
    %launch = transform.gpu.map_forall_to_blocks %function generate_gpu_launch : {ONE}
    %old = transform.cast %launch : {ANY} to !pdl.operation
    %done = transform.gpu.map_nested_forall_to_threads %old block_dims = [4, 2, 1] : (!pdl.operation) -> {ANY}
    transform.yield
  }}
}}"""


def counts(module, *names):
    return [sum(op.name == name for op in module.walk()) for name in names]


def test_one_script_goes_from_tensors_to_a_kernel(mlir_opt):
    module = mlirlab.parse(TO_GPU)
    ours, real = (
        mlirlab.apply_script(module, 22),
        mlirlab.parse(mlir_opt().run(Source(TO_GPU), "--transform-interpreter")),
    )
    names = (
        "gpu.launch",
        "gpu.barrier",
        "scf.if",
        "scf.forall",
        "linalg.generic",
        "memref.alloc",
        "memref.copy",
    )
    assert counts(ours.module, *names) == counts(real, *names) == [1, 2, 2, 0, 2, 0, 0]
    assert not ours.warnings
    assert ours.steps[-1].after == str(ours.module) == str(mlirlab.apply_script(module).module)
    assert mlirlab.check(module, ours.module).ok
    assert mlirlab.check(module, real).ok
    mlir_opt().run(Source(str(ours.module)))


def test_release_22_lets_every_thread_run_the_blocks_code_and_warns():
    text = TO_GPU.replace("merge_handles %fused, %tile", "merge_handles %tile")
    assert mlirlab.check(mlirlab.parse(text), mlirlab.apply_script(mlirlab.parse(text)).module).ok
    result = mlirlab.apply_script(mlirlab.parse(text), 22)
    assert "every thread now runs it" in result.warnings[0].message
    assert mlirlab.races(result.module, "main", np.ones((8, 4)), np.ones((4, 8)), np.ones((8, 8), np.float32))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[4, 2, 1]", "[1, 2, 1]", r"needs \[2, 2, 1\] threads"),
        (" generate_gpu_launch", "", "is not a gpu.launch"),
        ("%matmul[2]", "%matmul[0]", "could not find a producer"),
        ("propagate) (%host)", "propagate) (%root)", "cannot apply transform to itself"),
    ],
)
def test_both_refuse(old, new, words, mlir_opt):
    text = TO_GPU.replace(old, new)
    with pytest.raises(mlirlab.Error, match=words):
        mlirlab.apply_script(mlirlab.parse(text))
    with pytest.raises(mlirlab.Error, match="says"):
        mlir_opt().run(Source(text), "--transform-interpreter")


ELSEWHERE = """
func.func @main(%a: tensor<4xf32>, %big: tensor<12xf32>, %m: memref<4xf32>) -> tensor<12xf32> {
  %e = tensor.empty() : tensor<4xf32>
  %sum = linalg.add ins(%a, %a : tensor<4xf32>, tensor<4xf32>) outs(%e : tensor<4xf32>) -> tensor<4xf32>
  %r = tensor.insert_slice %sum into %big[4] [4] [1] : tensor<4xf32> into tensor<12xf32>
  %f = tensor.empty() : tensor<4xf32>
  %exp = linalg.exp ins(%a : tensor<4xf32>) outs(%f : tensor<4xf32>) -> tensor<4xf32>
  bufferization.materialize_in_destination %exp in restrict writable %m : (tensor<4xf32>, memref<4xf32>) -> ()
  return %r : tensor<12xf32>
}"""


@pytest.mark.parametrize(
    "options", ["", "analysis-heuristic=bottom-up buffer-alignment=16", "analysis-heuristic=top-down"]
)
def test_a_pipeline(options, tmp_path, capfd, mlir_opt):
    (path := tmp_path / "in.mlir").write_text(ELSEWHERE)
    bufferize = f"one-shot-bufferize{{bufferize-function-boundaries {options}}}"
    flag = f"--pass-pipeline=builtin.module(eliminate-empty-tensors,{bufferize},func.func(cse,canonicalize))"
    assert main(["opt", str(path), flag, "--mlir-print-ir-after-all"]) == 0
    out, dumps = capfd.readouterr()
    names = "memref.alloc", "memref.copy"
    assert counts(mlirlab.parse(out), *names) == counts(
        mlirlab.parse(mlir_opt().run(Source(ELSEWHERE), flag)), *names
    )
    assert mlirlab.check(mlirlab.parse(ELSEWHERE), mlirlab.parse(out)).ok
    assert dumps.count("IR Dump After") == 4
    assert str(mlirlab.parse(dumps)).strip() == out.strip()


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--one-shot-bufferize=dump-alias-sets", "unsupported"),
        ("--one-shot-bufferize=dump-aliases", "has no option"),
        ("--canonicalize=top-down=false", "unsupported"),
        ("--convert-linalg-to-loops", "unsupported"),
        ("--pass-pipeline=builtin.module(cse", "never closed"),
        ("--transform-interpreter=entry-point=other", "with name: other"),
    ],
)
def test_what_we_lack_is_called_unsupported(flag, words, tmp_path, capfd):
    (path := tmp_path / "in.mlir").write_text(MATMUL)
    assert main(["opt", str(path), flag]) == 1
    assert words in capfd.readouterr().err


def test_only_expected_diagnostics_count_if_asked(tmp_path):
    (path := tmp_path / "in.mlir").write_text("return")
    assert [main(["opt", str(path), f"--verify-diagnostics{how}"]) for how in ("", "=only-expected")] == [
        1,
        0,
    ]
