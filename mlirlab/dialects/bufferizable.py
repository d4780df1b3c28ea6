"""The path of an earlier release, which learners' copies of the lessons import."""

from mlirlab.interfaces.bufferizable import *  # noqa: F403
from mlirlab.interfaces.bufferizable import BUFFERIZABLE, AnalysisState, BufferizableOpInterface, bufferizable
from mlirlab.ir import Op

BUFFERS, behaviour = BUFFERIZABLE, bufferizable


class Behaviour(BufferizableOpInterface):
    """A subclass may override these methods under the names that they had in that release."""

    repeats = BufferizableOpInterface.is_repetitive_region
    has_threads = BufferizableOpInterface.is_parallel_region

    def is_repetitive_region(self, op: Op, state: AnalysisState) -> bool:
        return self.repeats(op, state)

    def is_parallel_region(self, op: Op) -> bool:
        return self.has_threads(op)
