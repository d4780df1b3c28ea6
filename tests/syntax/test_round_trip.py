"""What we print is the program that we read, to ourselves and to real MLIR."""

import pytest

import mlirlab
from mlirlab.ir import Source
from mlirlab.syntax import print_op
from mlirlab.syntax.pieces import programs
from mlirlab.tools.random_programs.tensors import tensor_program
from support.corpus import FILES

TEXTS = {name: path.read_text() for name, path in FILES.items()}
TEXTS |= {f"seed {seed}": tensor_program(seed) for seed in range(6)}
CURRENT = [name for name in TEXTS if not name.endswith((".15.mlir", ".16.mlir"))]


@pytest.mark.parametrize("name", TEXTS)
def test_printing_and_reading_changes_nothing(name):
    for module in map(mlirlab.parse, programs(Source(TEXTS[name]))):
        assert str(mlirlab.parse(str(module))) == str(module)
        generic = print_op(module, generic=True)
        assert print_op(mlirlab.parse(generic), generic=True) == generic


@pytest.mark.parametrize("name", CURRENT)
def test_real_mlir_reads_the_same_program(name, mlir_opt):
    def as_real(text):
        return mlir_opt().run(Source(text), "--mlir-print-op-generic")

    for source in programs(Source(TEXTS[name])):
        module, expected = mlirlab.parse(source), as_real(source.text)
        assert as_real(str(module)) == expected
        assert as_real(print_op(module, generic=True)) == expected
        assert as_real(str(mlirlab.parse(expected))) == expected


def test_unknown_things_pass_through_whole():
    printed = str(mlirlab.parse(TEXTS["syntax/unknown.mlir"]))
    for piece in ('!toy.thing<"a>b", [1, 2]>', "<{kind = #toy.kind<odd>}>", "^inner(%y: i32)", "%a, %b ="):
        assert piece in printed
