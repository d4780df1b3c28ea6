"""Judging answers, each against its student's own variant. What was judged once is remembered."""

import contextlib
import hashlib
import json
import threading
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import mlirlab
from mlirlab.classroom.admin import confinement, worker
from mlirlab.classroom.admin.assignment import MEMORY, OWN_EXERCISES, Assignment
from mlirlab.classroom.admin.people import Student
from mlirlab.classroom.admin.processes import Allowance, Child, Stopped
from mlirlab.classroom.admin.reports import NOT_RUN, Judgement, Report
from mlirlab.classroom.admin.submissions import Submission
from mlirlab.classroom.exercises.exercise import LESSON, Exercise
from mlirlab.classroom.exercises.functions import PythonTask


class Grader:
    """A student's Python runs only in a confined process of that student's own, which records its replies."""

    def __init__(
        self,
        folder: Path,
        assignment: Assignment,
        allowance: Allowance,
        judge: str = worker.__name__,
        own: Path | None = None,
        run_unconfined: bool = False,
    ) -> None:
        """`judge` is a module that calls `worker.work`. `own` is an earlier version of the teacher's file."""
        self.assignment, self.allowance, self.memory = assignment, allowance, folder / MEMORY
        self.run_unconfined = run_unconfined
        self.judged = set[str]()
        """The folders of the students who had an answer that was not remembered."""
        self._own = (own or folder / OWN_EXERCISES).resolve() if assignment.has_own else None
        self._judge_module, self._judges = judge, dict[int, Child]()
        self._cancelled = threading.Event()
        self._rules = hashlib.sha256(f"{judge} {mlirlab.limits}".encode())
        for path in filter(None, [*sorted(Path(mlirlab.__file__).parent.rglob("*.py")), self._own]):
            self._rules.update(path.read_bytes())

    def grade_all(
        self, exercises: Sequence[Exercise], submissions: Mapping[str, Submission], jobs: int
    ) -> Generator[Report, None, None]:
        """Closing this ends every child at once."""
        pool = ThreadPoolExecutor(jobs)
        try:
            students = self.assignment.active
            yield from pool.map(lambda one: self.grade(one, exercises, submissions[one.folder]), students)
        finally:
            self._cancelled.set()
            pool.shutdown(cancel_futures=True)
            self.close()

    def close(self) -> None:
        for judge in self._judges.values():
            judge.close()

    def grade(self, student: Student, exercises: Sequence[Exercise], found: Submission) -> Report:
        answered = [each for each in exercises if each.id in found.answers]
        results = self._judge(student, answered, found)
        marks, points, notes, stops = {}, dict[str, float](), list(found.notes), []
        for exercise in exercises:
            id, result = exercise.id, results.get(exercise.id)
            points[id] = 0
            answer, variant = found.answers.get(id, ""), found.variants.get(id, student.variant)
            if result is None:
                marks[id] = Judgement("blank" if id in found.seen else "missing")
            elif isinstance(result, Stopped):
                marks[id] = Judgement(result.status, f"No verdict: {result.reason}.", answer, variant)
                notes.append(f"{id}: {result.reason}")
                stops.append(result.status)
            else:
                status = "right" if result["right"] else "wrong"
                marks[id] = Judgement(status, result["message"], answer, variant, result["picture"])
                points[id] = exercise.points if result["right"] else 0
        total = sum(points.values())
        return Report(student, _status(found, stops), marks, points, total, notes, found.explanations)

    def _judge(self, student: Student, exercises: Sequence[Exercise], found: Submission) -> dict[str, Any]:
        """The student's functions are recorded while the other answers are judged."""
        judge = self._judges.setdefault(threading.get_ident(), self._new_judge())
        jobs, recordings, results, answers = {}, {}, {}, found.answers
        recorder = self._new_recorder()
        with contextlib.closing(recorder), ThreadPoolExecutor(1) as beside:
            for exercise in exercises:
                id = exercise.id
                variant = found.variants.get(id, student.variant)
                variant = variant if exercise.parameters else LESSON  # equal replies are judged once
                jobs[id] = {"exercise": id, "variant": variant, "seed": self.assignment.hidden_seed(exercise)}
                if is_python(exercise):
                    # A recording is never shared, because the student's other answers may have spoiled it.
                    job = jobs[id] | {"answer": answers[id], "of": student.folder}
                    may_run = self.run_unconfined or not confinement.obstacle()
                    recordings[id] = beside.submit(
                        self._remembered, recorder if may_run else None, job, student
                    )
            for id, job in jobs.items():
                if id not in recordings:
                    results[id] = self._remembered(judge, job | {"answer": answers[id]}, student)
            for id, future in recordings.items():
                if isinstance(recording := future.result(), Stopped):
                    results[id] = recording
                else:
                    results[id] = self._remembered(judge, jobs[id] | {"recording": recording}, student)
        return results

    def _new_judge(self) -> Child:
        setup = {"own_file": str(self._own)} if self._own else {}
        return Child(self._judge_module, setup, self.allowance, self._cancelled)

    def _new_recorder(self) -> Child:
        setup: dict[str, object] = {"confined": not confinement.obstacle()}
        if self._own:
            setup["own_bytes"] = self._own.read_bytes().hex()
        return Child(worker.__name__, setup, self.allowance, self._cancelled, confinement.clean_environment())

    def _remembered(self, child: Child | None, job: Mapping[str, Any], student: Student) -> Any:
        """A result holds until the job, the exercise or the library changes. A stop is always tried again."""
        key = self._rules.copy()
        key.update(json.dumps(job).encode())
        path = self.memory / f"{key.hexdigest()[:32]}.json"
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):  # then it is judged again
            return json.loads(path.read_bytes())["result"]
        if not child:
            return Stopped(NOT_RUN, "it was not run, because the grader's machine cannot confine Python")
        result = child.do(job)
        self.judged.add(student.folder)
        if not isinstance(result, Stopped):
            self.memory.mkdir(exist_ok=True)
            path.write_text(json.dumps({"result": result}), encoding="utf-8")
        return result


def is_python(exercise: Exercise) -> bool:
    return isinstance(exercise.task(), PythonTask)


def _status(found: Submission, stops: Sequence[str]) -> str:
    if NOT_RUN in stops:
        return NOT_RUN
    if any(file.is_corrupt for file in found.files):
        return "corrupt"
    if not found.seen:
        return "missing"
    if not found.answers:
        return "blank"
    return stops[0] if stops else "graded"
