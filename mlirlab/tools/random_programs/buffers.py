"""Seeded random programs on numbers and buffers, with loops, branches, threads and ops that can trap.

They are full of chances for a pass: constants, repeated ops, invariant ops, and loads and stores that meet.
Nearly every number ends up in the result or in an argument, so that a wrong one is seen.
"""

import random
from collections.abc import Callable

from mlirlab.tools.random_programs.tensors import Writer

INTEGER_OPS = ["addi", "addi", "addi", "subi", "muli", "muli", "andi", "ori", "xori", "minsi", "maxsi"]
FLOAT_OPS = ["addf", "addf", "subf", "mulf", "mulf", "divf", "maximumf"]
DIVISIONS = ["divsi", "divsi", "divsi", "divui", "divui", "remsi", "remui"]


def buffer_program(seed: int, size: int = 5) -> str:
    """A module with @main, of about `size` statements. From a size of 5 on, it has the rarer features too."""
    rng = random.Random(f"buffers {seed}")
    return Buffers(rng, rng.choice(["i32"] * 5 + ["i64", "f32"]), has_rare_features=size >= 5).module(size)


class Buffers(Writer):
    def __init__(self, rng: random.Random, number: str, has_rare_features: bool) -> None:
        super().__init__(rng)
        self.number, self.buffer, self.has_rare_features = number, f"memref<4x{number}>", has_rare_features
        self.is_float = number.startswith("f")
        self.scope = [("%x", number), ("%y", number), ("%b", self.buffer), ("%a", self.buffer)]
        self.constants: dict[str, str] = {}
        self.unseen: list[str] = []
        """The numbers of this block that nothing observes yet."""
        self.calls = False

    def module(self, size: int) -> str:
        number, buffer = self.number, self.buffer
        self.statements(size)
        if self.has_rare_features and self.rng.random() < 0.3:
            self.rng.choice([self.fork, self.branch_loop])()
        self.line(f"return {self.total('%x')} : {number}")
        parameters = f"%a: {buffer}, %b: {buffer}, %x: {number}, %y: {number}, %n: index, %k: index, %p: i1"
        lines = [f"func.func @main({parameters}) -> {number} {{"]
        lines += [f"  {name} = arith.constant {text}" for name, text in self.constants.items()]
        lines += [*self.lines, "}"]
        if self.calls:
            lines += [
                f"func.func private @set(%m: {buffer}, %i: index, %v: {number}) -> {number} {{",
                f"  %old = memref.load %m[%i] : {buffer}",
                f"  memref.store %v, %m[%i] : {buffer}",
                f"  return %old : {number}",
                "}",
            ]
        return "\n".join(lines) + "\n"

    def statements(self, count: int) -> None:
        kinds: list[Callable[[], object]] = [
            self.arithmetic,
            self.arithmetic,
            self.divide,
            self.load,
            self.store,
            self.update,
        ]
        kinds += [self.read_twice, self.write_twice, self.choose, self.divide]
        if self.depth > 1:
            kinds += [self.update, self.update, self.divide, self.divide, self.load, self.invariant]
        if self.depth < 3:
            kinds += [self.loop] * (5 if self.depth == 1 else 1) + [self.branch]
        if self.has_rare_features:
            kinds += [self.own_copy, self.rng.choice([self.view, self.call, self.fill, self.threads])]
        for _ in range(count):
            self.rng.choice(kinds)()

    # Numbers

    def index(self, number: int) -> str:
        self.constants[f"%c{number}"] = f"{number} : index"
        return f"%c{number}"

    def constant(self, *choices: int) -> str:
        number = self.rng.choice(choices)
        name = f"%c{number}_{self.number}"
        self.constants[name] = f"{float(number) if self.is_float else number} : {self.number}"
        return name

    def operand(self) -> str:
        return self.rng.choice(["%x", "%y"]) if self.rng.random() < 0.4 else self.pick(self.number)

    def compute(self, text: str) -> str:
        name = self.emit(self.number, text)
        if self.rng.random() < 0.9:
            self.unseen.append(name)
        return name

    def total(self, start: str) -> str:
        """The sum of `start` and all that is unseen."""
        for name in self.unseen:
            start = self.emit("sum", f"arith.add{self.number[0]} {start}, {name} : {self.number}")
        self.unseen = []
        return start

    def arithmetic(self) -> None:
        name, left = self.rng.choice(FLOAT_OPS if self.is_float else INTEGER_OPS), self.operand()
        right = self.rng.choice([left, self.operand(), self.operand(), None, None, None])
        right = right or self.constant(0, 0, 1, 1, 2, 2, 3, 4, 8, -1)
        left = self.constant(1, 2, 3) if self.rng.random() < 0.15 else left
        for _ in range(self.rng.choice([1, 1, 1, 2])):
            self.compute(f"arith.{name} {left}, {right} : {self.number}")

    def invariant(self) -> None:
        """Two ops that need nothing from the loop around them. The second needs the first."""
        first = self.compute(f"arith.add{self.number[0]} %x, %y : {self.number}")
        self.compute(f"arith.{self.rng.choice(['add', 'mul'])}{self.number[0]} {first}, %x : {self.number}")

    def divide(self) -> None:
        """A divisor that may be zero is used only in a region, which may not run."""
        if self.depth > 1 and self.rng.random() < 0.7:
            left, right = "%x", "%y"
        else:
            left, right = self.operand(), self.constant(2, 2, 2, 2, 2, 4, 8, 3, 1)
        name = "divf" if self.is_float else self.rng.choice(DIVISIONS)
        if not self.is_float and right != "%y" and self.rng.random() < 0.15:
            name = self.rng.choice(["shli", "shrsi", "shrui"])
        self.compute(f"arith.{name} {left}, {right} : {self.number}")

    def condition(self) -> str:
        if self.rng.random() < 0.4:
            return "%p"
        compare = "cmpf" if self.is_float else "cmpi"
        predicate = self.rng.choice(
            ["olt", "oeq", "une"] if self.is_float else ["ne", "ne", "eq", "slt", "ult"]
        )
        left, right = (
            ("%y", self.constant(0)) if self.rng.random() < 0.5 else (self.operand(), self.operand())
        )
        return self.emit("i1", f"arith.{compare} {predicate}, {left}, {right} : {self.number}")

    def choose(self) -> None:
        self.compute(f"arith.select {self.condition()}, {self.operand()}, {self.operand()} : {self.number}")

    # Memory

    def cell(self) -> str:
        """Only the argument %k may be out of bounds, and only in a region."""
        counters = [name for name, type in self.scope if type == "index"]
        index = self.rng.choice([*counters[-1:], None, None]) or self.index(self.rng.choice([0, 0, 1, 2]))
        if self.has_rare_features and self.depth > 1 and self.rng.random() < 0.1:
            index = "%k"
        return f"{self.pick(self.buffer)}[{index}] : {self.buffer}"

    def load(self, cell: str | None = None) -> str:
        return self.compute(f"memref.load {cell or self.cell()}")

    def store(self, cell: str | None = None) -> None:
        self.line(f"memref.store {self.operand()}, {cell or self.cell()}")

    def update(self) -> None:
        cell = self.cell()
        old = self.emit(self.number, f"memref.load {cell}")
        new = self.emit(self.number, f"arith.add{self.number[0]} {old}, {self.operand()} : {self.number}")
        self.line(f"memref.store {new}, {cell}")

    def in_between(self, cell: str) -> None:
        """Something that may, or may not, touch the cell."""
        kinds: list[Callable[[], object]] = [lambda: self.store(cell), lambda: self.load(cell)] * 2
        kinds += [self.store, self.load, self.arithmetic, self.arithmetic]
        if self.has_rare_features:
            kinds += [lambda: self.branch(cell), lambda: self.view(cell), lambda: self.call(cell)]
        self.rng.choice(kinds)()

    def read_twice(self) -> None:
        cell = self.cell()
        self.load(cell)
        self.rng.choice([self.store, self.in_between, self.in_between])(cell)
        self.load(cell)

    def write_twice(self) -> None:
        cell = self.cell()
        self.store(cell)
        self.in_between(cell)
        self.line(f"memref.store {self.constant(3, 8)}, {cell}")

    def own_copy(self) -> None:
        """A copy is written, and then the original is read."""
        original, index = self.pick(self.buffer), self.index(0)
        copy = self.emit(
            self.buffer, f"memref.{self.rng.choice(['alloc', 'alloc', 'alloca'])}() : {self.buffer}"
        )
        self.line(f"memref.copy {original}, {copy} : {self.buffer} to {self.buffer}")
        self.store(f"{copy}[{index}] : {self.buffer}")
        for buffer in self.rng.sample([original, copy], self.rng.choice([1, 2, 2])):
            self.load(f"{buffer}[{index}] : {self.buffer}")

    def view(self, cell: str | None = None) -> None:
        """The cell is read or written under another name."""
        buffer, place = (cell or self.cell()).split("[")
        view = self.emit(self.buffer, f"memref.subview {buffer}[0] [4] [1] : {self.buffer} to {self.buffer}")
        self.rng.choice([self.load, self.store])(f"{view}[{place}")

    def call(self, cell: str | None = None) -> None:
        buffer, place = (cell or self.cell()).split("[")
        self.calls, types = True, f"({self.buffer}, index, {self.number}) -> {self.number}"
        self.compute(f"func.call @set({buffer}, {place.partition(']')[0]}, {self.operand()}) : {types}")

    def fill(self) -> None:
        operands = f"ins({self.operand()} : {self.number}) outs({self.pick(self.buffer)} : {self.buffer})"
        self.line(f"linalg.fill {operands}")

    # Control flow

    def body(self, arguments: list[tuple[str, str]], start: str | None, cell: str | None = None) -> str:
        """Statements in a scope of their own. Their numbers are added to `start`, or else stored."""
        size, outer, self.unseen = len(self.scope), self.unseen, []
        self.scope += arguments
        self.depth += 1
        if cell:
            self.rng.choice([self.load, self.store])(cell)
        else:
            self.statements(self.rng.randint(1, 2))
        has_numbers, total = bool(self.unseen), self.total(start or "%x")
        if has_numbers and not start:
            self.line(f"memref.store {total}, %b[{self.index(3)}] : {self.buffer}")
        self.depth -= 1
        del self.scope[size:]
        self.unseen = outer
        return total

    def bounds(self) -> tuple[str, str, str]:
        """A loop may run any number of times from none to four."""
        lower, step = (self.index(self.rng.choice(each)) for each in ([0, 0, 0, 1], [1, 1, 1, 2, 3]))
        if self.rng.random() < 0.55:
            return lower, self.emit("bound", f"arith.minui %n, {self.index(4)} : index"), step
        return lower, self.index(self.rng.choice([4, 4, 4, 3, 2, 1, 0])), step

    def loop(self) -> None:
        name, counter, carried = self.name(), f"%i{self.depth}", self.name()
        head = "scf.for {} = {} to {} step {}".format(counter, *self.bounds())
        arguments = [(counter, "index")]
        if self.rng.random() < 0.4:
            self.line(f"{head} {{")
            self.body(arguments, None)
            self.line("}")
            return
        self.line(f"{name} = {head} iter_args({carried} = {self.operand()}) -> {self.number} {{")
        self.line(f"  scf.yield {self.body([*arguments, (carried, self.number)], carried)} : {self.number}")
        self.line("}")
        self.scope.append((name, self.number))
        self.unseen.append(name)

    def branch(self, cell: str | None = None) -> None:
        name, condition = self.name(), self.condition()
        if self.rng.random() < 0.5:
            self.line(f"scf.if {condition} {{")
            self.body([], None, cell)
            self.line("}")
            return
        for opening, only in (f"{name} = scf.if {condition} -> {self.number} {{", cell), ("} else {", None):
            self.line(opening)
            self.line(f"  scf.yield {self.body([], self.operand(), only)} : {self.number}")
        self.line("}")
        self.scope.append((name, self.number))
        self.unseen.append(name)

    def threads(self) -> None:
        """Each thread changes its own element."""
        size, thread = len(self.scope), self.name()
        self.line(f"scf.forall ({thread}) in (4) {{")
        self.depth += 1
        cell = f"{self.pick(self.buffer)}[{thread}] : {self.buffer}"
        old = self.emit(self.number, f"memref.load {cell}")
        step = self.emit(self.number, f"arith.mul{self.number[0]} %x, %y : {self.number}")
        new = self.emit(self.number, f"arith.add{self.number[0]} {old}, {step} : {self.number}")
        self.line(f"memref.store {new}, {cell}")
        self.depth -= 1
        del self.scope[size:]
        self.line("}")

    def fork(self) -> None:
        joined = self.name()
        self.line(f"cf.cond_br {self.condition()}, ^left, ^right")
        for label in "^left:", "^right:":
            self.line(label)
            self.line(f"cf.br ^join({self.body([], self.operand())} : {self.number})")
        self.line(f"^join({joined}: {self.number}):")
        self.unseen.append(joined)

    def branch_loop(self) -> None:
        self.line(f"cf.br ^again({self.index(0)} : index)")
        self.line("^again(%round: index):")
        self.body([("%round", "index")], None)
        self.line(f"%next = arith.addi %round, {self.index(1)} : index")
        self.line(f"%more = arith.cmpi ult, %next, {self.index(2)} : index")
        self.line("cf.cond_br %more, ^again(%next : index), ^done")
        self.line("^done:")
