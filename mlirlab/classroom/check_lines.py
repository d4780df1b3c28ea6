"""The path of an earlier release, which learners' copies of the lessons import."""

from mlirlab.classroom.exercises.check_lines import *  # noqa: F403
