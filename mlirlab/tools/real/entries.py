"""Calling a function that is in the `llvm` dialect, where each memref has become several parameters."""

from typing import TypeVar

from mlirlab.ir import (
    FunctionType,
    MemRefType,
    Op,
    ShapedType,
    StridedLayout,
    SymbolRef,
    Type,
    Unsupported,
    is_tensor,
)
from mlirlab.parsing import parse
from mlirlab.runtime.arguments import functions, signature
from mlirlab.tools.real.harness import rename

OpT = TypeVar("OpT", bound=Op)


def with_entries(module: OpT, earlier: Op) -> OpT:
    """Each `llvm.func` that was a `func.func` in `earlier` gets a caller with that name and type."""
    known = functions(earlier)
    lowered = [op for op in module.body.ops if op.name == "llvm.func" and op.attrs["sym_name"] in known]
    module = module.clone() if lowered else module
    for op in lowered:
        name, old = op.attrs["sym_name"], signature(known[op.attrs["sym_name"]])
        type = FunctionType(tuple(map(_as_buffer, old.inputs)), tuple(map(_as_buffer, old.results)))
        parts = sum(3 + 2 * each.rank if isinstance(each, MemRefType) else 1 for each in type.inputs)
        if not op.regions[0].blocks or len(op.body.arguments) != parts:
            raise op.error(f"does not take the parameters that {type} is usually lowered to", Unsupported)
        rename(module, name, f"lowered.{name}")
        caller = module.body.insert(parse(_indirect_caller(name, type)).body.ops[0])
        if visibility := known[name].attrs.get("sym_visibility"):
            caller.attrs["sym_visibility"] = visibility
    return module


def _as_buffer(type: Type) -> Type:
    if is_tensor(type) and isinstance(type, ShapedType):
        return MemRefType(type.shape, type.element, StridedLayout((None,) * type.rank, None))
    return type


def _indirect_caller(name: str, type: FunctionType) -> str:
    """The call is indirect, so that MLIR itself takes the memrefs apart."""
    names = [f"%p{number}" for number in range(len(type.inputs))]
    parameters = ", ".join(f"{each}: {kind}" for each, kind in zip(names, type.inputs, strict=True))
    results, types = ", ".join(f"%r{n}" for n in range(len(type.results))), ", ".join(map(str, type.results))
    lowered, indirect = SymbolRef((f"lowered.{name}",)), FunctionType((type, *type.inputs), type.results)
    return f"""func.func {SymbolRef((name,))}({parameters}) -> ({types}) {{
      %address = "llvm.mlir.addressof"() <{{global_name = {lowered}}}> : () -> !llvm.ptr
      %callee = "builtin.unrealized_conversion_cast"(%address) : (!llvm.ptr) -> ({type})
      {results and f"{results} = "}"func.call_indirect"({", ".join(["%callee", *names])}) : {indirect}
      "func.return"({results}) : ({types}) -> ()
    }}"""
