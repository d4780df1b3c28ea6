"""The bodies of the named ops. `linalg.matmul` is a `linalg.generic` whose body goes without saying."""

from collections.abc import Callable

from mlirlab.dialects.linalg.structured import scalar_type
from mlirlab.ir import (
    I1,
    INDEX,
    Block,
    Builder,
    FloatAttr,
    FloatType,
    IntType,
    Op,
    OpaqueType,
    Region,
    Type,
    Value,
)

_IN_MATH = "exp", "log", "ceil", "floor", "round", "sqrt", "rsqrt", "tanh", "erf"
UNARY = {name: f"math.{name}" for name in _IN_MATH}
UNARY |= {"abs": "math.absf", "negf": "arith.negf", "square": "", "reciprocal": ""}
BINARY = {  # the op for floats, integers, booleans and complex numbers
    "add": ("arith.addf", "arith.addi", "arith.ori", "complex.add"),
    "sub": ("arith.subf", "arith.subi", None, "complex.sub"),
    "mul": ("arith.mulf", "arith.muli", "arith.andi", "complex.mul"),
    "div": ("arith.divf", "arith.divsi", None, "complex.div"),
    "div_unsigned": (None, "arith.divui", None, None),
    "max_signed": ("arith.maximumf", "arith.maxsi", "arith.maxsi", None),
    "min_signed": ("arith.minimumf", "arith.minsi", "arith.minsi", None),
    "max_unsigned": ("arith.maximumf", "arith.maxui", "arith.maxui", None),
    "min_unsigned": ("arith.minimumf", "arith.minui", "arith.minui", None),
    "powf": ("math.powf", None, None, None),
}
ARITIES = dict.fromkeys(UNARY, 1) | dict.fromkeys(BINARY, 2) | {"select": 3}


class Body:
    """Writes the scalar code of a named op. `inputs` and `output` are one element of each operand."""

    def __init__(self, op: Op) -> None:
        self.op = op
        self.block = Block(map(scalar_type, op.operands))
        self.builder = Builder(self.block, span=op.span)
        *self.inputs, self.output = self.block.arguments
        for argument in self.block.arguments:
            argument.name = "out" if argument is self.output else "in"

    def finish(self, value: Value) -> Region:
        self.builder.create("linalg.yield", values=[value])
        return Region([self.block])

    def emit(self, name: str, operands: list[Value], type: Type | None = None) -> Value:
        return self.builder.insert(Op(name, operands, [type or operands[-1].type], span=self.op.span)).result

    def apply(self, function: str, *operands: Value) -> Value:
        type = operands[-1].type
        if function == "select":
            return self.emit("arith.select", list(operands))
        if function in UNARY:
            if not isinstance(type, FloatType):
                raise self.op.error(f"needs floats for '{function}', not '{type}'")
            if function == "reciprocal":
                return self.apply("div", self.builder.constant(FloatAttr.of(1, type)), *operands)
            if function == "square":
                return self.apply("mul", *operands, *operands)
            return self.emit(UNARY[function], list(operands))
        is_complex = isinstance(type, OpaqueType) and type.text.startswith("complex")
        kinds = isinstance(type, FloatType), isinstance(type, IntType) and type != I1, type == I1, is_complex
        name = next((name for name, fits in zip(BINARY[function], kinds, strict=True) if fits), None)
        if name is None:
            raise self.op.error(f"cannot apply '{function}' to elements of type '{type}'")
        return self.emit(name, list(operands))

    def cast(self, value: Value) -> Value:
        """Convert an element to the output's type, as the op's `cast` attribute says."""
        source, target = value.type, self.output.type
        sign = "ui" if "unsigned" in f"{self.op.name} {self.op.attrs.get('cast')}" else "si"
        match source, target:
            case _ if source == target:
                return value
            case IntType(width=before), IntType(width=after) if before != after:
                name = f"ext{sign}" if before < after else "trunci"
            case FloatType(width=before), FloatType(width=after) if before != after:
                name = "extf" if before < after else "truncf"
            case IntType(), FloatType():
                name = f"{sign}tofp"
            case FloatType(), IntType():
                name = f"fpto{sign}"
            case _ if source == INDEX and isinstance(target, IntType):
                name = "index_cast"
            case _:
                raise self.op.error(f"could not cast operand of type '{source}' to '{target}'")
        return self.emit(f"arith.{name}", [value], target)


Recipe = Callable[[Body], Value]


def copy(body: Body) -> Value:
    return body.cast(body.inputs[0])


def multiply_add(body: Body) -> Value:
    return body.apply("add", body.output, body.apply("mul", *map(body.cast, body.inputs)))


def function(name: str) -> Recipe:
    return lambda body: body.apply(name, *body.inputs)


def build(op: Op, recipe: Recipe) -> None:
    """Give `op` the body that `recipe` describes."""
    body = Body(op)
    op.regions = [body.finish(recipe(body))]
    op.regions[0].op = op
