from pathlib import Path

import pytest

import mlirlab
from mlirlab import real
from mlirlab.cli.main import main
from mlirlab.ir import Source
from mlirlab_widgets import ConflictInspector, Explorer

PAD = Path(__file__).with_name("pad.txt")
"""It has ops that mlirlab does not know, in their custom form."""


@pytest.fixture
def installed(mlir_opt, monkeypatch):
    monkeypatch.setenv("MLIR_OPT", mlir_opt().path)


def test_names_and_lines_survive_the_way_in(mlir_opt):
    module = real.read(Source(PAD.read_text()), mlir_opt())
    lines = {repr(result): op.span.line for op in module.walk() for result in op.results}
    assert lines == {"%c": 3, "%u": 4, "%p": 5, "%low": 9, "%high": 9, "%old": 10}
    assert all(use.span.text == repr(use.value) for op in module.walk() for use in op.uses())


def test_if_both_refuse_both_say_why(mlir_opt):
    with pytest.raises(mlirlab.Error, match=r"(?s)nearest known op.*:2:3: note: mlir-opt 22 says"):
        real.read(Source("func.func @f() {\n  retrun\n}"), mlir_opt())


def test_each_release_finds_its_own_program(mlir_opt, monkeypatch):
    monkeypatch.setenv("MLIR_OPT", mlir_opt(16).path)
    assert (real.find(16), real.find(22)) == (mlir_opt(16), mlir_opt(22))


def test_without_mlir_opt_we_say_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("MLIR_OPT", raising=False)
    assert "mlir-22-tools" in repr(Explorer("", real=True).at(real=True))


@pytest.mark.usefixtures("installed")
def test_explain_brings_the_file_in_and_shows_both_answers(capfd):
    assert main(["explain", str(PAD)]) == 1
    assert "--real" in capfd.readouterr().err
    assert main(["explain", "--real", str(PAD)]) == 0
    out = capfd.readouterr().out
    for words in (
        "%t is copied for tensor.insert on line 4",
        "agrees on 3 of 4",
        "on line 5, it has %u in place",
    ):
        assert words in out


@pytest.mark.usefixtures("installed")
def test_the_widgets_do_so_too():
    inspector, explorer = ConflictInspector(PAD.read_text(), real=True), Explorer(PAD.read_text(), real=True)
    assert inspector.at().error
    assert "into [+]%t[%c]" in repr(inspector.at(real=True))
    assert "agrees on 3 of 4" in repr(inspector.at(real=True))
    assert not explorer.at(real=True).error
    assert "mlir-opt 22 accepts" in str(explorer.at(real=True).data())
