"""What is alive at the peak, where the picture has no room to name it all."""

import pytest

import mlirlab
from mlirlab_widgets import MemoryTimeline


@pytest.mark.parametrize(("buffers", "is_listed"), [(3, False), (20, True)])
def test_the_list_is_there_when_the_picture_leaves_names_out(buffers, is_listed):
    names, types = [f"%f{n}" for n in range(buffers)], [f"tensor<{n + 1}xf32>" for n in range(buffers)]
    lines = [f"func.func @main(%x: f32) -> ({', '.join(types)}) {{"]
    for n, type in enumerate(types):
        lines.append(f"%e{n} = tensor.empty() : {type}")
        lines.append(f"%f{n} = linalg.fill ins(%x : f32) outs(%e{n} : {type}) -> {type}")
    lines.append(f"return {', '.join(names)} : {', '.join(types)} }}")
    shown = repr(MemoryTimeline(mlirlab.parse("\n".join(lines))).at())
    assert ("%e0 | 4 bytes, line 2" in shown) == is_listed
