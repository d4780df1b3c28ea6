"""The transforms that run one of our passes on some ops."""

from mlirlab.dialects.linalg.ops import generalize
from mlirlab.interfaces.ops import STRUCTURED
from mlirlab.interfaces.options import LAYOUTS
from mlirlab.ir import Op, Trait
from mlirlab.tools.script.state import TRANSFORMS, Handles, Script
from mlirlab.transforms.bufferize import bufferize_in_place
from mlirlab.transforms.cleanup import simplify
from mlirlab.transforms.gpu.scripted import map_forall_to_blocks, map_nested_forall_to_threads


@TRANSFORMS.register("transform.structured.generalize")
def generalize_ops(script: Script, transform: Op) -> Handles:
    ops = script.consume(transform)
    for op in ops:
        if op not in STRUCTURED:
            raise transform.error("applies only to structured ops").note(f"this is a {op.name}", op.span)
        title = f"Generalize {op.name}"
        generalize(op)
        script.session.recorder.step(
            title, "A named op is a linalg.generic whose maps and body go without saying."
        )
    return [ops]


def _payload(script: Script, transform: Op) -> list[Op]:
    ops = script.read(transform)
    if any(op.contains(transform) for op in ops):
        error = transform.error("cannot apply transform to itself (or one of its ancestors)")
        raise error.note("match the functions first, and apply it to those")
    return ops


@TRANSFORMS.register("transform.apply_cse")
def apply_cse(script: Script, transform: Op) -> Handles:
    for op in _payload(script, transform):
        simplify(op, script.session.recorder, fold=False, merge=True)
    return []


@TRANSFORMS.register("transform.apply_patterns")
def apply_patterns(script: Script, transform: Op) -> Handles:
    for pattern in list(transform.walk())[1:]:
        if pattern.name != "transform.apply_patterns.canonicalization":
            raise pattern.error("is not a set of patterns that mlirlab has; it has canonicalization")
    for op in _payload(script, transform):
        simplify(op, script.session.recorder, fold=True, merge="apply_cse" in transform.attrs)
    return []


@TRANSFORMS.register("transform.bufferization.one_shot_bufferize")
def one_shot_bufferize(script: Script, transform: Op) -> Handles:
    options = {"bufferize_function_boundaries": False} | transform.attrs
    for name in "memcpy_op", "dump_alias_sets", "print_conflicts", "test_analysis_only":
        if options.pop(name, False) not in (False, "memref.copy"):
            raise transform.error(f"sets '{name}', which mlirlab does not support in a script")
    if layout := transform.attrs.get("function_boundary_type_conversion"):
        options["function_boundary_type_conversion"] = LAYOUTS[layout.value]
    targets = script.consume(transform)
    script.session.leftovers.clear()
    for op in targets:
        if not op.has(Trait.ISOLATED):
            raise transform.error("expected module or function target").note(f"this is a {op.name}", op.span)
        bufferize_in_place(op, script.release, options, script.session.recorder)
    return [targets]


@TRANSFORMS.register("transform.gpu.map_forall_to_blocks")
def to_blocks(script: Script, transform: Op) -> Handles:
    grid = transform.attrs["grid_dims"].values if "grid_dims" in transform.attrs else None
    generate, recorder = "generate_gpu_launch" in transform.attrs, script.session.recorder
    targets = script.consume(transform)
    return [[map_forall_to_blocks(op, grid, generate, script.release, recorder) for op in targets]]


@TRANSFORMS.register("transform.gpu.map_nested_forall_to_threads")
def to_threads(script: Script, transform: Op) -> Handles:
    block, waits = transform.attrs["block_dims"].values, transform.attrs.get("sync_after_distribute", True)
    launches = script.consume(transform)
    for launch in launches:
        map_nested_forall_to_threads(launch, block, waits, script.release, script.session.recorder)
    return [launches]
