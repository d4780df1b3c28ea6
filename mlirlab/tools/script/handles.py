"""The transforms that find ops, and those that steer the script. None changes the program."""

import sys
from collections.abc import Callable

from mlirlab.dialects.linalg.tiling import tileable
from mlirlab.interfaces.ops import STRUCTURED, repeats
from mlirlab.ir import Op, SymbolTables, Trait
from mlirlab.tools.script.state import TRANSFORMS, Handles, Script

_INTERFACES: list[Callable[[Op], object]] = [STRUCTURED.__contains__, tileable, repeats]
"""In the order of their numbers in the `interface` attribute."""


@TRANSFORMS.register("transform.structured.match")
def match(script: Script, transform: Op) -> Handles:
    """Inner ops come before the op around them."""
    roots, wanted = script.read(transform), transform.attrs
    if len(roots) != 1:
        raise transform.error("requires exactly one target handle")

    def matches(op: Op) -> bool:
        operand_types = wanted.get("filter_operand_types")
        if operand_types is not None and len(operand_types) == 1:
            operand_types *= len(op.operands)  # a single type stands for all operands
        result_types = [result.type for result in op.results]
        return bool(
            op.name in wanted.get("ops", [op.name])
            and ("interface" not in wanted or _INTERFACES[wanted["interface"].value](op))
            and ("op_attrs" not in wanted or all(op.attrs.get(k) == v for k, v in wanted["op_attrs"].entries))
            and ("filter_result_type" not in wanted or result_types == [wanted["filter_result_type"]])
            and operand_types in (None, tuple(operand.type for operand in op.operands))
        )

    return [list(filter(matches, roots[0].walk(post_order=True)))]


@TRANSFORMS.register("transform.split_handle")
def split_handle(script: Script, transform: Op) -> Handles:
    ops, count, options = script.read(transform), len(transform.results), transform.attrs
    passes_through = not ops and options.get("pass_through_empty_handle", True)
    may_be_short = passes_through or not options.get("fail_on_payload_too_small", True)
    overflow = options["overflow_result"].value if "overflow_result" in options else None
    if overflow is not None and not 0 <= overflow < count:
        raise transform.error("overflow_result is not a valid result index")
    if (len(ops) > count and overflow is None) or (len(ops) < count and not may_be_short):
        raise transform.error(f"expected to contain {count} payloads but it contains {len(ops)} payloads")
    return [ops[number : number + 1] + (ops[count:] if number == overflow else []) for number in range(count)]


@TRANSFORMS.register("transform.cast", "transform.merge_handles")
def merge_handles(script: Script, transform: Op) -> Handles:
    ops = [op for handle in transform.operands for op in script.read(transform, handle)]
    return [_unique_if_asked(transform, ops)]


def _unique_if_asked(transform: Op, ops: list[Op]) -> list[Op]:
    return list(dict.fromkeys(ops)) if "deduplicate" in transform.attrs else ops


@TRANSFORMS.register("transform.get_parent_op")
def get_parent_op(script: Script, transform: Op) -> Handles:
    wanted, parents = transform.attrs, []
    nth = wanted["nth_parent"].value if "nth_parent" in wanted else 1
    for op in script.read(transform):
        _, *around = op.ancestors()
        around = [outer for outer in around if outer.name == wanted.get("op_name", outer.name)]
        if "isolated_from_above" in wanted:
            around = [outer for outer in around if outer.has(Trait.ISOLATED)]
        if len(around) >= nth:
            parents.append(around[nth - 1])
        elif "allow_empty_results" in wanted:
            break
        else:
            error = transform.error("could not find a parent op that matches all requirements")
            raise error.note("of this op", op.span)
    return [_unique_if_asked(transform, parents)]


@TRANSFORMS.register("transform.get_producer_of_operand")
def get_producer_of_operand(script: Script, transform: Op) -> Handles:
    number, producers = transform.attrs["operand_number"].value, []
    for op in script.read(transform):
        producer = op.operands[number].producer if 0 <= number < len(op.operands) else None
        if producer is None:
            error = transform.error(f"could not find a producer for operand number: {number}")
            raise error.note("of this op", op.span)
        producers.append(producer)
    return [producers]


@TRANSFORMS.register("transform.foreach")
def foreach(script: Script, transform: Op) -> Handles:
    targets = [script.read(transform, handle) for handle in transform.operands]
    if len(set(map(len, targets))) > 1 and "with_zip_shortest" not in transform.attrs:
        raise transform.error("has targets with different numbers of ops")
    results: list[list[Op]] = [[] for _ in transform.results]
    for ops in zip(*targets, strict=False):
        yielded = script.run_block(transform.body, [[op] for op in ops])
        for result, more in zip(results, yielded, strict=True):
            result += more
    return results


@TRANSFORMS.register("transform.include")
def include(script: Script, transform: Op) -> Handles:
    """Here every failure stops the script, even under `failures(suppress)`."""
    callee = SymbolTables().lookup(transform, transform.attrs["target"])
    if callee is None or not callee.regions[0].blocks:
        raise transform.error("unresolved external named sequence")
    return script.run_block(callee.body, [script.read(transform, handle) for handle in transform.operands])


@TRANSFORMS.register("transform.print")
def print_ops(script: Script, transform: Op) -> Handles:
    ops = script.read(transform) if transform.operands else [script.session.module]
    if not script.session.recorder.keep_steps:  # the run that records the steps is a second one
        name = f"{transform.attrs['name']} " if "name" in transform.attrs else ""
        lines = [f"[[[ IR printer: {name}{'' if transform.operands else 'top-level '}]]]", *map(str, ops)]
        sys.stdout.write("\n".join(lines) + "\n")
    return []
