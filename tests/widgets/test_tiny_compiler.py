"""The compiler that "Write it yourself" builds in its own cells, judged by real MLIR."""

import re

import nbformat
import numpy as np
import pytest

import mlirlab
from mlirlab.classroom.course import lessons
from mlirlab.interfaces.options import Options
from mlirlab.ir import Source
from mlirlab.tools.random_programs.chains import script, transform
from support.lessons import run_lesson
from support.runner import real_outputs
from support.scenes import Shown

DECIDED, RUN = range(300), range(100)
"""The seeds of the programs that real MLIR analyses, and of those that it runs."""


@pytest.fixture(scope="module")
def tiny():
    return run_lesson("13")


def one_file(tiny, programs):
    return "\n".join(tiny.to_mlir(program, f"f{number}") for number, program in enumerate(programs))


def copied_by_real_mlir(opt, text):
    """For each function, the results of the ops that get a copy."""
    module = mlirlab.parse(text)
    decisions = opt.decisions(module, Options(allow_return_allocs_from_loops=True))
    copied = {use.op for use, in_place in decisions.items() if not in_place}
    return [{op.results[0].name for op in function.walk() if op in copied} for function in module.body.ops]


def copied_by(tiny, programs, repetitive):
    return [{op.result.name for op in tiny.analyze(program, repetitive)} for program in programs]


def test_it_has_at_most_500_lines_and_uses_mlirlab_only_to_judge_and_draw():
    (path,) = (lesson for lesson in lessons() if lesson.name.startswith("13"))
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    cells = [cell for cell in cells if not cell.id.startswith("answer-")]
    assert sum(len(cell.source.splitlines()) for cell in cells) < 500
    used = {name for cell in cells for name in re.findall(r"mlirlab\.(\w+)", cell.source)}
    assert used == {"parse", "run", "analyze", "Schedule"}


def test_it_decides_as_mlir_22_does_and_a_wrong_rule_does_not(tiny, mlir_opt):
    programs = [tiny.random_program(seed) for seed in DECIDED]
    theirs = copied_by_real_mlir(mlir_opt(22), one_file(tiny, programs))
    assert 0 < sum(map(bool, theirs)) < len(programs)
    assert copied_by(tiny, programs, tiny.REPETITIVE) == theirs
    for wrong in ["for"], ["forall"]:
        assert copied_by(tiny, programs, wrong) != theirs


def test_it_computes_what_mlir_22_does_and_a_wrong_rule_does_not(tiny):
    programs, inputs = [tiny.random_program(seed) for seed in RUN], (tiny.START, tiny.TENS)
    compiled = [tiny.compile_program(program, tiny.REPETITIVE) for program in programs]
    calls = [(f"f{seed}", inputs) for seed in RUN]
    for version in programs, compiled:
        text = one_file(tiny, version)
        theirs = [outputs[0].tolist() for outputs in real_outputs(text, mlirlab.parse(text), calls)]
        for ours in programs, compiled:
            assert [tiny.run(program, *inputs).tolist() for program in ours] == theirs
    assert [
        tiny.run(tiny.compile_program(program, ["for"]), *inputs).tolist() for program in programs
    ] != theirs


def test_its_first_two_bugs_are_those_of_mlir_15(tiny, mlir_opt):
    flag = "--one-shot-bufferize=bufferize-function-boundaries create-deallocs=0"
    theirs = mlirlab.parse(mlir_opt(15).run(Source(tiny.to_mlir(tiny.add_first)), flag))
    (result,) = mlirlab.run(theirs, "main", np.array(tiny.START))
    assert result.tolist() == tiny.run(tiny.old_loop, tiny.START).tolist() == [2, 4, 5, 6]
    for release, repetitive, copied in (15, ["for"], set()), (22, tiny.REPETITIVE, {"u"}):
        theirs = copied_by_real_mlir(mlir_opt(release), tiny.to_mlir(tiny.count_up))
        assert theirs == copied_by(tiny, [tiny.count_up], repetitive) == [copied]


def test_privatization_needs_shared_outputs(tiny):
    with pytest.raises(ValueError, match="a put cannot work on a copy"):
        tiny.analyze(tiny.add_first, tiny.REPETITIVE)


def test_it_tiles_as_mlir_22_does(tiny, mlir_opt):
    tiling = script(
        transform(["%op"], 'structured.match ops{["linalg.generic"]} in %root'),
        transform(["%tile", "%loop"], "structured.tile_using_for %op tile_sizes [2]"),
    )

    def sources(text, *flags):
        """Which ops define the tensor that the tile reads, and the one that its destination is a slice of."""
        module = mlirlab.parse(mlir_opt(22).run(Source(text), *flags, "--canonicalize"))
        source, destination = next(op for op in module.walk() if op.name == "linalg.generic").operands
        return source.owner.name, destination.producer.operands[0].owner.name

    theirs = sources(tiny.to_mlir(tiny.add_own_total) + tiling, "--transform-interpreter")
    assert sources(tiny.to_mlir(tiny.tile(tiny.add_own_total, tiny.destination_only))) == theirs
    assert sources(tiny.to_mlir(tiny.tile(tiny.add_own_total, tiny.every_use))) != theirs


def test_its_kernels_have_the_signatures_that_mlir_22_gives_them(tiny, mlir_opt):
    for program in tiny.doubling, tiny.with_attribution:
        outlined = mlirlab.parse(mlir_opt(22).run(Source(tiny.to_mlir(program)), "--gpu-kernel-outlining"))
        kernel = next(op for op in outlined.walk() if op.name == "gpu.func")
        ours = tiny.kernel_signature(program.body[-2])
        assert [str(value.type) for value in kernel.body.arguments] == [
            value.type for value in ours["parameters"] + ours["attributions"]
        ]
        assert ("workgroup(" in str(outlined)) == bool(ours["attributions"])


def test_each_figure_opens_on_a_wrong_value_and_its_switch_fixes_that(tiny):
    assert len(tiny.widgets) == 4
    for figure in tiny.widgets:
        shown = [Shown(figure.at(version=label)) for label in figure.versions]
        assert [each.has_wrong_cells for each in shown] == [True, False]
