"""The surroundings that the search tries: other strides, and other behaviour of the declared functions."""

from __future__ import annotations  # so that `np.random` is loaded only when it is used

import contextlib
from dataclasses import replace

import numpy as np

from mlirlab.interfaces.semantics.memory import LAYOUTS
from mlirlab.interfaces.semantics.numbers import Fault, exact_dtype
from mlirlab.ir import Op, TensorType, Type, element_type
from mlirlab.runtime.arguments import as_array, signature
from mlirlab.runtime.surroundings import ANSWERS, Surroundings, public_globals
from mlirlab.tools.check.edges import Edges
from mlirlab.tools.check.inputs import numbers


class Situations:
    def __init__(self, first: Op, second: Op, seed: int) -> None:
        self.plain, self.rng = Surroundings.of(first, second), np.random.default_rng([seed, 1])
        reachable: list[Type] = []
        for function in self.plain.declared.values():
            reachable += [*signature(function).inputs, *signature(function).results]
        if self.plain.declared:
            reachable += [signature(first).inputs[number] for number in self.plain.buffers]
            reachable += [op.attrs["type"] for op in public_globals(first).values()]
        self.types: list[Type] = []
        """The element types that a declared function may return or write."""
        for element in dict.fromkeys(map(element_type, reachable)):
            with contextlib.suppress(Fault):  # a run that needs such a number will say so
                exact_dtype(element)
                self.types.append(element)

    def ordinary(self, kind: str, number: int, is_retry: bool = False) -> Surroundings:
        """For the input of this number. After the first program has failed, it gets the mildest."""
        answers = {
            type: numbers(kind, TensorType((ANSWERS,), type), [ANSWERS], self.rng) for type in self.types
        }
        if is_retry:
            return replace(self.plain, answers=answers)
        writes = bool(self.plain.declared) and number % 4 != 3
        return replace(self.plain, answers=answers, writes=writes, layout=LAYOUTS[number % len(LAYOUTS)])

    @np.errstate(all="ignore")
    def at_the_edges(self, edges: Edges, number: int) -> Surroundings:
        """By turns, the declared functions give one edge value throughout, a mix, and ordinary numbers."""
        surroundings = self.ordinary("small", number // 3)
        if number % 3 == 2:
            return surroundings
        answers = {}
        for type in self.types:
            values = edges.values(type)
            if number % 3 == 0:
                values = [values[number // 3 % len(values)]]
            answers[type] = as_array(self.rng.choice(values, ANSWERS), TensorType((ANSWERS,), type))
        return replace(surroundings, answers=answers)
