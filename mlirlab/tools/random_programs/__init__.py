"""Seeded random programs, as text. `check_pass` and the project's own tests draw from them."""

import random
import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from mlirlab.ir import Error, Module
from mlirlab.parsing import parse
from mlirlab.tools.random_programs.arithmetic import GROUPS, arithmetic_program
from mlirlab.tools.random_programs.buffers import buffer_program
from mlirlab.tools.random_programs.chains import random_chain
from mlirlab.tools.random_programs.idioms import (
    ALIASING,
    AROUND,
    INDICES,
    LOOPS,
    NARROW_COUNTER,
    memory_program,
)
from mlirlab.tools.random_programs.kernels import small_kernel
from mlirlab.tools.random_programs.mixed import mixed_program
from mlirlab.tools.random_programs.tensors import tensor_program
from mlirlab.tools.random_programs.varied import varied_program
from mlirlab.transforms.tiling import tile, tileable_ops


class Family(NamedTuple):
    """Programs of one kind. They are drawn until a pass has changed `wanted` of them, or `most` are tried."""

    draw: Callable[[random.Random], str]
    wanted: int
    most: int

    def programs(self, seed: str) -> Iterator[Module]:
        rng = random.Random(seed)
        for _ in range(self.most):
            yield parsed(self.draw(rng))


@lru_cache(maxsize=256)
def parsed(text: str) -> Module:
    """A learner checks many versions of a pass on the same programs."""
    return parse(text, "<program>")


def just(text: str) -> Family:
    return Family(lambda _: text, wanted=1, most=1)


def chain(rng: random.Random) -> str:
    """A few linalg ops on square tensors, whose inits are often inputs too."""
    if rng.random() < 0.4:
        inputs = rng.choice(["%A, %C", "%C, %A", "%C, %C"])
        matmul = f"%r = linalg.matmul ins({inputs} : !m, !m) outs(%C : !m) -> !m"
        return f"!m = tensor<4x4xf32>\nfunc.func @main(%A: !m, %C: !m) -> !m {{\n{matmul}\nreturn %r : !m\n}}"
    text, _ = random_chain(rng, 4, kinds=["matmul", "matmul", "transpose", "add", "fill", "transpose"])
    return re.sub(r"\{(last|op\d)\} |(?<=\{)(last|op\d), ", "", text)  # these marks are for scripts


def tiled_chain(rng: random.Random) -> str:
    """The same, with the last op in loops over tiles."""
    module = parse(chain(rng))
    last = list(tileable_ops(module))[-1]
    try:
        return str(tile(module, last, rng.choice([[2], [2], [0, 2]])).module)
    except Error:
        return str(module)


def tile_loop(rng: random.Random) -> str:
    """A loop in which each tile is computed from itself and from another tile of the loop's init."""
    own = rng.choice(["%acc", "%acc", "%t"])
    other = rng.choice(["%t[%mirror]", "%t[%mirror]", "%t[%mirror]", "%t[0]", "%t[0]", "%u[%i]"])
    return f"""!t = tensor<4xi32>
    !tile = tensor<2xi32>
    func.func @main(%t: !t, %u: !t) -> !t {{
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      %c4 = arith.constant 4 : index
      %r = scf.for %i = %c0 to %c4 step %c2 iter_args(%acc = %t) -> !t {{
        %mirror = arith.subi %c2, %i : index
        %own = tensor.extract_slice {own}[%i] [2] [1] : !t to !tile
        %other = tensor.extract_slice {other} [2] [1] : !t to !tile
        %sum = linalg.add ins(%own, %other : !tile, !tile) outs(%own : !tile) -> !tile
        %next = tensor.insert_slice %sum into %acc[%i] [2] [1] : !tile into !t
        scf.yield %next : !t
      }}
      return %r : !t
    }}"""


def _seed(rng: random.Random) -> int:
    return rng.randrange(10**9)


FAMILIES = [
    Family(lambda rng: buffer_program(_seed(rng), size=2), wanted=8, most=40),
    *(Family(partial(arithmetic_program, group.split()), wanted=1, most=1) for group in GROUPS),
    *(just(text) for text in [*map(memory_program, AROUND), *ALIASING, INDICES, LOOPS, NARROW_COUNTER]),
    Family(lambda rng: buffer_program(_seed(rng), size=5), wanted=6, most=30),
    Family(tile_loop, wanted=4, most=5),
    Family(chain, wanted=5, most=10),
    Family(tiled_chain, wanted=3, most=8),
    Family(lambda rng: tensor_program(_seed(rng)), wanted=3, most=8),
    Family(lambda rng: varied_program(_seed(rng))[0], wanted=1, most=3),
    Family(lambda rng: mixed_program(_seed(rng)), wanted=1, most=2),
    Family(small_kernel, wanted=1, most=2),
]
"""The simplest come first, as their failures are the easiest to understand."""
