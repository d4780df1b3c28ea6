"""The folded examples and the newer claims of the lessons, beside real MLIR."""

import itertools
import math
import re
import subprocess
from collections import Counter

import nbformat
import numpy as np
import pytest
from myst_parser.mdit_to_docutils.base import default_slugify

import mlirlab
from book.tools.terms import link_terms, taught_in, terms
from mlirlab.analysis.bufferization.rules import RULES
from mlirlab.classroom.course import lessons
from mlirlab.classroom.exercises.check_lines import file_check
from mlirlab.tools.random_programs.chains import script, transform
from mlirlab.transforms.respell import spell
from mlirlab_widgets import CheckLines, Examples, Explorer, Prediction
from mlirlab_widgets.core.programs import parsed, text_of
from support.lessons import run_lesson
from support.runner import real_outputs

REFUSED = {"How many arguments?"}
FOR_15 = {"thread_dim_mapping"}


def real(program, text, *flags):
    return subprocess.run([program, *flags], input=text, capture_output=True, text=True, check=False)


def op_counts(module):
    return Counter(op.name for op in module.walk() if op.name not in ("arith.constant", "memref.cast"))


def shown(lesson, kind):
    return [widget for widget in run_lesson(lesson).widgets if isinstance(widget, kind)]


@pytest.mark.parametrize("lesson", ["03", "04", "05", "06", "07", "08"])
def test_real_mlir_reads_each_example_and_makes_the_same_ops(tool, lesson):
    (widget,) = shown(lesson, Examples)
    for name, example in widget.examples.items():
        opt, text = tool("mlir-opt-15" if name in FOR_15 else "mlir-opt-22"), text_of(example.program)
        done = real(opt, text, *example.flags.split())
        assert bool(done.returncode) == (name in REFUSED), (name, done.stderr)
        assert ("error:" in repr(widget.at(topic=name, stage="after"))) == (name in REFUSED), name
        if example.passes:
            ours = example.result(parsed(text))
            assert set(example.marked) - {"memref.alloc", "memref.copy"} <= set(op_counts(ours)), name
        if example.flags:
            assert op_counts(ours) == op_counts(mlirlab.parse(done.stdout)), name


def test_the_examples_of_privatization_copy_where_they_say():
    places = {}
    for name, example in run_lesson("05").cases.items():
        ops = example.result(parsed(text_of(example.program))).walk()
        places[name] = [op.parent.name for op in ops if op.name == "memref.copy"]
    before, inside = "func.func", "scf.forall"
    assert list(places.values()) == [[inside, inside], [], [before], [before], [], [inside, inside], []]


def test_each_rule_has_an_example_that_needs_no_copy_and_uses_it():
    examples = run_lesson("04").harmless
    assert examples.keys() == {rule.name for rule in RULES if rule.sound}
    for name, example in examples.items():
        module = parsed(text_of(example.program))
        analysis = mlirlab.analyze(module)
        assert not analysis.copies, name
        assert name in {each.rule.name for use in analysis.by_use for each in analysis.clearances(use)}


def test_without_shared_outs_the_switch_copies_the_destination():
    lesson = run_lesson("05")
    copied = [
        [repr(copy.use.value) for copy in mlirlab.analyze(lesson.old_spelling, rules).copies]
        for rules in (15, lesson.with_fix, lesson.with_both)
    ]
    assert copied == [[], ["%slot", "%out"], []]


def test_real_16_frees_the_private_buffer_before_its_last_read(tool):
    text = spell(run_lesson("05").is_read, 16)
    flag = "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs"
    assert (
        "memref.copy %alloc," in real(tool("mlir-opt-16"), text, flag).stdout.partition("dealloc %alloc")[2]
    )


def test_real_15_lets_the_mirror_read_what_other_threads_write(tool):
    lesson, flag = run_lesson("03"), "--one-shot-bufferize=bufferize-function-boundaries"
    outputs = [
        real(tool("mlir-opt-15"), text_of(lesson.mirror), f"{flag} create-deallocs=0").stdout,
        real(tool("mlir-opt-22"), str(mlirlab.capture(lesson.mirror).module), flag).stdout,
    ]
    results = [mlirlab.run(mlirlab.parse(text), "main", np.arange(1, 5))[0].tolist() for text in outputs]
    assert results == [[5, 5, 8, 9], [5, 5, 5, 5]]


def test_an_argument_is_overwritten_only_with_function_boundaries(tool):
    text = text_of(run_lesson("04").harmless["same operand"].program)
    flags = "--one-shot-bufferize", "--one-shot-bufferize=bufferize-function-boundaries"
    assert [real(tool("mlir-opt-22"), text, flag).stdout.count("memref.copy") for flag in flags] == [1, 0]


@pytest.mark.parametrize(("release", "inserts", "copied"), [(16, 1, True), (16, 0, False), (22, 0, True)])
def test_when_a_loop_reads_its_shared_output(tool, release, inserts, copied):
    insert = "tensor.parallel_insert_slice %piece into %o[%i] [1] [1] : tensor<1xi32> into !t"
    module = mlirlab.parse(f"""!t = tensor<4xi32>
        func.func @main(%t: !t, %piece: tensor<1xi32>) -> (!t, !t) {{
          %r = scf.forall (%i) in (2) shared_outs(%o = %t) -> !t {{
            scf.forall.in_parallel {{ {insert * inserts} }}
          }}
          return %r, %t : !t, !t
        }}""")
    flag = "--one-shot-bufferize=bufferize-function-boundaries"
    if release == 16:
        flag += " allow-return-allocs"
    output = real(tool(f"mlir-opt-{release}"), spell(module, release), flag).stdout
    assert "memref.alloc" in output
    assert ("memref.copy %arg0" in output) == copied


def test_threads_that_share_a_reduction_get_it_right_on_buffers_when_run_in_turn():
    lesson = run_lesson("06")
    text = text_of(lesson.scripted).replace("num_threads [2]", "num_threads [0, 0, 2]")
    inputs = lesson.ones, lesson.ones, lesson.zeros
    ((on_buffers,),) = real_outputs(text, lesson.product, [("main", inputs)])
    (on_tensors,) = mlirlab.run(mlirlab.apply_script(mlirlab.parse(text), release=22).module, "main", *inputs)
    assert (on_tensors[0, 0], on_buffers[0, 0]) == (2, 4)


@pytest.mark.parametrize(
    ("op", "reads"),
    [
        ("matmul ins(%A, %B : !m, !m)", True),
        ("add ins(%A, %B : !m, !m)", False),
        ("fill ins(%x : f32)", False),
    ],
)
def test_a_matmul_starts_from_its_destination_and_an_add_or_a_fill_does_not(op, reads):
    lesson = run_lesson("06")
    text = text_of(lesson.product).replace("matmul ins(%A, %B : !m, !m)", op)
    text = text.replace("  %r =", "  %x = arith.constant 7.0 : f32\n  %r =")
    calls = [("main", (lesson.ones, lesson.ones, start)) for start in (lesson.zeros, lesson.ones)]
    (first,), (second,) = real_outputs(text, mlirlab.parse(text), calls)
    assert (first != second).any() == reads


def test_the_older_tiling_of_release_15_has_no_iter_args_bug(tool):
    twice = parsed(text_of(run_lesson("07").small).replace("4x4", "20x20"))
    tiled = real(tool("mlir-opt-15"), text_of(twice), "--linalg-tile=tile-sizes=10,20").stdout
    assert "iter_args" in tiled
    assert mlirlab.check(twice, mlirlab.parse(tiled), inputs=2).ok


def test_the_warning_about_cse_comes_after_the_question_about_it():
    widgets = run_lesson("11").widgets
    naming = [type(widget) for widget in widgets if "cse" in repr(widget)]
    assert naming[0] is Prediction


def test_the_shared_init_is_a_program_of_release_15(tool):
    assert real(tool("mlir-opt-15"), text_of(run_lesson("07").shared)).returncode == 0


def test_release_16_outlines_a_global_in_workgroup_memory(tool):
    flags = "--lower-affine", "--gpu-kernel-outlining", "--convert-gpu-to-nvvm"
    lesson = run_lesson("08")
    assert (
        "@tile() {addr_space = 3" in real(tool("mlir-opt-16"), text_of(lesson.with_a_global), *flags).stdout
    )
    assert mlirlab.check(lesson.reverse, lesson.with_a_global).ok


@pytest.mark.parametrize(
    ("off", "said"),
    [
        ({}, ["**0 of 16**", "No race", "Copy ops: **2**"]),
        ({"shared": False}, ["**0 of 16**", "No race", "Copy ops: **5**"]),
        ({"private": False}, ["race on `%bias`"]),
        ({"rewire": False}, ["**16 of 16**", "No race"]),
        ({"attributions": False}, ["No kernel"]),
    ],
)
def test_the_network_needs_each_change(off, said):
    frame = repr(run_lesson("09").FourChanges().at(**off))
    assert [words for words in said if words not in frame] == []


def test_the_capstones_script_runs_on_real_mlir(tool):
    lesson = run_lesson("09")
    flags = "--transform-interpreter", "--gpu-launch-sink-index-computations", "--gpu-kernel-outlining"
    theirs = real(tool("mlir-opt-22"), text_of(lesson.source) + lesson.script, *flags).stdout
    assert mlirlab.check(lesson.source, mlirlab.parse(theirs), inputs=2).ok
    assert (theirs.count("gpu.barrier"), theirs.count("memref.alloc")) == (1, 1)


def test_real_mlir_copies_the_model_as_the_lesson_says(tool):
    lesson, flags = run_lesson("11"), ("--one-shot-bufferize=bufferize-function-boundaries", "--cse")
    copies = [
        real(tool("mlir-opt-22"), str(module), *flags, "--canonicalize").stdout.count("memref.copy")
        for module in (lesson.model, lesson.fixed, lesson.merged)
    ]
    assert copies == [2, 1, 2]
    assert mlirlab.run(lesson.model, "main", lesson.x)[0][0].tolist() == [31, -79, 48, -58]


@pytest.mark.parametrize(
    ("flags", "freed", "peak"),
    [
        ("", 0, "2.3 kB"),
        ("--buffer-deallocation-pipeline", 6, "2.3 kB"),
        ("--buffer-deallocation-pipeline --optimize-allocation-liveness", 6, "1.9 kB"),
    ],
)
def test_who_frees_the_buffers_of_the_model(tool, flags, freed, peak):
    passes = f"--one-shot-bufferize=bufferize-function-boundaries --cse --canonicalize {flags}".split()
    module = mlirlab.parse(real(tool("mlir-opt-22"), str(run_lesson("11").model), *passes).stdout)
    changes = [
        4 * math.prod(op.result.type.shape) if op.results else -4 * math.prod(op.operands[0].type.shape)
        for op in module.walk()
        if op.name in ("memref.alloc", "memref.dealloc")
    ]
    assert (len(changes), f"{max(itertools.accumulate(changes)) / 1000:.1f} kB") == (7 + freed, peak)


def test_real_mlir_allocates_what_the_lesson_says_before_and_after_a_fix(tool):
    lesson, flags = run_lesson("11"), ("--one-shot-bufferize=bufferize-function-boundaries", "--canonicalize")
    text, kind = text_of(lesson.model), "tensor<16x8xf32>"
    (line,) = (line for line in text.splitlines() if line.lstrip().startswith("%5 = "))
    own = f"%e = tensor.empty() : {kind}\n%own = linalg.fill ins(%cst : f32) outs(%e : {kind}) -> {kind}\n"
    programs = text, str(lesson.fixed), text.replace(line, own + line.replace("outs(%2", "outs(%own"))
    outputs = [real(tool("mlir-opt-22"), program, *flags).stdout for program in programs]
    assert [output.count("memref.alloc") for output in outputs] == [7, 5, 6]


def test_bisect_blames_the_same_pass_in_our_dumps_and_in_real_ones(tool):
    lesson = run_lesson("11")
    flags = [f"--{flag}" for flag, _ in lesson.passes]
    flags[-1] += "=bufferize-function-boundaries"
    dumps = real(tool("mlir-opt-22"), str(lesson.with_script), *flags, "--mlir-print-ir-after-all").stderr
    for found in lesson.found, mlirlab.bisect(lesson.model, dumps, inputs=2):
        assert [suspect.flag for suspect in found.suspects] == ["transform-interpreter"]
    wrong = lesson.compiled != lesson.right
    assert (wrong[0].any(), wrong.any()) == (False, True)


def test_the_four_tests_of_the_testing_lesson():
    settings = [{}, {"bug": True}, {"rename": True}, {"bug": True, "rename": True}]
    passes = [
        ["test passes" in repr(widget.at(**state)) for state in settings]
        for widget in shown("12", CheckLines)
    ]
    assert passes == [
        [True] * 4,
        [True, False, False, False],
        [True, False, True, False],
        [False, True, False, True],
    ]


def test_one_word_turns_the_test_of_the_wrong_wiring_into_a_test_of_the_fix(tool):
    lesson = run_lesson("12")
    corrected = lesson.wrong_wiring.replace("slice %[[ITERARG]]", "slice %[[INIT]]")
    fusing = script(
        transform(["%op"], 'structured.match ops{["linalg.add"]} in %root'),
        transform(["%tile", "%loop"], "structured.fuse %op tile_sizes [2, 0]"),
    )
    theirs = real(
        tool("mlir-opt-22"), text_of(lesson.fill_then_add) + fusing, "--transform-interpreter"
    ).stdout
    old, new = (str(lesson.fused_by(release)(lesson.fill_then_add)) for release in (15, 16))
    assert [not file_check(corrected, output) for output in (old, new, theirs)] == [False, True, True]
    assert file_check(lesson.wrong_wiring, theirs)


def test_the_test_file_passes_on_real_mlir_and_fails_under_the_old_rule(tool):
    text = run_lesson("12").test_file
    assert file_check(text, real(tool("mlir-opt-22"), text, "--transform-interpreter").stdout) == ""
    assert file_check(text, str(mlirlab.apply_script(mlirlab.parse(text), 15).module))


@pytest.mark.parametrize(
    ("lesson", "answers"),
    [
        ("00", ["99", "Write, then read"]),
        ("11", ["The first", "2"]),
        ("12", ["One line is never searched for", "The pasted test"]),
    ],
)
def test_the_computed_answers_are_those_that_the_feedback_explains(lesson, answers):
    assert [question.answer for question in shown(lesson, Prediction)] == answers


@pytest.mark.parametrize("path", lessons(), ids=lambda path: path.stem)
def test_a_lesson_opens_with_its_goal(path):
    assert nbformat.read(path, 4).cells[0].source.split("\n\n")[1].startswith("**You will be able to**")


@pytest.mark.parametrize("path", lessons(), ids=lambda path: path.stem)
def test_a_lesson_shows_no_plumbing(path):
    cells = [
        cell for cell in nbformat.read(path, 4).cells if "remove-input" not in cell.metadata.get("tags", ())
    ]
    for words in "NBVAL", ".covered()", ".folded(", "In the lab, choose **Edit", "no difference in ":
        assert [cell.id for cell in cells if words in str(cell)] == [], words


def test_each_term_of_the_glossary_links_to_a_section_that_mentions_it():
    assert sorted(taught_in()) == sorted(terms())
    sections = {}
    for path in lessons():
        for cell in nbformat.read(path, 4).cells:
            for line in cell.source.splitlines():
                if cell.cell_type == "markdown" and re.match("#+ ", line):
                    section = sections.setdefault((path.stem, default_slugify(line.lstrip("# "))), [])
                section.append(line.lower())
    texts = {term: " ".join(sections[place]) for term, place in taught_in().items()}
    assert [term for term, text in texts.items() if term.lower()[:5] not in text] == []


def test_the_ordinary_sense_of_a_word_is_not_linked():
    ordinary = "We use it in place of the other, which uses less, and fold it away."
    assert link_terms(ordinary, set()) == ordinary
    assert link_terms("a **use** is **in place**", set()).count("{term}") == 2


def test_a_term_is_linked_once_and_never_in_code_headings_or_links():
    text = "## Tiles\n`tile` [a tile](x) Two tiles, a tile, a block argument, a block, a **block**."
    assert link_terms(text, set()) == (
        "## Tiles\n`tile` [a tile](x) Two {term}`tiles <tile>`, a tile, "
        "a {term}`block argument <block argument>`, a block, a **{term}`block <block>`**."
    )


def test_the_explorer_marks_a_destination_as_written():
    shown = repr(Explorer(run_lesson("04").exchange, focus="%t"))
    assert "into [W]%t" in shown
    assert "tensor.extract [R]%t" in shown


def test_the_picture_of_the_model_shows_the_conflict_that_costs_a_copy():
    picture = mlirlab.draw(run_lesson("11").model, "aliasing")
    assert "linalg.matmul on line 16 would overwrite %2" in picture.description


def test_release_16_can_add_an_attribution_after_outlining(tool):
    text = """module attributes {gpu.container_module} { gpu.module @kernels {
      gpu.func @f(%data: memref<4xf32> {gpu.test_promote_workgroup}) kernel { gpu.return }
    } }"""
    assert (
        "workgroup("
        in real(
            tool("mlir-opt-16"),
            text,
            "--pass-pipeline=builtin.module(gpu.module(gpu.func(test-gpu-memory-promotion)))",
        ).stdout
    )


def test_only_gpu_alloc_gives_memory_on_the_gpu(tool):
    text = """func.func @f() -> (memref<4xf32>, memref<4xf32>) {
      %ready = gpu.wait async
      %device, %done = gpu.alloc async [%ready] () : memref<4xf32>
      gpu.wait [%done]
      %host = memref.alloc() : memref<4xf32>
      return %device, %host : memref<4xf32>, memref<4xf32>
    }"""
    lowered = real(tool("mlir-opt-22"), text, "--gpu-to-llvm", "--finalize-memref-to-llvm").stdout
    assert re.findall(r"llvm.call @(\w*[aA]lloc)", lowered) == ["mgpuMemAlloc", "malloc"]
