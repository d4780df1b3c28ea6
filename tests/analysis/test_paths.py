"""The quick answers about branches are those of a plain walk."""

import itertools
import random

import pytest

import mlirlab
from mlirlab.analysis.dominance import reverse_post_order
from mlirlab.analysis.paths import Paths, blocks_in_cycles


def random_function(seed, size=9):
    rng, lines = random.Random(seed), ["func.func @f(%c: i1) {", "cf.br ^b0"]
    for number in range(size):
        near = [f"^b{min(max(number + step, 0), size)}" for step in (1, rng.choice([-2, 0, 2, 3]))]
        endings = [f"cf.br {near[0]}"] * 5 + [f"cf.cond_br %c, {', '.join(near)}"] * 3 + [f"cf.br {near[1]}"]
        lines += [f"^b{number}:", rng.choice(endings) if rng.random() > 0.05 else "return"]
    return mlirlab.parse("\n".join([*lines, f"^b{size}:", "return }"])).body.ops[0]


def walked(start, avoiding=None):
    def successors(block):
        return [other for other in block.successors if other is not avoiding]

    return reverse_post_order(successors(start), successors)


@pytest.mark.parametrize("seed", range(40))
def test_paths_agree_with_a_walk(seed):
    function = random_function(seed)
    blocks, paths = function.blocks, Paths(function.regions[0])
    for start, avoiding in itertools.product(blocks, [None, *blocks]):
        assert {goal for goal in blocks if paths.reaches(start, goal, avoiding)} == {*walked(start, avoiding)}
    assert blocks_in_cycles(function) == {block for block in walked(blocks[0]) if block in walked(block)}
