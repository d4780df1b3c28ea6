"""What a learner is told about an answer, as plain data. The widgets draw it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from mlirlab.diagrams.diagram import Diagram
from mlirlab.ir import Error, Module, Op
from mlirlab.runtime import Race
from mlirlab.tools.check.verdicts import Verdict
from mlirlab.transforms.steps import Transformed


@dataclass(frozen=True)
class Difference:
    """What `check` found between two programs."""

    before: Module
    after: Module
    verdict: Verdict


@dataclass(frozen=True)
class Demonstration:
    """A program, and what a right pass has made of it."""

    before: Module
    after: Transformed[Any]


@dataclass(frozen=True)
class ShownProgram:
    """A program, with a remark under some of its ops."""

    title: str
    module: Module
    remarks: Mapping[Op, str] = field(default_factory=dict)
    as_written: bool = False


def your_program(module: Module, remarks: Mapping[Op, str] | None = None) -> ShownProgram:
    """The learner's own text, so that its lines are those that a message names."""
    return ShownProgram("Your program", module, remarks or {}, as_written=True)


Exhibit: TypeAlias = Difference | Demonstration | Verdict | Race | ShownProgram | Diagram | Error


@dataclass(frozen=True)
class Feedback:
    right: bool
    message: str
    evidence: tuple[Exhibit, ...] = ()


class Wrong(Exception):
    """Raised while an answer is judged: a sentence on what is amiss, and things that show it."""

    def __init__(self, message: str, *evidence: Exhibit) -> None:
        super().__init__(message)
        self.feedback = Feedback(False, message, evidence)
