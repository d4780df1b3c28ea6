"""Random tensor programs with the rarer features: dynamic sizes, several results, blocks, and options."""

import random
import re
from typing import Any

from mlirlab.tools.random_programs.tensors import BIG, IDENTITY, SMALL, SQUARE, Generator

DYNAMIC = "tensor<?xf32>"
OPTION_SETS: list[dict[str, Any]] = [
    {},
    {"function_boundary_type_conversion": "identity-layout-map"},
    {"function_boundary_type_conversion": "fully-dynamic-layout-map"},
    {"bufferize_function_boundaries": False},
    {"copy_before_write": True},
    {"check_parallel_regions": False},
    {"allow_return_allocs_from_loops": False},
]


def varied_program(seed: int) -> tuple[str, dict[str, Any]]:
    """A module with @main, and the options to bufferize it with."""
    rng = random.Random(f"varied {seed}")
    options = rng.choice([{}, rng.choice(OPTION_SETS)])
    has_blocks = seed % 2 == 1
    calls = seed % 3 == 0 and "copy_before_write" not in options  # mlir-opt crashes on a call under that
    callee = Varied(rng, False, has_blocks).function("private @helper", rng.randint(1, 3)) if calls else ""
    main = Varied(rng, bool(callee), has_blocks).function("@main", rng.randint(2, 7))
    if rng.random() < 0.4:
        callee, main = _dynamic(callee), _with_fixed_arguments(_dynamic(main))
    return callee + main, options


def _dynamic(function: str) -> str:
    function = re.sub(
        rf"(%v\d+) = (arith.constant \S+ : {BIG})",
        r"\1_fixed = \2\n\1 = tensor.cast \1_fixed : FIXED to DYNAMIC",
        function,
    )
    function = re.sub(rf"(dense<\S+> : ){BIG}", r"\1FIXED", function).replace(f"() : {BIG}", f"(%c8) : {BIG}")
    function = function.replace("  %one =", "  %c8 = arith.constant 8 : index\n  %one =")
    return function.replace(BIG, DYNAMIC).replace("DYNAMIC", DYNAMIC).replace("FIXED", BIG)


def _with_fixed_arguments(function: str) -> str:
    """So that `check` gives them the one size that keeps every access in bounds."""
    header, body = function.split("\n", 1)
    for name in "%a", "%b":
        header = header.replace(f"{name}: {DYNAMIC}", f"{name}_fixed: {BIG}")
        body = f"  {name} = tensor.cast {name}_fixed : {BIG} to {DYNAMIC}\n{body}"
    return f"{header}\n{body}"


class Varied(Generator):
    def __init__(self, rng: random.Random, can_call: bool, has_blocks: bool) -> None:
        super().__init__(rng, can_call)
        self.has_blocks = has_blocks

    def statements(self, count: int) -> None:
        flat = [self.dim, self.from_elements, self.explicit_copy, self.row, self.two_outputs, self.reduce]
        flat += [self.map, self.broadcast, self.undefined, self.whole_slice, self.materialize]
        nested = [self.two_carried, self.two_branch_results, self.two_shared, self.tiled]
        flat += [self.jump, self.fork, self.branch_loop] * (self.depth == 1 and self.has_blocks)
        nested += [self.blocks] * self.has_blocks
        for _ in range(count):
            if self.rng.random() < 0.5:
                super().statements(1)
            else:
                self.rng.choice(flat + nested * (self.depth < 3))(self.rng.choice([BIG, SMALL]))

    def results(self, name: str, *types: str) -> None:
        self.scope += [(f"{name}#{number}", type) for number, type in enumerate(types)]

    def dim(self, type: str) -> None:
        size = self.emit("size", f"tensor.dim {self.pick(type)}, %c0 : {type}")
        self.emit("index", f"arith.remui {size}, %c3 : index")

    def from_elements(self, _: str) -> None:
        self.emit(SMALL, f"tensor.from_elements {', '.join(self.pick('f32') for _ in range(4))} : {SMALL}")

    def explicit_copy(self, type: str) -> None:
        self.emit(type, f"bufferization.alloc_tensor() copy({self.pick(type)}) : {type}")

    def materialize(self, type: str) -> None:
        fresh = self.emit("undefined", f"bufferization.alloc_tensor() : {type}")
        operands = f"{self.pick(type)} in {self.rng.choice([fresh, fresh, self.pick(type)])}"
        self.emit(type, f"bufferization.materialize_in_destination {operands} : ({type}, {type}) -> {type}")

    def undefined(self, type: str) -> None:
        """One empty tensor as the destination of two ops."""
        empty = self.emit("undefined", f"tensor.empty() : {type}")
        self.fill(type, empty)
        self.add(type, empty)

    def whole_slice(self, _: str) -> None:
        part, whole = self.pick(SMALL), self.pick(SMALL)
        self.emit(SMALL, f"tensor.insert_slice {part} into {whole}[0] [4] [1] : {SMALL} into {SMALL}")

    def square(self) -> str:
        shapes = f"[[0, 1]] output_shape [2, 2] : {SMALL} into {SQUARE}"
        return self.emit(SQUARE, f"tensor.expand_shape {self.pick(SMALL)} {shapes}")

    def flatten(self, square: str) -> None:
        self.emit(SMALL, f"tensor.collapse_shape {square} [[0, 1]] : {SQUARE} into {SMALL}")

    def line_of(self, square: str) -> tuple[str, str]:
        window = self.rng.choice(["[0, 0] [1, 2] [1, 1]", "[1, 0] [1, 2] [1, 1]", "[0, 1] [2, 1] [1, 1]"])
        return self.emit("line", f"tensor.extract_slice {square}{window} : {SQUARE} to tensor<2xf32>"), window

    def put_line(self, line: str, square: str, window: str) -> None:
        types = f"tensor<2xf32> into {SQUARE}"
        self.flatten(self.emit(SQUARE, f"tensor.insert_slice {line} into {square}{window} : {types}"))

    def row(self, _: str) -> None:
        square = self.square()
        line, window = self.line_of(square)
        line = self.emit("line", f"tensor.insert {self.pick('f32')} into {line}[%c1] : tensor<2xf32>")
        self.put_line(line, self.rng.choice([square, self.pick(SQUARE)]), window)

    def reduce(self, _: str) -> None:
        square = self.square()
        line, window = self.line_of(square)
        operands = f"ins({self.pick(SQUARE)} : {SQUARE}) outs({line} : tensor<2xf32>)"
        line = self.emit("line", f"linalg.reduce {{ arith.addf }} {operands} dimensions = [1]")
        self.put_line(line, square, window)

    def broadcast(self, _: str) -> None:
        line, _ = self.line_of(self.square())
        operands = f"ins({line} : tensor<2xf32>) outs({self.pick(SQUARE)} : {SQUARE})"
        self.flatten(self.emit(SQUARE, f"linalg.broadcast {operands} dimensions = [0]"))

    def map(self, type: str) -> None:
        ins = f"ins({self.pick(type)}, {self.pick(type)} : {type}, {type})"
        self.emit(type, f"linalg.map {{ arith.addf }} {ins} outs({self.pick(type)} : {type})")

    def two_outputs(self, type: str) -> None:
        name, second = self.name(), self.rng.choice(["%in", "%o1", "%o2"])
        self.line(
            f"{name}:2 = linalg.generic {{indexing_maps = [{IDENTITY}, {IDENTITY}, {IDENTITY}], "
            f'iterator_types = ["parallel"]}} ins({self.pick(type)} : {type}) '
            f"outs({self.pick(type)}, {self.pick(type)} : {type}, {type}) {{ "
            f"^bb0(%in: f32, %o1: f32, %o2: f32): %sum = arith.addf %in, {second} : f32 "
            f"linalg.yield %sum, %in : f32, f32 }} -> ({type}, {type})"
        )
        self.results(name, type, type)

    def yield_two(self, type: str, *carried: str | None) -> None:
        values = [self.write(type, one) if self.rng.random() < 0.6 else self.pick(type) for one in carried]
        values = values[:: self.rng.choice([1, 1, 1, -1])]
        self.line(f"scf.yield {', '.join(values)} : {type}, {type}")

    def two_carried(self, type: str) -> None:
        name, counter, first, second = (self.name() for _ in range(4))
        self.line(
            f"{name}:2 = scf.for {counter} = %c0 to %c{self.rng.randint(1, 3)} step %c1 "
            f"iter_args({first} = {self.pick(type)}, {second} = {self.pick(type)}) -> ({type}, {type}) {{"
        )
        arguments = [(counter, "index"), (first, type), (second, type)]
        self.body(arguments, lambda: self.yield_two(type, first, second))
        self.line("}")
        self.results(name, type, type)

    def two_branch_results(self, type: str) -> None:
        name = self.name()
        for opening in f"{name}:2 = scf.if %p -> ({type}, {type}) {{", "} else {":
            self.line(opening)
            self.body([], lambda: self.yield_two(type, None, None))
        self.line("}")
        self.results(name, type, type)

    def blocks(self, type: str) -> None:
        name, joined = self.name(), self.name()
        self.line(f"{name} = scf.execute_region -> {type} {{")
        self.line("  cf.cond_br %p, ^left, ^right")
        for label in "^left:", "^right:":
            self.line(label)
            self.body([], lambda: self.line(f"cf.br ^join({self.pick(type)} : {type})"))
        self.line(f"^join({joined}: {type}):")
        self.body([(joined, type)], lambda: self.yield_from(type, joined))
        self.line("}")
        self.scope.append((name, type))

    def label(self) -> str:
        return self.name().replace("%", "^")

    def jump(self, _: str) -> None:
        label = self.label()
        self.line(f"cf.br {label}")
        self.line(f"{label}:")

    def fork(self, type: str) -> None:
        left, right, join, joined = self.label(), self.label(), self.label(), self.name()
        self.line(f"cf.cond_br %p, {left}, {right}")
        for label in left, right:
            self.line(f"{label}:")
            self.body([], lambda: self.line(f"cf.br {join}({self.pick(type)} : {type})"))
        self.line(f"{join}({joined}: {type}):")
        self.scope.append((joined, type))

    def branch_loop(self, type: str) -> None:
        head, after, counter, following, again = self.label(), self.label(), *(self.name() for _ in range(3))
        carried = self.name()
        self.line(f"cf.br {head}(%c0, {self.pick(type)} : index, {type})")
        self.line(f"{head}({counter}: index, {carried}: {type}):")
        self.scope.append((carried, type))
        self.line(f"{following} = arith.addi {counter}, %c1 : index")
        self.line(f"{again} = arith.cmpi ult, {following}, %c2 : index")
        self.depth += 1
        self.statements(self.rng.randint(1, 3))
        self.depth -= 1
        self.line(f"cf.cond_br {again}, {head}({following}, {self.pick(type)} : index, {type}), {after}")
        self.line(f"{after}:")

    def tiled(self, _: str) -> None:
        name, offset, carried = (self.name() for _ in range(3))
        header = f"scf.for {offset} = %c0 to %c4 step %c3 iter_args({carried} = {self.pick(BIG)})"
        self.line(f"{name} = {header} -> {BIG} {{")

        def finish() -> None:
            window = f"[{offset}] [4] [1]"
            part = self.write(SMALL, self.extract_slice(_, carried, window))
            self.line(f"scf.yield {self.insert_slice(_, part, carried, window)} : {BIG}")

        self.body([(offset, "index"), (carried, BIG)], finish)
        self.line("}")
        self.scope.append((name, BIG))

    def two_shared(self, _: str) -> None:
        name, thread, offset, *shared = (self.name() for _ in range(5))
        outs = ", ".join(f"{argument} = {self.pick(BIG)}" for argument in shared)
        count = self.rng.choice(["2", "2", "%c2", "%c1"])
        self.line(f"{name}:2 = scf.forall ({thread}) in ({count}) shared_outs({outs}) -> ({BIG}, {BIG}) {{")
        self.line(f"  {offset} = arith.muli {thread}, %c4 : index")
        window = f"[{offset}] [4] [1]"

        def finish() -> None:
            parts = [self.write(SMALL, self.extract_slice(_, argument, window)) for argument in shared]
            inserts = (
                f"tensor.parallel_insert_slice {part} into {argument}{window} : {SMALL} into {BIG}"
                for part, argument in zip(parts, shared, strict=True)
            )
            self.line(f"scf.forall.in_parallel {{ {' '.join(inserts)} }}")

        self.body([(thread, "index")], finish)
        self.line("}")
        self.results(name, BIG, BIG)
