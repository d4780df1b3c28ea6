"""Empty-tensor elimination: compute a tensor in the very place that it is copied to afterwards.

If what an insert copies was built on a `tensor.empty`, it can as well be built on the slice that the insert
overwrites. The insert then finds its source in place, and needs no copy.
"""

from mlirlab import releases
from mlirlab.analysis.bufferization.rules import keeps_positions
from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.dialects.bufferization.ops import tensor_type_of
from mlirlab.interfaces.bufferizable import Alias
from mlirlab.interfaces.subsets import INSERTION, place_before
from mlirlab.interfaces.tiling import cast, take
from mlirlab.ir import UNIT, Builder, Module, Op, Use, Value, element_type, is_memref, is_tensor
from mlirlab.releases import Release
from mlirlab.transforms.bufferize import analyze
from mlirlab.transforms.capture import captured_for
from mlirlab.transforms.steps import Recorder, Transformed


def eliminate_empty_tensors(module: Module, release: int | Release | None = None) -> Transformed[None]:
    """Upstream: eliminateEmptyTensors."""
    rules = releases.release(release)

    def rewrite(copy: Module, recorder: Recorder) -> None:
        analysis = analyze(copy, rules.as_released(), allow_return_allocs_from_loops=True)
        for op in list(analysis.module.walk(post_order=True)):
            for use in empties_behind(analysis.state, op):
                if can_build_in_place(analysis.state, use, op):
                    build_in_place(use, op)
                    recorder.step(
                        f"Build on the destination of {op.name}", "That is where the result goes anyway."
                    )

    return Transformed(captured_for(rules, module), rewrite)


def empties_behind(state: OneShotAnalysisState, insert: Op) -> list[Use]:
    """The uses of `tensor.empty` whose buffer is the one that `insert` copies from."""
    insertion = state.bufferizable(insert).insertion(insert)
    source = insertion and insertion.source
    if not source or source not in state.in_place or not is_tensor(source.value.type):
        return []
    uses = {source.value: source}

    def keeps_elements(alias: Alias) -> bool:
        same = keeps_positions(alias)
        if same:
            uses.setdefault(alias.use.value, alias.use)
        return same

    def is_empty(value: Value) -> bool:
        return value.producer is not None and value.producer.name == "tensor.empty"

    empties, _ = state.trace_back(source.value, is_empty, keeps_elements)
    return [uses[empty] for empty in empties]


def can_build_in_place(state: OneShotAnalysisState, use: Use, insert: Op) -> bool:
    """The place that `insert` overwrites must be known by the time of `use`."""
    source, dest = insert.operands[:2]
    if element_type(dest.type) != element_type(source.type) or (
        is_memref(dest.type) and "restrict" not in insert.attrs
    ):
        return False
    return all(state.dominance.is_defined_at(value, place_before(use.op)) for value in insert.operands[1:])


def build_in_place(use: Use, insert: Op) -> None:
    """Let `use` take what `insert` overwrites."""
    builder, (source, place) = Builder.before(place_before(use.op)), insert.operands[:2]
    if insert in INSERTION:
        place = take(builder, place, INSERTION[insert](insert), source.type).result
        place.name = "place"
    elif is_memref(place.type):  # the promise that no other tensor is made from it moves to the new op
        attrs = {"restrict": insert.attrs.pop("restrict", UNIT), "writable": UNIT}
        type = tensor_type_of(place.type)
        place = builder.create(
            "bufferization.to_tensor", [type], attrs=attrs, buffer=place, name="place"
        ).result
    use.set(cast(builder, place, use.value.type))
