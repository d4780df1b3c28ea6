"""Random tensor programs that aim at what MLIR 22 overlooks. Every number that they read is returned."""

import random
from collections.abc import Callable
from typing import Any

from mlirlab.tools.random_programs.tensors import BIG, IDENTITY, SMALL
from mlirlab.tools.random_programs.varied import Varied


def treacherous_program(seed: int) -> tuple[str, dict[str, Any]]:
    """A module with @main, and the options to bufferize it with."""
    rng = random.Random(f"treacherous {seed}")
    has_blocks = seed % 3 == 0
    helper = Treacherous(rng, False, has_blocks).function("private @helper", rng.randint(1, 2))
    pair = Treacherous(rng, False, False).pair()
    main = Treacherous(rng, True, has_blocks).function("@main", rng.randint(2, 5))
    choices: list[dict[str, Any]] = [
        {},
        {},
        {},
        {"analysis_heuristic": "top-down"},
        {"copy_before_write": True},
    ]
    options = rng.choice(choices)
    used = [text for name, text in (("@helper", helper), ("@pair", pair)) if name in main]
    return "".join(used) + main, {} if used and "copy_before_write" in options else options


class Treacherous(Varied):
    def statements(self, count: int) -> None:
        flat = [self.observe, self.observe, self.constant, self.empty, *[self.call_pair] * 3 * self.can_call]
        nested = [self.affine_loop, self.parallel_loop, self.in_a_body, self.wandering_threads]
        nested += [self.wandering_threads, self.loose_loop, self.loose_loop, self.loose_while]
        for _ in range(count):
            if self.rng.random() < 0.45:
                super().statements(1)
            else:
                self.rng.choice(flat + nested * (self.depth < 3))(self.rng.choice([BIG, SMALL]))

    def materialize(self, type: str) -> None:
        """Only into a new tensor: elsewhere, a program may rightly be refused."""
        fresh = self.emit("undefined", f"bufferization.alloc_tensor() : {type}")
        operands = f"{self.pick(type)} in {fresh}"
        self.emit(type, f"bufferization.materialize_in_destination {operands} : ({type}, {type}) -> {type}")

    def empty(self, type: str) -> None:
        """It is only ever a destination, so no result is undefined."""
        new = self.emit("undefined", f"tensor.empty() : {type}")
        for _ in range(self.rng.randint(1, 2)):
            self.fill(type, new)

    def total(self) -> str:
        """The sum of all numbers in scope."""
        total = "%x"
        for name in [name for name, type in self.scope if type == "f32"]:
            total = self.emit("sum", f"arith.addf {total}, {name} : f32")
        return total

    def function(self, name: str, length: int) -> str:
        self.statements(length)
        self.scope.append((self.total(), "f32"))
        self.scope = [entry for entry in self.scope[:-1] if entry[1] != "f32"] + self.scope[-1:]
        return super().function(name, 0)

    def observe(self, type: str) -> None:
        """Write a tensor, and then read the result or any other."""
        written = self.write(type, self.pick(type))
        for _ in range(self.rng.randint(0, 1)):
            self.write(type, self.pick(type))
        read = self.rng.choice([written, self.pick(type)])
        self.emit("f32", f"tensor.extract {read}[{self.pick('index')}] : {type}")

    def pair(self) -> str:
        self.scope = [("%s", SMALL), ("%u", SMALL), *self.scope[3:]]
        kinds: list[Callable[[str], object]] = [
            self.constant,
            self.empty,
            self.observe,
            self.fill,
            self.select,
        ]
        for _ in range(self.rng.randint(1, 3)):
            self.rng.choice(kinds)(SMALL)
        first, second, total = self.pick(SMALL), self.pick(SMALL), self.total()
        types = f"{SMALL}, {SMALL}, f32"
        head = f"func.func private @pair(%s: {SMALL}, %u: {SMALL}, %x: f32, %p: i1) -> ({types}) {{"
        constants = [f"%c{n} = arith.constant {n} : index" for n in range(5)]
        ending = f"return {first}, {second}, {total} : {types} }}\n"
        return "\n".join([head, *constants, "%one = arith.constant 1.0 : f32", *self.lines, ending])

    def call_pair(self, _: str) -> None:
        name, types = self.name(), f"({SMALL}, {SMALL}, f32, i1) -> ({SMALL}, {SMALL}, f32)"
        self.line(f"{name}:3 = func.call @pair({self.pick(SMALL)}, {self.pick(SMALL)}, %x, %p) : {types}")
        self.results(name, SMALL, SMALL, "f32")

    def observed(self, type: str) -> str:
        self.observe(type)
        return self.total()

    def affine_loop(self, type: str) -> None:
        name, counter, carried = self.name(), self.name(), self.name()
        self.line(f"{name} = affine.for {counter} = 0 to 3 iter_args({carried} = %x) -> f32 {{")
        arguments = [(counter, "index"), (carried, "f32")]
        self.body(arguments, lambda: self.line(f"affine.yield {self.observed(type)} : f32"))
        self.line("}")
        self.scope.append((name, "f32"))

    def parallel_loop(self, type: str) -> None:
        name, counter, left, right, both = (self.name() for _ in range(5))
        self.line(f"{name} = scf.parallel ({counter}) = (%c0) to (%c2) step (%c1) init (%x) -> f32 {{")
        combine = (
            f"{{ ^bb0({left}: f32, {right}: f32): {both} = arith.maximumf {left}, {right} : f32 "
            f"scf.reduce.return {both} : f32 }}"
        )
        self.body(
            [(counter, "index")], lambda: self.line(f"scf.reduce({self.observed(type)} : f32) {combine}")
        )
        self.line("}")
        self.scope.append((name, "f32"))

    def in_a_body(self, type: str) -> None:
        name, element = self.name(), self.name()
        attributes = f'{{indexing_maps = [{IDENTITY}], iterator_types = ["parallel"]}}'
        if self.rng.random() < 0.5:
            self.line(f"{name} = tensor.generate {{ ^bb0({element}: index):")
            arguments, end, type_text = [(element, "index")], "tensor.yield", f": {SMALL}"
        else:
            outs = f"outs({self.pick(SMALL)} : {SMALL})"
            self.line(f"{name} = linalg.generic {attributes} {outs} {{ ^bb0({element}: f32):")
            arguments, end, type_text = [(element, "f32")], "linalg.yield", f"-> {SMALL}"
        size = len(self.scope)
        self.scope += arguments
        self.line(f"{end} {self.observed(type)} : f32")
        del self.scope[size:]
        self.line(f"}} {type_text}")
        self.scope.append((name, SMALL))

    def wandering_threads(self, _: str) -> None:
        """The body may use the shared outputs in any way, and insert any tensor."""
        name, thread, offset, *shared = (self.name() for _ in range(5))
        outs = ", ".join(f"{argument} = {self.pick(BIG)}" for argument in shared)
        count = self.rng.choice("1222")
        self.line(f"{name}:2 = scf.forall ({thread}) in ({count}) shared_outs({outs}) -> ({BIG}, {BIG}) {{")
        self.line(f"  {offset} = arith.muli {thread}, %c4 : index")
        window, size = f"[{offset}] [4] [1]", len(self.scope)
        for argument in shared:
            self.extract_slice(_, argument, window)

        def finish() -> None:
            inserts = (
                f"tensor.parallel_insert_slice {self.pick(SMALL)} into {one}{window} : {SMALL} into {BIG}"
                for one in shared[: self.rng.choice([1, 2, 2])]
            )
            self.line(f"scf.forall.in_parallel {{ {' '.join(inserts)} }}")

        self.body([(thread, "index"), *((one, BIG) for one in shared if self.rng.random() < 0.5)], finish)
        del self.scope[size:]
        self.line("}")
        self.results(name, BIG, BIG)

    def loose_loop(self, type: str) -> None:
        """It yields any tensors at all."""
        name, counter, first, second, carried = (self.name() for _ in range(5))
        inits = f"{first} = {self.pick(type)}, {second} = {self.pick(type)}, {carried} = %x"
        bounds = f"{counter} = %c0 to %c3 step %c1"
        self.line(f"{name}:3 = scf.for {bounds} iter_args({inits}) -> ({type}, {type}, f32) {{")

        def finish() -> None:
            total = self.observed(type)
            self.line(f"scf.yield {self.pick(type)}, {self.pick(type)}, {total} : {type}, {type}, f32")

        self.body([(counter, "index"), (first, type), (second, type), (carried, "f32")], finish)
        self.line("}")
        self.results(name, type, type, "f32")

    def loose_while(self, type: str) -> None:
        name, step, *before = (self.name() for _ in range(6))
        after, kinds = [self.name() for _ in before], ["counter", type, type, "f32"]
        types = f"index, {type}, {type}, f32"
        inits = zip(before, ["%c0", self.pick(type), self.pick(type), "%x"], strict=True)
        self.line(f"{name}:4 = scf.while ({', '.join(map(' = '.join, inits))}) : ({types}) -> ({types}) {{")
        self.line(f"  {step} = arith.cmpi ult, {before[0]}, %c2 : index")

        def hand_on(terminator: str, counter: str) -> None:
            total = self.observed(type)
            self.line(f"{terminator} {counter}, {self.pick(type)}, {self.pick(type)}, {total} : {types}")

        self.body([*zip(before, kinds, strict=True)], lambda: hand_on(f"scf.condition({step})", before[0]))
        arguments = ", ".join(f"{one}: {kind}" for one, kind in zip(after, types.split(", "), strict=True))
        self.line(f"}} do {{ ^bb0({arguments}):")
        self.line(f"  {step} = arith.addi {after[0]}, %c1 : index")
        self.body([*zip(after, kinds, strict=True)], lambda: hand_on("scf.yield", step))
        self.line("}")
        self.results(name, *kinds)
