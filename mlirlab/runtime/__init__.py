"""Running programs: the interpreter, schedules, traces, and races."""

from mlirlab.interfaces.semantics.memory import Allocation, ThreadId
from mlirlab.runtime.accesses import Access
from mlirlab.runtime.custom import meaning
from mlirlab.runtime.racing import Race, races
from mlirlab.runtime.records import Event, Phase, Tile, Trace, Traffic, Turn
from mlirlab.runtime.running import run
from mlirlab.runtime.schedule import Schedule
from mlirlab.runtime.tracing import trace

__all__ = [
    "Access",
    "Allocation",
    "Event",
    "Phase",
    "Race",
    "Schedule",
    "ThreadId",
    "Tile",
    "Trace",
    "Traffic",
    "Turn",
    "meaning",
    "races",
    "run",
    "trace",
]
