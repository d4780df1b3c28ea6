from pathlib import Path
from xml.etree import ElementTree

import pytest

import mlirlab
from mlirlab.cli.main import main

PROGRAM = "func.func @main(%x: i32) -> i32 {\n  %y = arith.addi %x, %x : i32\n  return %y : i32\n}\n"


@pytest.fixture(autouse=True)
def program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.mlir").write_text(PROGRAM, encoding="utf-16")


@pytest.mark.parametrize(
    ("name", "start"), [("a.svg", b"<svg"), ("a.PNG", b"\x89PNG"), ("a.dot", b"digraph")]
)
def test_the_ending_picks_the_format(tmp_path, name, start):
    assert main(["draw", "in.mlir", "-o", name]) == 0
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_view_with_a_focus_on_standard_output(capsys):
    assert main(["draw", "in.mlir", "--view", "dominance", "--focus", "2", "--format", "dot"]) == 0
    assert "◆ %y = arith.addi" in capsys.readouterr().out


def test_an_unknown_ending_is_refused(tmp_path, capsys):
    assert main(["draw", "in.mlir", "-o", "a.jpg"]) == 1
    assert ".svg, .png or .dot" in capsys.readouterr().err
    assert not (tmp_path / "a.jpg").exists()


def test_a_bad_program_leaves_the_old_picture(tmp_path, capsys):
    (tmp_path / "in.mlir").write_text(PROGRAM.replace("return %y", "return %z"))
    (tmp_path / "a.svg").write_text("old")
    assert main(["draw", "in.mlir", "-o", "a.svg"]) == 1
    assert capsys.readouterr().err.startswith("in.mlir:3:10: error:")
    assert (tmp_path / "a.svg").read_text() == "old"


@pytest.mark.parametrize("flags", [[], ["--step", "1"], ["--animate"], ["--version", "as written"]])
def test_a_scene_is_the_one_that_python_draws(capsys, flags):
    text = """func.func @main(%t: tensor<2xi32>, %x: i32) -> tensor<2xi32> {
      %c1 = arith.constant 1 : index
      %r = tensor.insert %x into %t[%c1] : tensor<2xi32>
      return %r : tensor<2xi32>
    }"""
    Path("scene.mlir").write_text(text)
    options = {"--step": {"step": 1}, "--animate": {"animated": True}, "--version": {"version": "as written"}}
    assert main(["draw", "scene.mlir", "--view", "scene", *flags]) == 0
    assert (
        capsys.readouterr().out
        == mlirlab.draw(mlirlab.parse(text), "scene", **(options[flags[0]] if flags else {})).svg
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--view", "scene", "-o", "a.png"], "only be written as SVG"),
        (["--view", "scene", "--focus", "%y"], "do not apply to --view scene"),
        (["--step", "0"], "apply only to --view scene"),
    ],
)
def test_an_option_of_another_view_is_refused(capsys, flags, message):
    assert main(["draw", "in.mlir", *flags]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("view", ["ops", "dominance", "aliasing", "memory", "scene"])
def test_a_name_with_control_characters_gives_valid_xml(tmp_path, view):
    (tmp_path / "odd.mlir").write_text(r"""
    func.func @"a\01\1B\00\FF\EF\BF\BEb"(%t: tensor<2xi32>, %x: i32) -> (tensor<2xi32>, tensor<2xi32>) {
      %i = arith.constant 0 : index
      %u = tensor.insert %x into %t[%i] : tensor<2xi32> loc("n\02me")
      return %t, %u : tensor<2xi32>, tensor<2xi32>
    }""")
    assert main(["draw", str(tmp_path / "odd.mlir"), "--view", view, "-o", str(tmp_path / "odd.svg")]) == 0
    assert ElementTree.parse(tmp_path / "odd.svg").getroot().tag.endswith("svg")
