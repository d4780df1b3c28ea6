"""Exercises for "Dominance"."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import permutations
from random import Random

import mlirlab
from mlirlab.analysis.dominance import Dominance, Tree
from mlirlab.analysis.verifier import verify
from mlirlab.classroom import Choose, Implement, Repair, Wrong, exercise, fill
from mlirlab.classroom.exercises.functions import Decider
from mlirlab.classroom.exercises.seeds import in_trial_order, trial_random
from mlirlab.ir import Block, Error, Module, Op, Region

Jumps = Mapping[str, Sequence[str]]


def graph_of(edges: str) -> Jumps:
    """`"entry:a,b a:b b:"` is three blocks, each with those that it jumps to."""
    parts = (part.split(":") for part in edges.split())
    return {block: targets.split(",") if targets else [] for block, targets in parts}


def program_of(graph: Jumps) -> str:
    """Each block defines a value of its own name."""
    lines = ["func.func @main(%x: i32, %go: i1) {"]
    for block, targets in graph.items():
        if block != "entry":
            lines.append(f"^{block}:")
        if block != "exit":
            lines.append(f"  %{block} = arith.addi %x, %x : i32")
        jump = ["return", "cf.br ", "cf.cond_br %go, "][len(targets)]
        lines.append(f"  {jump}{', '.join(f'^{target}' for target in targets)}")
    return "\n".join([*lines, "}"])


SHAPES = [
    "entry:{0} {0}:{1},{2} {1}:{3} {2}:{3} {3}:{0},exit exit:",
    "entry:{0},{1} {0}:{1} {1}:{2} {2}:{3},exit {3}:{2} exit:",
    "entry:{0} {0}:{1} {1}:{2},{3} {2}:{3},{0} {3}:{1},exit exit:",
    "entry:{0},{1} {0}:{1},{2} {1}:{0},{3} {2}:{3} {3}:exit exit:",
]


@exercise("02-usable-values", "What may the exit use?", 1, shape=SHAPES, names=list(permutations("abcd")))
def usable_values(shape: str, names: Sequence[str]) -> Choose:
    graph = graph_of(shape.format(*names))

    def truth(module: Module) -> dict[str, tuple[bool, str]]:
        facts, (_, *blocks, last) = mlirlab.dominance(module), module.body.ops[0].regions[0].blocks
        reasons = {True: "every path to ^exit goes through {!r}", False: "a path to ^exit goes around {!r}"}
        usable = {block: facts.can_use(block.ops[0].result, last.terminator) for block in blocks}
        return {f"%{block.name}": (may, reasons[may].format(block)) for block, may in usable.items()}

    return Choose(
        "Which of `%a`, `%b`, `%c` and `%d` could be used in `^exit`?",
        program_of({block: graph[block] for block in ("entry", *"abcd", "exit")}),
        ["%a", "%b", "%c", "%d"],
        truth,
        lambda module: mlirlab.draw(module, "dominance"),
        hints=[
            "Draw the blocks and the jumps. The order of the text means nothing.",
            "Cover one block with your finger. Can you still get from the entry to `^exit`?",
        ],
    )


@exercise("02-pass-it-along", "Pass it along", 2, factor=range(3, 10), extra=range(10, 90, 10))
def pass_it_along(factor: int, extra: int) -> Repair:
    program = """
        func.func @main(%x: i32, %scale: i1) -> i32 {
          cf.cond_br %scale, ^times, ^plus
        ^times:
          %factor = arith.constant $factor : i32
          %product = arith.muli %x, %factor : i32
          cf.br ^join
        ^plus:
          %extra = arith.constant $extra : i32
          %sum = arith.addi %x, %extra : i32
          cf.br ^join
        ^join:
          %r = arith.subi %product, %factor : i32
          return %r : i32
        }"""
    return Repair(
        f"This function should take {factor} × `%x` if `%scale` is true, and `%x` + {extra} if not. Then it "
        f"should subtract {factor}. Make it valid, and right.",
        fill(program, factor=factor, extra=extra),
        lambda x, scale: (factor * x if scale else x + extra) - factor,
        hints=[
            "Neither operand of the subtraction dominates it. They need different cures.",
            "A value that is the same on both paths can move to the entry block.",
            "A value that depends on the path is a block argument: `^join(%v: i32)`, and "
            "`cf.br ^join(%sum : i32)`.",
        ],
    )


TRIALS = [
    "entry:a,b a:c b:c c:",
    "entry:a a:b,c b:a c:",
    "entry:c a:d b:a c:b,d d:",
    "entry:a,b a:b,c b:a,c c:",
    "entry:a a:b b:c,d c:b,a d:e e:",
]


class _AskedTree(Tree):
    """A dominator tree that leaves every question to the learner's function."""

    def __init__(self, region: Region, decide: Decider) -> None:
        super().__init__(region.blocks[:1], lambda block: block.successors)
        self.blocks, self.decide = region.blocks, decide

    def dominates(self, a: Block, b: Block) -> bool:
        names = {block: block.name or "entry" for block in self.blocks}
        graph = {name: [names[target] for target in block.successors] for block, name in names.items()}
        return self.decide(graph, names[a], names[b])


class _AskedDominance(Dominance):
    def __init__(self, root: Op, decide: Decider) -> None:
        super().__init__(root)
        self.decide = decide

    def tree(self, region: Region) -> Tree:
        return _AskedTree(region, self.decide)


def _is_accepted(module: Module, dominance: Dominance) -> bool:
    try:
        verify(module, dominance)
    except Error:
        return False
    return True


def _random_graph(random: Random) -> Jumps:
    """Each new block is reached from an earlier one. More jumps then make joins and loops."""
    graph: dict[str, list[str]] = {"entry": []}
    for block in "abcdefg"[: random.randint(4, 7)]:
        graph[random.choice([each for each in graph if len(graph[each]) < 2][-3:])].append(block)
        graph[block] = []
    for targets in graph.values():
        if len(targets) < 2 and random.random() < 0.6:
            targets.append(random.choice([each for each in list(graph)[1:] if each not in targets]))
    return graph


def _verify_with(decide: Decider) -> str:
    random = trial_random()
    cases: list[tuple[Jumps, str, str]] = []
    for graph in map(graph_of, TRIALS):
        letters = random.sample("abcdefghkmnpqrstuvw", len(graph) - 1)
        names = dict(zip(graph, ["entry", *letters], strict=True))  # the blocks keep their order
        graph = {names[block]: [names[target] for target in targets] for block, targets in graph.items()}
        cases += [(graph, *pair) for pair in permutations(graph, 2)]
    for _ in range(5):
        graph = _random_graph(random)
        graph = {block: graph[block] for block in ["entry", *random.sample(list(graph)[1:], len(graph) - 1)]}
        cases += [(graph, *pair) for pair in random.sample(list(permutations(graph, 2)), 8)]
    parse = cache(mlirlab.parse)
    for graph, used, user in in_trial_order(cases):
        module = parse(program_of(graph))
        blocks = dict(zip(graph, module.body.ops[0].regions[0].blocks, strict=True))
        value, use = blocks[used].ops[0].result, blocks[user].ops[0].clone()
        use.set_operands([value, value])
        blocks[user].insert(use, before=blocks[user].terminator)
        valid = Dominance(module).can_use(value, use)
        accepted = _is_accepted(module, _AskedDominance(module, decide))
        use.erase()
        if accepted != valid:
            did, truth = ("refuses", "does") if valid else ("accepts", "does not")
            raise Wrong(
                f"With your function, the verifier {did} a use of %{used} in `{user}`. "
                f"But `{used}` {truth} dominate `{user}`.",
                mlirlab.draw(mlirlab.parse(program_of(graph)), "dominance", focus=f"%{used}"),
            )
    return f"The verifier ran on your function, and judged all {len(cases)} programs correctly."


@exercise("02-dominates", "The verifier runs on your code", 3)
def dominates() -> Implement:
    code = """
        def dominates(graph, a, b):
            # graph is like {"entry": ["a", "b"], "a": ["b"], "b": []}
            return list(graph).index(a) <= list(graph).index(b)"""
    return Implement(
        """
        Write the dominance query. `graph` gives, for each block's name, the blocks that it jumps to, and the
        first is `"entry"`. Your function replaces the built-in one in mlirlab's verifier, which then
        judges programs with branches and loops. For a challenge, do it without the lesson's search: a block's
        dominators are itself, and those that all of its predecessors share.""",
        fill(code),
        "dominates",
        _verify_with,
        hints=[
            "The starter trusts the order of the text. Only the jumps matter.",
            "Keep a set of dominators for each block. Start the entry with itself, and all others with every "
            "block.",
            "Set each block's set to itself plus the intersection of its predecessors' sets. Because of "
            "loops, repeat until nothing changes.",
        ],
    )
