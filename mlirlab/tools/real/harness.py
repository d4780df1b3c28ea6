"""The caller that `mlir-runner` starts. It passes raw bytes, so no digit is lost.

Its standard input is a file that holds the arguments. Behind them it writes each value that a caller can see:
the value's number in `Harness.sent`, its sizes, and its elements.
"""

import math
from collections.abc import Sequence
from typing import Any

from mlirlab.dialects.func.runner_utils import RUNNER_UTILS
from mlirlab.interfaces.semantics.memory import MemRef
from mlirlab.interfaces.semantics.numbers import exact_dtype
from mlirlab.interfaces.semantics.values import Tensor
from mlirlab.ir import (
    INDEX,
    MemRefType,
    Op,
    ShapedType,
    StridedLayout,
    SymbolRef,
    Type,
    Unsupported,
    element_type,
    is_memref,
    is_tensor,
)
from mlirlab.runtime.arguments import signature
from mlirlab.runtime.surroundings import ANSWERS, CALL_STEP, RESULT_STEP, Surroundings, public_globals
from mlirlab.syntax.printer import RESOURCES, Printer

ENTRY = "harness.main"
_DECLARATIONS = [f"func.func private @{name}(i32, index, index) -> index" for name in ("read", "write")]
_DECLARATIONS.append('memref.global "private" @harness.start : memref<index> = dense<0>')


def rename(module: Op, old: str, new: str) -> None:
    """A symbol, and every use of it."""
    for op in module.walk():
        if op.parent is module and op.attrs.get("sym_name") == old:
            op.attrs["sym_name"] = new
        op.attrs |= {key: SymbolRef((new,)) for key, value in op.attrs.items() if value == SymbolRef((old,))}


class Harness:
    """`text` is the function's module with a caller, and `data` holds the arguments for it."""

    def __init__(self, function: Op, arguments: Sequence[Any], surroundings: Surroundings) -> None:
        self.lines, self.data = list(_DECLARATIONS), b""
        self.surroundings, self.globals = surroundings, public_globals(function)
        self.tables: list[Type] = []
        """The element types for which the declared functions need made-up numbers."""
        self.sent: list[tuple[str, Any, Type]] = []
        """For each value: its kind, such as `result`, its number or name, and its type."""
        copies: dict[Op, Op] = {}
        module = (function.parent or function).clone(copies)
        for op in module.body.ops:
            name = op.attrs.get("sym_name", "")
            if op.name == "builtin.module" or op.name.startswith("transform."):
                op.erase()
            elif op.name == "func.func" and name not in RUNNER_UTILS:
                rename(module, name, f"program.{name}")  # or it would hide its namesake in the C library
                if not op.regions[0].blocks:
                    self._stand_in(op.detach(), name)
        self._caller(copies[function], arguments)
        printer = Printer(module, generic=True)
        program = [printer.op(op) for op in module.body.ops]
        self.text = "\n".join([*program, *self.lines, module.attrs.get(RESOURCES, "")])

    def _caller(self, function: Op, arguments: Sequence[Any]) -> None:
        type, buffers = signature(function), list[tuple[str, Type]]()
        for element in self.tables:
            table = f"@harness.{element} : {MemRefType((ANSWERS,), element)}"
            self.lines.append(f'memref.global "private" {table} = uninitialized')
        self.lines.append(f"func.func @{ENTRY}() {{")
        for element in self.tables:
            numbers = self.surroundings.made_up(element, [ANSWERS], 0).data
            self.data += numbers.tobytes()
            self._transfer("read", *self._table(element), self._index(numbers.nbytes))
        values = [self._receive(*pair, buffers) for pair in zip(arguments, type.inputs, strict=True)]
        self._send("start", None, self._index(0), INDEX)
        call = f"func.call {SymbolRef((function.attrs['sym_name'],))}({', '.join(values)}) : {type}"
        self.lines.append(f"%results:{len(type.results)} = {call}" if type.results else call)
        for number, result in enumerate(type.results):
            self._send("result", number, f"%results#{number}", result)
        for number, parameter in enumerate(type.inputs):
            if is_memref(parameter):
                self._send("argument", number, values[number], parameter)
        for op in (function.parent or function).body.ops:
            if op.name == "memref.global" and "constant" not in op.attrs:
                name, held = op.attrs["sym_name"], op.attrs["type"]
                buffer = self._add(f"memref.get_global {SymbolRef((name,))} : {held}")
                self._send("global", name, buffer, held)
        # If the program has freed one of its caller's buffers, the C library stops at this second time.
        self.lines += [*(f"memref.dealloc {buffer} : {held}" for buffer, held in buffers), "return }"]

    def _stand_in(self, declared: Op, name: str) -> None:
        """A function that has no body gets one that reports its arguments and the public globals."""
        type, results = signature(declared), []
        parameters = ", ".join(f"%p{number}: {each}" for number, each in enumerate(type.inputs))
        types = ", ".join(map(str, type.results))
        symbol = SymbolRef((declared.attrs["sym_name"],))
        self.lines.append(f"func.func {symbol}({parameters}) -> ({types}) {{")
        self._send("call", name, self._index(0), INDEX)
        for number, each in enumerate(type.inputs):
            self._send("seen", f"argument {number}", f"%p{number}", each)
        for global_name in self.surroundings.globals:
            held = self.globals[global_name].attrs["type"]
            buffer = self._add(f"memref.get_global {SymbolRef((global_name,))} : {held}")
            self._send("seen", f"@{global_name}", buffer, held)
        counter = self._add("memref.get_global @harness.start : memref<index>")
        start = self._add(f"memref.load {counter}[] : memref<index>")
        following = self._add(f"arith.addi {start}, {self._index(CALL_STEP)} : index")
        self.lines.append(f"memref.store {following}, {counter}[] : memref<index>")
        for number, each in enumerate(type.results):
            own_start = self._add(f"arith.addi {start}, {self._index(RESULT_STEP * number)} : index")
            results.append(self._made_up(each, own_start))
        self.lines.append(f"return {', '.join(results)} : {types} }}" if results else "return }")

    def _made_up(self, type: Type, position: str) -> str:
        """The numbers that `Surroundings.made_up` gives from this position on."""
        element, shape = element_type(type), getattr(type, "shape", ())
        if type != element and not (is_tensor(type) and isinstance(type, ShapedType) and type.is_static):
            raise Unsupported(f"a result of type {type} cannot be made up in a native run")
        if element not in self.tables:
            self.tables.append(element)
        table, held = self._table(element)
        if type != element:
            tensor = self._add("tensor.generate {")
            self.lines.append(f"^bb0({', '.join(f'%i{axis}: index' for axis in range(len(shape)))}):")
        for axis in range(len(shape)):
            step = self._add(f"arith.muli %i{axis}, {self._index(math.prod(shape[axis + 1 :]))} : index")
            position = self._add(f"arith.addi {position}, {step} : index")
        position = self._add(f"arith.remui {position}, {self._index(ANSWERS)} : index")
        number = self._add(f"memref.load {table}[{position}] : {held}")
        if type == element:
            return number
        self.lines.append(f"tensor.yield {number} : {element} }} : {type}")
        return tensor

    def _table(self, element: Type) -> tuple[str, Type]:
        held = MemRefType((ANSWERS,), element)
        return self._add(f"memref.get_global @harness.{element} : {held}"), held

    def _receive(self, argument: Any, type: Type, buffers: list[tuple[str, Type]]) -> str:
        """A memref's whole buffer is passed, so that it has the layout that it has in the interpreter."""
        element = element_type(type)
        is_view = isinstance(argument, MemRef)
        array = argument.buffer.data if is_view else Tensor.of(argument, exact_dtype(element)).data
        self.data += array.tobytes()
        held = MemRefType(array.shape, element)
        properties = "<{alignment = 64, operandSegmentSizes = array<i32: 0, 0>}>"
        value = self._add(
            f'"memref.alloc"() {properties} : () -> {held}'
        )  # its custom form varies by release
        self._transfer("read", value, held, self._index(array.nbytes))
        if is_view:
            buffers.append((value, held))
            view = MemRefType(argument.shape, element, StridedLayout(argument.strides, argument.offset))
            where = (
                f"offset: [{argument.offset}], sizes: {list(view.shape)}, strides: {list(argument.strides)}"
            )
            value = self._add(f"memref.reinterpret_cast {value} to {where} : {held} to {view}")
            return self._add(f"memref.cast {value} : {view} to {type}")
        if is_tensor(type):
            tensor = str(held).replace("memref", "tensor")
            value = self._add(f"bufferization.to_tensor {value} restrict writable : {held} to {tensor}")
            return self._add(f"tensor.cast {value} : {tensor} to {type}")
        return self._add(f"memref.load {value}[] : {held}")

    def _send(self, kind: str, which: Any, value: str, type: Type) -> None:
        self._write(self._index(len(self.sent)), INDEX)
        self.sent.append((kind, which, type))
        self._write(value, type)

    def _write(self, value: str, type: Type) -> None:
        """Its sizes, and then its elements from a buffer in which they are side by side."""
        element, dialect = element_type(type), "tensor" if is_tensor(type) else "memref"
        if type != element and not (isinstance(type, ShapedType) and (is_tensor(type) or is_memref(type))):
            raise Unsupported(f"a value of type {type} cannot be passed out of a native run")
        held = MemRefType(getattr(type, "shape", ()), element)
        length, dynamic = self._index(exact_dtype(element).itemsize), []
        for axis, static in enumerate(held.shape):
            size = self._add(f"{dialect}.dim {value}, {self._index(axis)} : {type}")
            self._write(size, INDEX)
            length = self._add(f"arith.muli {length}, {size} : index")
            dynamic += [size] if static is None else []
        buffer = self._add(f"memref.alloc({', '.join(dynamic)}) : {held}")
        if is_tensor(type):
            store = f"bufferization.materialize_in_destination {value} in writable {buffer}"
            store += f" : ({type}, {held}) -> ()"
        elif is_memref(type):
            store = f"memref.copy {value}, {buffer} : {type} to {held}"
        else:
            store = f"memref.store {value}, {buffer}[] : {held}"
        self.lines.append(store)
        self._transfer("write", buffer, held, length)

    def _transfer(self, function: str, buffer: str, type: Type, length: str) -> None:
        file = self._add("arith.constant 0 : i32")
        address = self._add(f"memref.extract_aligned_pointer_as_index {buffer} : {type} -> index")
        self._add(f"func.call @{function}({file}, {address}, {length}) : (i32, index, index) -> index")

    def _index(self, number: int) -> str:
        return self._add(f"arith.constant {number} : index")

    def _add(self, op: str) -> str:
        name = f"%harness{len(self.lines)}"
        self.lines.append(f"{name} = {op}")
        return name
