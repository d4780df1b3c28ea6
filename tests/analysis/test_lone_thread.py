"""A loop with one thread may use a shared output directly, if it inserts all of it."""

import pytest

import mlirlab


def program(threads, size, columns="4"):
    inserted = "%piece" if size == 2 else "%sum"
    return mlirlab.parse(f"""!part = tensor<{columns}xf32>
    !piece = tensor<{"?" if size == "%n" else size}xf32>
    func.func @main(%a: tensor<8xf32>, %x: f32) -> !part {{
      %n = arith.constant 4 : index
      %init = tensor.extract_slice %a[0] [{"%n" if columns == "?" else 4}] [1] : tensor<8xf32> to !part
      %r = scf.forall (%i) in ({threads}) shared_outs(%o = %init) -> !part {{
        %sum = linalg.add ins(%o, %o : !part, !part) outs(%o : !part) -> !part
        %piece = tensor.extract_slice %sum[0] [{size}] [1] : !part to !piece
        scf.forall.in_parallel {{
          tensor.parallel_insert_slice {inserted} into %o[0] [{size}] [1] : !piece into !part
        }}
      }}
      return %r : !part
    }}""")


@pytest.mark.parametrize(
    ("threads", "size", "columns", "is_safe"),
    [(1, 4, "4", True), (1, "%n", "?", True), (1, 2, "4", False), (1, 2, "?", False), (2, 4, "4", False)],
)
def test_only_then_is_mlir_not_said_to_miscompile_it(threads, size, columns, is_safe):
    module = program(threads, size, columns)
    assert (not mlirlab.bufferize(module, 22).warnings) == is_safe
    if threads == 1:
        assert mlirlab.check(module, mlirlab.bufferize(module).module).ok
