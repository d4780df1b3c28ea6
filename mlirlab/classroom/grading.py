"""Grading one student: find the answers, and judge each against that student's own variant."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mlirlab.classroom.assignment import OWN_EXERCISES, Student
from mlirlab.classroom.catalog import catalog, find
from mlirlab.classroom.exercises import Exercise
from mlirlab.classroom.feedback import Feedback
from mlirlab.classroom.functions import Implement
from mlirlab.classroom.own import load
from mlirlab.classroom.processes import Allowance, Stopped, run_jobs, serve
from mlirlab.classroom.submissions import read_submission


@dataclass(frozen=True)
class Judgement:
    status: str
    """`right`, `wrong`, `blank`, `missing`, `timed out`, `out of memory` or `crashed`."""
    message: str = ""
    answer: str = ""
    picture: Any = None
    """The feedback, as the worker drew it."""


@dataclass(frozen=True)
class Report:
    student: Student
    status: str
    """`graded`, or the worst that happened: `missing`, `corrupt`, `blank` or how an answer was stopped."""
    marks: dict[str, Judgement]
    points: dict[str, int]
    notes: list[str] = field(default_factory=list)

    @property
    def total(self) -> int:
        return sum(self.points.values())


@dataclass(frozen=True)
class Grader:
    folder: Path
    exercises: Sequence[Exercise]
    has_own: bool
    worker: str
    """A module that calls `work`."""
    allowance: Allowance

    def grade(self, student: Student) -> Report:
        tasks = {exercise.id: exercise.task(student.variant) for exercise in self.exercises}
        found = read_submission(self.folder / student.folder, tasks, student.variant)
        jobs: dict[str, dict[str, Any]] = {
            id: {"exercise": id, "variant": student.variant, "answer": found.answers[id].text}
            for id in tasks
            if id in found.answers
        }
        recorded = self._run({id: job for id, job in jobs.items() if isinstance(tasks[id], Implement)}, True)
        stopped = {id: result for id, result in recorded.items() if isinstance(result, Stopped)}
        left = {id: job | {"recording": recorded.get(id)} for id, job in jobs.items() if id not in stopped}
        results = stopped | self._run(left, False)

        marks, notes = (
            {id: Judgement("blank" if id in found.seen else "missing") for id in tasks},
            found.notes,
        )
        for id, result in results.items():
            if isinstance(result, Stopped):
                marks[id] = Judgement(result.status, f"Stopped: {result.reason}.", jobs[id]["answer"])
                notes.append(f"{id}: {result.reason}")
            else:
                status = "right" if result["right"] else "wrong"
                marks[id] = Judgement(status, result["message"], jobs[id]["answer"], result["picture"])
        if 0 < len(found.seen) < len(tasks):
            notes.append(f"no cell was found for {', '.join(id for id in tasks if id not in found.seen)}")
        troubles = ["corrupt"] * found.unreadable + ["missing"] * (not found.seen) + ["blank"] * (not jobs)
        troubles += [result.status for result in results.values() if isinstance(result, Stopped)]
        points = {each.id: each.points * (marks[each.id].status == "right") for each in self.exercises}
        return Report(student, next(iter(troubles), "graded"), marks, points, notes)

    def _run(self, jobs: dict[str, dict[str, Any]], record: bool) -> dict[str, Any]:
        """A student's Python runs only while recording. The process that judges has never seen it."""
        own = str((self.folder / OWN_EXERCISES).resolve()) if self.has_own else None
        orders = [job | {"record": record} for job in jobs.values()]
        return dict(zip(jobs, run_jobs(self.worker, own, orders, self.allowance), strict=True))


def work(draw: Callable[[Feedback], Any]) -> None:
    """Be the child process. `draw` turns feedback into JSON, for the feedback page."""

    def prepare(own: str | None) -> None:
        catalog()
        if own:
            load(Path(own))

    def do(job: dict[str, Any]) -> Any:
        task = find(job["exercise"]).task(job["variant"])
        if not isinstance(task, Implement):
            feedback = task.mark(job["answer"])
        elif job["record"]:
            return task.record(job["answer"])
        else:
            feedback = task.replay(*job["recording"])
        return {"right": feedback.right, "message": feedback.message, "picture": draw(feedback)}

    serve(prepare, do)
