"""The scenes of a program that comes with no versions or arguments of its own, and of a counterexample."""

from functools import partial
from typing import Any

from mlirlab.interfaces.semantics.constants import with_made_up_constants
from mlirlab.ir import Error, Module, is_tensor
from mlirlab.releases import Release
from mlirlab.runtime import Schedule
from mlirlab.runtime.arguments import functions
from mlirlab.scene import standalone
from mlirlab.scene.pairing import Pairing
from mlirlab.scene.replay import Replay, Version, replays
from mlirlab.scene.run import Run
from mlirlab.tools.check.inputs import Call, make_call
from mlirlab.tools.check.verdicts import Counterexample
from mlirlab.transforms.bufferize import bufferize
from mlirlab.transforms.steps import Transformed


def draw_scene(
    module: Module, *, version: str | None = None, step: int | None = None, animated: bool = False
) -> standalone.Drawing:
    """A run on made-up inputs. A program on tensors has the versions `as written` and `on buffers`."""
    versions = {label: Version.of(made) for label, made in usual_versions(module).items()}
    made = replays(module, versions, partial(run_of, make_call(module)), Schedule())
    if error := next(iter(made.values())).meaning.outcome.error:
        raise error
    if not animated:
        return standalone.draw(made, version, step, label="It runs")
    if step is not None:
        raise Error("an animation shows the steps in turn, so it takes no step")
    return standalone.animate(made, version, label="It runs")


def usual_versions(module: Module) -> dict[str, Module | Transformed[Any]]:
    """A program that MLIR 22 cannot bufferize has only the first."""
    versions: dict[str, Module | Transformed[Any]] = {"as written": module}
    if any(is_tensor(value.type) for op in module.walk() for value in op.operands):
        try:
            versions["on buffers"] = on_buffers(module, 22)
        except Error:
            return versions
    return versions


def on_buffers(module: Module, release: int | Release) -> Transformed[Any]:
    layout = "identity-layout-map"
    return bufferize(
        module, release, allow_return_allocs_from_loops=True, function_boundary_type_conversion=layout
    )


def run_of(call: Call, module: Module, schedule: Schedule) -> Run:
    return Run(call.trace(module, schedule, events=True))


def replay_of(found: Counterexample, before: Module, version: Version) -> Replay | None:
    """None if a scene cannot repeat the run, or does not show what was found, as with a tolerance."""
    first, second = (with_made_up_constants(module)[0] for module in (before, version.module))
    name = found.function if found.function in functions(second) else next(iter(functions(second)))
    if found.circumstances or len(functions(second)[name].body.arguments) != len(found.arguments):
        return None
    meaning = run_of(Call(found.function, found.arguments), first, Schedule())
    run = run_of(Call(name, found.arguments), second, found.schedule)
    replay = Replay(version, run, meaning, Pairing([first, second]))
    if found.wrong is not None and not any(output.is_wrong for output in replay.ending.outputs):
        return None
    return None if replay.is_cleared else replay
