"""Mutated programs: only `mlirlab.Error` comes out, and whatever is accepted survives printing.

`MLIRLAB_SEEDS=20000` makes it a long run.
"""

import os
import random
import re

import pytest

import mlirlab
from mlirlab.ir import Source
from mlirlab.syntax import print_op
from mlirlab.syntax.pieces import programs
from support.corpus import FILES

SEEDS = int(os.environ.get("MLIRLAB_SEEDS", "600"))
TOKEN = re.compile(r'"[^"\n]*"|[%^@#!]?[A-Za-z_][\w.]*|\d+|\s+|\S')
ODD = [
    "-1",
    "0",
    "?",
    "*",
    "9" * 30,
    "1e999",
    "[]",
    "()",
    "{}",
    "<>",
    '""',
    "unit",
    "index",
    "f32",
    "\0",
    "é",
]


@pytest.fixture(scope="module")
def originals():
    texts = [piece.text for path in FILES.values() for piece in programs(Source(path.read_text()))]
    texts += [print_op(mlirlab.parse(text), generic=True) for text in texts]
    return [TOKEN.findall(re.sub(r"//.*", "", text)) for text in texts]


def mutate(tokens, rng):
    tokens = list(tokens)
    words = [at for at, token in enumerate(tokens) if token.strip()]
    for at in rng.sample(words, rng.choice([1, 1, 2])):
        alike = [
            token
            for token in tokens
            if token[:1] == tokens[at][:1] or (token.isdigit() and tokens[at].isdigit())
        ]
        choices = ["", tokens[at] * 2, rng.choice(ODD), tokens[rng.choice(words)], *rng.choices(alike, k=3)]
        tokens[at] = rng.choice(choices)
    lines = "".join(tokens).split("\n")
    if rng.random() < 0.2:
        lines.insert(rng.randrange(len(lines)), lines.pop(rng.randrange(len(lines))) * rng.randint(0, 1))
    return "\n".join(lines)


def test_mutated_programs(originals):
    accepted = 0
    for seed in range(SEEDS):
        rng = random.Random(seed)
        text = mutate(rng.choice(originals), rng)
        try:
            module = mlirlab.parse(text)
        except mlirlab.Error as error:
            assert error.line, f"seed {seed}: {error}"  # noqa: PT017
            continue
        accepted += 1
        generic = print_op(module, generic=True)
        for printed in (str(module), generic):
            assert str(mlirlab.parse(printed)) == str(module), f"seed {seed}"
    assert SEEDS / 20 < accepted < SEEDS * 0.9
