from pathlib import Path

import pytest

import mlirlab
from mlirlab.cli.main import main
from mlirlab.ir import Source
from mlirlab.syntax.scripts import without_script
from mlirlab.tools import real
from mlirlab.transforms.respell import spell
from mlirlab_widgets import ConflictInspector, Explorer
from support.corpus import FILES

UNKNOWN = Path(__file__).with_name("unknown.txt")
"""It has ops that mlirlab does not know, in their custom form."""


@pytest.fixture
def installed(mlir_opt, monkeypatch):
    monkeypatch.setenv("MLIR_OPT", mlir_opt().path)


def test_names_and_lines_survive_the_way_in(mlir_opt):
    module = real.read(Source(UNKNOWN.read_text()), mlir_opt())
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
    assert main(["explain", str(UNKNOWN)]) == 1
    assert "--real" in capfd.readouterr().err
    assert main(["explain", "--real", str(UNKNOWN)]) == 0
    out = capfd.readouterr().out
    for words in (
        "%t is copied for tensor.insert on line 4",
        "agrees on 3 of 5",
        "on line 5, it has %u in place",
    ):
        assert words in out


@pytest.mark.usefixtures("installed")
def test_the_widgets_do_so_too():
    inspector, explorer = (
        ConflictInspector(UNKNOWN.read_text(), real=True),
        Explorer(UNKNOWN.read_text(), real=True),
    )
    assert inspector.at().error
    assert "into [+]%t[%c]" in repr(inspector.at(real=True))
    assert "agrees on 3 of 5" in repr(inspector.at(real=True))
    assert not explorer.at(real=True).error
    assert "mlir-opt 22 accepts" in str(explorer.at(real=True).data())


IN_MLIR_19 = [name for name in FILES if name.startswith(("runtime/programs/", "analysis/cases/"))]
IN_MLIR_19.remove("runtime/programs/linear-indices.mlir")  # it has no affine.linearize_index


@pytest.mark.parametrize("name", IN_MLIR_19)
def test_mlir_19_reads_our_spelling_and_we_read_its(name, mlir_opt):
    module = mlirlab.parse(without_script(Source(FILES[name].read_text())))
    if any(op.name == "scf.foreach_thread" for op in module.walk()):
        module = mlirlab.capture(module).module
    old = Source(spell(module, 19))
    for back in (mlirlab.parse(mlir_opt(19).run(old)), mlir_opt(19).bring_in(old)):
        assert [op.attrs["kind"] for op in back.walk() if "atomic" in op.name] == [
            op.attrs["kind"] for op in module.walk() if "atomic" in op.name
        ]
        assert len(list(back.walk())) == len(list(module.walk()))


def test_a_numbered_release_is_found_and_a_wrong_path_is_refused(mlir_opt, monkeypatch, tmp_path):
    (tmp_path / "mlir-opt-19").symlink_to(mlir_opt(19).path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("MLIR_OPT", raising=False)
    assert real.find().release == 19
    monkeypatch.setenv("MLIR_OPT", "mlir-otp")
    with pytest.raises(mlirlab.Error, match="MLIR_OPT is set to 'mlir-otp'"):
        real.find()
