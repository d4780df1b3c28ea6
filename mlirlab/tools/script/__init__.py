"""Running a transform script: the sequence `@__transform_main`, which stands in the module that it changes.

A script's values are handles, each a list of ops. An op that is tiled is gone afterwards, so the
transform *consumes* its handle, and every other handle to that op, or to one inside it, stops being valid.
"""

from mlirlab import releases
from mlirlab.ir import Error, Module
from mlirlab.releases import Release
from mlirlab.tools.script import handles as handles
from mlirlab.tools.script import passes as passes
from mlirlab.tools.script import tiling as tiling
from mlirlab.tools.script.state import Script
from mlirlab.transforms.steps import Recorder, Transformed
from mlirlab.transforms.tiling.session import Session, Tiling

ENTRY_POINT = "__transform_main"


def apply_script(
    module: Module, release: int | Release | None = None, *, entry_point: str = ENTRY_POINT
) -> Transformed[Tiling]:
    """Do what `mlir-opt --transform-interpreter` does. The script stays in the module."""
    rules = releases.release(release)

    def rewrite(module: Module, recorder: Recorder) -> Tiling:
        named = [op for op in module.walk() if op.name == "transform.named_sequence"]
        sequences = (op for op in named if op.regions[0].blocks)
        main = next((op for op in sequences if op.attrs["sym_name"] == entry_point), None)
        if main is None:
            raise Error(f"could not find a nested named sequence with name: {entry_point}", module.span)
        if len(main.body.arguments) != 1:
            raise main.error("must take exactly one argument, the handle to the whole program")
        script = Script(Session(module, recorder, rules))
        script.run_block(main.body, [[module]])
        return script.session.finish()

    return Transformed(module, rewrite)
