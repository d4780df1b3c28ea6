"""The path of an earlier release, which learners' copies of the lessons import."""

from mlirlab.interfaces.ods import *  # noqa: F403
