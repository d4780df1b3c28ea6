"""Exercises that are graded by meaning. The names here are what a teacher needs to write one."""

from mlirlab.classroom.exercises.check_lines import WriteTest
from mlirlab.classroom.exercises.demands import at_most_reads, no_copies, threads
from mlirlab.classroom.exercises.exercise import exercise, fill
from mlirlab.classroom.exercises.feedback import Wrong
from mlirlab.classroom.exercises.functions import Implement
from mlirlab.classroom.exercises.passes import WritePass
from mlirlab.classroom.exercises.predictions import Choose, Predict
from mlirlab.classroom.exercises.programs import Break, Optimize, Repair
from mlirlab.classroom.exercises.seeds import trial_random

__all__ = [
    "Break",
    "Choose",
    "Implement",
    "Optimize",
    "Predict",
    "Repair",
    "WritePass",
    "WriteTest",
    "Wrong",
    "at_most_reads",
    "exercise",
    "fill",
    "no_copies",
    "threads",
    "trial_random",
]
