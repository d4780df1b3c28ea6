"""Seeded random programs, as text. `check_pass` and the project's own tests draw from them."""

import random
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from mlirlab.ir import Error, Module
from mlirlab.parsing import parse
from mlirlab.tools.random_programs.buffers import buffer_program
from mlirlab.tools.random_programs.chains import random_chain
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
            yield _parsed(self.draw(rng))


@lru_cache(maxsize=256)
def _parsed(text: str) -> Module:
    """A learner checks many versions of a pass on the same programs."""
    return parse(text, "<program>")


def chain(rng: random.Random) -> str:
    """A few linalg ops on square tensors, whose inits are often inputs too."""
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


def _seed(rng: random.Random) -> int:
    return rng.randrange(10**9)


FAMILIES = [
    Family(lambda rng: buffer_program(_seed(rng), size=2), wanted=8, most=40),
    Family(lambda rng: buffer_program(_seed(rng), size=5), wanted=8, most=40),
    Family(chain, wanted=5, most=10),
    Family(tiled_chain, wanted=4, most=16),
    Family(lambda rng: tensor_program(_seed(rng)), wanted=3, most=8),
    Family(lambda rng: varied_program(_seed(rng))[0], wanted=1, most=3),
    Family(lambda rng: mixed_program(_seed(rng)), wanted=1, most=2),
    Family(small_kernel, wanted=1, most=2),
]
"""The simplest come first, as their failures are the easiest to understand."""
