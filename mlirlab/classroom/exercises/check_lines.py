"""Tasks whose answer is a test, written as LLVM's are: `CHECK` lines for the output of a pass."""

import io
import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import ClassVar

from filecheck.error import CheckError
from filecheck.finput import FInput
from filecheck.matcher import Matcher
from filecheck.options import Options
from filecheck.parser import Parser, pattern_for_opts

import mlirlab
from mlirlab.classroom.exercises.exercise import ExerciseTask
from mlirlab.classroom.exercises.feedback import Feedback, ShownProgram, Wrong
from mlirlab.ir import Error, Module
from mlirlab.transforms.rewriting import Pass, run_pass

_REGEX = r"(?:\{\{(?:(?!\}\}).)*?|\[\[\$?\w+:(?:(?!\]\]).)*?)"
"""The start of a regular expression, up to any place inside it."""
NOT_IN_LLVM = {
    r"CHECK-LABEL:.*\[\[": "a CHECK-LABEL line can neither capture nor use a variable",
    _REGEX + r"(?<!\\)\\[A-Za-z]": r"FileCheck has no classes such as \w or \d; write [a-z0-9_] or [0-9]",
    _REGEX + r"(?<![\\\[])[*+?(]\?": "FileCheck has neither .*? nor (?...); use a narrower pattern",
}
"""The package `filecheck` uses Python's regular expressions, and accepts these. LLVM's FileCheck does not."""


def file_check(checks: str, output: str) -> str:
    """What FileCheck complains of when it holds `output` to the `CHECK` lines. Nothing, if they pass."""
    for number, line in enumerate(checks.split("\n"), 1):
        for pattern, reason in NOT_IN_LLVM.items():
            if re.search(r"CHECK[-A-Z0-9]*:", line) and re.search(pattern, line):
                return f"test:{number}: error: {reason}"
    checks = re.sub(r"(\[\[#(?:%[.\w]*,)?[A-Za-z])\b", r"\1_", checks)  # the package needs two letters
    options = Options("test", "output")
    lines = Parser(options, io.StringIO(checks), *pattern_for_opts(options))
    matcher = Matcher(options, FInput("output", output + "\n"), lines)
    matcher.stderr = complaints = io.StringIO()
    try:
        failed = matcher.run()
    except NotImplementedError:
        return "test: error: LLVM's FileCheck can compute with numbers, but this one cannot"
    except (CheckError, re.error, ValueError):  # filecheck can fail while it describes a bad pattern
        return complaints.getvalue().strip() or "test: error: a pattern is not valid"
    if not failed:
        return ""
    plain = re.sub(r"\x1b\[\d+m", "", complaints.getvalue())
    return re.sub(r"(?m)^output:\d+\.\d+:\d+\n", "", plain).strip() or "test: error: it has no CHECK line"


def renamed(module: Module) -> Module:
    """The same program with other names for all its values."""
    copy = module.clone()
    values = (value for op in copy.walk() for value in op.defined_values())
    for number, value in enumerate(values):
        value.name = f"v{number}"
    return copy


@dataclass
class WriteTest(ExerciseTask):
    """The `CHECK` lines must pass on what `new` makes of the program, and fail on what `old` makes of it.

    Neither verdict may depend on the names of values. The lines must also pass on each of `harmless`.
    """

    kind: ClassVar[str] = "test"
    program: str
    checks: str
    old: Pass
    new: Pass
    _: KW_ONLY
    harmless: Sequence[tuple[str, Pass]] = ()
    """Other passes that have the fix too, each after some words on how it differs."""
    harmful: Sequence[tuple[str, Pass]] = ()
    """Other passes that have the bug, in the same form. The lines must fail on each."""

    @cached_property
    def module(self) -> Module:
        return mlirlab.parse(self.program)

    def _after(self, a_pass: Pass) -> Module:
        return run_pass(a_pass, self.module).module

    @property
    def starter(self) -> str:
        return self.checks

    @property
    def statement(self) -> str:
        return f"{super().statement} The output should be this:\n\n```mlir\n{self._after(self.new)}\n```"

    def verify(self) -> None:
        super().verify()
        if str(renamed(self._after(self.old))) == str(renamed(self._after(self.new))):
            raise Error("`old` and `new` give the same program, so no test can tell them apart")

    def judge(self, answer: str) -> Feedback:
        checks = "\n" + answer  # line 1 is the magic
        fixed, broken = self._after(self.new), self._after(self.old)
        right = [("Your test fails on the right output.", fixed)]
        right.append(("Your test fails once the values have other names. Capture them.", renamed(fixed)))
        for change, run in self.harmless:
            right.append((f"Your test asks for too much: it fails if {change}.", self._after(run)))
        for message, output in right:
            if complaint := file_check(checks, str(output)):
                error = Error(complaint.replace(": error:", ":", 1))
                raise Wrong(message, error, ShownProgram("The output", output))
        for output in broken, renamed(broken):
            if not file_check(checks, str(output)):
                message = "Your test also passes under the old rule, so it would not notice the bug."
                if re.search(r"CHECK[-A-Z]*\s", answer):
                    message += " One of its lines has no colon after `CHECK`, and is only a comment."
                raise Wrong(message, ShownProgram("The output under the old rule", output))
        for change, run in self.harmful:
            if not file_check(checks, str(output := self._after(run))):
                raise Wrong(f"Your test still passes if {change}.", ShownProgram("That output", output))
        return Feedback(True, "Your test passes with the fix and fails without it, whatever the names are.")
