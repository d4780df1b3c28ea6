"""`check_pass` finds the usual bugs of a first pass, shrinks them, and clears the right versions."""

import pytest

import mlirlab
from mlirlab.ir import Source
from mlirlab.runtime.progress import Progress
from mlirlab.tools.check.inputs import make_call
from mlirlab.tools.random_programs import FAMILIES
from mlirlab_widgets.views.parts.verdicts import pass_panel
from support.passes import BUGS, halving, hoist, is_invariant


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_is_found_and_shrunk(bug, seed):
    verdict = mlirlab.check_pass(BUGS[bug][0], seed=seed)
    assert not verdict.ok
    assert len(list(verdict.program.walk())) <= 15
    found = verdict.counterexample
    again = mlirlab.check(verdict.program, verdict.result.module, arguments=found.arguments, inputs=1)
    assert again.counterexample.kind == found.kind


@pytest.mark.parametrize("bug", BUGS)
def test_the_right_version_is_cleared(bug):
    verdict = mlirlab.check_pass(BUGS[bug][1])
    assert verdict.ok, verdict
    assert verdict.program is None
    assert f"It changed {verdict.changed} of the {verdict.tried} programs" in repr(verdict)


def test_the_scene_names_the_load_and_the_step_that_moved_it():
    verdict = mlirlab.check_pass(lambda module: mlirlab.rewrite(module, hoist))
    assert verdict.step.title == "hoist"
    caption = next(line for line in repr(pass_panel(verdict)).splitlines() if line.startswith("At `"))
    assert "which should be" in caption
    assert caption.endswith("= memref.load`.")
    assert "`hoist` moved" in caption
    assert "<svg" in verdict._repr_html_()


@pytest.mark.parametrize(
    ("name", "constant", "is_right"),
    [("addi", 0, True), ("muli", 1, True), ("remsi", 1, False), ("ori", -1, False), ("addf", 1, False)],
)
def test_each_op_meets_each_telling_constant(name, constant, is_right):
    @mlirlab.pattern(f"arith.{name}")
    def neutral(op, rewriter):
        if mlirlab.queries.constant_value(op.operands[1]) == constant:
            rewriter.replace_op(op, op.operands[0])

    verdict = mlirlab.check_pass(neutral)
    assert (verdict.ok, verdict.program is None) == (is_right, is_right)


def dead_stores(is_same, is_reader):
    @mlirlab.pattern("memref.store")
    def overwritten(op, rewriter):
        later = op.next
        while later and not is_reader(later):
            if later.name == op.name and later.operands[1] is op.operands[1] and is_same(op, later):
                return rewriter.erase_op(op)
            later = later.next
        return None

    return overwritten


def same_indices(a, b):
    return a.operands[2:] == b.operands[2:]


def reads(op):
    return "read" in mlirlab.queries.effects(op)


@pytest.mark.parametrize(
    ("is_same", "is_reader", "is_right"),
    [
        (same_indices, reads, True),
        (lambda a, b: a.operands[2] is b.operands[2], reads, False),
        (
            lambda *ops: (
                len({tuple(map(mlirlab.queries.constant_value, op.operands[2:])) for op in ops}) == 1
            ),
            reads,
            False,
        ),
        (same_indices, lambda op: reads(op) and op.name != "func.call", False),
        (same_indices, lambda op: reads(op) and op.name != "memref.copy", False),
    ],
)
def test_each_thing_that_can_come_between_two_stores_is_tried(is_same, is_reader, is_right):
    verdict = mlirlab.check_pass(dead_stores(is_same, is_reader))
    assert (verdict.ok, verdict.program is None) == (is_right, is_right)


def test_a_pass_that_takes_two_arguments_for_two_buffers_is_caught():
    def is_another_argument(store, load):
        written, read = store.operands[1], load.operands[0]
        return written is not read and not written.producer and not read.producer

    @mlirlab.pattern("memref.load")
    def hoist_past_other_arguments(op, rewriter):
        if is_invariant(op) and not mlirlab.queries.may_trap(op):
            writers = [other for other in op.block.ops if "write" in mlirlab.queries.effects(other)]
            if all(other.name == "memref.store" and is_another_argument(other, op) for other in writers):
                rewriter.move_before(op, op.parent)

    verdict = mlirlab.check_pass(hoist_past_other_arguments)
    assert "@both(%m, %m" in str(verdict.program)


def test_a_pass_that_takes_every_counter_for_an_index_is_caught():
    @mlirlab.pattern("scf.for")
    def remake_step(op, rewriter):
        step = op.operands[2]
        if mlirlab.queries.constant_value(step) and step.name != "again":
            again = rewriter.constant(mlirlab.queries.constant_value(step), "index")
            again.name = "again"
            rewriter.set_operand(op, 2, again)

    assert "i32" in str(mlirlab.check_pass(remake_step).error)


def test_a_pass_that_changes_nothing_is_not_cleared():
    verdict = mlirlab.check_pass(lambda module: module)
    assert (verdict.ok, verdict.changed, verdict.program) == (False, 0, None)
    assert "changed none" in repr(verdict)


ADD = """func.func @main(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  %z = arith.addi %x, %x : i32
  return %z : i32
}"""


def refusing(module):
    if "addi" not in str(module):
        raise mlirlab.Error("it needs an addition")
    return mlirlab.cse(module)


def test_own_programs_a_refusal_and_a_goal():
    verdict = mlirlab.check_pass(refusing, ADD, ADD.replace("addi", "muli"))
    assert (verdict.ok, verdict.tried, verdict.changed) == (True, 2, 1)
    assert "refused 1 program, as in: it needs an addition" in repr(verdict)
    missed = mlirlab.check_pass(
        mlirlab.cse, ADD, goal=lambda _, after: "An addition is left." * ("addi" in str(after))
    )
    assert (missed.ok, missed.error.message) == (False, "An addition is left.")
    assert str(missed.program).count("addi") == 1


def test_a_pass_that_crashes_or_breaks_the_ir_is_shrunk_too():
    @mlirlab.pattern("memref.store")
    def crash(op, rewriter):
        return op.results[0]

    verdict = mlirlab.check_pass(crash)
    assert "IndexError" in verdict.error.message
    assert len(list(verdict.program.walk())) <= 6

    @mlirlab.pattern("arith.addi")
    def anywhere(op, rewriter):
        if op.parent.name == "scf.for":
            rewriter.move_before(op, op.parent)

    verdict = mlirlab.check_pass(anywhere)
    assert len(list(verdict.program.walk())) <= 12
    assert "<svg" in "".join(panel.html for panel in pass_panel(verdict).walk())


def test_a_program_that_races_by_itself_is_not_blamed_on_the_pass():
    racy = """func.func @main(%m: memref<1xindex>) {
      %c0 = arith.constant 0 : index
      %unused = arith.constant 1 : index
      scf.forall (%i) in (2) { memref.store %i, %m[%c0] : memref<1xindex> }
      return
    }"""
    verdict = mlirlab.check_pass(mlirlab.cse, racy)
    assert (verdict.ok, verdict.program) == (False, None)
    assert "race even before the pass" in repr(verdict)


def test_progress_is_told_and_the_limits_come_back(monkeypatch):
    heard, before, clock = [], repr(mlirlab.limits), iter(range(10**9))
    monkeypatch.setattr(Progress, "listener", heard.append)
    monkeypatch.setattr("mlirlab.runtime.progress.time.monotonic", lambda: next(clock))
    mlirlab.check_pass(hoist)
    assert heard[0] == "checking the pass: 1 program tried"
    assert "shrinking" in heard[-2]
    assert (heard[-1], repr(mlirlab.limits)) == ("", before)


@pytest.mark.parametrize(
    "arguments",
    [{"seed": -1}, {"effort": 0}, {"then": 3}, {"goal": lambda module: None}, {"goal": lambda a, b: True}],
)
def test_a_bad_option_is_named(arguments):
    with pytest.raises(mlirlab.Error):
        mlirlab.check_pass(hoist, **arguments)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_random_programs_run_and_real_mlir_reads_them(family, mlir_opt):
    programs = list(family.programs("test"))
    mlir_opt().run(Source("\n".join(map(str, programs))))
    failing = [program for program in programs if make_call(program, "main").trace(program).error]
    assert len(failing) <= len(programs) / 4


def test_a_fault_in_plain_numbers_shows_those_numbers_and_no_empty_scene():
    shown = pass_panel(mlirlab.check_pass(halving("arith.divsi", "arith.shrsi")))
    assert "is called with `%y = -" in repr(shown)
    assert "<svg" not in "".join(panel.html for panel in shown.walk())
