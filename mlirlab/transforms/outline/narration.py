"""The steps of outlining, in words."""

from __future__ import annotations

from collections.abc import Sequence

from mlirlab.dialects.gpu.launch import (
    OWNERS,
)
from mlirlab.ir import (
    Op,
    Value,
)
from mlirlab.transforms.steps import Recorder


class Narrator:
    """What the stepper says about each step of outlining."""

    def __init__(self, recorder: Recorder) -> None:
        self.step = recorder.step

    def declared(self, function: Op, captured: Sequence[Value]) -> None:
        self.step(
            f"Make the function @{function.attrs['sym_name']}",
            f"The body captures {', '.join(map(repr, captured)) or 'nothing'} from outside. Each captured "
            "value becomes a parameter of a new gpu.func, which goes into a gpu.module with a unique name.",
        )

    def injected(self, count: int) -> None:
        self.step(
            "Inject the index ops",
            f"The launch gave its body {count} ids and sizes as region arguments. "
            "A kernel asks the hardware for each.",
        )

    def mapped(self, space: str, buffer: Value) -> None:
        self.step(
            f"Map the {space} attribution {buffer!r}",
            "The function gets an attribution of its own. It is not a parameter: the host passes nothing, "
            f"and each {OWNERS[space]} gets a fresh buffer.",
        )

    def recorded(self, kind: str, sizes: Sequence[int]) -> None:
        self.step(
            f"Record the known {kind} size",
            f"The {kind} is always {'×'.join(map(str, sizes))}. The constants stay on the host, "
            "so the function gets a note of them.",
        )

    def copied_body(self) -> None:
        self.step(
            "Copy the body", "Each id, size, buffer and captured value is replaced by what it has become."
        )

    def replaced(self, call: Op) -> None:
        self.step(
            "Replace the launch",
            f"The host now starts {call.attrs['kernel']}, and passes the captured values.",
        )
