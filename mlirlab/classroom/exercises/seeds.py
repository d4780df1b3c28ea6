"""Choices that look random, and come out the same every time.

In the lab, an answer is tried on inputs that anyone can work out. The grader draws others, from the
assignment's secret. A demand or a trial gets only the answer, so the secret reaches it through the context.
"""

import contextlib
import hashlib
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from random import Random
from typing import TypeVar

T = TypeVar("T")

_SEED = ContextVar("seed", default=0)


def stable_hash(*words: object) -> int:
    """A large number that is the same for the same words, on every machine and in every Python."""
    return int(hashlib.sha256("\0".join(map(str, words)).encode(errors="replace")).hexdigest(), 16)


@contextlib.contextmanager
def drawing_from(seed: int) -> Iterator[None]:
    token = _SEED.set(seed)
    try:
        yield
    finally:
        _SEED.reset(token)


def current_seed() -> int:
    return _SEED.get()


def trial_random() -> Random:
    """What a trial draws its cases from. The grader's differs from the lab's, and no student has seen it."""
    return Random(current_seed())


def in_trial_order(cases: Sequence[T]) -> list[T]:
    """The lab keeps the simple cases first. The grader shuffles them, so that no list of replies fits."""
    if current_seed() == 0:
        return list(cases)
    return trial_random().sample(cases, len(cases))
