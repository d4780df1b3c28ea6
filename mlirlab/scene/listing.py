"""A program in a few lines: no types, slices as in Python, and arithmetic written where it is used."""

import re
from collections.abc import Iterator, Sequence

from mlirlab.dialects.gpu.launch import BLOCK, GRID, attributions, sizes_of
from mlirlab.interfaces.ops import LOOP, STRUCTURED, constant_int, effects, loop_of, shape_of
from mlirlab.interfaces.subsets import Slice, is_parallel_insert
from mlirlab.interfaces.value_bounds import FORMULA, Entry
from mlirlab.ir import Op, ShapedType, Trait, Value

_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "divs": "/", "rems": "%"}
_NEW = "bufferization.alloc_tensor"
_READS = ("tensor.extract", "memref.load")


def short_name(op: Op) -> str:
    """`matmul` for `linalg.matmul`."""
    name = op.attrs["fun"].parameter if "fun" in op.attrs else op.name.rpartition(".")[2]
    return "add" if name == "elemwise_binary" else re.sub("^parallel_|_slice$", "", name)


def summary(op: Op, indent: str = "") -> Iterator[tuple[str, Op]]:
    """The lines for the ops inside `op`, each with the op that it stands for."""
    for region in op.regions:
        for block in region.blocks:
            if block is not region.blocks[0]:
                yield f"{indent}{block!r}:", op
            elif region is not op.regions[0]:
                yield f"{indent[2:]}{'else' if op.has(Trait.CONDITIONAL) else 'do'}", op
            for inner in block.ops:
                if inner.has(Trait.GRAPH):
                    yield from summary(inner, indent)
                elif not _is_inlined(inner) and not _goes_without_saying(inner):
                    yield indent + _statement(inner), inner
                    if inner not in STRUCTURED:
                        yield from summary(inner, indent + "  ")


def _goes_without_saying(op: Op) -> bool:
    if not op.has(Trait.TERMINATOR) or op.successors or op.name == "scf.condition":
        return False
    return all(value.block is op.block and value.producer for value in op.operands)


def _is_inlined(op: Op) -> bool:
    if len(op.results) != 1 or op.regions:
        return False
    if op.has(Trait.CONSTANT) or op.has(Trait.CAST) or _is_slice(op) or op.name == _NEW:
        return True
    if op.has(Trait.PURE) and not isinstance(op.result.type, ShapedType) and op.name not in _READS:
        return op in FORMULA or _is_used_next(op, across_writes=True)
    return op.name in _READS and _is_used_next(op, across_writes=False)


def _is_used_next(op: Op, across_writes: bool) -> bool:
    users = op.result.users
    if len(op.result.uses) != 1 or users[0].block is not op.block or users[0].has(Trait.TERMINATOR):
        return False
    between, other = [], op.next
    while other and other is not users[0] and not across_writes:
        between.append(other)
        other = other.next
    writes = ("write" in effects(other) or other.name.endswith("insert") for other in between)
    return across_writes or not any(writes)


def _is_slice(op: Op) -> bool:
    return "offsets" in op.groups() and "dest" not in op.groups()


def _statement(op: Op) -> str:
    if op in LOOP:
        return _loop(op)
    if op.name == "gpu.launch":
        grid, block = (
            "×".join(n for n in map(_text, sizes_of(op, names)) if n != "1") or "1" for names in (GRID, BLOCK)
        )
        buffers = "".join(f" {space}({buffer!r})" for space, buffer in attributions(op))
        return f"launch {grid} block{'s' * (grid != '1')} of {block} thread{'s' * (block != '1')}{buffers}"
    if op.name == "memref.store":
        return f"{_text(op.operands[1])}[{_list(op.operands[2:])}] = {_text(op.operands[0])}"
    results = f"{', '.join(map(repr, op.results))} = " if op.results else ""
    return results + _call(op)


def _loop(op: Op) -> str:
    loop = loop_of(op)
    counters = ", ".join(map(repr, loop.induction_variables))
    lower, upper, steps = (_list(bounds) for bounds in (loop.lower, loop.upper, loop.steps))
    carried = ", ".join(f"{entry.argument!r} = {_text(entry.init.value)}" for entry in loop.iter_args)
    if loop.parallel and set(lower + steps) <= set("01, ") and "1" not in lower:
        head = f"forall {counters} in {upper}"
    else:
        head = f"{'forall' if loop.parallel else 'for'} {counters} = {lower} to {upper} step {steps}"
    return head + (f" {'shared_outs' if loop.parallel else 'iter_args'}({carried})" if carried else "")


def _call(op: Op) -> str:
    name, groups = short_name(op), op.groups()
    if op in STRUCTURED:
        nest = STRUCTURED[op](op)
        inputs, outputs = (_list([use.value for use in uses]) for uses in (nest.inputs, nest.outputs))
        return f"{name} {f'ins({inputs}) ' if inputs else ''}outs({outputs})"
    if op.name == "tensor.insert":
        return f"insert {_text(op.operands[0])} into {_text(op.operands[1])}[{_list(op.operands[2:])}]"
    if ("offsets" in groups and "dest" in groups) or is_parallel_insert(op):
        return f"insert {_text(op.operands[0])} into {_sliced(op, op.operands[1])}"
    if op.name in _READS:
        return f"{name} {_expression(op)}"
    if re.sub("[if]$", "", name) in _SIGNS and len(op.operands) == 2:
        return _expression(op)
    name = op.name if name in ("alloc", "dealloc") else str(op.attrs.get("callee", name))
    return f"{name} {', '.join([*map(_text, op.operands), *map(repr, op.successors)])}".strip()


def _expression(op: Op) -> str:
    name = short_name(op)
    if op.has(Trait.CONSTANT):
        return getattr(op.attrs["value"], "literal", repr(op.result))
    if op.has(Trait.CAST):
        return _text(op.operands[0])
    if _is_slice(op):
        return _sliced(op, op.operands[0])
    if op.name in _READS:
        return f"{_text(op.operands[0])}[{_list(op.operands[1:])}]"
    if op.name == _NEW:
        return f"copy({_list(op.group('copy'))})" if op.group("copy") else "new_buffer()"
    if "map" in op.attrs:
        dims = op.attrs["map"].dim_count
        terms = ", ".join(map(str, op.attrs["map"].results))
        text = re.sub(r"\b([ds])(\d+)", lambda m: _term(op.operands[int(m[2]) + dims * (m[1] == "s")]), terms)
        return text if name == "apply" else f"{name}({text})"
    if (sign := _SIGNS.get(re.sub("[if]$", "", name))) and len(op.operands) == 2:
        return f"{_term(op.operands[0])} {sign} {_term(op.operands[1])}"
    return f"{name}({_list(op.operands)})"


def _sliced(op: Op, source: Value) -> str:
    parts = []
    for extent, offset, size, stride in zip(shape_of(source), *Slice.of(op), strict=True):
        start, length, step = map(constant_int, (offset, size, stride))
        if (start, length, step) == (0, extent, 1) and extent:
            parts.append(":")
        elif length == 1:
            parts.append(_text(offset))
        elif start is not None and length is not None and step == 1:
            parts.append(f"{start}:{start + length}")
        else:
            reach = _term(size) if step == 1 else f"{_term(size)}*{_term(stride)}"
            parts.append(f"{_text(offset)}:{_text(offset)}+{reach}{'' if step == 1 else f':{_text(stride)}'}")
    while parts[-1:] == [":"]:
        parts.pop()
    return _text(source) + (f"[{', '.join(parts)}]" if parts else "")


def _text(entry: Entry | None) -> str:
    if not isinstance(entry, Value):
        return "…" if entry is None else str(entry)
    if entry.producer and _is_inlined(entry.producer) and _depth(entry.producer, 6):
        return _expression(entry.producer)
    return repr(entry)


def _depth(op: Op, most: int) -> bool:
    """Whether the expression is no deeper than `most`."""
    inner = [value.producer for value in op.operands if value.producer and _is_inlined(value.producer)]
    return not inner or (most > 0 and all(_depth(each, most - 1) for each in inner))


def _term(entry: Entry) -> str:
    text = _text(entry)
    return f"({text})" if " " in re.sub(r"\[.*\]|\(.*\)", "", text) else text


def _list(entries: Sequence[Entry | None]) -> str:
    return ", ".join(map(_text, entries))
