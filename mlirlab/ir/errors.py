"""An error that keeps its program, so that it can be drawn, and the errors of a pass."""

import contextlib
import sysconfig
import traceback
from dataclasses import replace
from pathlib import Path

from mlirlab.ir.core import Module
from mlirlab.ir.location import Error, Span


class DominanceError(Error):
    """A value is used where its definition may not have run."""

    module: Module | None = None
    """The refused program. Its ops are well formed, so it can be printed and drawn, but not run."""

    def _render_traceback_(self) -> list[str]:
        """IPython asks for this when nothing has caught the error. The picture comes before the text."""
        from IPython.display import display

        from mlirlab.diagrams.dominance import draw_dominance  # this import runs upward

        with contextlib.suppress(Error):  # too large to draw
            if self.module:
                display(replace(draw_dominance(self.module), error=None))
        return super()._render_traceback_()


class PassError(Error):
    """A pass has made a mistake. Any other error of a pass only says that it refuses the program."""


class PassDominanceError(PassError, DominanceError):
    pass


def as_pass_error(what_happened: str, cause: Error, span: Span | None = None) -> PassError:
    message, span = f"{what_happened}: {cause.message}", cause.span or span
    if not isinstance(cause, DominanceError):
        return PassError(message, span, cause.notes)
    error = PassDominanceError(message, span, cause.notes)
    error.module = cause.module
    return error


def blamed_on(doing: str, problem: BaseException, span: Span | None) -> PassError:
    """The error for anything that a learner's code has raised, with its line."""
    cause = problem if isinstance(problem, Error) else Error(f"{type(problem).__name__}: {problem}")
    error = as_pass_error(f"when {doing}", cause, span)
    libraries = (str(Path(__file__).parents[1]), *map(sysconfig.get_path, ("stdlib", "purelib")), "<frozen")
    frames = traceback.extract_tb(problem.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(libraries)]
    if own:
        text = f": {own[-1].line}" if own[-1].line else ""
        error.note(f"this happened in line {own[-1].lineno} of your code, in {own[-1].name}{text}")
    return error
