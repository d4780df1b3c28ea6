"""Copy insertion. The program stays on tensors, and each copy is a `bufferization.alloc_tensor`."""

from mlirlab.analysis.bufferization.evidence import Analysis, Copy
from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.interfaces.bufferizable import tensors_of
from mlirlab.ir import Builder, Module, Op, OpaqueAttr, TensorType, Value
from mlirlab.transforms.bufferize.buffer_types import InferredTypes
from mlirlab.transforms.steps import Recorder


def insert_copies(analysis: Analysis, module: Module, recorder: Recorder) -> dict[Op, Copy]:
    """`module` is a fresh clone of the program that was analysed. Gives the new ops, each with its reason."""
    clones = dict(zip(analysis.module.walk(), module.walk(), strict=True))
    spaces = any("memory_space" in op.attrs for op in clones)
    spaces |= any(getattr(value.type, "space", None) for op in clones for value in op.operands)
    types = InferredTypes(analysis.module, analysis.state) if spaces else None
    made = {}
    for copy in analysis.copies:
        op = clones[copy.use.op]
        space = types.space(copy.value) if types else None
        if copy.value is copy.use.value:
            anchor = clones[analysis.state.bufferizable(copy.use.op).copy_before(copy.use) or copy.use.op]
            value = op.operands[copy.use.number]
            builder, uses = Builder.before(anchor), [op.use(copy.use.number)]
        else:
            value = tensors_of(op)[tensors_of(copy.use.op).index(copy.value)]
            builder, uses = Builder.after(op), list(value.uses)
        if not isinstance(value.type, TensorType):
            raise copy.use.op.error("needs a copy, but copying of unranked tensors is not implemented")
        fresh = new_buffer(analysis.state, builder, value, copy.keeps_contents, space)
        for use in uses:
            use.set(fresh)
        made[fresh.owner] = copy
        title, reason = f"Copy {copy.value!r}", f"In place, {copy.reason}."
        if not copy.keeps_contents:
            title = f"Give {copy.value!r} a new buffer"
            reason += " Its old contents are not needed, so the new buffer is not filled."
        recorder.step(f"{title} for {op.name}", reason)
    return made


def new_buffer(
    state: OneShotAnalysisState, builder: Builder, value: Value, keeps_contents: bool, space: str | None
) -> Value:
    """A tensor like `value` that shares its buffer with no other."""
    stem = (value.name or "").replace("#", "_")
    name = f"{stem if stem[:1].isalpha() else f'v{stem}'}_{'copy' if keeps_contents else 'new'}"
    sizes = state.bufferizable(value.owner).sizes
    operands = {"copy": value} if keeps_contents else {"dynamic_sizes": sizes(value, builder)}
    attrs = {"memory_space": OpaqueAttr(space)} if space and not keeps_contents else {}
    op: Op = builder.create("bufferization.alloc_tensor", [value.type], attrs=attrs, name=name, **operands)
    return op.result
