"""Running programs: the interpreter, the record of a run, what is derived from it, and the judge of two."""

from mlirlab.interfaces.semantics.memory import Allocation, ThreadId
from mlirlab.runtime.accesses import Access
from mlirlab.runtime.custom import meaning
from mlirlab.runtime.racing import Race, races
from mlirlab.runtime.running import run
from mlirlab.runtime.schedule import Schedule
from mlirlab.runtime.tracing import Event, Trace, Traffic, trace

__all__ = [
    "Access",
    "Allocation",
    "Event",
    "Race",
    "Schedule",
    "ThreadId",
    "Trace",
    "Traffic",
    "meaning",
    "races",
    "run",
    "trace",
]
