"""The line of the model that each cost comes from."""

import json

import pytest

import mlirlab
from mlirlab.cli.main import main
from mlirlab.syntax import print_op
from mlirlab.syntax.frames import own_frame
from mlirlab_widgets.pages import report
from mlirlab_widgets.panels import Panel
from mlirlab_widgets.views.workbench import Workbench

MODEL = """!m = tensor<4x4xf32>
#torch = loc("/env/site-packages/torch/nn/modules/linear.py":134:0)
func.func @main(%a: !m, %x: f32) -> (!m, !m, !m) {
  %empty = tensor.empty() : !m loc(unknown)
  %same = linalg.fill ins(%x : f32) outs(%empty : !m) -> !m loc("net.py":5:0)
  %p = linalg.matmul ins(%a, %a : !m, !m) outs(%same : !m) -> !m loc(callsite(#torch at #first))
  %q = linalg.matmul ins(%p, %a : !m, !m) outs(%same : !m) -> !m loc(callsite(#torch at #first))
  %r = linalg.matmul ins(%q, %a : !m, !m) outs(%same : !m) -> !m loc(callsite(#torch at "net.py":8:2))
  return %p, %q, %r : !m, !m, !m loc("net.py":9:0)
} loc("net.py":4:0)
#first = loc("net.py":7:0)
"""


@pytest.fixture
def command(tmp_path, capfd):
    def run(name, text, *flags):
        (tmp_path / "model.mlir").write_text(text)
        assert main([name, str(tmp_path / "model.mlir"), *map(str, flags)]) == 0
        return capfd.readouterr().out

    return run


@pytest.mark.parametrize(
    ("location", "frame"),
    [
        ('"jit(f)/dot"("f"("net.py":3:9 to :20))', "net.py:3"),
        ('fused["/site-packages/jax/_src/lax.py":1:1, "net.py":2:1]', "net.py:2"),
        ('callsite("/site-packages/gpt/model.py":5:0 at "net.py":6:0)', "net.py:6"),
        ('callsite(#torch at "/site-packages/gpt/model.py":5:0)', "/site-packages/gpt/model.py:5"),
        (r'callsite("C:\\Lib\\site-packages\\torch\\nn\\a.py":1:0 at "C:\\net.py":2:0)', r"C:\net.py:2"),
        (r'"a\0Ab\1B.py":1:0', "a\ufffdb\ufffd.py:1"),
        ("#circle", "None"),
        ("unknown", "None"),
    ],
)
def test_the_users_own_frame_comes_first(location, frame):
    head = '#torch = loc("/site-packages/torch/nn/a.py":1:0)\n#circle = loc(fused[#circle])\n'
    module = mlirlab.parse(f"{head}%x = arith.constant 1 : i32 loc({location})")
    assert str(own_frame(module.body.ops[0])) == frame


def test_text_and_data_name_the_line_and_group_by_it(command):
    assert "from:        net.py:7" in command("explain", MODEL)
    assert "net.py:7: 2 copies (128 bytes)" in command("explain", MODEL, "--group-by", "source")
    data = json.loads(command("explain", MODEL, "--json"))
    assert data["copies"][0]["location"] == {"file": "net.py", "line": 7, "column": 0}
    assert [frame["line"] for frame in data["copies"][0]["frames"]] == [134, 7]
    assert data["sources"] == [
        {"file": "net.py", "line": 7, "copied": 128, "allocated": 128},
        {"file": "net.py", "line": 8, "copied": 0, "allocated": 64},
    ]


def test_a_report_stands_alone_and_keeps_a_file_name_as_text(monkeypatch):
    def unpacked(title, *parts):
        return str([(part if isinstance(part, Panel) else part.at().panel).data() for part in parts])

    monkeypatch.setattr(report, "page", unpacked)
    account = mlirlab.account(mlirlab.parse(MODEL.replace("net.py", "<b>net</b>.py")))
    page = report.report("Copies", [("", account, account, [])])
    for words in ("An operand is in place unless", "by line of the model", "&lt;b&gt;net&lt;/b&gt;.py:7"):
        assert words in page
    for words in ("file://", "<b>net", ".ipynb"):
        assert words not in page


def test_all_that_is_alive_at_the_peak_can_be_listed(command):
    listed = command("explain", MODEL, "--all").partition("Alive at the peak:\n")[2].partition("\n\n")[0]
    assert len(listed.splitlines()) == 3
    assert "copy of %same: 64 bytes, line 6 (net.py:7)" in listed
    assert "64 bytes, line 6 (net.py:7)" in str(Workbench({"one": MODEL}).at().panel.data())


def test_every_op_has_a_location_after_each_transformation():
    module = mlirlab.parse(MODEL.replace("loc(unknown)", 'loc("net.py":5:0)'))
    tiled = mlirlab.tile(module, "linalg.matmul", [2, 2]).module
    fused = mlirlab.fuse(module, "linalg.matmul", [2, 2], producers=["linalg.fill"]).module
    buffers = mlirlab.bufferize(tiled).module
    for result in (tiled, fused, buffers, mlirlab.canonicalize(buffers).module, mlirlab.fix(module).module):
        again = mlirlab.parse(print_op(result, locations=True))
        assert all(own_frame(op) for function in again.body.ops for op in function.walk())
        lines = {own_frame(op).line for op in again.walk() if op.name == "linalg.matmul"}
        assert lines == {7, 8}


def test_opt_prints_locations_that_real_mlir_reads(command, mlir_opt):
    text = command("opt", MODEL, "--one-shot-bufferize", "--mlir-print-debuginfo")
    module = mlir_opt().bring_in(mlirlab.ir.Source(text))
    assert {str(own_frame(op)) for op in module.walk() if op.name == "memref.copy"} == {"net.py:7"}


def test_the_result_in_the_page_has_every_fix_and_the_locations():
    two_fixes = f"""{MODEL}
    func.func @late(%t: tensor<4xi32> {{bufferization.writable = true}}, %x: i32, %i: index)
      -> (tensor<4xi32>, i32) {{
      %new = tensor.insert %x into %t[%i] : tensor<4xi32>
      %old = tensor.extract %t[%i] : tensor<4xi32>
      return %new, %old : tensor<4xi32>, i32 }}"""
    result = mlirlab.parse(Workbench({"one": MODEL}).at(tool="fix", source=two_fixes).result)
    assert mlirlab.account(result).copies == []
    assert {own_frame(op).line for op in result.walk() if op.name == "linalg.matmul"} == {7, 8}
