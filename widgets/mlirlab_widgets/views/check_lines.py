"""A test in LLVM's style, held against a pass with and without its fix."""

import re

from mlirlab.classroom.exercises.check_lines import file_check, renamed
from mlirlab.diagrams.palette import Tone
from mlirlab.transforms.rewriting import Pass, run_pass
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import Program, parsed, text_of
from mlirlab_widgets.core.widget import Widget
from mlirlab_widgets.panels import Panel, code, column, note, problem


class CheckLines(Widget):
    """`CHECK` lines, and `filecheck`'s verdict on what `old` or `new` makes of the program."""

    title = "Run the test"

    def __init__(self, program: Program, checks: str, old: Pass, new: Pass) -> None:
        self.program, self.checks, self.old, self.new = program, checks.strip() + "\n", old, new

    def frame(self, ui: Controls) -> Panel:
        checks = ui.text(self.checks, "checks", "Edit the test")
        has_bug = ui.toggle("bug", "Bring the bug back")
        other_names = ui.toggle("rename", "Rename the values")
        module = parsed(text_of(self.program))
        output = self.once(run_pass, self.old if has_bug else self.new, module).module
        text = str(renamed(output) if other_names else output)
        complaint = file_check(checks, text)
        if complaint and has_bug and file_check(checks, str(self.once(run_pass, self.new, module).module)):
            said = "**The test fails**, but it also fails without the bug, so it proves nothing."
            verdict = note(said, "wrong")
        elif complaint and has_bug:
            verdict = note("**The test fails**, as it should while the bug is there.", "good")
        elif complaint:
            verdict = note("**The test fails**, although the output is right.", "wrong")
        elif has_bug:
            verdict = note("**The test passes**, although the output has the bug.", "wrong")
        else:
            verdict = note("**The test passes**, and the output is right.", "good")
        failed = re.match(r"test:(\d+)", complaint)
        marks: dict[int, Tone] = {int(failed[1]): "wrong"} if failed else {}
        return column(
            code(checks, marks=marks, language="text", editor="checks", title="The test"),
            verdict,
            problem(complaint.partition("\n")[0]) if complaint else None,
            code(text, title="The output of the pass"),
        )
