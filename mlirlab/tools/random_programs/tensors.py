"""Seeded random tensor programs, full of chances for a read and a write to conflict.

Each is free of races and stays in bounds, so its results are well defined and can be compared.
"""

import random
from collections.abc import Callable, Sequence

BIG, SMALL, SQUARE = "tensor<8xf32>", "tensor<4xf32>", "tensor<2x2xf32>"
IDENTITY = "affine_map<(i) -> (i)>"
PRELUDE = [
    *(f"%c{n} = arith.constant {n} : index" for n in range(5)),
    "%one = arith.constant 1.0 : f32",
]


def tensor_program(seed: int) -> str:
    """A module with @main, and sometimes a function that it calls."""
    rng = random.Random(seed)
    callee = (
        Generator(rng, can_call=False).function("private @helper", rng.randint(1, 3)) if seed % 3 == 0 else ""
    )
    return callee + Generator(rng, can_call=bool(callee)).function("@main", rng.randint(3, 9))


class Writer:
    """The lines of a function, and the names that are in scope, each with its type."""

    def __init__(self, rng: random.Random) -> None:
        self.rng, self.depth, self.count = rng, 1, 0
        self.lines: list[str] = []
        self.scope: list[tuple[str, str]] = []

    def pick(self, type: str) -> str:
        names = [name for name, other in self.scope if other == type]
        return names[-1] if self.rng.random() < 0.4 else self.rng.choice(names)

    def name(self) -> str:
        self.count += 1
        return f"%v{self.count}"

    def line(self, text: str) -> None:
        self.lines.append("  " * self.depth + text)

    def emit(self, type: str, text: str) -> str:
        name = self.name()
        self.line(f"{name} = {text}")
        self.scope.append((name, type))
        return name


class Generator(Writer):
    def __init__(self, rng: random.Random, can_call: bool) -> None:
        super().__init__(rng)
        self.can_call = can_call
        self.scope = [("%a", BIG), ("%b", BIG), ("%s", SMALL), ("%x", "f32"), ("%one", "f32")]
        self.scope += [("%c0", "index"), ("%c1", "index"), ("%c3", "index")]

    def function(self, name: str, length: int) -> str:
        attribute = self.rng.choice(["", "", " {bufferization.writable = false}"])
        self.statements(length)
        results = ", ".join(self.pick(type) for type in (BIG, SMALL, "f32"))
        header = (
            f"func.func {name}(%a: {BIG}, %b: {BIG}{attribute}, %s: {SMALL}, "
            f"%x: f32, %p: i1) -> ({BIG}, {SMALL}, f32) {{"
        )
        return "\n".join(
            [
                header,
                *(f"  {line}" for line in PRELUDE),
                *self.lines,
                f"  return {results} : {BIG}, {SMALL}, f32",
                "}\n",
            ]
        )

    def statements(self, count: int) -> None:
        flat: list[Callable[[str], object]] = [
            self.fill,
            self.add,
            self.generic,
            self.extract,
            self.extract,
            self.insert,
            self.insert,
            self.empty,
        ]
        flat += [
            self.extract_slice,
            self.insert_slice,
            self.update_slice,
            self.copy,
            self.select,
            self.reshape,
        ]
        flat += [self.constant, self.cast, self.transfer, *[self.call] * self.can_call * 2]
        nested = (
            [self.loop, self.loop, self.branch, self.forall, self.forall, self.while_loop]
            if self.depth < 3
            else []
        )
        for _ in range(count):
            self.rng.choice(flat + nested)(self.rng.choice([BIG, SMALL]))

    def body(self, arguments: Sequence[tuple[str, str]], finish: Callable[[], object]) -> None:
        """Some statements in a scope of their own; `finish` writes the terminator."""
        size = len(self.scope)
        self.scope += arguments
        self.depth += 1
        self.statements(self.rng.randint(0, 3))
        finish()
        self.depth -= 1
        del self.scope[size:]

    def window(self) -> str:
        return self.rng.choice(
            ["[0] [4] [1]", "[4] [4] [1]", "[%c0] [4] [1]", "[0] [4] [2]", f"[{self.pick('index')}] [4] [1]"]
        )

    def fill(self, type: str, dest: str | None = None) -> str:
        return self.emit(
            type,
            f"linalg.fill ins({self.pick('f32')} : f32) outs({dest or self.pick(type)} : {type}) -> {type}",
        )

    def add(self, type: str, dest: str | None = None) -> str:
        ins = f"ins({self.pick(type)}, {self.pick(type)} : {type}, {type})"
        return self.emit(type, f"linalg.add {ins} outs({dest or self.pick(type)} : {type}) -> {type}")

    def copy(self, type: str) -> None:
        self.emit(
            type, f"linalg.copy ins({self.pick(type)} : {type}) outs({self.pick(type)} : {type}) -> {type}"
        )

    def generic(self, type: str, dest: str | None = None) -> str:
        source = self.rng.choice([IDENTITY, f"affine_map<(i) -> ({7 if type == BIG else 3} - i)>"])
        return self.emit(
            type,
            f'linalg.generic {{indexing_maps = [{source}, {IDENTITY}], iterator_types = ["parallel"]}} '
            f"ins({self.pick(type)} : {type}) outs({dest or self.pick(type)} : "
            f"{type}) {{ ^bb0(%in: f32, %out: f32): "
            f"%sum = arith.addf %in, {self.rng.choice(['%out', '%one'])} : "
            f"f32 linalg.yield %sum : f32 }} -> {type}",
        )

    def extract(self, type: str) -> None:
        self.emit("f32", f"tensor.extract {self.pick(type)}[{self.pick('index')}] : {type}")

    def insert(self, type: str, dest: str | None = None) -> str:
        return self.emit(
            type,
            f"tensor.insert {self.pick('f32')} into {dest or self.pick(type)}[{self.pick('index')}] : {type}",
        )

    def write(self, type: str, dest: str | None) -> str:
        return self.rng.choice([self.fill, self.add, self.generic, self.insert])(type, dest)

    def empty(self, type: str) -> None:
        self.fill(
            type,
            self.emit(
                type, self.rng.choice(["tensor.empty()", "bufferization.alloc_tensor()"]) + f" : {type}"
            ),
        )

    def constant(self, type: str) -> None:
        self.emit(type, f"arith.constant dense<{self.rng.randint(2, 3)}.0> : {type}")

    def cast(self, type: str) -> None:
        dynamic = self.emit("tensor<?xf32>", f"tensor.cast {self.pick(type)} : {type} to tensor<?xf32>")
        self.emit(type, f"tensor.cast {dynamic} : tensor<?xf32> to {type}")

    def select(self, type: str) -> None:
        self.emit(type, f"arith.select %p, {self.pick(type)}, {self.pick(type)} : {type}")

    def transfer(self, type: str) -> None:
        vector = self.emit(
            "vector",
            f"vector.transfer_read {self.pick(BIG)}[{self.pick('index')}], %one : {BIG}, vector<4xf32>",
        )
        self.emit(
            type,
            f"vector.transfer_write {vector}, {self.pick(type)}[{self.rng.choice(['%c0', '%c1'])}] : "
            f"vector<4xf32>, {type}",
        )

    def reshape(self, _: str) -> None:
        def square() -> str:
            return self.emit(
                SQUARE,
                f"tensor.expand_shape {self.pick(SMALL)} [[0, "
                f"1]] output_shape [2, 2] : {SMALL} into {SQUARE}",
            )

        first, second = square(), square()
        transpose = f"linalg.transpose ins({first} : {SQUARE}) outs({second} : {SQUARE}) permutation = [1, 0]"
        matmul = (
            f"linalg.matmul ins({first}, {self.pick(SQUARE)} : {SQUARE}, "
            f"{SQUARE}) outs({second} : {SQUARE}) -> {SQUARE}"
        )
        result = self.emit(SQUARE, self.rng.choice([transpose, matmul]))
        self.emit(SMALL, f"tensor.collapse_shape {result} [[0, 1]] : {SQUARE} into {SMALL}")

    def extract_slice(self, _: str, whole: str | None = None, window: str | None = None) -> str:
        return self.emit(
            SMALL,
            f"tensor.extract_slice {whole or self.pick(BIG)}{window or self.window()} : {BIG} to {SMALL}",
        )

    def insert_slice(
        self, _: str, part: str | None = None, whole: str | None = None, window: str | None = None
    ) -> str:
        place = f"{whole or self.pick(BIG)}{window or self.window()}"
        return self.emit(
            BIG, f"tensor.insert_slice {part or self.pick(SMALL)} into {place} : {SMALL} into {BIG}"
        )

    def update_slice(self, _: str) -> None:
        whole, window = self.pick(BIG), self.window()
        part = self.write(SMALL, self.extract_slice(_, whole, window))
        self.statements(self.rng.randint(0, 1))
        self.insert_slice(_, part, whole, window)

    def call(self, _: str) -> None:
        name, types = self.name(), f"({BIG}, {BIG}, {SMALL}, f32, i1) -> ({BIG}, {SMALL}, f32)"
        self.line(
            f"{name}:3 = func.call @helper({self.pick(BIG)}, {self.pick(BIG)}, "
            f"{self.pick(SMALL)}, %x, %p) : {types}"
        )
        self.scope += [(f"{name}#{number}", type) for number, type in enumerate((BIG, SMALL, "f32"))]

    def yield_from(self, type: str, carried: str | None = None) -> None:
        value = self.write(type, carried) if carried and self.rng.random() < 0.6 else self.pick(type)
        self.line(f"scf.yield {value} : {type}")

    def loop(self, type: str) -> None:
        name, counter, carried = self.name(), self.name(), self.name()
        bounds = f"%c0 to {self.rng.choice(['%c0', '%c1', '%c2', '%c3', self.pick('index')])} step %c1"
        self.line(
            f"{name} = scf.for {counter} = {bounds} iter_args({carried} = {self.pick(type)}) -> {type} {{"
        )
        self.body([(counter, "index"), (carried, type)], lambda: self.yield_from(type, carried))
        self.line("}")
        self.scope.append((name, type))

    def while_loop(self, type: str) -> None:
        name, before, counter, after, count, step = (self.name() for _ in range(6))
        self.line(
            f"{name}:2 = scf.while ({before} = {self.pick(type)}, {counter} = %c0) : "
            f"({type}, index) -> ({type}, index) {{"
        )
        self.line(f"  {step} = arith.cmpi ult, {counter}, %c2 : index")
        self.body(
            [(before, type)], lambda: self.line(f"scf.condition({step}) {before}, {counter} : {type}, index")
        )
        self.line(f"}} do {{ ^bb0({after}: {type}, {count}: index):")
        self.line(f"  {step} = arith.addi {count}, %c1 : index")
        self.body(
            [(after, type)], lambda: self.line(f"scf.yield {self.write(type, after)}, {step} : {type}, index")
        )
        self.line("}")
        self.scope.append((f"{name}#0", type))

    def branch(self, type: str) -> None:
        name = self.name()
        self.line(f"{name} = scf.if %p -> {type} {{")
        self.body([], lambda: self.yield_from(type))
        self.line("} else {")
        self.body([], lambda: self.yield_from(type))
        self.line("}")
        self.scope.append((name, type))

    def forall(self, _: str) -> None:
        name, thread, shared, offset, own = (self.name() for _ in range(5))
        self.line(
            f"{name} = scf.forall ({thread}) in ({self.rng.choice('1222')}) "
            f"shared_outs({shared} = {self.pick(BIG)}) -> {BIG} {{"
        )
        self.line(f"  {offset} = arith.muli {thread}, %c4 : index")
        self.line(f"  {own} = tensor.extract_slice {shared}[{offset}] [4] [1] : {BIG} to {SMALL}")

        def finish() -> None:
            part = self.write(SMALL, own) if self.rng.random() < 0.5 else self.pick(SMALL)
            self.line(
                f"scf.forall.in_parallel {{ tensor.parallel_insert_slice {part} into "
                f"{shared}[{offset}] [4] [1] : {SMALL} into {BIG} }}"
            )

        self.body([(thread, "index"), (own, SMALL)], finish)
        self.line("}")
        self.scope.append((name, BIG))
