"""The conflict inspector and the schedule explorer, on the programs of their lessons."""

import pytest

import mlirlab
from mlirlab.interfaces.options import Options
from mlirlab.tools.random_programs.tensors import tensor_program
from mlirlab_widgets import ConflictInspector, ScheduleExplorer
from mlirlab_widgets.core.embed import record
from support.lessons import run_lesson
from support.scenes import Shown


def test_a_click_asks_why_and_forcing_marks_the_wrong_element():
    inspector = ConflictInspector(run_lesson("04").exchange)
    assert {"decision": "3 of 3", "force": None, "fix": None} in inspector.at().panel.clicks()
    assert "only reads it" in repr(inspector.at(decision="2 of 3"))
    assert "copies 1 → 0" in repr(inspector.at(decision="3 of 3", fix=True))
    forced = repr(inspector.at(decision="3 of 3", force=True))
    assert "Result 1 differs" in forced
    assert "Diagram of 1 buffer" in forced
    assert "that the insert wrote there" in forced
    assert Shown(inspector.at(decision="3 of 3")).caption.startswith("The extract reads")


def test_a_write_that_mlir_wrongly_keeps_in_place_is_not_shown_as_good():
    inspector = ConflictInspector(run_lesson("04").branched)
    assert "into [✗]%t" in repr(inspector)
    assert "although a read may be hurt" in repr(inspector.at(decision="3 of 3"))


def test_stepping_merges_the_buffers():
    inspector = ConflictInspector(run_lesson("04").half)
    counts = [repr(inspector.at(decision=f"{n} of 5")).partition("Diagram of ")[2][0] for n in range(1, 6)]
    assert counts == ["4", "4", "3", "2", "1"]


def test_the_release_changes_the_answer():
    inspector = ConflictInspector(run_lesson("05").is_read)
    assert "**read comes first**" in repr(inspector.at(release=15, decision="5 of 6"))
    assert "in a repetitive region" in repr(inspector.at(release=16, decision="5 of 6"))
    assert "wrote there" in repr(inspector.at(release=16, decision="5 of 6", force=True))


def test_by_hand_the_learner_finds_a_right_and_a_wrong_schedule():
    explorer = ScheduleExplorer(run_lesson("05").is_read, [10], [0, 0])
    assert "finds the **11** that thread 0 wrote" in repr(explorer.at(schedule="by hand", turns="001"))
    assert "as it should be.\n[✗] The program has 3 races, so a right result would be luck" in repr(
        explorer.at(schedule="by hand", turns="010000")
    )
    assert "is **11 12**, but it should be 11 11" in repr(explorer.at(schedule="by hand", turns="000000"))


def test_privatized_no_schedule_goes_wrong_and_the_cost_is_shown():
    recording = record(ScheduleExplorer(run_lesson("05").is_read, [10], [0, 0]))
    private = [frame for frame in recording.frames if frame.state.get("private")]
    assert recording.complete
    assert (
        sum("as it should be" in repr(frame) for frame in private) == 70 + 4
    )  # by hand, and the three named
    assert all("costs 16 bytes" in repr(frame) and "[✗]" not in repr(frame) for frame in private)


def test_in_lockstep_one_thread_overwrites_the_other_s_scratch():
    explorer = ScheduleExplorer(run_lesson("05").only_written, release=16)
    assert (
        "Thread 1 writes 1 over what thread 0 wrote" in Shown(explorer.at(schedule="in lockstep")).captions[2]
    )


def test_a_program_with_no_threads_is_told_so():
    assert "needs an scf.forall" in ScheduleExplorer(run_lesson("04").half).at().error.message


@pytest.mark.parametrize("seed", [1, 2, 7, 11])
def test_they_work_on_other_programs(seed):
    inspector = ConflictInspector(tensor_program(seed))
    for click in inspector.at().panel.clicks()[:4]:
        assert not inspector.at(**click | {"force": True}).error
    error = ScheduleExplorer(tensor_program(seed)).at(schedule="by hand", turns="01").error
    assert error is None or "no thread ever starts" in error.message


def test_real_mlir_decides_as_the_lessons_say(mlir_opt):
    for name in ("04", "05", "10"):
        modules = [value for value in vars(run_lesson(name)).values() if isinstance(value, mlirlab.ir.Module)]
        for written in modules:
            module = mlirlab.capture(written).module
            ours = {d.use: d.in_place for d in mlirlab.analyze(module, 22).decisions}
            assert mlir_opt().decisions(module, Options()) == ours
    for release, private in ((15, False), (16, True)):
        decisions = mlir_opt(release).decisions(run_lesson("05").is_read, Options())
        assert [use.op.name for use in decisions if not decisions[use]] == ["tensor.insert"] * private


def test_real_mlir_22_has_a_switch_for_its_second_rule(mlir_opt):
    program = run_lesson("05").only_written
    for checked in (True, False):
        decisions = mlir_opt().decisions(program, Options(check_parallel_regions=checked))
        assert [use.op.name for use in decisions if not decisions[use]] == ["linalg.fill"] * checked
    assert all(mlir_opt(16).decisions(program, Options()).values())
