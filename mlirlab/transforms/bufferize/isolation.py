"""Before the analysis: a thread that looks beyond its own slice of a shared output takes the loop's init."""

from mlirlab.analysis.bufferization.shared_outputs import uses_for_the_init
from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.interfaces.options import Options
from mlirlab.ir import Module
from mlirlab.releases import Release
from mlirlab.transforms.steps import Recorder


def isolate_threads(module: Module, release: Release, options: Options, recorder: Recorder) -> None:
    """On tensors this changes nothing, since a shared output's block argument has the init's contents."""
    for use, init in uses_for_the_init(OneShotAnalysisState(module, release, options), module):
        shared = use.value
        use.set(init.value)
        recorder.step(
            f"Let {use.op.name} use {init.value!r}",
            f"It needs {shared!r} as it was before the loop, and the threads overwrite that buffer.",
        )


def with_isolated_threads(module: Module, release: Release, options: Options) -> Module:
    """The module itself, if there is nothing to change."""
    if not any(uses_for_the_init(OneShotAnalysisState(module, release, options), module)):
        return module
    copy = module.clone()
    isolate_threads(copy, release, options, Recorder(copy, keep_steps=False))
    return copy
