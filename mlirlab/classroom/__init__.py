"""Exercises that are graded by meaning. The names here are what a teacher needs to write one."""

from mlirlab.classroom.chance import trial_random
from mlirlab.classroom.check_lines import WriteTest
from mlirlab.classroom.demands import at_most_reads, no_copies, threads
from mlirlab.classroom.exercises import exercise, fill
from mlirlab.classroom.feedback import Wrong
from mlirlab.classroom.functions import Implement
from mlirlab.classroom.predictions import Choose, Predict
from mlirlab.classroom.programs import Break, Optimize, Repair

__all__ = [
    "Break",
    "Choose",
    "Implement",
    "Optimize",
    "Predict",
    "Repair",
    "WriteTest",
    "Wrong",
    "at_most_reads",
    "exercise",
    "fill",
    "no_copies",
    "threads",
    "trial_random",
]
