"""The grader's child process. Run as it is, it draws no pictures, and so starts without the widgets."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from mlirlab.classroom.admin.assignment import OWN_EXERCISES
from mlirlab.classroom.admin.confinement import confine
from mlirlab.classroom.admin.processes import serve
from mlirlab.classroom.exercises import loading
from mlirlab.classroom.exercises.catalog import catalog, find
from mlirlab.classroom.exercises.feedback import Feedback
from mlirlab.classroom.exercises.functions import PythonTask
from mlirlab.classroom.exercises.seeds import drawing_from
from mlirlab.syntax.grammar import current_grammar


def work(draw: Callable[[Feedback], Any]) -> None:
    """`draw` turns feedback into JSON, for the feedback page."""

    def prepare(setup: dict[str, Any]) -> None:
        catalog()
        if "own_file" in setup:
            loading.load(Path(setup["own_file"]))
        if "own_bytes" in setup:  # a student's Python is not even told where the class is
            Path(OWN_EXERCISES).write_bytes(bytes.fromhex(setup["own_bytes"]))
            loading.load(Path(OWN_EXERCISES).resolve())
        if setup.get("confined"):
            current_grammar()  # its cache will be out of reach
            confine()

    def do(job: dict[str, Any]) -> Any:
        task = find(job["exercise"]).task(job["variant"])
        with drawing_from(job["seed"]):
            if not isinstance(task, PythonTask):
                feedback = task.mark(job["answer"])
            elif "answer" in job:
                return task.record(job["answer"])
            else:
                feedback = task.replay(*job["recording"])
        return {"right": feedback.right, "message": feedback.message, "picture": draw(feedback)}

    serve(prepare, do)


if __name__ == "__main__":
    work(lambda _: None)
