"""The pictures of programs that are in no lesson."""

from functools import cache, partial

import mlirlab
from mlirlab.runtime import Schedule
from mlirlab.scene.picture import Picture
from mlirlab.scene.replay import Version, replays
from mlirlab.tools.check.inputs import make_call
from mlirlab.tools.random_programs.tensors import tensor_program
from mlirlab.tools.scenes import run_of
from support.kernels import KERNELS, kernel

PROGRAMS = {f"random-{seed}": tensor_program(seed) for seed in range(12)} | {
    path.stem: kernel(path.stem) for path in sorted(KERNELS.glob("*.mlir"))
}


@cache
def pictures(text):
    """As written, and for a program on tensors also on buffers with every copy left out."""
    module = mlirlab.parse(text)
    versions = {"as written": Version.of(module)}
    if "tensor<" in text:
        options = {"allow_return_allocs_from_loops": True, "allow_unknown_ops": True}
        uses = [copy.use for copy in mlirlab.analyze(module, **options).copies]
        versions["forced"] = Version.of(mlirlab.bufferize(module, force=uses, **options))
    made = replays(module, versions, partial(run_of, make_call(module)), Schedule())
    return [Picture(replay, replay.others) for replay in made.values()]
