import itertools
import random

import pytest

import mlirlab


def random_graph(seed):
    """Successors by block number. Some blocks are unreachable, and some never reach an exit."""
    rng = random.Random(seed)
    size = rng.randint(2, 10)
    return [[rng.randrange(1, size) for _ in range(rng.choice([0, 1, 2, 2]))] for _ in range(size)]


def program(graph):
    ends = ["return", "cf.br ^b{}", "cf.cond_br %p, ^b{}, ^b{}"]
    blocks = [f"{f'^b{n}:' * bool(n)} {ends[len(to)].format(*to)}" for n, to in enumerate(graph)]
    return mlirlab.parse("func.func @f(%p: i1) {\n" + "\n".join(blocks) + "\n}")


def reached(graph, start, avoiding):
    found = {start} - {avoiding}
    for _ in graph:
        found |= {after for block in found for after in graph[block]} - {avoiding}
    return found


@pytest.mark.parametrize("seed", range(200))
def test_it_equals_a_search_for_a_way_around(seed):
    graph = random_graph(seed)
    module = program(graph)
    blocks, facts = module.body.first.regions[0].blocks, mlirlab.dominance(module)
    for a, b in itertools.product(range(len(graph)), repeat=2):
        assert facts.dominates(blocks[a], blocks[b]) == (b not in reached(graph, 0, avoiding=a))
        leaves = any(not graph[block] for block in reached(graph, b, avoiding=a))
        assert facts.post_dominates(blocks[a], blocks[b]) == (not leaves)


def test_nested_regions():
    module = mlirlab.parse("""func.func @f(%p: i1) {
      %before = arith.constant 0 : i32
      %r = scf.if %p -> i32 {
        %left = arith.constant 1 : i32
        scf.yield %left : i32
      } else {
        %right = arith.constant 2 : i32
        scf.yield %right : i32
      }
      %after = arith.constant 3 : i32
      return }""")
    facts, ops = mlirlab.dominance(module), {op.result.name: op for op in module.walk() if op.results}
    usable = {(a, b) for a, b in itertools.product(ops, repeat=2) if facts.can_use(ops[a].result, ops[b])}
    assert usable == {("before", name) for name in ("r", "left", "right", "after")} | {("r", "after")}
    assert facts.post_dominates(ops["after"], ops["left"])
    assert not facts.post_dominates(ops["left"], ops["before"])
