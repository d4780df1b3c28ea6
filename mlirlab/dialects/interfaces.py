"""The path of an earlier release, which learners' copies of the lessons import."""

from mlirlab.interfaces.ops import *  # noqa: F403
from mlirlab.interfaces.ops import IterArg, LoopLike

Carried, Loop = IterArg, LoopLike
