"""Running programs: the interpreter, schedules, traces, races, and the comparison of two programs."""

from mlirlab.interfaces.semantics.memory import Allocation, ThreadId
from mlirlab.runtime.accesses import Access
from mlirlab.runtime.checking import check
from mlirlab.runtime.custom import meaning
from mlirlab.runtime.racing import Race, races
from mlirlab.runtime.records import Event, Phase, Tile, Trace, Traffic, Turn
from mlirlab.runtime.running import run
from mlirlab.runtime.schedule import Schedule
from mlirlab.runtime.tracing import trace
from mlirlab.runtime.verdicts import Counterexample, Verdict

__all__ = [
    "Access",
    "Allocation",
    "Counterexample",
    "Event",
    "Phase",
    "Race",
    "Schedule",
    "ThreadId",
    "Tile",
    "Trace",
    "Traffic",
    "Turn",
    "Verdict",
    "check",
    "meaning",
    "races",
    "run",
    "trace",
]
